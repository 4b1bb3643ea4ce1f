// Parquet, JSONL, plain text, and tokenizers.
import type { Sample } from "../contracts.js";
import type { Dataset } from "../data/dataset.js";
import { Tokenizer } from "../data/tokenizer.js";
import type { ReadOptions } from "../files/reading.js";
import type { FileLike } from "../files/recognise.js";
import type { NativeTokenizer } from "../generated/native.js";
import { open, readOne } from "./open.js";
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
  const [engine, loaded] = await readOne<NativeTokenizer>("loadTokenizer", file, options, ({ native }, files) =>
    native.NativeOpening.tokenizer(files),
  );
  return new Tokenizer(engine, loaded);
}
