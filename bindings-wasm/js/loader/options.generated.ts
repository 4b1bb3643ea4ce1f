// Generated from the definitions in core/src. `make generate` writes it anew.
import type { Numbers } from "../tensor.js";

export interface PadOptions {
  /**
   * What the padding holds. The default is `0`.
   */
  value?: number;
  /**
   * Whether it follows the data or comes before it. The default is `"end"`.
   */
  side?: "end" | "start";
  /**
   * A fixed length, which no sample may exceed. One number is for the mask's axes if those are set; else for the first
   * axis, or for the sides of a picture or a volume that has channels. A list has one for each axis, with 0 for the
   * longest.
   */
  length?: number | Numbers;
  /**
   * Rounds those lengths up to a multiple of this.
   */
  multipleOf?: number | Numbers;
  /**
   * The name of a field to add, which is 1 where there is data and 0 where there is padding.
   */
  mask?: string;
  /**
   * The sample's axis that the mask runs along, or several. The last is -1. Unset, it is the first, or for sound the
   * last.
   */
  maskAxis?: number | Numbers;
  /**
   * The mask's type. The default is `"bool"`.
   */
  maskDtype?: "bool" | "uint8" | "uint16" | "uint32" | "uint64" | "int8" | "int16" | "int32" | "int64" | "float16" | "float32" | "float64" | "bfloat16";
}

export interface BucketOptions {
  /**
   * The field whose lengths are to be alike.
   */
  field: string;
  /**
   * The most elements that this field may have in a batch, after padding.
   */
  maxElements?: number;
}
