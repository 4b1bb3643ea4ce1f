// Checks on the arguments that only JavaScript has, such as functions and signals. The core checks all the options of
// steps, readers and loaders that are plain data.
import { BatchlineError, type ErrorCode } from "./errors.js";

/** Gives a value in the form that the core reads, or throws an error that calls it `name`. */
export type Check<T> = (value: unknown, name: string) => T;

export function show(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value);
  if (typeof value === "bigint") return `${String(value)}n`;
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  const type = Object.prototype.toString.call(value).slice("[object ".length, -1);
  return type === "Promise" ? "a Promise (await it)" : `${/^[AEIO]/.test(type) ? "an" : "a"} ${type}`;
}

export function refuse(name: string, value: unknown, takes: string, code: ErrorCode = "INVALID_OPTION"): never {
  throw new BatchlineError(code, `${name}: expected ${takes}, got ${show(value)}`);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === "[object Object]";
}

export function isList(value: unknown): value is ArrayLike<unknown> & Iterable<unknown> {
  return Array.isArray(value) || (ArrayBuffer.isView(value) && !(value instanceof DataView));
}

/** A collection of several things, as against a string or bytes. */
export function isIterable(value: unknown): value is Iterable<unknown> {
  return typeof value === "object" && value !== null && Symbol.iterator in value && !ArrayBuffer.isView(value);
}

/** A source's `classes`, if that is a list of names. A class of the user's may have another use for that word. */
export function classesOf({ classes }: { classes?: unknown }): string[] | undefined {
  return Array.isArray(classes) && classes.every((name) => typeof name === "string") ? [...classes] : undefined;
}

export function isPromise(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as Partial<PromiseLike<unknown>> | null | undefined)?.then === "function";
}

export function isWhole(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

export const whole: Check<number> = (value, name) =>
  isWhole(value) ? value : refuse(name, value, "a whole number from 0 to 2^53 − 1");

export const flag: Check<boolean> = (value, name) =>
  typeof value === "boolean" ? value : refuse(name, value, "true or false");

export const text: Check<string> = (value, name) =>
  typeof value === "string" ? value : refuse(name, value, "a string");

export const callable: Check<(...args: unknown[]) => unknown> = (value, name) =>
  typeof value === "function" ? (value as (...args: unknown[]) => unknown) : refuse(name, value, "a function");

export const signal: Check<AbortSignal> = (value, name) =>
  value instanceof AbortSignal ? value : refuse(name, value, "an AbortSignal");

export const milliseconds: Check<number> = (value, name) =>
  typeof value === "number" && value >= 0 && value < Infinity ? value : refuse(name, value, "a time in milliseconds");

export function oneOf<const T extends string>(choices: readonly T[]): Check<T> {
  const takes = `one of ${choices.map(show).join(", ")}`;
  return (value, name) => choices.find((choice) => choice === value) ?? refuse(name, value, takes);
}

/** A copy of an array or a typed array whose items pass `accepts`. */
function numbers(takes: string, accepts: (item: number) => boolean = () => true): Check<Float64Array> {
  return (value, name) => {
    if (!isList(value)) refuse(name, value, "a list of numbers");
    const copy = new Float64Array(value.length);
    for (let at = 0; at < copy.length; at++) {
      const given = value[at];
      const item = typeof given === "bigint" ? Number(given) : given;
      copy[at] = typeof item === "number" && accepts(item) ? item : refuse(`${name}[${String(at)}]`, given, takes);
    }
    return copy;
  };
}

export const anyNumbers = numbers("a number");
export const wholeNumbers = numbers("a whole number from 0 to 2^53 − 1", isWhole);

export type Checked<C> = { [K in keyof C]?: C[K] extends Check<infer T> ? T : never };

/** Checks the entries of an options object that `checks` names, and gives the others as they are. `undefined` is unset. */
export function ownOptions<C extends Record<string, Check<unknown>>>(
  owner: string,
  given: unknown,
  checks: C,
): [checked: Checked<C>, others: Record<string, unknown>] {
  if (given !== undefined && !isRecord(given)) refuse(`${owner}'s options`, given, "an object");
  const [checked, others]: [[string, unknown][], [string, unknown][]] = [[], []];
  for (const [name, value] of Object.entries(given ?? {})) {
    const check = Object.hasOwn(checks, name) ? checks[name] : undefined;
    if (!check) others.push([name, value]);
    else if (value !== undefined) checked.push([name, check(value, name)]);
  }
  return [Object.fromEntries(checked) as Checked<C>, Object.fromEntries(others)];
}

/** The same where there are no others, so that any other is refused. */
export function options<C extends Record<string, Check<unknown>>>(
  owner: string,
  given: unknown,
  checks: C,
): Checked<C> {
  const [checked, others] = ownOptions(owner, given, checks);
  const [unknown] = Object.keys(others);
  if (unknown === undefined) return checked;
  const known = Object.keys(checks).join(", ");
  throw new BatchlineError("INVALID_OPTION", `${owner} has no option ${show(unknown)}: its options are ${known}`);
}

/**
 * Refuses an argument after the last one that `owner` takes, which would otherwise be ignored. The place and the list that
 * `Array.prototype.map` gives its callback pass.
 */
export function nothingMore(owner: string, [extra, next]: unknown[]): void {
  if (extra === undefined || (typeof extra === "number" && Array.isArray(next))) return;
  const [option] = isRecord(extra) ? Object.keys(extra) : [];
  if (isRecord(extra) && option === undefined) return;
  const what =
    option === undefined ? `takes no further argument, but got ${show(extra)}` : `has no option ${show(option)}`;
  throw new BatchlineError("INVALID_OPTION", `${owner} ${what}`);
}
