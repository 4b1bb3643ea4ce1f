// Writes a recipe as JavaScript, as a pipeline, and as the C that runs that. Names from files only ever stand in literals.
import { Held, callOf } from "./recipe.js";

/** @typedef {import("./recipe.js").Recipe} Recipe */
/** @typedef {{ batchSize: number, shuffle: true, maxSkipped: number, memoryLimit?: number, pad?: string[] }} LoaderOptions */

/** @type {(value: unknown) => string} */
function literal(value) {
  if (value instanceof Held) return value.code;
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const key = (/** @type {string} */ name) => (/^[a-z]\w*$/i.test(name) ? name : `[${JSON.stringify(name)}]`);
  return `{ ${Object.entries(value)
    .map(([name, own]) => `${key(name)}: ${literal(own)}`)
    .join(", ")} }`;
}

/** @type {(recipe: Recipe, options: LoaderOptions) => string} */
export function javascript(recipe, options) {
  const [imports, lines] = [new Set(["DataLoader"]), /** @type {string[]} */ ([])];
  const call = (/** @type {import("./recipe.js").Named} */ named, isMethod = false) => {
    const { name, given } = callOf(named);
    if (!isMethod) imports.add(name);
    if (name === "tokenize") imports.add("loadTokenizer");
    return `${name}(${given.map(literal).join(", ")})`;
  };
  /** Declares a constant for the dataset, and gives its name. @type {(recipe: Recipe, name: string) => string} */
  function declare({ source, then }, name) {
    const parts = source.zip?.map((/** @type {Recipe} */ part, /** @type {number} */ at) =>
      declare(part, `part${at + 1}`),
    );
    if (parts) imports.add("zip");
    lines.push(
      `${then.length > 0 ? "let" : "const"} ${name} = ${parts ? `zip([${parts.join(", ")}])` : `await ${call(source)}`};`,
    );
    for (const method of then) {
      const given = method.transform && [
        literal(method.transform.fields),
        ...method.transform.steps.map((/** @type {object} */ step) => call(step)),
      ];
      lines.push(`${name} = ${name}.${given ? `transform(\n  ${given.join(",\n  ")},\n)` : call(method, true)};`);
    }
    return name;
  }
  declare(recipe, "data");
  return `import { ${[...imports].sort().join(", ")} } from "batchline";

${lines.join("\n")}
const loader = await DataLoader.create(data, ${literal(options)});
for await (const { fields } of loader) {
  for (const [name, field] of Object.entries(fields)) console.log(name, field.shape?.join(" x ") ?? "text");
}
`;
}

/** @type {(recipe: Recipe) => string} */
export function pipeline({ source, then }) {
  const methods = then.map((method) => `\n    ${JSON.stringify(method)}`).join();
  return `{\n  "version": 1,\n  "source": ${JSON.stringify(source)},\n  "then": [${methods}\n  ]\n}\n`;
}

/** A question mark is escaped as well, since two of them may begin a trigraph. */
const cString = (/** @type {string} */ text) => `"${text.replace(/["\\?]/g, "\\$&")}"`;

/** @type {(options: LoaderOptions) => string} */
export function c({ batchSize, maxSkipped, memoryLimit, pad }) {
  const padding = pad && cString(JSON.stringify(Object.fromEntries(pad.map((name) => [name, {}]))));
  const settings = {
    batch_size: batchSize,
    shuffle: true,
    workers: "BL_AUTO",
    max_skipped: maxSkipped,
    memory_limit: memoryLimit,
    pad_json: padding,
  };
  const lines = Object.entries(settings).flatMap(([name, value]) => (value ? [`  options.${name} = ${value};`] : []));
  return `// cc main.c $(pkg-config --cflags --libs batchline) && ./a.out < pipeline.json
#define _POSIX_C_SOURCE 200809L
#include <batchline.h>
#include <stdio.h>
#include <stdlib.h>

static bl_status check(bl_status status) {
  if (status != BL_OK && status != BL_END) fprintf(stderr, "%s\\n", bl_last_error()), exit(1);
  return status;
}

int main(void) {
  char *pipeline = NULL;
  size_t room = 0;
  if (getdelim(&pipeline, &room, 0, stdin) < 0) return 1;
  bl_dataset *data;
  check(bl_dataset_from_pipeline(pipeline, &data));
  free(pipeline);

  bl_options options = BL_OPTIONS_INIT;
${lines.join("\n")}
  bl_loader *loader;
  check(bl_loader_new(data, &options, &loader));
  bl_dataset_free(data);

  for (bl_batch *batch = NULL; check(bl_loader_advance(loader, &batch)) == BL_OK;) {
    for (size_t at = 0; at < bl_batch_field_count(batch); at++) {
      bl_field field;
      check(bl_batch_field_at(batch, at, &field));
      printf("%s: %zu rows\\n", field.name, field.shape[0]);
    }
  }
  bl_loader_free(loader);
}
`;
}
