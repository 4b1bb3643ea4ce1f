import type { Dataset } from "../data/dataset.js";
import type { FolderLike } from "../files/folders.js";
import type { ReadOptions } from "../files/reading.js";
import { expectWorkers } from "../runtime/instances.js";
import type { Tensor } from "../tensor.js";
import { open } from "./open.js";
import type { FromAudioOptions } from "./options.generated.js";

export type AudioOptions = FromAudioOptions & ReadOptions;

/** Clips with no labels have no `label`. */
export interface LabelledAudio {
  audio: Tensor<"float32">;
  label: Tensor<"int32">;
}

/** Sound files from a folder, a zip archive or a list, or from a folder for each field. `S` may state those fields. */
export function fromAudio<S = LabelledAudio>(
  source: FolderLike | Record<string, FolderLike>,
  options?: AudioOptions,
): Promise<Dataset<S>> {
  expectWorkers();
  return open("fromAudio", source, options);
}
