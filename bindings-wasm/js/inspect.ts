// What `console.log` shows of a dataset or a batch in Node. A browser shows their own properties.
import { isRecord } from "./checks.js";

export const INSPECT: unique symbol = Symbol.for("nodejs.util.inspect.custom");

/** What Node passes to a method of that name. */
export type Inspection = [depth: number, options: object, inspect: (value: unknown, options: object) => string];

/** A tensor or a field's schema as its type and shape, such as `uint8 [?, ?, 3]`. Anything else stays as it is. */
function outline(field: unknown): unknown {
  if (Array.isArray(field) && typeof field[0] === "string") return `string [${field.length}]`;
  if (!isRecord(field) || typeof field.dtype !== "string" || !Array.isArray(field.shape)) return field;
  const role = typeof field.role === "string" && !["values", "text"].includes(field.role) ? ` ${field.role}` : "";
  return `${field.dtype} [${field.shape.map((axis: number | null) => axis ?? "?").join(", ")}]${role}`;
}

/** `name`, and those of `entries` that are not empty lists. Each of their `fields` is shown by its outline. */
export function summary(name: string, entries: Record<string, unknown>, [, options, inspect]: Inspection): string {
  const { fields } = entries;
  const outlined = isRecord(fields) && !("dtype" in fields && "data" in fields);
  const own = outlined
    ? Object.fromEntries(Object.entries(fields).map(([key, field]) => [key, outline(field)]))
    : outline(fields);
  const shown = Object.entries({ ...entries, fields: own }).filter(
    ([, value]) => !Array.isArray(value) || value.length > 0,
  );
  return `${name} ${inspect(Object.fromEntries(shown), { ...options, maxArrayLength: 12 })}`;
}
