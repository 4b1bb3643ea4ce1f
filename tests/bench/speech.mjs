// W10: FLAC to Whisper's log-mel features.
import { existsSync } from "node:fs";
import { run } from "../support/node.mjs";
import { MODELS } from "../support/writers.mjs";
import { KEEP_FREED_PAGES, OUT, compile } from "./programs.mjs";
import { medians, ratio, table } from "./report.mjs";

const WHISPER = `${MODELS}/whisper-tiny`;
const PYTHON = `${process.env.BATCHLINE_CACHE}/speech/bin/python`;
const python = (...args) => run("env", [...KEEP_FREED_PAGES, PYTHON, "tests/bench/speech_peers.py", ...args]);

// Whisper pads each clip to 30 s, and batchline skips the frames that are only padding. So there is a row without any.
const SECONDS = { W10: ["8", "17"], "W10 on 30 s": ["30", "30"] };

export function speech() {
  const program = compile("tests/bench/speech.cpp");
  for (const [title, seconds] of Object.entries(SECONDS)) {
    const folder = `${OUT}/speech-${seconds.join("-")}`;
    if (!existsSync(`${folder}/127.flac`)) python("clips", folder, ...seconds);
    const paths = [folder, `${WHISPER}/preprocessor_config.json`];
    const inNode = (name) => () => run(process.execPath, ["tests/bench/speech-node.mjs", name, ...paths]);
    const contenders = {
      "batchline, C": () => run(program, paths),
      "batchline, Node": inNode("batchline"),
      "transformers.js": inNode("transformers.js"),
      transformers: () => python("transformers", folder, WHISPER),
      torchaudio: () => python("torchaudio", folder, WHISPER),
    };
    const [lines, means] = [[], []];
    for (let round = 0; round < 5; round++) {
      for (const [name, measure] of Object.entries(contenders)) {
        const [speed, mean] = measure().split("\n").at(-1).split(" ").map(Number);
        lines.push(`${name}\t${speed}`);
        means.push(mean);
      }
    }
    if (!means.every((mean) => Math.abs(mean - means[0]) < 1e-4)) throw new Error(`the features differ: ${means}`);
    const rates = medians(lines.join("\n"));
    table(`${title}, FLAC to Whisper's features: clips a second`, rates);
    ratio(`${title} in C`, rates["batchline, C"] / Math.max(rates.transformers, rates.torchaudio), 2);
    ratio(`${title} in Node`, rates["batchline, Node"] / rates["transformers.js"], 3);
  }
}
