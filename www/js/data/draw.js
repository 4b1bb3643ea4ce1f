// Draws a batch: as pictures with their masks and boxes, as spectrograms, as packed rows, or else as a table.
import { toImageData } from "batchline";
import { figure, make, picture } from "../page.js";
import { fieldsByKind } from "./steps.js";

/** @typedef {import("batchline").Tensor} Tensor */
/** @typedef {import("batchline").Batch<Record<string, any>>} Batch */
/** @typedef {import("./recipe.js").AnyDataset} AnyDataset */

const [MOST_COLUMNS, MOST_VALUES, MOST_LETTERS, DECIBELS] = [40, 8, 300, 80];
const hue = (/** @type {number} */ number) => (137 * number + 200) % 360;

/** @type {(field: Tensor, row: number) => number[]} */
function rowOf({ data, shape }, row) {
  const length = data.length / shape[0];
  return Array.from(
    /** @type {ArrayLike<number | bigint>} */ (data.subarray(row * length, (row + 1) * length)),
    Number,
  );
}

/** One sample's value, in few words. @type {(name: string, field: Tensor | string[], row: number, classes: readonly string[]) => string} */
function inWords(name, field, row, classes) {
  if (Array.isArray(field))
    return field[row].length > MOST_LETTERS ? `${field[row].slice(0, MOST_LETTERS)}…` : field[row];
  const values = rowOf(field, row);
  if (/^(label|y)$/.test(name) && field.dtype === "int32" && values.length === 1 && values[0] in classes)
    return classes[values[0]];
  const shown = values
    .slice(0, MOST_VALUES)
    .map((value) => (Number.isInteger(value) ? value : Number(value.toPrecision(6))));
  return shown.join(" ") + (values.length > MOST_VALUES ? " …" : "");
}

/** @type {(canvas: HTMLCanvasElement, marks: Record<"masks" | "boxes" | "points", number[][]>) => void} */
function overlay(canvas, { masks, boxes, points }) {
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  for (const mask of masks) {
    const channels = mask.length / (canvas.width * canvas.height);
    for (let at = 0; at < mask.length / channels; at++) {
      // A mask in colour has a number for each colour.
      const value = mask.slice(at * channels, (at + 1) * channels).reduce((number, level) => 7 * number + level);
      if (value === 0) continue;
      // Stripes tell a mask from the picture's own colours.
      const isOnStripe = ((at % canvas.width) + Math.floor(at / canvas.width)) % 8 < 3;
      pen.fillStyle = `hsl(${hue(value)} 95% 60% / ${isOnStripe ? 0.9 : 0.25})`;
      pen.fillRect(at % canvas.width, Math.floor(at / canvas.width), 1, 1);
    }
  }
  [pen.strokeStyle, pen.fillStyle, pen.lineWidth] = ["#ff0", "#ff0", 2];
  for (const edges of boxes) {
    for (let at = 0; at < edges.length; at += 4) {
      const [left, top, right, bottom] = edges.slice(at, at + 4);
      if (right > left && bottom > top) pen.strokeRect(left, top, right - left, bottom - top);
    }
  }
  for (const places of points)
    for (let at = 0; at < places.length; at += 2) pen.fillRect(places[at] - 1, places[at + 1] - 1, 3, 3);
}

/** @type {(field: Tensor, row: number) => HTMLCanvasElement} */
function photograph(field, row) {
  const pixels = toImageData(field, { row });
  const canvas = Object.assign(document.createElement("canvas"), { width: pixels.width, height: pixels.height });
  canvas.getContext("2d")?.putImageData(pixels, 0, 0);
  return canvas;
}

/** The first channel, with low bands at the bottom. @type {(field: Tensor, row: number) => HTMLCanvasElement} */
function spectrogram(field, row) {
  const [[bands, frames], values] = [field.shape.slice(-2), rowOf(field, row)];
  const peak = values.reduce((most, value) => Math.max(most, value));
  return picture(frames, bands, (x, y, channel) => {
    const level = Math.max(0, 1 + (values[(bands - 1 - y) * frames + x] - peak) / DECIBELS);
    return 255 * [1.6 * level, level ** 3, 0.15 + 0.4 * Math.sin(Math.PI * level)][channel];
  });
}

/** @type {(fields: Batch["fields"], tokenizer: import("batchline").Tokenizer) => HTMLElement} */
function packedRows({ x, segments }, tokenizer) {
  const line = (/** @type {unknown} */ _, /** @type {number} */ row) => {
    const [ids, numbers] = [rowOf(x, row), rowOf(segments, row)];
    const documents = [...new Set(numbers)].filter(Boolean).map((number) => {
      const own = ids.filter((_, at) => numbers[at] === number);
      const words = make("span", "", `${tokenizer.decode(own, { specialTokens: true })} `);
      words.style.setProperty("--hue", String(hue(number)));
      return words;
    });
    return make("li", "", ...documents);
  };
  return make("ol", "packed", ...Array.from({ length: x.shape[0] }, line));
}

/** @type {(batch: Batch, data: AnyDataset) => HTMLElement} */
function table({ fields, indices }, { classes, features }) {
  const isSpread = (/** @type {string} */ name) => name === "x" && features.length > 0;
  const names = Object.keys(fields).sort((a, b) => Number(isSpread(a)) - Number(isSpread(b)));
  const line = (/** @type {(name: string) => HTMLElement[]} */ cells) =>
    make("tr", "", ...names.flatMap(cells).slice(0, MOST_COLUMNS));
  const rows = Array.from(indices, (_, row) =>
    line((name) =>
      isSpread(name)
        ? rowOf(fields.x, row).map((value) => make("td", "", value.toFixed(2)))
        : [make("td", Array.isArray(fields[name]) ? "text" : "", inWords(name, fields[name], row, classes))],
    ),
  );
  return make(
    "table",
    "",
    line((name) => (isSpread(name) ? features : [name]).map((own) => make("th", "", own))),
    ...rows,
  );
}

/** @type {(batch: Batch, data: AnyDataset, tokenizer?: import("batchline").Tokenizer) => HTMLElement} */
export function draw(batch, data, tokenizer) {
  const { fields, indices } = batch;
  if (indices.length === 0) return make("p", "", "No sample of this batch could be read.");
  if (tokenizer) return packedRows(fields, tokenizer);
  const { pictures, masks, boxes, points, sounds } = fieldsByKind(data.schema ?? {});
  if (pictures.length + sounds.length === 0) return table(batch, data);
  const described = Object.keys(fields).filter(
    (name) => ![pictures, masks, boxes, points, sounds].flat().includes(name),
  );
  const figures = Array.from(indices, (index, row) => {
    const rows = (/** @type {string[]} */ names) => names.map((name) => rowOf(fields[name], row));
    const canvases = [
      ...pictures.map((name) => photograph(fields[name], row)),
      ...sounds.map((name) => spectrogram(fields[name], row)),
    ];
    if (pictures.length > 0) overlay(canvases[0], { masks: rows(masks), boxes: rows(boxes), points: rows(points) });
    const file = (Number.isFinite(data.length) && data.name(index)) || "";
    const caption = described.map((name) => inWords(name, fields[name], row, data.classes)).join(" · ") || file;
    return canvases.map((canvas) => figure(Object.assign(canvas, { title: file }), caption));
  });
  return make("div", "pictures", ...figures.flat());
}
