// W6: Parquet to packed tokens.
import { copyFileSync, existsSync } from "node:fs";
import { launch, withPage } from "../support/chromium.mjs";
import { run } from "../support/node.mjs";
import { MODELS } from "../support/writers.mjs";
import { OUT, PEERS, compile } from "./programs.mjs";
import { judge, medians, ratio, table } from "./report.mjs";
import { fill, rate } from "./text-loader.mjs";

const FOLDER = `${OUT}/corpus`;
const [FILES, TOKENIZER] = ["{0..7}.parquet", "tokenizer.json"];
const LOADERS = ["datasets", "grain", "litdata", "litdata_on_threads"];
const python = (...args) => run(`${PEERS}/bin/python`, ["tests/bench/text_peers.py", ...args]);

export async function text() {
  if (!existsSync(`${FOLDER}/7.parquet`)) python("corpus", `${process.env.BATCHLINE_CACHE}/corpus/usr/share`, FOLDER);
  const paths = [FILES, TOKENIZER].map((name) => `${FOLDER}/${name}`);
  copyFileSync(`${MODELS}/gpt2/tokenizer.json`, paths[1]);
  const [program, browser, lines, counts] = [compile("tests/bench/text.cpp"), await launch(), [], new Set()];
  const inPage = (isolated) => () =>
    withPage(browser, { isolated }, (page) =>
      page.evaluate(
        async (names) =>
          (await import("/tests/bench/text-loader.mjs")).rate(...names.map((name) => `/target/bench/corpus/${name}`)),
        [FILES, TOKENIZER],
      ),
    );
  const own = {
    C: () => run(program, paths).split(" ").map(Number),
    Node: () => rate(...paths),
    Chromium: inPage(true),
    "Chromium without COOP/COEP": inPage(false),
  };
  for (let round = 0; round < 5; round++) {
    for (const [name, measure] of Object.entries(own)) {
      const [speed, count] = await measure();
      lines.push(`batchline, ${name}\t${speed}`);
      counts.add(count);
    }
    for (const peer of ["by_hand", ...LOADERS])
      lines.push(`${peer}\t${python(peer, FOLDER, paths[1]).split("\n").at(-1)}`);
  }
  await browser.close();
  if (counts.size > 1) throw new Error(`the hosts gave different numbers of tokens: ${[...counts]}`);
  const rates = medians(lines.join("\n"));
  table(`W6 text, ${[...counts]} tokens a pass: tokens a second`, rates);
  const fastest = Math.max(...LOADERS.map((name) => rates[name]));
  for (const name of Object.keys(own))
    ratio(`W6 in ${name}`, rates[`batchline, ${name}`] / fastest, name === "C" ? 4 : 2);
  const share = await fill(...paths);
  judge("The places that bestFit fills in W6", `${(100 * share).toFixed(2)}%`, "over 98%", share > 0.98);
}
