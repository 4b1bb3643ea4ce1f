// Chooses a table's features and its label.
import { element, input } from "../page.js";
import { open } from "./recipe.js";

/** A column of text with more kinds than this is names or notes, and no feature. */
const MOST_CATEGORIES = 20;
/** These say what is made of the columns, as against how the file is read. */
const OF_FEATURES = ["features", "categorical", "categories", "classes", "missing"];

/**
 * For each column: how many different texts it has (0 if it is numbers), and whether most of it is missing.
 * @type {(raw: import("./recipe.js").AnyDataset, signal: AbortSignal) => Promise<{ name: string, kinds: number, isSparse: boolean }[]>}
 */
async function describeColumns(raw, signal) {
  const columns = [];
  for (const name of Object.keys(raw.schema ?? {})) {
    const cells = /** @type {string[] | { data: Float64Array }} */ (await raw.column(name, { signal }));
    const present = Array.isArray(cells) ? cells.filter(Boolean) : cells.data.filter((value) => !Number.isNaN(value));
    columns.push({
      name,
      kinds: Array.isArray(present) ? new Set(present).size : 0,
      isSparse: present.length < raw.length / 2,
    });
  }
  return columns;
}

/** Offers the columns as labels, and gives the chosen one. @type {(columns: { name: string, isSparse: boolean }[]) => string} */
function chooseLabel(columns) {
  const list = /** @type {HTMLSelectElement} */ (element("label"));
  // Another encoding may spell the label's name differently, and then it is known by its place.
  const [byName, byPlace] = [
    columns.findIndex(({ name }) => name === list.value),
    list.length === columns.length ? list.selectedIndex : -1,
  ];
  list.replaceChildren(...columns.map(({ name, isSparse }) => new Option(name, name, false, !isSparse)));
  if (byName >= 0 || byPlace >= 0) list.selectedIndex = byName >= 0 ? byName : byPlace;
  element("columns").hidden = false;
  return input("label").value;
}

/** @type {(source: import("./recipe.js").Named, signal: AbortSignal) => Promise<{ recipe: import("./recipe.js").Recipe, about: string }>} */
export async function tableRecipe({ fromCsv: given }, signal) {
  const layout = Object.fromEntries(Object.entries(given).filter(([name]) => !OF_FEATURES.includes(name)));
  const [raw, file] = [await open({ source: { fromCsv: layout }, then: [] }, signal), given.file.json];
  if (raw.length === 0) throw new Error(`${file} has no rows of data.`);
  const columns = await describeColumns(raw, signal);
  signal.throwIfAborted();
  const label = chooseLabel(columns);
  // A header that lacks only its first name is pandas', and that column numbers the rows.
  const hasIndex = /^(0|Unnamed: 0)$/.test(columns[0].name) && columns[1]?.name !== "1";
  const others = columns.filter(({ name }, at) => name !== label && !(at === 0 && hasIndex && !given.features));
  const used = others.filter(
    ({ name, kinds, isSparse }) => given.features?.includes(name) ?? (kinds <= MOST_CATEGORIES && !isSparse),
  );
  if (used.length === 0 && !given.features) {
    throw new Error(
      `Beside its label, ${file} has no numbers or categories. To see its text as tokens, drop a tokenizer.json here.`,
    );
  }
  const names = (/** @type {{ name: string }[]} */ some) => some.map(({ name }) => name);
  const categorical = names(used.filter(({ kinds }) => kinds > 0));
  const source = { fromCsv: { label, features: names(used), categorical, missing: "drop", ...given } };
  const rows = await open({ source, then: [] }, signal);
  if (rows.length === 0) throw new Error(`Every row of ${file} lacks its label or one of its features.`);
  const { mean, std } = await rows.moments("x", { signal });
  const rounded = (/** @type {ArrayLike<number>} */ values) =>
    Array.from(values, (value) => Number(value.toPrecision(7)));
  const unused = given.features ? [] : names(others.filter((column) => !used.includes(column)));
  return {
    recipe: {
      source,
      then: [{ transform: { fields: "x", steps: [{ normalize: { mean: rounded(mean), std: rounded(std) } }] } }],
    },
    about:
      `${file}: ${rows.length.toLocaleString("en")} of ${raw.length.toLocaleString("en")} rows are complete.` +
      (unused.length > 0 ? ` Left out as free text or mostly empty: ${unused.join(", ")}.` : ""),
  };
}
