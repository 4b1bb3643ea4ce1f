// Joins pictures or clips to a table that has a row for each, as the Hub's metadata.jsonl and many a labels.csv do.
import { open } from "./recipe.js";

/** @typedef {import("./recipe.js").Recipe} Recipe */

const stemOf = (/** @type {unknown} */ path) => String(path).replace(/.*[/\\]|\.[^.]*$/g, "");

/**
 * The table's row for each of `stems`, by the column that names the most of them. A file that it names twice has none.
 * @type {(table: import("./recipe.js").AnyDataset, stems: string[], signal: AbortSignal) => Promise<(number | undefined)[]>}
 */
async function rowsFor(table, stems, signal) {
  const found = (/** @type {unknown[]} */ rows) => rows.filter((row) => row !== undefined).length;
  let best = stems.map(() => /** @type {number | undefined} */ (undefined));
  for (const [column, { shape, dtype }] of Object.entries(table.schema ?? {})) {
    if (shape.length > 0 && dtype !== "string") continue;
    const cells = /** @type {string[] | { data: Float64Array }} */ (await table.column(column, { signal }));
    const rows = new Map();
    for (const [row, cell] of (Array.isArray(cells) ? cells : cells.data).entries()) {
      const key = Array.isArray(cells) ? stemOf(cell) : String(cell);
      rows.set(key, rows.has(key) ? undefined : row);
    }
    const order = stems.map((stem) => rows.get(Array.isArray(cells) ? stem : String(Number(stem))));
    const isRival = found(order) === stems.length && found(best) === stems.length;
    if (isRival && order.some((row, at) => row !== best[at]))
      throw new Error(`both "${column}" and an earlier column could name the files, and they disagree`);
    if (found(order) > found(best)) best = order;
  }
  return best;
}

/** `source` reads the table. @type {(recipe: Recipe, source: import("./recipe.js").Named, signal: AbortSignal) => Promise<Recipe>} */
export async function withLabels(recipe, source, signal) {
  const [samples, table] = [await open(recipe, signal), await open({ source, then: [] }, signal)];
  const names = Array.from({ length: samples.length }, (_, at) => samples.name(at));
  const order = await rowsFor(table, names.map(stemOf), signal);
  if (order.includes(undefined)) throw new Error(`it has no row of its own for ${names[order.indexOf(undefined)]}`);
  if (new Set(order).size < order.length) throw new Error("files in different folders have the same name");
  const isInOrder = order.length === table.length && order.every((row, at) => row === at);
  // The table's own label takes the place of the folders'.
  const fields = Object.keys(samples.schema ?? {});
  const kept = fields.filter((name) => name !== "label" || !(name in (table.schema ?? {})));
  const clashing = kept.filter((name) => name in (table.schema ?? {}));
  const renaming =
    clashing.length > 0 ? [{ rename: Object.fromEntries(clashing.map((name) => [name, `${name}_name`])) }] : [];
  const own = kept.length < fields.length ? { ...recipe, then: [{ select: kept }] } : recipe;
  return {
    source: { zip: [own, { source, then: [...(isInOrder ? [] : [{ subset: order }]), ...renaming] }] },
    then: [],
  };
}
