// A recipe is a pipeline as the manual describes it, except that its files are ones that the visitor gave.
// The page's dataset, its JavaScript and its JSON all come from the same recipe, so they cannot disagree.

/** @typedef {Record<string, any>} Named One name, with its options. */
/** @typedef {{ source: Named, then: Named[] }} Recipe */
/** @typedef {import("batchline").Dataset<Record<string, any>>} AnyDataset */

/** What stands in a recipe for something that the page holds. */
export class Held {
  /**
   * @param {unknown} value What the page passes.
   * @param {unknown} json What a pipeline has in its place.
   * @param {string} code What a program has in its place.
   */
  constructor(value, json, code = JSON.stringify(json)) {
    this.value = value;
    this.json = json;
    this.code = code;
  }

  toJSON() {
    return this.json;
  }
}

/** In JavaScript, these come before a call's other options. */
const LEADING = ["file", "files", "field", "size", "from", "tokenizer"];

/** A reader, a step or a method as JavaScript calls it. @type {(named: Named) => { name: string, given: unknown[] }} */
export function callOf(named) {
  const [[name, options]] = Object.entries(named);
  if (["select", "subset", "rename", "withRoles"].includes(name)) return { name, given: [options] };
  const leading = LEADING.filter((key) => key in options);
  const others = Object.entries(options).filter(([key]) => !leading.includes(key));
  return {
    name,
    given: [...leading.map((key) => options[key]), ...(others.length > 0 ? [Object.fromEntries(others)] : [])],
  };
}

/** @type {(owner: any, named: Named) => any} */
function invoke(owner, named) {
  const { name, given } = callOf(named);
  return owner[name](...given.map((own) => (own instanceof Held ? own.value : own)));
}

/** @type {(data: AnyDataset, methods: Named[]) => Promise<AnyDataset>} */
export async function applied(data, methods) {
  const library = await import("batchline");
  const steps = (/** @type {Named[]} */ all) => all.map((step) => invoke(library, step));
  return methods.reduce(
    (/** @type {AnyDataset} */ own, method) =>
      method.transform ? own.transform(method.transform.fields, ...steps(method.transform.steps)) : invoke(own, method),
    data,
  );
}

/** @type {(recipe: Recipe, signal: AbortSignal) => Promise<AnyDataset>} */
export async function open({ source, then }, signal) {
  const library = await import("batchline");
  const [[name, options]] = Object.entries(source);
  const data = source.zip
    ? library.zip(await Promise.all(options.map((/** @type {Recipe} */ part) => open(part, signal))))
    : await invoke(library, { [name]: { ...options, signal } });
  return applied(data, then);
}
