// Renders the manual as pages of the site. Its menu is the README's list of pages.
import { cpSync, existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, extname, join } from "node:path";
import { Marked, Renderer } from "marked";
import { anchorOf, section, tokensOf } from "./markdown.mjs";

/** @type {Record<string, string>} */
const NAMES = { "README.md": "overview", "CHANGELOG.md": "changelog", "NOTICE.md": "notice" };
const pageOf = (/** @type {string} */ path) => NAMES[path] ?? basename(path, ".md");

/** Where a link in the file `from` leads on the site. It copies into `folder` what is no page. @type {(href: string, from: string, folder: string) => string} */
function relink(href, from, folder) {
  if (/^(#|\w+:)/.test(href)) return href;
  const [relative, anchor] = href.split("#");
  const path = join(dirname(from), relative);
  if (!existsSync(path) || !statSync(path).isFile()) throw new Error(`${from} links to ${href}, which is no file`);
  if (extname(path) === ".md") return `${pageOf(path)}.html${anchor ? `#${anchor}` : ""}`;
  // With this ending, any host lets a browser show a source file.
  const copy = `files/${path}${/\.(png|svg)$/.test(path) ? "" : ".txt"}`;
  cpSync(path, join(folder, copy));
  return copy;
}

/** @type {(tokens: import("marked").Token[], from: string, folder: string) => string} */
function render(tokens, from, folder) {
  const markdown = new Marked({
    renderer: {
      heading({ depth, text, tokens: inner }) {
        return `<h${depth} id="${anchorOf(text)}">${this.parser.parseInline(inner)}</h${depth}>\n`;
      },
      // On a phone, a row becomes a card whose cells each need their column's name.
      table({ header, rows }) {
        const names = header.map((cell) => this.parser.parseInline(cell.tokens));
        const cell = (/** @type {import("marked").Tokens.TableCell} */ own, /** @type {number} */ at) =>
          own.text
            ? `<td><span class="column">${names[at]}</span>${this.parser.parseInline(own.tokens)}</td>`
            : "<td></td>";
        const body = rows.map((row) => `<tr>${row.map(cell).join("")}</tr>`).join("\n");
        return `<table><thead><tr>${names.map((name) => `<th>${name}</th>`).join("")}</tr></thead><tbody>${body}</tbody></table>\n`;
      },
      code(token) {
        return Renderer.prototype.code.call(this, token).replace("<pre>", '<pre tabindex="0">');
      },
    },
  });
  markdown.walkTokens(tokens, (token) => {
    if (token.type === "link" || token.type === "image") token.href = relink(token.href, from, folder);
  });
  return markdown.parser(tokens);
}

/** @type {(folder: string, write: (page: string, title: string, content: string) => void) => void} */
export function writeManual(folder, write) {
  const contents = render(section("README.md", "Manual"), "README.md", folder);
  const others = '<a href="overview.html">Overview and installing</a> <a href="changelog.html">Changelog</a>';
  const entries = contents.matchAll(/<h3[^>]*>(.*?)<\/h3>|<tr><td><span.*?<\/span>(<a .*?<\/a>)/g);
  const links = `${others} ${Array.from(entries, ([, title, link]) => link ?? `<strong>${title}</strong>`).join(" ")}`;
  const writeWithMenu = (/** @type {string} */ page, /** @type {string} */ title, /** @type {string} */ article) => {
    const menu = links.replace(`href="${page}.html"`, '$& aria-current="page"');
    write(page, title, `<div class="manual"><article>${article}</article><nav aria-label="Manual">${menu}</nav></div>`);
  };

  writeWithMenu("index", "Manual", `<h1>Manual</h1>${contents}`);
  const pages = readdirSync("docs").filter((name) => name.endsWith(".md"));
  for (const path of [...Object.keys(NAMES), ...pages.map((name) => `docs/${name}`)]) {
    if (!(path in NAMES) && !links.includes(`"${pageOf(path)}.html"`))
      throw new Error(`the README does not list ${path}`);
    const article = render(tokensOf(path), path, folder);
    writeWithMenu(pageOf(path), /<h1[^>]*>(.*?)</.exec(article)?.[1] ?? path, article);
  }
}
