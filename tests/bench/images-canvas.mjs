// W3 as it is written by hand: the browser decodes, a canvas crops, resizes and flips, and a loop normalises.
const [SIDE, PLANE, DECODES_AT_ONCE] = [224, 224 * 224, 4];
const [MEAN, STD] = [
  [0.485, 0.456, 0.406],
  [0.229, 0.224, 0.225],
];
const canvas = new OffscreenCanvas(SIDE, SIDE).getContext("2d", { willReadFrequently: true, alpha: false });

function drawPart({ width, height }) {
  for (let tries = 0; tries < 10; tries++) {
    const [area, ratio] = [width * height * (0.08 + 0.92 * Math.random()), (4 / 3) ** (2 * Math.random() - 1)];
    const size = [Math.round(Math.sqrt(area * ratio)), Math.round(Math.sqrt(area / ratio))];
    const spare = [width - size[0], height - size[1]];
    if (Math.min(...spare) >= 0) return [...spare.map((room) => Math.floor(Math.random() * (room + 1))), ...size];
  }
  return [0, 0, width, height];
}

function normalise(rgba, batch, start) {
  const [[r, g, b], [r0, g0, b0]] = [STD.map((std) => 1 / (255 * std)), STD.map((std, at) => -MEAN[at] / std)];
  for (let from = 0, to = start; from < 4 * 50_176; from += 4, to++) {
    batch[to] = rgba[from] * r + r0;
    batch[to + 50_176] = rgba[from + 1] * g + g0;
    batch[to + 100_352] = rgba[from + 2] * b + b0;
  }
}

export async function fill({ blobs, batch }) {
  const rows = blobs.entries();
  const decode = async () => {
    for (const [row, blob] of rows) {
      const [bitmap, flips] = [await createImageBitmap(blob, { colorSpaceConversion: "none" }), Math.random() < 0.5];
      canvas.setTransform(flips ? -1 : 1, 0, 0, 1, flips ? SIDE : 0, 0);
      canvas.drawImage(bitmap, ...drawPart(bitmap), 0, 0, SIDE, SIDE);
      normalise(canvas.getImageData(0, 0, SIDE, SIDE).data, batch, 3 * PLANE * row);
      bitmap.close();
    }
  };
  await Promise.all(Array.from({ length: DECODES_AT_ONCE }, decode));
  return batch;
}
