import { fromCsv, normalize } from "batchline";
import { element, input, make } from "./page.js";

/** A column of text with more kinds than this is names or notes, and no feature. */
const MOST_CATEGORIES = 20;
const MOST_SHOWN = 40;

/** For each column: how many different texts it has (0 if it is numbers), and whether most of it is missing. */
let columns = /** @type {Map<string, { kinds: number, isSparse: boolean }>} */ (new Map());

/** @type {(file: File, layout: import("batchline").CsvOptions, signal: AbortSignal) => Promise<void>} */
async function survey(file, layout, signal) {
  const raw = await fromCsv(file, { ...layout, signal });
  if (raw.length === 0) throw new Error(`${file.name} has no rows of data.`);
  const [names] = await raw
    .subset([0])
    .map((row) => ({ names: JSON.stringify(Object.keys(row)) }))
    .column("names", { signal });
  const found = new Map();
  for (const name of JSON.parse(names)) {
    const cells = await raw.column(name, { signal });
    const present = Array.isArray(cells) ? cells.filter(Boolean) : cells.data.filter((value) => !Number.isNaN(value));
    found.set(name, {
      kinds: Array.isArray(present) ? new Set(present).size : 0,
      isSparse: present.length < raw.length / 2,
    });
  }
  columns = found;
  element("label").replaceChildren(
    ...Array.from(columns, ([name, { isSparse }]) => new Option(name, name, false, !isSparse)),
  );
}

/** @type {(files: File[], isNew: boolean, signal: AbortSignal) => Promise<import("./data.js").Recipe>} */
export async function table([file, other], isNew, signal) {
  if (other) throw new Error("Give one table at a time.");
  const [header, encoding] = [input("header").value, input("encoding").value];
  const layout = { ...(header && { header: JSON.parse(header) }), ...(encoding && { encoding }) };
  if (isNew) await survey(file, layout, signal);
  const label = input("label").value;
  const features = [...columns]
    .filter(([name, { kinds, isSparse }]) => name !== label && kinds <= MOST_CATEGORIES && !isSparse)
    .map(([name]) => name);
  const categorical = features.filter((name) => columns.get(name)?.kinds);
  const options = { ...layout, label, features, categorical, missing: /** @type {const} */ ("drop") };
  const [rows, { length: all }] = [
    await fromCsv(file, { ...options, signal }),
    await fromCsv(file, { ...layout, signal }),
  ];
  if (rows.length === 0) throw new Error(`Every row of ${file.name} lacks its label or one of its features.`);
  const unused = [...columns.keys()].filter((name) => name !== label && !features.includes(name));
  const leftOut = unused.length > 0 ? ` Left out as free text or mostly empty: ${unused.join(", ")}.` : "";
  return {
    data: rows.transform("x", normalize(await rows.moments("x", { signal }))),
    about: `${file.name}: ${rows.length.toLocaleString("en")} of ${all.toLocaleString("en")} rows are complete.${leftOut}`,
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
