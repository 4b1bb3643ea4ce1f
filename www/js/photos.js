import { centerCrop, colorJitter, fromImages, randomFlip, randomResizedCrop, resize } from "batchline";
import { figure, input, make, picture } from "./page.js";

const SIDE = 160;

/** @type {(files: File[], isNew: boolean, signal: AbortSignal) => Promise<import("./data.js").Recipe>} */
export async function photos(files, _, signal) {
  const all = await fromImages(files, { signal });
  const steps = Object.entries({
    ...(input("crop").checked
      ? { [`randomResizedCrop(${SIDE}, { scale: [0.3, 1] })`]: randomResizedCrop(SIDE, { scale: [0.3, 1] }) }
      : { [`resize(${SIDE})`]: resize(SIDE), [`centerCrop(${SIDE})`]: centerCrop(SIDE) }),
    ...(input("flip").checked && { "randomFlip()": randomFlip() }),
    ...(input("jitter").checked && {
      "colorJitter({ brightness: 0.3, saturation: 0.5 })": colorJitter({ brightness: 0.3, saturation: 0.5 }),
    }),
  });
  const calls = steps.map(([call]) => call);
  return {
    data: all.transform("image", ...steps.map(([, step]) => step)),
    about: `${all.length.toLocaleString("en")} pictures${all.classes.length > 0 ? ` in ${all.classes.length}` : ", with no"} ${all.classes.length === 1 ? "class" : "classes"}.`,
    code: [
      `import { DataLoader, fromImages, ${calls.map((call) => call.split("(")[0]).join(", ")} } from "batchline";\n`,
      "const photos = await fromImages(files); // or in Node, the folder's path",
      `const data = photos.transform(\n  "image",\n  ${calls.join(",\n  ")},\n);`,
    ],
    draw({ fields: { image, label }, indices }) {
      const one = (/** @type {number} */ index, /** @type {number} */ row) => {
        const canvas = picture(SIDE, SIDE, (x, y, channel) =>
          Number(image.data[((row * SIDE + y) * SIDE + x) * 3 + channel]),
        );
        canvas.title = all.name(index) ?? "";
        return figure(canvas, (label && all.classes[Number(label.data[row])]) || canvas.title);
      };
      return make("div", "pictures", ...Array.from(indices, one));
    },
  };
}
