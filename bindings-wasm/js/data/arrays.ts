import * as check from "../checks.js";
import { loadEngine } from "../runtime/instances.js";
import { inSlices } from "../runtime/turns.js";
import { DTYPES, type Numbers, type Tensor, type TensorLike, bytesOf, toTensor } from "../tensor.js";
import { Dataset } from "./dataset.js";
import { Resident } from "./resident.js";

/** A dataset of copies of your arrays. The first axis of each is the sample. */
export function fromArrays<K extends string>(
  arrays: Record<K, TensorLike | Numbers>,
): Promise<Dataset<Record<K, Tensor>>>;
export async function fromArrays(given: unknown, ...more: unknown[]): Promise<Dataset<unknown>> {
  check.nothingMore("fromArrays", more);
  const engine = await loadEngine();
  if (!check.isRecord(given)) check.refuse("fromArrays's argument", given, "an object with an entry for each field");
  const columns: [string, Resident][] = [];
  for (const [name, value] of Object.entries(given)) {
    const { data, shape, dtype } = toTensor(value, `"${name}"`);
    const resident = engine.call(
      (native) => new Resident(engine, new native.NativeTensor(DTYPES.indexOf(dtype), shape)),
    );
    const bytes = bytesOf(data);
    await inSlices(bytes.length, (start, end) => {
      resident.bytes().set(bytes.subarray(start, end), start);
    });
    columns.push([name, resident]);
  }
  return new Dataset((engine) => {
    const { NativeColumn, NativeDataset } = engine.native;
    return NativeDataset.arrays(columns.map(([name, resident]) => new NativeColumn(name, resident.on(engine))));
  });
}
