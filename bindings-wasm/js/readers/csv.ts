import * as check from "../checks.js";
import { Dataset } from "../data/dataset.js";
import { READ_OPTIONS, type ReadOptions } from "../files/reading.js";
import { type FileLike, recognise } from "../files/recognise.js";
import type { Tensor } from "../tensor.js";
import { open } from "./open.js";

export type ColumnType = "number" | "string";

/** Columns are named in any letter case and with any spaces. With no header they are called 0, 1, 2 and so on. */
export interface CsvOptions extends ReadOptions {
  /** The columns of `x`. By default, all but the label and pandas' index. */
  features?: readonly (string | number)[];
  /** The column of `y`: `float32` for numbers, and `int32` named by `classes` for text. */
  label?: string | number;
  /** The features that are made one-hot, named by `categories`. */
  categorical?: readonly (string | number)[];
  /** What becomes of missing values. The default is `"error"` for `x` and `y`, and else `"nan"`. */
  missing?: "error" | "drop" | "nan";
  /** The cells that stand for a missing value, beside empty ones. By default they are `NA`, `?` and the like. */
  missingValues?: readonly string[];
  /** One character. A space stands for any run of spaces and tabs. */
  delimiter?: string;
  /** False takes quotes for text. */
  quoted?: boolean;
  decimal?: "." | ",";
  /** The row of the names, counted from 1; or `false` if there is none. */
  header?: number | boolean;
  /** `utf-8`, `utf-16le`, `utf-16be` or `windows-1252`. A byte order mark overrules it. */
  encoding?: string;
  /** For each column, or one for all. By default the cells decide. */
  types?: ColumnType | Readonly<Record<string, ColumnType>>;
  /** Another dataset's, so that the labels of both mean the same. */
  classes?: readonly string[];
  /** Another dataset's, so that the features of both mean the same. */
  categories?: Readonly<Record<string, readonly string[]>>;
  /** Another table, whose options, columns, classes and categories this one takes where its own options leave them unset. */
  like?: Dataset<unknown>;
}

const column: check.Check<string> = (value, name) => (check.isWhole(value) ? String(value) : check.text(value, name));
const columns = check.listOf(column);
const columnType = check.oneOf(["number", "string", "float64"]);

function entries<T>(each: check.Check<T>): check.Check<[string, T][]> {
  return (value, name) =>
    check.isRecord(value)
      ? Object.entries(value).map(([key, item]) => [key, each(item, `${name}.${key}`)])
      : check.refuse(name, value, "an object with an entry for each column");
}

const CHECKS = {
  ...READ_OPTIONS,
  features: columns,
  label: column,
  categorical: columns,
  missing: check.oneOf(["error", "drop", "nan"]),
  missingValues: check.texts,
  like: (value: unknown, name: string): Dataset<unknown> =>
    value instanceof Dataset ? value : check.refuse(name, value, "a table that fromCsv gave"),
  delimiter: (value: unknown, name: string) =>
    typeof value === "string" && value.length === 1 ? value : check.refuse(name, value, "one character"),
  quoted: check.flag,
  decimal: check.oneOf([".", ","]),
  header: (value: unknown, name: string) =>
    typeof value === "boolean" || check.isWhole(value) ? value : check.refuse(name, value, "a row's number, or false"),
  encoding: check.text,
  types: (value: unknown, name: string) => (typeof value === "string" ? columnType : entries(columnType))(value, name),
  classes: check.texts,
  categories: entries(check.texts),
};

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
export async function fromCsv(file: FileLike, options?: CsvOptions): Promise<Dataset<unknown>> {
  const { types, header, like, ...checked } = check.options("fromCsv", options, CHECKS);
  const plain = {
    ...checked,
    header: header === true ? 1 : header,
    [typeof types === "string" ? "allTypes" : "types"]: types,
  };
  return open(
    [recognise(file, "the CSV file", checked)],
    checked,
    (native, files, engine) => native.NativeOpening.csv(files, plain, like?.on(engine).copy()),
    { before: like && ((engine, signal) => like.open(engine, signal)) },
  );
}
