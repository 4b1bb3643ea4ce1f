// Shows batches of the visitor's files, and the code that makes them.
import { DataLoader } from "batchline";
import { onFiles } from "./drop.js";
import { examplePictures, exampleTable } from "./examples.js";
import { element, input, make, restart, show, showingErrors } from "./page.js";
import { photos } from "./photos.js";
import { table } from "./table.js";

/**
 * @typedef {Record<string, import("batchline").Tensor>} Fields
 * @typedef {object} Recipe
 * @property {import("batchline").Dataset<Fields>} data
 * @property {string} about
 * @property {string[]} code Its lines, which end in a constant called data.
 * @property {(batch: import("batchline").Batch<Fields>) => HTMLElement} draw
 */

const isTable = (/** @type {File} */ { name }) => /\.(csv|tsv|tab|txt|data?)(\.gz)?$/i.test(name);
/** @type {File[]} */
let files = [];

/** @param {boolean} isNew */
function load(isNew) {
  restart(async (signal) => {
    const kind = files.every(isTable) ? table : photos;
    element("layout").hidden = kind !== table;
    if (isNew) element("result").hidden = true;
    show("status", "Reading…");
    const { data, about, code, draw } = await kind(files, isNew, signal);
    const options = { batchSize: 12, shuffle: true, ...(kind === photos && { maxSkipped: data.length }) };
    const loader = await DataLoader.create(data, { ...options, signal });
    let batches = loader[Symbol.asyncIterator]();

    async function next() {
      const { value: batch = (await (batches = loader[Symbol.asyncIterator]()).next()).value } = await batches.next();
      if (!batch) throw new Error("There are no samples.");
      const shapes = Object.entries(batch.fields).map(
        ([name, { dtype, shape }]) => `${name}: ${dtype} [${shape.join(", ")}]`,
      );
      show("shapes", shapes.join(" · ") || "No file of this batch could be read");
      element("batch").replaceChildren(draw(batch));
      element("skipped").replaceChildren(
        ...batch.skipped.map(({ message }) => make("li", "wrong", `Left out: ${message}`)),
      );
      show("status", `${about} Batch ${loader.position} of ${loader.length}, epoch ${loader.epoch + 1}.`);
      batch.release();
    }

    element("next").addEventListener("click", () => showingErrors(next), { signal });
    const listed = Object.entries(options).map(([name, value]) => `${name}: ${value}`);
    const loop = [
      `const loader = await DataLoader.create(data, { ${listed.join(", ")} });`,
      "for await (const { fields } of loader) console.log(fields);",
    ];
    show("code", [...code, ...loop].join("\n"));
    await next();
    [element("steps").hidden, element("columns").hidden, element("result").hidden] = [
      kind !== photos,
      kind !== table,
      false,
    ];
  });
}

/** @param {File[]} given */
function take(given) {
  if (given.length === 0) return show("error", "The folder is empty.");
  [files, input("header").value, input("encoding").value] = [given, "", ""];
  load(true);
}

onFiles(take);
element("layout").addEventListener("change", () => load(true));
element("result").addEventListener("change", () => load(false));
element("some-pictures").addEventListener("click", async () => take(await examplePictures()));
element("a-table").addEventListener("click", () => take([exampleTable()]));
