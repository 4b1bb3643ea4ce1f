import type { Dataset } from "../data/dataset.js";
import type { ReadOptions } from "../files/reading.js";
import type { FileLike } from "../files/recognise.js";
import type { Tensor } from "../tensor.js";
import { open } from "./open.js";
import type { FromCsvOptions } from "./options.generated.js";

export type ColumnType = "number" | "string";

/** Columns are named in any letter case and with any spaces. With no header they are called 0, 1, 2 and so on. */
export interface CsvOptions extends FromCsvOptions, ReadOptions {}

type X = { x: Tensor<"float32"> };

/** A table in CSV or TSV, plain or gzipped. It gives `x` and `y`, or with no such options a field for each column. */
export function fromCsv(
  file: FileLike,
  options: CsvOptions & { label: string | number },
): Promise<Dataset<X & { y: Tensor<"float32" | "int32"> }>>;
export function fromCsv(
  file: FileLike,
  options: CsvOptions & ({ features: object } | { categorical: object }),
): Promise<Dataset<X>>;
export function fromCsv<S>(file: FileLike, options: CsvOptions & { like: Dataset<S> }): Promise<Dataset<S>>;
export function fromCsv(
  file: FileLike,
  options?: CsvOptions,
): Promise<Dataset<Record<string, Tensor<"float64"> | string>>>;
export function fromCsv(file: FileLike, options?: CsvOptions): Promise<Dataset<unknown>> {
  return open("fromCsv", file, options);
}
