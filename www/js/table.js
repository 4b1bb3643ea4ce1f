import { fromCsv, normalize } from "batchline";
import { element, input, make } from "./page.js";

/** A column of text with more kinds than this is names or notes, and no feature. */
const MOST_CATEGORIES = 20;
const MOST_SHOWN = 40;

/** For each column, how many different texts it has; 0 if it is numbers. @type {Map<string, number>} */
let columns = new Map();

/** @type {(file: File, signal: AbortSignal) => Promise<void>} */
async function survey(file, signal) {
  const raw = await fromCsv(file, { signal });
  const [names] = await raw
    .subset([0])
    .map((row) => ({ names: JSON.stringify(Object.keys(row)) }))
    .column("names", { signal });
  const found = new Map();
  for (const name of JSON.parse(names)) {
    const cells = await raw.column(name, { signal });
    found.set(name, Array.isArray(cells) ? new Set(cells).size : 0);
  }
  columns = found;
  element("label").replaceChildren(...Array.from(columns.keys(), (name) => new Option(name, name, false, true)));
}

/** @type {(files: File[], isNew: boolean, signal: AbortSignal) => Promise<import("./data.js").Recipe>} */
export async function table([file], isNew, signal) {
  if (isNew) await survey(file, signal);
  const label = input("label").value;
  const features = [...columns]
    .filter(([name, kinds]) => name !== label && kinds <= MOST_CATEGORIES)
    .map(([name]) => name);
  const options = {
    label,
    features,
    categorical: features.filter((name) => columns.get(name)),
    missing: /** @type {const} */ ("drop"),
  };
  const rows = await fromCsv(file, { ...options, signal });
  const unused = [...columns.keys()].filter((name) => name !== label && !features.includes(name));
  return {
    data: rows.transform("x", normalize(await rows.moments("x", { signal }))),
    about: `${file.name}: ${rows.length.toLocaleString("en")} complete rows${unused.length > 0 ? `, without the free text of ${unused.join(", ")}` : ""}.`,
    code: [
      'import { DataLoader, fromCsv, normalize } from "batchline";\n',
      `const table = await fromCsv(${JSON.stringify(file.name)}, {`,
      ...Object.entries(options).map(([name, value]) => `  ${name}: ${JSON.stringify(value)},`),
      "});",
      'const data = table.transform("x", normalize(await table.moments("x")));',
    ],
    draw({ fields: { x, y }, indices }) {
      const names = rows.features.slice(0, MOST_SHOWN);
      const line = (/** @type {string} */ tag, /** @type {string[]} */ cells) =>
        make("tr", "", ...cells.map((cell) => make(tag, "", cell)));
      const cells = (/** @type {number} */ row) => [
        y.dtype === "int32"
          ? `${y.data[row]}: ${rows.classes[y.data[row]]}`
          : String(Number(Number(y.data[row]).toPrecision(7))),
        ...names.map((_, at) => Number(x.data[row * x.shape[1] + at]).toFixed(2)),
      ];
      return make(
        "table",
        "",
        line("th", [`y (${label})`, ...names]),
        ...Array.from(indices, (_, row) => line("td", cells(row))),
      );
    },
  };
}
