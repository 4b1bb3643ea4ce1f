// Files that claim too much, and what each must be refused with. A file's extension names its reader.
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { constants, deflateRawSync, gzipSync } from "node:zlib";
import { writeNifti } from "batchline";
import { join, npy, png, shardHeader, zip } from "./formats.mjs";

export const MOST_BYTES = 256e6;

/** 4 GiB of `pattern` after `start`, deflated into about 5 MB. */
function deflatedBomb(start, pattern = "\0") {
  const flushed = (bytes) => deflateRawSync(bytes, { level: 9, finishFlush: constants.Z_FULL_FLUSH });
  return Buffer.concat([
    flushed(join(start)),
    ...Array(1024).fill(flushed(Buffer.alloc(1 << 22, pattern))),
    Buffer.of(3, 0),
  ]);
}

const bomb = (...args) => join(gzipSync("").subarray(0, 10), deflatedBomb(...args), new Uint8Array(8));
const idx = (...axes) =>
  join([0, 0, 8, axes.length], new Uint8Array(Uint32Array.from(axes.reverse()).buffer).reverse());

async function nifti(...axes) {
  const file = await writeNifti({ data: Uint8Array.of(1), shape: [1, 1, 1] });
  new Int16Array(file.buffer, 40, 8).set([axes.length, ...axes]);
  return file;
}

/** `stated` is the size that its directory gives. */
async function zipBomb(stated) {
  const archive = Buffer.from(await zip({ "x.npy": deflatedBomb(npy("|u1", [4096, 1 << 20], [])) }));
  const entry = archive.lastIndexOf("PK\x01\x02");
  archive.writeUInt16LE(8, entry + 10);
  archive.writeUInt32LE(stated, entry + 24);
  return archive;
}

/** Writes them, and gives each one's path with the words of its error. */
export async function writeHostile(folder) {
  const files = {
    "petabyte.idx": [idx(1e9, 1e6), "cut short"],
    "petabyte-gzipped.idx": [gzipSync(idx(1e9, 1e6)), "over the limit of 64 GiB"],
    "petabyte.npy": [npy("|u1", [1e9, 1e6], []), "cut short"],
    "petabyte.nifti": [await nifti(32767, 32767, 32767, 32), "over the limit of 64 GiB"],
    "claims-more.tokens": [join(shardHeader(4, 2 ** 32 - 1)), "cut short"],
    "overflows-32.npy": [npy("|u1", [1 << 16, 1 << 16], []), "cut short"],
    "overflows-64.npy": [npy("|u1", [2 ** 32, 2 ** 16, 2 ** 16], []), "cut short|larger than this host"],
    "overflows-64.idx": [idx(1 << 16, 1 << 16, 1 << 16, 1 << 16), "cut short|larger than this host"],
    "overflows-64.nifti": [await nifti(...Array(7).fill(1 << 14)), "over the limit of 64 GiB"],
    "too-many-pixels.image": [await png(1, 1, [0], [1 << 16, 1 << 16]), "over the limit"],
    "bomb.idx": [bomb(idx(4096, 1 << 20)), "512 to 1"],
    "bomb.npy": [bomb(npy("|u1", [4096, 1 << 20], [])), "512 to 1"],
    "bomb.nifti": [bomb((await nifti(1024, 2048, 2048)).slice(0, -1)), "512 to 1"],
    "bomb-behind.nifti": [bomb(await nifti(1, 1, 1)), "512 to 1"],
    "bomb.tar": [bomb(""), "512 to 1"],
    "bomb-after-noise.tar": [bomb(randomBytes(1 << 20)), "512 to 1"],
    "bomb.tokens": [bomb(""), "512 to 1"],
    "bomb.csv": [bomb("a,b\n", "1,2\n"), "512 to 1"],
    "bomb-in-one-row.csv": [bomb("a\n", "x"), "512 to 1"],
    "bomb.npz": [await zipBomb(2 ** 32 - 2), "512 to 1"],
    "bomb-that-lies.npz": [await zipBomb(100), "512 to 1"],
    "too-many-columns.csv": [",a".repeat(1 << 20), "limit"],
    "too-many-empty-columns.csv": [",".repeat(20 << 20) + "a", "limit"],
  };
  return Object.entries(files).map(([name, [content, words]]) => {
    writeFileSync(`${folder}/${name}`, content);
    return [`${folder}/${name}`, new RegExp(`${name}.*(${words})`)];
  });
}
