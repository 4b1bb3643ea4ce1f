// Inference on a volume that is too large to pass through a model whole.
import * as check from "../checks.js";
import { Dataset } from "../data/dataset.js";
import { BatchlineError } from "../errors.js";
import type { ReadOptions } from "../files/reading.js";
import type { NativeAggregator } from "../generated/native.js";
import { toPlain } from "../plain.js";
import type { Engine } from "../runtime/engine.js";
import { type Numbers, type TensorLike, toTensor } from "../tensor.js";
import { open } from "./open.js";
import type { GridAggregatorOptions, GridPatchesOptions, ResultOptions } from "./options.generated.js";
import type { Patch } from "./queue.js";
import type { Subject, VolumeTransform } from "./subjects.js";
import { type Volume, takeVolume, withTensor } from "./volume.js";

export interface GridOptions<K extends string = string> extends Omit<GridPatchesOptions, "transform">, ReadOptions {
  transform?: VolumeTransform<K>;
}

export type AggregatorOptions = GridAggregatorOptions;

/** The patches that cover a subject, which is read into memory. */
export function gridPatches<K extends string>(
  subject: Subject<K>,
  options: GridOptions<NoInfer<K>>,
): Promise<Dataset<Patch<K>>> {
  return open("gridPatches", subject, options);
}

/** Puts a model's outputs for a grid's patches together. It takes them in any order. */
export class GridAggregator {
  readonly #engine: Engine;
  readonly #native: NativeAggregator;

  constructor(grid: Dataset<unknown>, options?: AggregatorOptions) {
    if (!(grid instanceof Dataset)) check.refuse("the grid", grid, "what gridPatches gave");
    const plain = toPlain(options ?? {});
    const engine = grid.openEngine();
    if (!engine) throw new BatchlineError("STATE", "the grid must be read again after a crash: make a loader first");
    this.#engine = engine;
    this.#native = engine.call((native) => new native.NativeAggregator(grid.on(engine), plain));
  }

  /** `output` has the shape [patches, channels, x, y, z], and `locations` is its batch's field `location`. */
  add(output: TensorLike, locations: TensorLike | Numbers): void {
    const places = check.wholeNumbers(toTensor(locations, "locations").data, "locations");
    withTensor(this.#engine, toTensor(output, "the output"), (tensor) => {
      this.#native.add(tensor, Int32Array.from(places));
    });
  }

  /** The volume without its padding, with its affine. The aggregator is then empty, and may be used again. */
  result(options?: ResultOptions): Volume {
    const plain = toPlain(options ?? {});
    return takeVolume(
      this.#engine,
      this.#engine.call(() => this.#native.result(plain)),
    );
  }
}
