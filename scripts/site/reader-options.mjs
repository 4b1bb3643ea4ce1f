// The readers' options as the package declares them, from which the page "Your data" makes its controls.
import { readFileSync } from "node:fs";
import ts from "typescript";

const DECLARATIONS = "bindings-wasm/js/readers/options.generated.ts";

/** @type {(member: ts.TypeElement) => import("../../www/js/data/controls.js").Control} */
function controlOf(member) {
  const { name, type } = /** @type {ts.PropertySignature} */ (member);
  const declared = type?.getText().replace(/^boolean$/, "true | false") ?? "";
  const isChoice = /^(("[^"]*"|true|false)( \| |$))+$/.test(declared);
  const [comment] = ts.getJSDocCommentsAndTags(member);
  return {
    name: name.getText(),
    about: (ts.getTextOfJSDocComment(comment?.comment) ?? "").replaceAll("`", "").replaceAll("\n", " "),
    form: declared === "string" ? "text" : declared.startsWith("readonly") ? "list" : "json",
    choices: isChoice ? declared.split(" | ").map((choice) => choice.replaceAll('"', "")) : undefined,
  };
}

/** By the reader's name. */
export function readerOptions() {
  const source = ts.createSourceFile(DECLARATIONS, readFileSync(DECLARATIONS, "utf8"), ts.ScriptTarget.Latest, true);
  const readers = source.statements
    .filter(ts.isInterfaceDeclaration)
    .filter(({ name }) => name.text.startsWith("From"));
  return Object.fromEntries(
    readers.map(({ name, members }) => [name.text.replace(/^F(.*)Options$/, "f$1"), members.map(controlOf)]),
  );
}
