// Shows batches of the visitor's files, and the code that makes them.
import { DataLoader } from "batchline";
import { c, javascript, pipeline } from "./data/code.js";
import { chosen, pointOut, showControls } from "./data/controls.js";
import { draw } from "./data/draw.js";
import { applied, open } from "./data/recipe.js";
import { ACCEPTED, ENDINGS, isTokenizer, readerFor, sourceOf, tokenizerAmong } from "./data/sources.js";
import { fieldsByKind, methodsFor } from "./data/steps.js";
import { tableRecipe } from "./data/table.js";
import { onFiles } from "./drop.js";
import { exampleMasks, examplePictures, exampleSounds, exampleTable, exampleText } from "./examples.js";
import { element, input, make, restart, show, showingErrors } from "./page.js";

const [BATCH_SIZE, MOST_SKIPPED, LONGEST_LINE] = [12, 1000, 400];
/** @type {File[]} */
let files = [];

/** Shows `text`, and offers it as a file. @type {(id: string, text: string) => void} */
function showCode(id, text) {
  const lines = text.trimEnd().split("\n");
  show(id, lines.map((line) => (line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line)).join("\n"));
  const link = /** @type {HTMLAnchorElement} */ (element(`${id}-file`));
  URL.revokeObjectURL(link.href);
  link.href = URL.createObjectURL(new Blob([text]));
}

/** An error clears the batch, which is no longer what the files and the controls say. @type {(work: Promise<void>) => Promise<void>} */
const clearingOnError = (work) =>
  work.catch((error) => {
    if (error?.name !== "AbortError") {
      [element("result").hidden, input("next").disabled] = [true, true];
      element("batch").replaceChildren();
      pointOut(error.message);
    }
    throw error;
  });

/** The dataset that the files and the controls make, with its recipe. @param {AbortSignal} signal */
async function prepare(signal) {
  const reader = /** @type {import("./data/sources.js").Reader} */ (input("reader").value);
  const [others, tokenizer] = [chosen("others"), await tokenizerAmong(files)];
  const { recipe: read, notes } = await sourceOf(reader, files, {
    options: chosen("reader"),
    encoding: others.encoding,
    signal,
  });
  const { recipe, about } =
    reader === "fromCsv" && !tokenizer ? await tableRecipe(read.source, signal) : { recipe: read, about: "" };
  recipe.then.push(...["select", "withRoles"].flatMap((name) => (name in others ? [{ [name]: others[name] }] : [])));
  const samples = await open(recipe, signal);
  const methods = methodsFor(samples.schema ?? {}, others, tokenizer);
  if (fieldsByKind(samples.schema ?? {}).boxes.length > 0 && !others.convertBoxes)
    notes.push(
      "Boxes are taken as left, top, right and bottom. If yours have a width and a height, set the option convertBoxes.",
    );
  const { length, classes } = samples;
  const count = `${Number.isFinite(length) ? length.toLocaleString("en") : "A stream of"} ${length === 1 ? "sample" : "samples"}`;
  return {
    recipe: { ...recipe, then: [...recipe.then, ...methods] },
    notes,
    data: await applied(samples, methods),
    tokenizer: /** @type {import("batchline").Tokenizer | undefined} */ (tokenizer?.value),
    about:
      about ||
      `${count}${classes.length > 0 ? ` in ${classes.length} ${classes.length === 1 ? "class" : "classes"}` : ""}.`,
  };
}

/** @param {AbortSignal} signal */
async function load(signal) {
  show("status", "Reading…");
  pointOut("");
  const { recipe, notes, data, tokenizer, about } = await prepare(signal);
  const [schema, { batchSize = BATCH_SIZE, memoryLimit }] = [data.schema ?? {}, chosen("others")];
  const pad = Object.keys(schema).filter(
    (name) => schema[name].dtype !== "string" && schema[name].shape.includes(null),
  );
  /** @type {import("./data/code.js").LoaderOptions} */
  const options = {
    batchSize,
    shuffle: true,
    maxSkipped: MOST_SKIPPED,
    ...(memoryLimit && { memoryLimit }),
    ...(pad.length > 0 && { pad }),
  };
  const loader = await DataLoader.create(data, { ...options, signal });
  let batches = loader[Symbol.asyncIterator]();

  async function next() {
    const { value: batch = (await (batches = loader[Symbol.asyncIterator]()).next()).value } = await batches.next();
    if (!batch) throw new Error("There are no samples.");
    signal.throwIfAborted();
    const shapes = Object.entries(batch.fields).map(
      ([name, { dtype, shape }]) => `${name}: ${dtype ? `${dtype} [${shape.join(", ")}]` : "text"}`,
    );
    show("shapes", shapes.join(" · "));
    element("batch").replaceChildren(draw(batch, data, tokenizer));
    const reasons = batch.skipped.map((/** @type {Error} */ { message }) => message);
    element("skipped").replaceChildren(
      ...reasons.map((/** @type {string} */ reason) => make("li", "wrong", `Left out: ${reason}`)),
    );
    pointOut(reasons.join(" "));
    element("notes").replaceChildren(...notes.map((note) => make("li", "", note)));
    const total = Number.isFinite(loader.length) ? ` of ${loader.length}` : "";
    show("status", `${about} Batch ${loader.position}${total}, epoch ${loader.epoch + 1}.`);
    batch.release();
  }

  await next();
  showCode("code", javascript(recipe, options));
  showCode("pipeline", pipeline(recipe));
  showCode("c", c(options));
  element("next").addEventListener("click", () => showingErrors(() => clearingOnError(next())), { signal });
  element("steps").hidden = fieldsByKind(schema).pictures.length === 0;
  [element("result").hidden, input("next").disabled] = [false, false];
}

/** Clears what was set for other files or for another reader. @param {string} reader */
function begin(reader) {
  input("reader").value = reader;
  showControls(reader);
  element("label").replaceChildren();
  for (const id of ["columns", "steps", "result"]) element(id).hidden = true;
  element("settings").hidden = false;
}

/** @param {File[] | Promise<File[]>} given */
function take(given) {
  const work = async (/** @type {AbortSignal} */ signal) => {
    const own = await given;
    // A tokenizer that comes alone is for the text that is there.
    files = own.length === 1 && isTokenizer(own[0]) ? [...files.filter((file) => !isTokenizer(file)), ...own] : own;
    element("settings").hidden = true;
    const reader = await readerFor(files);
    signal.throwIfAborted();
    begin(reader);
    await load(signal);
  };
  restart((signal) => clearingOnError(work(signal)));
}

show("accepted", ACCEPTED);
element("reader").append(...Object.keys(ENDINGS).map((reader) => new Option(reader)));
onFiles(take);
element("settings").addEventListener("submit", (event) => event.preventDefault());
element("settings").addEventListener("change", ({ target }) => {
  if (target === input("reader")) begin(input("reader").value);
  restart((signal) => clearingOnError(load(signal)));
});
const EXAMPLES = {
  "some-pictures": examplePictures,
  "some-masks": exampleMasks,
  "a-table": exampleTable,
  "some-text": exampleText,
  "some-sound": exampleSounds,
};
for (const [id, example] of Object.entries(EXAMPLES)) element(id).addEventListener("click", () => take(example()));
