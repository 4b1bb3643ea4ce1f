// The examples of the manual.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { ROOT } from "./node.mjs";

export const PAGES = [
  "README.md",
  ...readdirSync(`${ROOT}/docs`)
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

export const textOf = (page) => readFileSync(`${ROOT}/${page}`, "utf8");

export const blocks = (page, language) =>
  Array.from(textOf(page).matchAll(new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, "gs")), (match) => match[1]);

/** A comment after a line that prints is what that line prints. */
export function assertOutput(code, output) {
  for (const [, stated] of code.matchAll(/(?:console\.log|println!)\(.*; \/\/ (.*)$/gm)) {
    assert.ok(output.split("\n").includes(stated), `"${stated}" is not among\n${output}`);
  }
}
