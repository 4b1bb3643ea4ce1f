// The Python libraries that people write their files with, and the models that the set-up has downloaded.
import { existsSync } from "node:fs";
import { run } from "./node.mjs";

const CACHE = process.env.BATCHLINE_CACHE;
export const MODELS = `${CACHE}/models`;
export const lacksModels = !existsSync(`${MODELS}/.complete`) && "the set-up could not download the models";
export const PYTHON = `${CACHE}/writers/bin/python`;

/** Calls a function of writers.py, and gives its result. */
export const write = (...args) =>
  JSON.parse(run(PYTHON, ["tests/support/writers.py", ...args], { maxBuffer: 1 << 28 }));
