// Writes the files that the tests read, in Node and in a page.
export function join(...parts) {
  const pieces = parts.map((part) => {
    if (typeof part === "string") return new TextEncoder().encode(part);
    return Array.isArray(part) ? Uint8Array.from(part) : new Uint8Array(part.buffer, part.byteOffset, part.byteLength);
  });
  const bytes = new Uint8Array(pieces.reduce((sum, piece) => sum + piece.length, 0));
  pieces.reduce((at, piece) => (bytes.set(piece, at), at + piece.length), 0);
  return bytes;
}

async function compress(format, content) {
  const stream = new Blob([content]).stream().pipeThrough(new CompressionStream(format));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

export const gzip = (content) => compress("gzip", content);

export function npy(descr, shape, values, { fortran = false, version = 1 } = {}) {
  const type = descr.startsWith("[") ? descr : `'${descr}'`;
  const text = `{'descr': ${type}, 'fortran_order': ${fortran ? "True" : "False"}, 'shape': (${shape.map((axis) => `${axis}, `).join("")}), }\n`;
  return join([0x93], "NUMPY", [version, 0], (version === 1 ? Uint16Array : Uint32Array).of(text.length), text, values);
}

/** With `wide`, every size and offset goes through zip64's fields. */
export async function zip(members, { deflate = false, wide = false } = {}) {
  const [u16, u32, u64] = [Uint16Array, Uint32Array, BigUint64Array].map(
    (type) =>
      (...numbers) =>
        type.from(numbers, type === BigUint64Array ? BigInt : Number),
  );
  let [body, directory] = [join(), join()];
  for (const [name, content] of Object.entries(members)) {
    // A gzip file is a header, the deflated data, its checksum and its size.
    const zipped = await gzip(content);
    const [stored, checksum] = [deflate ? zipped.slice(10, -8) : content, zipped.slice(-8, -4)];
    const extra = wide ? join(u16(9, 1), [0], u16(1, 24), u64(content.length, stored.length, body.length)) : join();
    const narrow = (...numbers) => u32(...numbers.map((number) => (wide ? -1 : number)));
    const common = join(
      u16(45, 0, deflate ? 8 : 0, 0, 0),
      checksum,
      narrow(stored.length, content.length),
      u16(name.length, extra.length),
    );
    directory = join(directory, "PK\x01\x02", u16(45), common, u16(0, 0, 0, 0, 0), narrow(body.length), name, extra);
    body = join(body, "PK\x03\x04", common, name, extra, stored);
  }
  const [count, place] = [Object.keys(members).length, [directory.length, body.length]];
  const end64 = join("PK\x06\x06", u64(44), u16(45, 45), u32(0, 0), u64(count, count, ...place));
  const locator = join("PK\x06\x07", u32(0), u64(body.length + directory.length), u32(1));
  const end = join("PK\x05\x06", u16(0, 0, count, count), u32(...(wide ? [-1, -1] : place)), u16(0));
  return join(body, directory, wide ? join(end64, locator) : "", end);
}

/** llm.c's header, for `count` tokens of `bytes` each. */
export const shardHeader = (bytes, count) =>
  Uint32Array.from({ length: 256, 0: bytes === 2 ? 20240520 : 20240801, 1: bytes === 2 ? 1 : 7, 2: count });

export const shard = (tokens) => join(shardHeader(tokens.BYTES_PER_ELEMENT, tokens.length), tokens);

/** A field as nested arrays, or its strings. */
export function nested(field) {
  if (Array.isArray(field)) return field;
  const nest = (values, [rows, ...rest]) =>
    rest.length === 0
      ? values
      : Array.from({ length: rows }, (_, at) =>
          nest(values.slice((at * values.length) / rows, ((at + 1) * values.length) / rows), rest),
        );
  return nest([...field.data], field.shape);
}

/** An 8-bit PNG of grey or RGB. `claimed` is the size that its header states. */
export async function png(width, height, pixels, claimed = [width, height]) {
  const big = (...numbers) => numbers.flatMap((number) => [24, 16, 8, 0].map((shift) => (number >>> shift) & 255));
  const chunk = async (type, data) =>
    join(big(data.length), type, data, (await gzip(join(type, data))).slice(-8, -4).reverse());
  const line = pixels.length / height;
  const lines = join(
    ...Array.from({ length: height }, (_, row) => join([0], pixels.slice(row * line, (row + 1) * line))),
  );
  const header = join(big(...claimed), [8, line === width ? 0 : 2, 0, 0, 0]);
  return join(
    [0x89],
    "PNG\r\n\x1a\n",
    await chunk("IHDR", header),
    await chunk("IDAT", await compress("deflate", lines)),
    await chunk("IEND", join()),
  );
}

/** A ustar archive of `members`, each a name and its content. */
export function tar(members) {
  const blocks = members.flatMap(([name, given]) => {
    const [header, content] = [new Uint8Array(512), join(given)];
    const put = (at, text) => header.set(join(text), at);
    put(0, name);
    put(124, content.length.toString(8).padStart(11, "0"));
    put(148, "        0");
    put(257, "ustar\x0000");
    const sum = header.reduce((total, byte) => total + byte);
    put(148, `${sum.toString(8).padStart(6, "0")}\0`);
    return [header, content, new Uint8Array(-content.length & 511)];
  });
  return join(...blocks, new Uint8Array(1024));
}
