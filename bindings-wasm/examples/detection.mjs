// Makes augmented batches for a detector, and draws the first with its boxes, as a PPM picture.
// Usage: detection.mjs FOLDER ANNOTATIONS RESULT. The annotations are in COCO's format.
import { readFile, writeFile } from "node:fs/promises";
import {
  DataLoader,
  colorJitter,
  dropEmptyBoxes,
  fromArrays,
  fromImages,
  letterbox,
  randomAffine,
  randomFlip,
  zip,
} from "batchline";

const [folder, annotations, result] = process.argv.slice(2);
if (!folder || !annotations || !result) throw new Error("usage: detection.mjs FOLDER ANNOTATIONS RESULT");
const [SIDE, COLUMNS, ROWS] = [192, 4, 3];

/** @typedef {{ image_id: number, category_id: number, bbox: [x: number, y: number, width: number, height: number] }} Found */
/** @type {(text: string) => { images: { id: number, file_name: string }[], annotations: Found[] }} */
const parse = JSON.parse;
const coco = parse(await readFile(annotations, "utf8"));
/** @type {Map<number, Found[]>} */
const byPicture = new Map(coco.images.map(({ id }) => [id, []]));
for (const found of coco.annotations) byPicture.get(found.image_id)?.push(found);
const objects = [...byPicture.values()];

const data = zip([
  await fromImages(coco.images.map(({ file_name: name }) => `${folder}/${name}`)),
  await fromArrays({
    boxes: objects.map((own) => own.map(({ bbox: [x, y, width, height] }) => [x, y, x + width, y + height])),
    kinds: objects.map((own) => own.map((found) => found.category_id)),
  }),
]).transform(
  ["image", "boxes", "kinds"],
  letterbox(SIDE, { fill: 114 }),
  randomAffine({ degrees: 10, translate: 0.25, scale: [0.7, 1.4], interpolation: "bilinear", fill: 114 }),
  randomFlip(),
  colorJitter({ brightness: 0.3 }),
  dropEmptyBoxes({ minSize: 2 }),
);

// A picture with fewer objects than another of its batch gets rows whose kind is -1.
const pad = { boxes: { value: 0 }, kinds: { value: -1 } };
const loader = await DataLoader.create(data, { batchSize: COLUMNS * ROWS, shuffle: true, seed: 1, pad });
const sheet = new Uint8Array(3 * ROWS * SIDE * COLUMNS * SIDE);
for await (const { fields, size } of loader) {
  const { image, boxes, kinds } = fields;
  const most = kinds.shape[1] ?? 0;
  for (let row = 0; row < size; row++) {
    /** @type {(pixels: ArrayLike<number>, x: number, y: number) => void} */
    const put = (pixels, x, y) => {
      sheet.set(pixels, 3 * ((Math.floor(row / COLUMNS) * SIDE + y) * COLUMNS * SIDE + (row % COLUMNS) * SIDE + x));
    };
    for (let y = 0; y < SIDE; y++)
      put(image.data.subarray(3 * SIDE * (row * SIDE + y), 3 * SIDE * (row * SIDE + y + 1)), 0, y);
    for (let at = row * most; at < (row + 1) * most && kinds.data[at] !== -1; at++) {
      const [left = 0, top = 0, right = 0, bottom = 0] = Array.from(
        boxes.data.subarray(4 * at, 4 * at + 4),
        Math.round,
      );
      for (let x = left; x < right; x++) for (const y of [top, bottom - 1]) put([255, 255, 0], x, y);
      for (let y = top; y < bottom; y++) for (const x of [left, right - 1]) put([255, 255, 0], x, y);
      console.log(JSON.stringify({ row, kind: kinds.data[at], box: [left, top, right, bottom] }));
    }
  }
  break;
}
await loader.close();
await writeFile(result, [`P6 ${COLUMNS * SIDE} ${ROWS * SIDE} 255\n`, sheet]);
