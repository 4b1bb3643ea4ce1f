// A control for each option of the reader, and for each of the steps' and the loader's that an error may ask for.
import { element, make } from "../page.js";

/**
 * @typedef {object} Control
 * @property {string} name
 * @property {string} about
 * @property {"text" | "list" | "json"} form How what is typed is understood. A word that is no JSON is a string.
 * @property {string[]} [choices]
 */

/** @type {Record<string, Control[]>} */
const READERS = await (await fetch("data/reader-options.json")).json();

/** Each is shown with the readers whose names match. @type {[RegExp, Control][]} */
const OTHERS = [
  [
    /Images|Audio/,
    { name: "encoding", form: "text", about: "That of a table of labels beside the files, such as windows-1252." },
  ],
  [
    /Images|Tar|Parquet|Np/,
    {
      name: "convertBoxes",
      form: "text",
      choices: ["xywh", "cxcywh"],
      about: "Set it if boxes have a width and a height, as COCO's do.",
    },
  ],
  [/Audio|Tar|Parquet/, { name: "size", form: "json", about: "The samples of sound that are kept of each clip." }],
  [
    /Text|Jsonl|Parquet|Tar|Csv/,
    { name: "field", form: "text", about: "The text to tokenize, once you add a tokenizer.json." },
  ],
  [
    /Text|Jsonl|Parquet|Tar|Csv/,
    { name: "end", form: "text", about: "A token to put after each document, such as <|endoftext|>." },
  ],
  [/Text|Jsonl|Parquet|Tar|Csv/, { name: "length", form: "json", about: "The tokens in a packed row." }],
  [/./, { name: "select", form: "list", about: "The fields to keep." }],
  [/./, { name: "withRoles", form: "json", about: 'What fields hold, as in {"depth": "image", "organs": "mask"}.' }],
  [/./, { name: "batchSize", form: "json", about: "The samples in a batch." }],
  [/./, { name: "memoryLimit", form: "json", about: "The bytes that may be prefetched." }],
];

/** The first takes a dataset, and the second has a list of the table's columns to choose from. */
const NOT_TYPED = ["like", "label"];

/** @type {{ control: Control, isReaders: boolean, field: HTMLInputElement | HTMLSelectElement, label: HTMLElement }[]} */
let shown = [];

/** Makes the controls anew, with nothing set. @param {string} reader */
export function showControls(reader) {
  const own = READERS[reader].filter(({ name }) => !NOT_TYPED.includes(name));
  const others = OTHERS.flatMap(([readers, control]) => (readers.test(reader) ? [control] : []));
  shown = [...own, ...others].map((control) => {
    const field = Object.assign(document.createElement(control.choices ? "select" : "input"), { name: control.name });
    if (control.choices)
      field.append(new Option("not set", ""), ...control.choices.map((choice) => new Option(choice)));
    const label = make("label", "", make("code", "", control.name), field, make("span", "note", control.about));
    return { control, isReaders: own.includes(control), field, label };
  });
  element("options").replaceChildren(...shown.map(({ label }) => label));
}

/** @type {(typed: string, form: Control["form"]) => unknown} */
function valueOf(typed, form) {
  if (form === "text") return typed === "\\t" ? "\t" : typed;
  if (form === "list" && !typed.startsWith("[")) return typed.split(",").map((item) => item.trim());
  try {
    return JSON.parse(typed);
  } catch {
    return typed;
  }
}

/** What the visitor has set: the reader's options, or the others. @type {(of: "reader" | "others") => Record<string, any>} */
export function chosen(of) {
  const set = shown.filter(({ isReaders, field }) => field.value && isReaders === (of === "reader"));
  return Object.fromEntries(set.map(({ control, field }) => [control.name, valueOf(field.value, control.form)]));
}

/** Brings forward the controls whose names stand in `message`. @param {string} message */
export function pointOut(message) {
  const words = new Set(message.split(/\W+/));
  for (const { control, label } of shown) label.classList.toggle("asked", words.has(control.name));
  if (shown.some(({ control }) => words.has(control.name))) element("more").setAttribute("open", "");
}
