// Volumes, and NIfTI files.
import * as check from "../checks.js";
import type { NetworkOptions } from "../files/endpoint.js";
import { READ_OPTIONS, type ReadOptions, Reading } from "../files/reading.js";
import { type FileLike, recognise } from "../files/recognise.js";
import type { Source } from "../files/source.js";
import type { NativeTensor, NativeVolume } from "../generated/native.js";
import { unlessAborted } from "../runtime/aborting.js";
import type { Engine } from "../runtime/engine.js";
import { loadEngine } from "../runtime/instances.js";
import { type Described, readFields } from "../runtime/samples.js";
import { DTYPES, type Numbers, type Tensor, type TensorLike, bytesOf, toTensor } from "../tensor.js";

/** A row-major tensor of the shape [channels, x, y, z]. `affine` has 16 numbers, row by row. */
export type Volume = Tensor & { affine: Float64Array };

/** A volume that you give. With three axes it has one channel. */
export type VolumeLike = TensorLike & { affine?: Numbers };

function toVolume(value: unknown, name: string): Tensor & { affine: Float64Array | undefined } {
  const [tensor, { affine }] = [toTensor(value, name), value as VolumeLike];
  if (![3, 4].includes(tensor.shape.length))
    check.refuse(`the shape of ${name}`, tensor.shape.join(), "[channels, x, y, z]", "INVALID_DATA");
  const shape = [1, ...tensor.shape].slice(-4);
  const numbers = affine && check.anyNumbers(affine, `the affine of ${name}`);
  if (numbers && numbers.length !== 16) check.refuse(`the affine of ${name}`, affine, "16 numbers");
  return { ...tensor, shape, affine: numbers };
}

function blobOf(...parts: ArrayBufferView[]): Blob {
  const unshared = (bytes: Uint8Array): Uint8Array => (bytes.buffer instanceof ArrayBuffer ? bytes : bytes.slice());
  return new Blob(parts.map(bytesOf).map(unshared) as BlobPart[]);
}

/** A volume in memory becomes a file too, in a form that the core reads beside NIfTI. */
function asFile(value: unknown, name: string): unknown {
  if (!check.isRecord(value) || !("data" in value)) return value;
  const { data, shape, dtype, affine = Array<number>(16).fill(NaN) } = toVolume(value, name);
  return blobOf(
    new TextEncoder().encode("BLVOLUME"),
    Float64Array.of(DTYPES.indexOf(dtype), ...shape, ...affine),
    data,
  );
}

/** @internal */
export function sourceOf(value: unknown, name: string, network: NetworkOptions): Source {
  return recognise(asFile(value, name), name, network);
}

/** @internal The same file or volume, safe from later changes to its memory. */
export function frozen(value: unknown, name: string): unknown {
  const view = value instanceof ArrayBuffer ? new Uint8Array(value) : value;
  return ArrayBuffer.isView(view) ? blobOf(view) : asFile(value, name);
}

/** @internal Copies it out, and frees it. */
export function takeVolume(engine: Engine, volume: NativeVolume): Volume {
  try {
    const { voxels, affine } = readFields(
      engine,
      engine.call(() => volume.describe() as Described[]),
    );
    return { ...(voxels as Tensor), affine: (affine as Tensor<"float64">).data };
  } finally {
    engine.tidy(() => volume.free());
  }
}

/** @internal Runs `use` on a copy of a tensor in the instance's memory. */
export function withTensor<T>(engine: Engine, { data, shape, dtype }: Tensor, use: (tensor: NativeTensor) => T): T {
  const tensor = engine.call((native) => new native.NativeTensor(DTYPES.indexOf(dtype), shape));
  try {
    return engine.call(() => {
      engine.bytes(tensor.address(), data.byteLength).set(bytesOf(data));
      return use(tensor);
    });
  } finally {
    engine.tidy(() => tensor.free());
  }
}

/** NIfTI-1 or NIfTI-2, plain or gzipped. Scaling is applied, and axes beyond the third become channels. */
export async function readNifti(file: FileLike, options?: ReadOptions): Promise<Volume> {
  const checked = check.options("readNifti", options, READ_OPTIONS);
  const reading = new Reading<NativeVolume>(
    { sources: [recognise(file, "the NIfTI file", checked)] },
    ({ native }, files) => native.NativeOpening.nifti(files),
  );
  const engine = await unlessAborted(loadEngine(), checked.signal);
  await reading.open(engine, checked);
  return takeVolume(engine, reading.on(engine) as NativeVolume);
}

/** The bytes of a NIfTI-1 file. */
export async function writeNifti(volume: VolumeLike, options?: { gzip?: boolean }): Promise<Uint8Array<ArrayBuffer>> {
  const [{ gzip }, checked] = [
    check.options("writeNifti", options, { gzip: check.flag }),
    toVolume(volume, "the volume"),
  ];
  const engine = await loadEngine();
  const file = withTensor(engine, checked, (tensor) =>
    engine.native.writeNifti(tensor, checked.affine ?? []),
  ) as Uint8Array<ArrayBuffer>;
  return gzip
    ? new Uint8Array(
        await new Response(new Blob([file]).stream().pipeThrough(new CompressionStream("gzip"))).arrayBuffer(),
      )
    : file;
}
