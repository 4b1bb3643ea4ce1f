// Generated from the definitions in core/src. `make generate` writes it anew.
import type { Labels } from "../contracts.js";
import type { Numbers } from "../tensor.js";

export interface SplitOptions {
  /**
   * Decides which samples each part gets. The default is `0`.
   */
  seed?: number;
  /**
   * Each sample's class. Every part then has its share of each class, to within one sample.
   */
  stratify?: Labels;
  /**
   * Each sample's group, such as its patient. A group stays in one part, so the sizes are only near their shares.
   */
  groups?: Labels;
  /**
   * False keeps the order, and gives the first samples to the first part. The default is `true`.
   */
  shuffle?: boolean;
}

export interface FilterOptions {
  /**
   * The least that each of its numbers may be. NaN never passes.
   */
  min?: number;
  /**
   * The most that each of its numbers may be.
   */
  max?: number;
  /**
   * The fewest places along its first axis, or characters in its text.
   */
  minLength?: number;
  /**
   * The most of those.
   */
  maxLength?: number;
  /**
   * The numbers or the strings that it may hold. For a label, these may be the names of its classes.
   */
  oneOf?: Labels;
}

export interface MixOptions {
  /**
   * Each dataset's share of the samples, in any unit. Unset, the shares are equal.
   */
  weights?: Numbers;
}

export interface PackOptions {
  /**
   * The field that has the tokens.
   */
  field: string;
  /**
   * The tokens in a row.
   */
  length: number;
  /**
   * `"split"` fills every row, and lets a document run over into the next. `"bestFit"` cuts only documents that are
   * longer than a row, and pads. The default is `"split"`.
   */
  strategy?: "split" | "bestFit";
  /**
   * The token that `x` is padded with. The default is `0`.
   */
  pad?: number;
  /**
   * A field with a flag for each token. A token whose flag is false is no target.
   */
  lossMask?: string;
}

export interface CacheOptions {
  /**
   * The most bytes. The default is `1073741824`.
   */
  limit?: number;
}
