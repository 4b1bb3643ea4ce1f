// Learns to predict the next token from two sources, mixed 70:30 by tokens. Run again, it goes on where it was stopped.
// Usage: language-model.mjs TOKENIZER_JSON TEXT_FILES JSONL_FILES STATE [STEP_TO_BE_KILLED_AT]
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { DataLoader, fromJsonl, fromText, loadTokenizer, mix, tokenize } from "batchline";

const [tokenizerFile, textFiles, jsonlFiles, statePath, lastStep] = process.argv.slice(2);
if (!tokenizerFile || !textFiles || !jsonlFiles || !statePath) throw new Error("the usage is at the top of this file");
const [LENGTH, ROWS, STEPS, VOCABULARY] = [64, 10, 100, 50_257];

const toIds = tokenize(await loadTokenizer(tokenizerFile), { end: "<|endoftext|>" });
/** @type {import("batchline").Dataset<{ text: string }>[]} */
const sources = [
  await fromText(textFiles, { by: "paragraph", stream: true }),
  await fromJsonl(jsonlFiles, { columns: ["text"], stream: true }),
];
const packed = sources.map((source) => source.transform("text", toIds).pack("text", { length: LENGTH }));
const options = { batchSize: ROWS, shuffle: true, seed: 1, epochSize: ROWS * STEPS };
const loader = await DataLoader.create(mix(packed, { weights: [70, 30] }), options);

/** @type {{ step: number, rowsOfText: number, counts: Record<string, number>, checkpoint?: string }} */
const state = existsSync(statePath)
  ? JSON.parse(readFileSync(statePath, "utf8"))
  : { step: 0, rowsOfText: 0, counts: {} };
if (state.checkpoint) loader.restore(Buffer.from(state.checkpoint, "base64"));

/**
 * The model counts pairs of tokens. This scores a pair before it counts it.
 * @type {(from: number, to: number) => number}
 */
function learn(from, to) {
  const [pairs, total] = [state.counts[`${from} ${to}`] ?? 0, state.counts[from] ?? 0];
  [state.counts[`${from} ${to}`], state.counts[from]] = [pairs + 1, total + 1];
  return -Math.log((pairs + 1 / VOCABULARY) / (total + 1));
}

for await (const { fields } of loader) {
  const losses = Array.from(fields.y.data, (to, at) => (to < 0 ? [] : learn(fields.x.data[at] ?? 0, to))).flat();
  state.rowsOfText += fields.source.data.filter((source) => source === 0).length;
  if (String((state.step += 1)) === lastStep) process.kill(process.pid, "SIGKILL");
  if (state.step % 10 > 0 && state.step > 1) continue;
  console.log(`Step ${state.step}: loss ${(losses.reduce((sum, loss) => sum + loss) / losses.length).toFixed(3)}`);
  // The model and the checkpoint are written as one, so that a kill leaves both old or both new.
  state.checkpoint = Buffer.from(loader.save()).toString("base64");
  writeFileSync(`${statePath}.new`, JSON.stringify(state));
  renameSync(`${statePath}.new`, statePath);
}
console.log(`The text files gave ${((100 * state.rowsOfText) / (state.step * ROWS)).toFixed(1)}% of the tokens.`);
await loader.close();
