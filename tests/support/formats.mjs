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

export function npy(descr, shape, values) {
  const text = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${shape.map((axis) => `${axis}, `).join("")}), }\n`;
  return join([0x93], "NUMPY", [1, 0], Uint16Array.of(text.length), text, values);
}

/** Its members are stored as they are. */
export async function zip(members) {
  const [u16, u32] = [Uint16Array, Uint32Array].map((type) => type.of.bind(type));
  let [body, directory] = [join(), join()];
  for (const [name, content] of Object.entries(members)) {
    // A gzip file ends with the checksum and the size.
    const checksum = (await gzip(content)).slice(-8, -4);
    const common = join(u16(45, 0, 0, 0, 0), checksum, u32(content.length, content.length), u16(name.length, 0));
    directory = join(directory, "PK\x01\x02", u16(45), common, u16(0, 0, 0, 0, 0), u32(body.length), name);
    body = join(body, "PK\x03\x04", common, name, content);
  }
  const count = Object.keys(members).length;
  return join(body, directory, "PK\x05\x06", u16(0, 0, count, count), u32(directory.length, body.length), u16(0));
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
