// Made-up data, for visitors who have none at hand.

const [WIDTH, HEIGHT, RADIUS] = [320, 240, 70];
const SHAPES = Object.entries({ triangle: 3, square: 4, hexagon: 6 });

/** A file as a folder input gives it. @type {(path: string, ...content: BlobPart[]) => File} */
const fileAt = (path, ...content) =>
  Object.defineProperty(new File(content, path.replace(/.*\//, "")), "webkitRelativePath", { value: path });

/** The corners of drawing number `at`. @type {(count: number, at: number) => number[][]} */
const cornersOf = (count, at) =>
  Array.from({ length: count }, (_, corner) => {
    const angle = at + (2 * Math.PI * corner) / count;
    return [
      Math.round(130 + 20 * (at % 4) + RADIUS * Math.cos(angle)),
      Math.round(HEIGHT / 2 + RADIUS * Math.sin(angle)),
    ];
  });

/** @type {(corners: number[][], colours: { sky: string, ground: string, shape: string }) => OffscreenCanvas} */
function drawing(corners, { sky, ground, shape }) {
  const canvas = new OffscreenCanvas(WIDTH, HEIGHT);
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.fillStyle = sky;
  pen.fillRect(0, 0, WIDTH, HEIGHT);
  pen.fillStyle = ground;
  pen.fillRect(0, 170, WIDTH, HEIGHT);
  for (const [x, y] of corners) pen.lineTo(x, y);
  pen.fillStyle = shape;
  pen.fill();
  return canvas;
}

/** @type {(corners: number[][], at: number) => Promise<Blob>} */
function photograph(corners, at) {
  const [sky, ground, shape] = [`hsl(${45 * at} 45% 82%)`, `hsl(${45 * at} 45% 62%)`, `hsl(${45 * at + 160} 60% 38%)`];
  return drawing(corners, { sky, ground, shape }).convertToBlob({ type: "image/jpeg" });
}

/** Drawings in three folders. */
export function examplePictures() {
  const drawings = SHAPES.flatMap(([name, count]) =>
    Array.from({ length: 8 }, async (_, at) =>
      fileAt(`shapes/${name}/${at}.jpg`, await photograph(cornersOf(count, at), at)),
    ),
  );
  return Promise.all(drawings);
}

/** Drawings, their masks in a second folder, and their boxes in a table. */
export async function exampleMasks() {
  const files = [];
  const rows = [];
  for (let at = 0; at < 12; at++) {
    const [kind, count] = SHAPES[at % SHAPES.length];
    const corners = cornersOf(count, at);
    const pen = drawing(corners, { sky: "#000", ground: "#000", shape: "#fff" }).getContext("2d");
    const { data } = /** @type {OffscreenCanvasRenderingContext2D} */ (pen).getImageData(0, 0, WIDTH, HEIGHT);
    // A canvas cannot write a picture of one channel, but PGM is only a header and the pixels.
    const mask = Uint8Array.from({ length: WIDTH * HEIGHT }, (_, pixel) => (data[4 * pixel] > 127 ? count : 0));
    files.push(fileAt(`scenes/images/${at + 10}.jpg`, await photograph(corners, at)));
    files.push(fileAt(`scenes/masks/${at + 10}.pgm`, `P5 ${WIDTH} ${HEIGHT} 255\n`, mask));
    const box = [Math.min, Math.max].flatMap((pick) =>
      [0, 1].map((axis) => pick(...corners.map((corner) => corner[axis]))),
    );
    rows.push(JSON.stringify({ file_name: `${at + 10}.jpg`, kind, boxes: [box] }));
  }
  return [...files, fileAt("scenes/metadata.jsonl", rows.join("\n"))];
}

/** Documents of one to three sentences, and a tokenizer that knows their words. */
export function exampleText() {
  const parts = [
    ["the ferry", "a heron", "the night train", "my neighbour", "an old dog"],
    ["waits by", "hurries past", "comes back to"],
    ["the bridge.", "the harbour.", "an empty market.", "the mill."],
  ];
  const sentence = (/** @type {number} */ at) => parts.map((choices) => choices[at % choices.length]).join(" ");
  const documents = Array.from({ length: 90 }, (_, at) =>
    [0, 7, 11]
      .slice(0, 1 + (at % 3))
      .map((step) => sentence(at + step))
      .join(" "),
  );
  const words = ["[UNK]", ...new Set(documents.join(" ").match(/\w+|\./g))];
  const vocab = Object.fromEntries(words.map((word, id) => [word, id]));
  const tokenizer = {
    version: "1.0",
    added_tokens: [],
    pre_tokenizer: { type: "BertPreTokenizer" },
    decoder: { type: "WordPiece", prefix: "##", cleanup: true },
    model: {
      type: "WordPiece",
      unk_token: "[UNK]",
      continuing_subword_prefix: "##",
      max_input_chars_per_word: 100,
      vocab,
    },
  };
  return [new File([documents.join("\n")], "stories.txt"), new File([JSON.stringify(tokenizer)], "tokenizer.json")];
}

/** Whistles of three kinds, as WAV files. */
export function exampleSounds() {
  const [rate, count] = [16_000, 24_000];
  /** Each gives the cycles up to a time, for a pitch of 1. @type {Record<string, (seconds: number) => number>} */
  const kinds = {
    rising: (t) => t + t * t,
    falling: (t) => 4 * t - t * t,
    trill: (t) => 2 * t + Math.sin(25 * t) / 40,
  };
  return Object.entries(kinds).flatMap(([name, cycles]) =>
    [200, 300, 420, 560].map((pitch) => {
      const samples = Int16Array.from({ length: count }, (_, at) => {
        const phase = 2 * Math.PI * pitch * cycles(at / rate);
        return (9000 * Math.sin(phase) + 3000 * Math.sin(2 * phase)) * Math.sin((Math.PI * at) / count);
      });
      const format = [Uint32Array.of(16), Uint16Array.of(1, 1), Uint32Array.of(rate, 2 * rate), Uint16Array.of(2, 16)];
      const header = ["RIFF", Uint32Array.of(36 + 2 * count), "WAVEfmt ", ...format, "data", Uint32Array.of(2 * count)];
      return fileAt(`whistles/${name}/${pitch}.wav`, ...header, samples);
    }),
  );
}

export function exampleTable() {
  const row = (/** @type {unknown} */ _, /** @type {number} */ at) =>
    [
      at % 23 ? 40 + ((at * 37) % 90) : "NA",
      1 + (at % 4),
      ["centre", "harbour", "hills"][at % 3],
      at % 5 < 2 ? "yes" : "no",
    ].join();
  return [new File([["area,rooms,district,sold", ...Array.from({ length: 200 }, row)].join("\n")], "flats.csv")];
}

/** A head of sorts: a shell, with ripples and two hollows inside. */
export function exampleVolume() {
  const [nx, ny, nz] = [96, 112, 88];
  const data = Uint8Array.from({ length: nx * ny * nz }, (_, at) => {
    const [x, y, z] = [Math.floor(at / nz / ny) / nx, (Math.floor(at / nz) % ny) / ny, (at % nz) / nz].map(
      (place) => 2.2 * place - 1.1,
    );
    const [radius, hollow] = [Math.hypot(x, y, z), Math.hypot(5 * Math.abs(x) - 1, 2.5 * y, 4 * z)];
    if (radius > 0.85) return radius > 0.9 && radius < 1 ? 240 : 0;
    return hollow < 0.8 ? 25 : 140 + 45 * Math.sin(13 * x + 3 * Math.sin(9 * y)) * Math.cos(11 * z + 7 * y);
  });
  return { data, shape: [1, nx, ny, nz] };
}
