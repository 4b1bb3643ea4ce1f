// Finds an order of a WebAssembly module's functions in which like code lies together. gzip looks back only 32 KB, so this
// makes the download smaller, and costs nothing when the module runs.

/** Functions are alike if they share runs of so many bytes. A run that very many have says nothing. */
const [RUN_BYTES, MOST_HOLDERS] = [6, 100];
/** What a function adds to the attraction of like ones is halved for each so many bytes that follow it. */
const HALF_LIFE_BYTES = 10_000;
const [CUSTOM_SECTION, CODE_SECTION, FUNCTION_NAMES] = [0, 10, 1];

/** @type {(number: number) => number[]} */
const leb128 = (number) => (number < 128 ? [number] : [(number & 127) | 128, ...leb128(number >> 7)]);
/** @type {(bytes: Iterable<number>) => number[]} */
const counted = ([...bytes]) => [...leb128(bytes.length), ...bytes];

/**
 * Splits `bytes` into parts that each state their length, after `skipped` bytes of their own.
 * @type {(bytes: Uint8Array, skipped: number) => { whole: Uint8Array, content: Uint8Array }[]}
 */
function partsOf(bytes, skipped) {
  const parts = [];
  for (let at = 0; at < bytes.length;) {
    let [start, len] = [at + skipped, 0];
    for (let shift = 0, byte = 128; byte >= 128; shift += 7) len |= ((byte = bytes[start++] ?? 0) & 127) << shift;
    parts.push({ whole: bytes.subarray(at, start + len), content: bytes.subarray(start, start + len) });
    at = start + len;
  }
  return parts;
}

/** @type {(body: Uint8Array) => number[]} */
function runsOf(body) {
  const hashes = new Set();
  for (let end = RUN_BYTES; end <= body.length; end++) {
    let hash = 0;
    for (let at = end - RUN_BYTES; at < end; at++) hash = Math.imul(hash ^ (body[at] ?? 0), 0x0100_0193);
    hashes.add(hash >> 1);
  }
  return [...hashes];
}

/**
 * Each function's place. The next is always the one that has the most in common with those just before it.
 * @type {(bodies: Uint8Array[]) => number[]}
 */
function places(bodies) {
  const functions = bodies.map((body) => {
    const runs = runsOf(body);
    // A long function has something in common with any other, so each of its runs counts for less.
    return { bytes: body.length, runs, share: (runs.length + 30) ** -0.7, attraction: 0, place: 0 };
  });
  /** @type {Map<number, typeof functions>} */
  const holders = new Map();
  for (const own of functions) for (const run of own.runs) holders.get(run)?.push(own) ?? holders.set(run, [own]);
  const left = [...functions];
  while (left.length > 0) {
    const next = left.reduce((best, own) => (own.attraction > best.attraction ? own : best));
    next.place = functions.length - left.length;
    left.splice(left.indexOf(next), 1);
    const fading = 0.5 ** (next.bytes / HALF_LIFE_BYTES);
    for (const own of left) own.attraction *= fading;
    for (const run of next.runs) {
      const others = holders.get(run) ?? [];
      const weight = 1 / Math.sqrt(others.length);
      if (others.length < MOST_HOLDERS) for (const own of others) own.attraction += weight * own.share;
    }
  }
  return functions.map(({ place }) => place);
}

/**
 * Gives the module with names for its functions that sort in that order, which wasm-opt can then bring about.
 * @type {(module: Uint8Array<ArrayBuffer>) => Uint8Array}
 */
export function namedByLikeness(module) {
  const sections = partsOf(module.subarray(8), 1);
  const isNames = (/** @type {(typeof sections)[number]} */ { whole, content }) =>
    whole[0] === CUSTOM_SECTION && Buffer.from(content.subarray(0, 5)).toString() === "\x04name";
  const code = sections.find(({ whole }) => whole[0] === CODE_SECTION)?.content ?? new Uint8Array();
  const bodies = partsOf(code.subarray(code.findIndex((byte) => byte < 128) + 1), 0).map(({ content }) => content);
  const imported = WebAssembly.Module.imports(new WebAssembly.Module(module)).filter(({ kind }) => kind === "function");
  const names = places(bodies).flatMap((place, at) => [
    ...leb128(imported.length + at),
    ...counted(Buffer.from(`f${String(place).padStart(6, "0")}`)),
  ]);
  const table = [...counted(Buffer.from("name")), FUNCTION_NAMES, ...counted([...leb128(bodies.length), ...names])];
  const kept = sections.filter((section) => !isNames(section)).map(({ whole }) => whole);
  return Buffer.concat([module.subarray(0, 8), ...kept, Uint8Array.from([CUSTOM_SECTION, ...counted(table)])]);
}
