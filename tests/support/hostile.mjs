// Files that claim too much, and what each must be refused with. A file's extension names its reader.
import { randomBytes } from "node:crypto";
import { truncateSync, writeFileSync } from "node:fs";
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

/** A zstd frame of 4 GiB of one byte, in blocks that each say so in four bytes. */
function zstdBomb(byte) {
  const block = (isLast) => [2 + isLast, 0, 0x10, byte.charCodeAt(0)];
  return join([0x28, 0xb5, 0x2f, 0xfd, 0, 0x38], Array(32_767).fill(block(0)).flat(), block(1));
}

/** Thrift's compact form of a whole number, as the field that comes `step` after the last. `type` is 5 for i32 and 6 for i64. */
function thrift(step, type, number) {
  const bytes = [];
  for (let rest = 2 * number; bytes.length === 0 || rest > 0; rest = Math.floor(rest / 128))
    bytes.push((rest % 128) + (rest >= 128 ? 128 : 0));
  return join([(step << 4) | type], bytes);
}

/** One required column of int32 with one page, whose `content` is zstd. The other arguments are what it claims. */
function parquet(content, { rows = 1, chunkBytes, pageBytes = content.length, footerBytes } = {}) {
  const [i32, i64] = [5, 6].map((type) => (step, number) => thrift(step, type, number));
  const header = join(
    i32(1, 0),
    i32(1, 2 ** 31 - 1),
    i32(1, pageBytes),
    [0x2c],
    i32(1, 1),
    i32(1, 0),
    i32(1, 3),
    i32(1, 3),
    [0, 0],
  );
  const bytes = chunkBytes ?? header.length + content.length;
  const schema = join([0x19, 0x2c, 0x48, 1], "s", i32(1, 1), [0], i32(1, 1), i32(2, 0), [0x18, 1], "a", [0]);
  const about = join(
    i32(1, 1),
    [0x19, 0x15, 0, 0x19, 0x18, 1],
    "a",
    i32(1, 6),
    i64(1, rows),
    i64(1, 4),
    i64(1, bytes),
    i64(2, 4),
  );
  const group = join([0x19, 0x1c], i64(2, 4), [0x1c], about, [0, 0], i64(1, bytes), i64(1, rows), [0]);
  const footer = join(i32(1, 1), schema, i64(1, rows), [0x19, 0x1c], group, [0]);
  return join(
    "PAR1",
    header,
    content,
    footer,
    new Uint8Array(Uint32Array.of(footerBytes ?? footer.length).buffer),
    "PAR1",
  );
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
    "petabyte-of-rows.parquet": [parquet([0], { rows: 1e15 }), "stream: true"],
    "petabyte-column.parquet": [parquet([0], { chunkBytes: 1e15 }), "claims 1000000000000000 bytes"],
    "long-page.parquet": [parquet([0], { pageBytes: 2 ** 31 - 1 }), "damaged"],
    "long-footer.parquet": [parquet([0], { footerBytes: 2 ** 32 - 1 }), "footer claims"],
    "bomb.parquet": [parquet(zstdBomb("\0")), "512 to 1"],
    "bomb.jsonl": [zstdBomb("\n"), "512 to 1"],
    "bomb.txt": [bomb("", "a\n"), "512 to 1"],
    "gigabyte-line.txt": [Buffer.alloc(70 << 20, "a"), "line 1: .*limit of 64 MiB", 1e9],
    "deep-lists.jsonl": [`{"a":${"[".repeat(1e6)}`, "nested more than"],
    "deep-objects.jsonl": ['{"a":'.repeat(1e6), "recursion limit"],
    "too-many-columns.csv": [",a".repeat(1 << 20), "limit"],
    "too-many-empty-columns.csv": [",".repeat(20 << 20) + "a", "limit"],
  };
  return Object.entries(files).map(([name, [content, words, size]]) => {
    writeFileSync(`${folder}/${name}`, content);
    if (size) truncateSync(`${folder}/${name}`, size);
    return [`${folder}/${name}`, new RegExp(`${name}.*(${words})`)];
  });
}
