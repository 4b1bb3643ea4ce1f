// Inference on a volume that is too large to pass through a model whole.
import * as check from "../checks.js";
import { Dataset } from "../data/dataset.js";
import { BatchlineError } from "../errors.js";
import { READ_OPTIONS, type ReadOptions } from "../files/reading.js";
import type { NativeAggregator } from "../generated/native.js";
import { open } from "../readers/open.js";
import type { Engine } from "../runtime/engine.js";
import { type Numbers, type TensorLike, toTensor } from "../tensor.js";
import type { Patch } from "./queue.js";
import { SIDES, type Subject, type VolumeTransform, namesOf, sourcesOf, transform } from "./subjects.js";
import { type Volume, takeVolume, withTensor } from "./volume.js";

export interface GridOptions<K extends string = string> extends ReadOptions {
  /** One side, or those along x, y and z. */
  patchSize: number | Numbers;
  /** Even, and below the size. The default is 0. */
  patchOverlap?: number | Numbers;
  /** What lies beyond each face, for half the overlap. Locations then count from the padded corner. */
  padding?: number | "edge" | "reflect";
  transform?: VolumeTransform<K>;
}

export interface AggregatorOptions {
  /** `"crop"`, the default, keeps the outputs' type. The others give `float32`. */
  overlapMode?: "crop" | "average" | "hann";
  /** Keeps only each voxel's highest channel, as `int32`. */
  reduce?: "argmax";
}

const OVERLAP_MODES = ["crop", "average", "hann"] as const;
const padding: check.Check<unknown> = (value, name) =>
  typeof value === "number" ? value : check.oneOf(["edge", "reflect"])(value, name);

/** The patches that cover a subject, which is read into memory. */
export async function gridPatches<K extends string>(
  subject: Subject<K>,
  options: GridOptions<NoInfer<K>>,
): Promise<Dataset<Patch<K>>> {
  const checked = check.options("gridPatches", options, {
    ...READ_OPTIONS,
    patchSize: SIDES,
    patchOverlap: SIDES,
    padding,
    transform,
  });
  const [names, plain] = [
    namesOf(subject, "the subject"),
    { patchOverlap: [0], ...checked, patchSize: SIDES(checked.patchSize, "patchSize") },
  ];
  return open(sourcesOf(subject, "the subject", names, checked), checked, (native, files) =>
    native.NativeOpening.grid(files, names, plain, ...(checked.transform?.(native) ?? [[], []])),
  );
}

/** Puts a model's outputs for a grid's patches together. It takes them in any order. */
export class GridAggregator {
  readonly #engine: Engine;
  readonly #native: NativeAggregator;

  constructor(grid: Dataset<unknown>, options?: AggregatorOptions) {
    if (!(grid instanceof Dataset)) check.refuse("the grid", grid, "what gridPatches gave");
    const checks = { overlapMode: check.oneOf(OVERLAP_MODES), reduce: check.oneOf(["argmax"]) };
    const { overlapMode = "crop", reduce } = check.options("GridAggregator", options, checks);
    const engine = grid.openEngine();
    if (!engine) throw new BatchlineError("STATE", "the grid must be read again after a crash: make a loader first");
    this.#engine = engine;
    this.#native = engine.call(
      (native) => new native.NativeAggregator(grid.on(engine), OVERLAP_MODES.indexOf(overlapMode), !!reduce),
    );
  }

  /** `output` has the shape [patches, channels, x, y, z], and `locations` is its batch's field `location`. */
  add(output: TensorLike, locations: TensorLike | Numbers): void {
    const places = check.wholeNumbers(toTensor(locations, "locations").data, "locations");
    withTensor(this.#engine, toTensor(output, "the output"), (tensor) => {
      this.#native.add(tensor, Int32Array.from(places));
    });
  }

  /** The volume without its padding, with the input's affine. The aggregator is then empty, and may be used again. */
  result(): Volume {
    return takeVolume(
      this.#engine,
      this.#engine.call(() => this.#native.result()),
    );
  }
}
