// Chooses the steps that suit a dataset's fields.
import { input } from "../page.js";

/** @typedef {Record<string, import("batchline").FieldSchema>} Schema */
/** @typedef {import("./recipe.js").Named} Named */

const [SIDE, SOUND_SAMPLES, ROW_TOKENS] = [160, 24_000, 48];

/** The names of the fields that can be drawn, by what they are. @param {Schema} schema */
export function fieldsByKind(schema) {
  const having = (/** @type {(field: Schema[string]) => boolean} */ test) =>
    Object.keys(schema).filter((name) => test(schema[name]));
  const hasPixels = (/** @type {Schema[string]} */ { shape: [height, width, channels = 1, more] }) =>
    more === undefined && (height ?? 8) >= 8 && width !== undefined && (width ?? 8) >= 8 && (channels ?? 8) <= 4;
  return {
    pictures: having(
      (field) => (field.role === "image" || (field.role === "values" && field.dtype === "uint8")) && hasPixels(field),
    ),
    masks: having((field) => field.role === "mask" && hasPixels(field) && field.shape.length === 3),
    boxes: having(({ role }) => role === "boxes"),
    points: having(({ role }) => role === "points"),
    sounds: having(({ role }) => role === "audio"),
    texts: having(({ dtype }) => dtype === "string"),
  };
}

/** @type {(fields: string[], steps: unknown[]) => Named} */
const transform = (fields, steps) => ({
  transform: { fields: fields.length > 1 ? fields : fields[0], steps: steps.filter(Boolean) },
});

/** @type {(schema: Schema, chosen: Record<string, any>, tokenizer: unknown) => Named[]} */
export function methodsFor(schema, { convertBoxes, size = SOUND_SAMPLES, field, end, length = ROW_TOKENS }, tokenizer) {
  const { pictures, masks, boxes, points, sounds, texts } = fieldsByKind(schema);
  if (tokenizer) {
    const text = field ?? (texts.includes("text") ? "text" : texts[0]);
    if (text === undefined) throw new Error("There is a tokenizer, but no field of text for it.");
    return [transform([text], [{ tokenize: { tokenizer, ...(end && { end }) } }]), { pack: { field: text, length } }];
  }
  const augmentation = [
    ...(input("crop").checked
      ? [{ randomResizedCrop: { size: SIDE, scale: [0.4, 1] } }]
      : [{ letterbox: { size: SIDE } }]),
    input("flip").checked && { randomFlip: {} },
  ];
  const isColoured = pictures.every((name) => schema[name].shape[2] === 3);
  const jitter = input("jitter").checked && isColoured && { colorJitter: { brightness: 0.3, saturation: 0.5 } };
  const conversion = convertBoxes && boxes.length > 0 && { convertBoxes: { from: convertBoxes } };
  const spectrogram = { melSpectrogram: { fftSize: 1024, hop: 160, mels: 64, log: "decibels" } };
  return [
    ...(pictures.length > 0
      ? [transform([...pictures, ...masks, ...boxes, ...points], [conversion, ...augmentation, jitter])]
      : []),
    ...sounds.map((name) => transform([name], [{ cropOrPad: { size } }, spectrogram])),
  ];
}
