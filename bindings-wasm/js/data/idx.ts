import * as check from "../checks.js";
import { loadEngine } from "../runtime/engine.js";
import type { Tensor } from "../tensor.js";
import type { Dataset } from "./dataset.js";
import { type FileLike, READ_OPTIONS, type ReadOptions, readThrough, recognise } from "./files.js";
import { Resident, fromResidents } from "./resident.js";

/** A dataset of IDX files, the format of MNIST, plain or gzipped. Each file becomes a field. */
export async function fromIdx<K extends string>(
  files: Record<K, FileLike>,
  options?: ReadOptions,
): Promise<Dataset<Record<K, Tensor>>> {
  const checked = check.options("fromIdx", options, READ_OPTIONS);
  const engine = await loadEngine();
  return fromResidents("fromIdx", files, async (given, field) => {
    const file = recognise(given, field);
    const reader = engine.call((native) => new native.NativeIdxReader(file.name));
    try {
      await readThrough(file, checked, (bytes) => {
        engine.call(() => reader.push(bytes));
      });
      return engine.call(() => new Resident(engine, reader.finish()));
    } finally {
      engine.tidy(() => reader.free());
    }
  });
}
