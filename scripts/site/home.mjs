// The parts of the home page that stand in the README and the manual, so that they are written and tested once.
import { marked } from "marked";
import { section, tokensOf } from "./markdown.mjs";

/** The README's table of speeds, as bars. Each cell begins with its ratio. */
function chart() {
  const table = /** @type {import("marked").Tokens.Table} */ (
    section("README.md", "Speed").find(({ type }) => type === "table")
  );
  const most = Math.max(...table.rows.flatMap(([, ...cells]) => cells.map(({ text }) => parseFloat(text) || 0)));
  const rows = table.rows.map(([work, ...cells]) => {
    const bars = cells.flatMap(({ text }, at) => {
      if (!text) return [];
      const [host, style] = [
        table.header[at + 1].text.split(",")[0],
        `--share: ${(parseFloat(text) / most).toFixed(3)}`,
      ];
      return `<span>${host}</span><span class="bar" style="${style}">${marked.parseInline(text)}</span>`;
    });
    return `<h3>${marked.parseInline(work.text)}</h3><p>${bars.join("")}</p>`;
  });
  return `<div class="chart" style="--level: ${(1 / most).toFixed(3)}">${rows.join("\n")}</div>`;
}

export function homeParts() {
  const example = tokensOf("docs/images.md").filter(({ type }) => type === "code");
  return { example: marked.parser(example.slice(0, 1)), chart: chart() };
}
