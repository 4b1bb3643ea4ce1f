// Reads the project's Markdown.
import { readFileSync } from "node:fs";
import { marked } from "marked";

export const tokensOf = (/** @type {string} */ path) => marked.lexer(readFileSync(path, "utf8"));

/** What stands under a heading of the second level. @type {(path: string, title: string) => import("marked").Token[]} */
export function section(path, title) {
  const tokens = tokensOf(path);
  const starts = tokens.flatMap((token, at) => (token.type === "heading" && token.depth === 2 ? [at] : []));
  const own = starts.findIndex((at) => tokens[at].raw.trim() === `## ${title}`);
  if (own < 0) throw new Error(`${path} has no section "${title}"`);
  return tokens.slice(starts[own] + 1, starts[own + 1]);
}

/** A heading's anchor, as GitHub makes it. */
export const anchorOf = (/** @type {string} */ title) =>
  title
    .toLowerCase()
    .replace(/[^\w -]/g, "")
    .replaceAll(" ", "-");
