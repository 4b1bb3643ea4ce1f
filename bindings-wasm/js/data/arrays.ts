import { loadEngine } from "../runtime/engine.js";
import { inSlices } from "../runtime/turns.js";
import { DTYPES, type Numbers, type Tensor, type TensorLike, bytesOf, toTensor } from "../tensor.js";
import type { Dataset } from "./dataset.js";
import { Resident, fromResidents } from "./resident.js";

/** A dataset of copies of your arrays. The first axis of each is the sample. */
export async function fromArrays<K extends string>(
  arrays: Record<K, TensorLike | Numbers>,
): Promise<Dataset<Record<K, Tensor>>> {
  const engine = await loadEngine();
  return fromResidents("fromArrays", arrays, async (value, name) => {
    const { data, shape, dtype } = toTensor(value, `"${name}"`);
    const resident = engine.call(
      (native) => new Resident(engine, new native.NativeTensor(DTYPES.indexOf(dtype), shape)),
    );
    const bytes = bytesOf(data);
    await inSlices(bytes.length, (start, end) => {
      resident.bytes().set(bytes.subarray(start, end), start);
    });
    return resident;
  });
}
