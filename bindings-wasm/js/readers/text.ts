// Parquet, JSONL, plain text, and tokenizers.
import * as check from "../checks.js";
import type { Sample } from "../contracts.js";
import type { Dataset } from "../data/dataset.js";
import { Tokenizer } from "../data/tokenizer.js";
import { READ_OPTIONS, type ReadOptions, Reading } from "../files/reading.js";
import type { FileLike } from "../files/recognise.js";
import type { NativeTokenizer } from "../generated/native.js";
import { unlessAborted } from "../runtime/aborting.js";
import { loadEngine } from "../runtime/instances.js";
import { gather } from "./gather.js";
import { open } from "./open.js";
import type { FromJsonlOptions, FromParquetOptions, FromTextOptions } from "./options.generated.js";

export type ParquetOptions = FromParquetOptions & ReadOptions;
export type JsonlOptions = FromJsonlOptions & ReadOptions;
export type TextOptions = FromTextOptions & ReadOptions;

/** A field for each column of Parquet files. Only the bytes of the chosen columns are read. */
export function fromParquet<S = Sample>(
  files: FileLike | Iterable<FileLike>,
  options?: ParquetOptions,
): Promise<Dataset<S>> {
  return open("fromParquet", files, options);
}

/** A field for each key of JSON objects, which are one on each line or all in one array. */
export function fromJsonl<S = Sample>(
  files: FileLike | Iterable<FileLike>,
  options?: JsonlOptions,
): Promise<Dataset<S>> {
  return open("fromJsonl", files, options);
}

/** The lines, the paragraphs or the whole of text files. */
export function fromText(
  files: FileLike | Iterable<FileLike>,
  options?: TextOptions,
): Promise<Dataset<{ text: string }>> {
  return open("fromText", files, options);
}

/** Reads a Hugging Face `tokenizer.json`. */
export async function loadTokenizer(file: FileLike, options?: ReadOptions): Promise<Tokenizer> {
  const checked = check.options("loadTokenizer", options, READ_OPTIONS);
  const engine = await unlessAborted(loadEngine(), checked.signal);
  const files = gather(engine, "one", { reader: "loadTokenizer", given: file, options: checked });
  const reading = new Reading<NativeTokenizer>(await unlessAborted(files, checked.signal), ({ native }, own) =>
    native.NativeOpening.tokenizer(own),
  );
  await reading.open(engine, checked);
  return new Tokenizer(engine, reading.on(engine) as NativeTokenizer);
}
