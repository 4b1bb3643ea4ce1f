// Copies users' options into plain data for the core, which knows their names, their types and their defaults.
import { isList, isRecord, show } from "./checks.js";

/** A symbol stands for a value that JSON has no form for, and its description says what that was. */
export type Plain = null | boolean | number | string | symbol | Float64Array | Plain[] | PlainObject;

export interface PlainObject {
  [key: string]: Plain;
}

/** A value that has this key is given to the core as what the key holds. */
export const PLAIN_FORM = Symbol("plain form");

/** No option is nested as deeply, so this only ends an object that holds itself. */
const MOST_NESTING = 8;

const isNumeric = (item: unknown): boolean => typeof item === "number" || typeof item === "bigint";

/** Later changes to `value` do not reach the copy. An entry that is `undefined` counts as unset. */
export function toPlain(value: unknown, nesting = 0): Plain {
  if (value === null || ["boolean", "number", "string"].includes(typeof value)) return value as Plain;
  if (nesting > MOST_NESTING) return Symbol("a value that is nested too deeply");
  if (value instanceof Map) return toPlain(Object.fromEntries(value), nesting);
  if (isRecord(value)) {
    if (PLAIN_FORM in value) return value[PLAIN_FORM] as Plain;
    const entries = Object.entries(value).filter(([, inner]) => inner !== undefined);
    return Object.fromEntries(entries.map(([key, inner]) => [key, toPlain(inner, nesting + 1)]));
  }
  if (!isList(value)) return Symbol(show(value));
  if (Array.isArray(value) && value.findIndex((item) => !isNumeric(item)) >= 0) {
    return Array.from(value, (item) => toPlain(item, nesting + 1));
  }
  const numbers = new Float64Array(value.length);
  for (let at = 0; at < numbers.length; at++) numbers[at] = Number(value[at]);
  return numbers;
}
