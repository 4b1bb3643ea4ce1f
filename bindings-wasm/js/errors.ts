/** What sort of thing went wrong. These names never change. */
export type ErrorCode =
  | "INVALID_OPTION"
  | "INVALID_DATA"
  | "IO"
  | "FORMAT"
  | "CALLBACK"
  | "TIMEOUT"
  | "MEMORY"
  | "CHECKPOINT"
  | "STATE"
  | "CLOSED"
  | "CRASHED";

/** Every error of batchline's. The message names the sample and the file where they are known. */
export class BatchlineError extends Error {
  override readonly name = "BatchlineError";
  readonly code: ErrorCode;
  /** The sample's index in the dataset, or its position in a stream. */
  declare readonly index?: number;
  /** The file, as you named it. */
  declare readonly file?: string;

  constructor(code: ErrorCode, message: string, details: { index?: number; file?: string; cause?: unknown } = {}) {
    super(message, details);
    this.code = code;
    if (details.index !== undefined) this.index = details.index;
    if (details.file !== undefined) this.file = details.file;
  }
}

/** @internal The words of whatever was thrown. */
export function messageOf(thrown: unknown): string {
  if (typeof thrown !== "object" || thrown === null) return String(thrown);
  return "message" in thrown && typeof thrown.message === "string" ? thrown.message : "an object was thrown";
}
