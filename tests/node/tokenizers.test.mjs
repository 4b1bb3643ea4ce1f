// Real tokenizers beside Hugging Face's library, and the examples that use them.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { after, test } from "node:test";
import { fromArrays, loadTokenizer, tokenize } from "batchline";
import { epoch, range } from "../support/helpers.mjs";
import { ROOT, run } from "../support/node.mjs";
import { MODELS, lacksModels as skip, write } from "../support/writers.mjs";

const home = mkdtempSync(`${tmpdir()}/batchline-`);
after(() => rmSync(home, { recursive: true }));

const TEXTS = [
  "It's 3:45 p.m., and they've   read 1,024 rows\n\n\tof DATA...",
  "数据加载器把文本变成批次。今天天气很好！",
  "Съешь же ещё этих мягких французских булок, да выпей чаю.",
  "Größere Übungen: Straße, Äpfel und Cafe\u0301 – „so“ ﬁndet man’s.",
  "👩‍👩‍👧 🇩🇪 ok👍🏽 ❤️",
  "<|endoftext|>a[SEP] b </s> <|im_start|>user [MASK]<extra_id_0>",
  "",
  " ",
  readFileSync(`${ROOT}/LICENSE-APACHE`, "utf8"),
];

test("five tokenizers give Hugging Face's ids, by themselves and on workers", { skip }, async () => {
  const names = readdirSync(MODELS).filter((name) => existsSync(`${MODELS}/${name}/tokenizer.json`));
  const expected = write("ids", JSON.stringify(TEXTS), ...names.map((name) => `${MODELS}/${name}/tokenizer.json`));
  assert.equal(names.length, 5);
  for (const [file, [special, bare]] of Object.entries(expected)) {
    const tokenizer = await loadTokenizer(file);
    assert.deepEqual(
      TEXTS.map((text) => tokenizer.encode(text, { specialTokens: false })),
      bare,
      file,
    );
    const data = (await fromArrays({ text: TEXTS })).transform("text", tokenize(tokenizer));
    for (const mode of ["threads", "workers"])
      assert.deepEqual(
        (await epoch(data, { mode })).map(({ fields }) => [...fields.text.data]),
        special,
        file,
      );
  }
  const gpt2 = await loadTokenizer(`${MODELS}/gpt2/tokenizer.json`);
  assert.deepEqual([gpt2.decode(gpt2.encode(TEXTS[4])), gpt2.id("<|endoftext|>")], [TEXTS[4], 50_256]);
});

test("a language model trains from two sources mixed 70:30 by tokens, is killed, and resumes exactly", { skip }, () => {
  const lines = readFileSync(`${ROOT}/docs/remote.md`, "utf8").split("\n");
  writeFileSync(`${home}/manual.jsonl`, lines.map((text) => JSON.stringify({ text })).join("\n"));
  const command = (state) => [
    "bindings-wasm/examples/language-model.mjs",
    ...[`${MODELS}/gpt2/tokenizer.json`, `${ROOT}/LICENSE-APACHE`, `${home}/manual.jsonl`, `${home}/${state}`],
  ];
  const unbroken = run(process.execPath, command("unbroken"));
  assert.equal(spawnSync(process.execPath, [...command("killed"), "57"], { cwd: ROOT }).signal, "SIGKILL");
  const resumed = run(process.execPath, command("killed"));
  assert.ok(resumed.length < unbroken.length && unbroken.endsWith(resumed), resumed);
  assert.deepEqual(readFileSync(`${home}/killed`), readFileSync(`${home}/unbroken`));
  const losses = unbroken.match(/(?<=loss )[\d.]+/g).map(Number);
  assert.ok(losses.at(-1) < losses[0] / 2, String(losses));
  assert.match(unbroken, /70\.0% of the tokens/);
});

test("a corpus is embedded with MiniLM, bucketed by length and with its ids", { skip }, () => {
  const topics = ["The cat sleeps on the sofa", "Interest rates rose at the bank", "She bakes bread in the oven"];
  const records = range(60).map((at) => ({ id: `d${at}`, text: topics[at % 3] + ", again".repeat(at % 7) }));
  writeFileSync(`${home}/corpus.jsonl`, records.map((record) => JSON.stringify(record)).join("\n"));
  const example = "bindings-wasm/examples/embed.mjs";
  const output = run(process.execPath, [example, `${MODELS}/all-MiniLM-L6-v2`, `${home}/corpus.jsonl`]);
  const vectors = new Map(output.split("\n").map((line) => Object.values(JSON.parse(line))));
  const likeness = (a, b) => vectors.get(`d${a}`).reduce((sum, value, at) => sum + value * vectors.get(`d${b}`)[at], 0);
  assert.equal(vectors.size, 60);
  for (const at of range(60)) {
    const scores = range(3).map((topic) => likeness(at, topic));
    assert.equal(scores.indexOf(Math.max(...scores)), at % 3);
  }
});
