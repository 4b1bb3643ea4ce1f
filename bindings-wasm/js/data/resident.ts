// Arrays that are held once, in the instance's memory, where every worker can read them.
import type { NativeTensor } from "../generated/native.js";
import type { Engine } from "../runtime/engine.js";
import { type DType, DTYPES, byteCount } from "../tensor.js";

export class Resident {
  #engine: Engine;
  #tensor: NativeTensor;
  #address: number;
  readonly #dtype: number;
  readonly #shape: Uint32Array;
  /** Never touched, so it takes no pages. It tells the garbage collector how much freeing this object would gain. */
  readonly ballast: ArrayBuffer;

  /** Make it within `engine.call`. */
  constructor(engine: Engine, tensor: NativeTensor) {
    [this.#engine, this.#tensor, this.#address] = [engine, tensor, tensor.address()];
    [this.#dtype, this.#shape] = [tensor.dtype(), tensor.shape()];
    this.ballast = new ArrayBuffer(Math.min(this.#length(), 1 << 30));
  }

  #length(): number {
    return byteCount(DTYPES[this.#dtype] as DType, Array.from(this.#shape));
  }

  /** The array's memory, until the next call into its instance. */
  bytes(): Uint8Array {
    return this.#engine.bytes(this.#address, this.#length());
  }

  /** The array in `engine`. A crashed instance cannot be entered, but its memory can still be read. */
  on(engine: Engine): NativeTensor {
    if (engine !== this.#engine) {
      const [old, tensor] = [this.bytes(), new engine.native.NativeTensor(this.#dtype, this.#shape)];
      [this.#engine, this.#tensor, this.#address] = [engine, tensor, tensor.address()];
      this.bytes().set(old);
    }
    return this.#tensor;
  }
}
