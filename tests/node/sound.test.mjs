// Sound against soundfile, torchaudio and transformers.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename } from "node:path";
import { after, test } from "node:test";
import * as batchline from "batchline";
import { CONFORMANCE, skip } from "../support/conformance.mjs";
import { epoch, fails, range } from "../support/helpers.mjs";
import { run } from "../support/node.mjs";
import { distance, recorded } from "../support/references.mjs";
import { MODELS, PYTHON, lacksModels } from "../support/writers.mjs";

const { fromArrays, fromAudio, fromNpy, fromParquet, fromTar, preprocess } = batchline;
const home = mkdtempSync(`${tmpdir()}/batchline-`);
after(() => rmSync(home, { recursive: true }));
run(PYTHON, ["tests/support/sounds.py", home, `${MODELS}/whisper-tiny`]);
const within = (folder) => readdirSync(folder).map((name) => `${folder}/${name}`);
const theirs = async (name) => (await (await fromNpy({ x: `${home}/${name}.npy` })).get(0)).x;

async function compare(path, tolerance) {
  const [{ audio }, expected] = [
    await (await fromAudio([path], { channels: "stored" })).get(0),
    await theirs(basename(path)),
  ];
  assert.deepEqual(audio.shape, expected.shape, path);
  assert.ok(distance(audio.data, expected.data) <= tolerance, `${path}: ${distance(audio.data, expected.data)}`);
}

test("lossless files give soundfile's samples exactly, and lossy ones within 2e-5", async () => {
  assert.equal(within(`${home}/clips`).length, 62);
  for (const path of within(`${home}/clips`)) await compare(path, /mp3$|ogg$/.test(path) ? 2e-5 : 0);
});

test(
  "public FLAC files give soundfile's samples exactly, and those of which they hold a digest",
  { skip },
  async () => {
    const paths = within(`${CONFORMANCE}/files/flac`);
    const recordedPaths = paths.filter((path) => existsSync(`${home}/${basename(path)}.npy`));
    assert.ok(recordedPaths.length >= paths.length - 1);
    for (const path of recordedPaths) await compare(path, 0);
    for (const path of paths) {
      // RFC 9639: the MD5 of the interleaved samples, each in the fewest whole bytes, ends STREAMINFO.
      const file = readFileSync(path);
      const bits = ((file.readUInt16BE(20) >> 4) & 31) + 1;
      const {
        data,
        shape: [channels, len],
      } = (await (await fromAudio([path], { channels: "stored" })).get(0)).audio;
      const width = Math.ceil(bits / 8);
      const samples = Buffer.alloc(width * data.length);
      data.forEach((level, at) =>
        samples.writeIntLE(level * 2 ** (bits - 1), width * ((at % len) * channels + Math.floor(at / len)), width),
      );
      assert.equal(createHash("md5").update(samples).digest("hex"), file.toString("hex", 26, 42), path);
    }
  },
);

test("Ogg Vorbis with surround sound is refused", async () => {
  const data = await fromAudio([`${home}/surround.ogg`], { sampleRate: 48_000 });
  await fails(data.get(0), "FORMAT", "more than two channels");
});

test("tar shards and the Hub's Parquet decode as files do, by index and streamed", async () => {
  const clips = async (data) => (await epoch(data, { batchSize: 1 })).map(({ fields }) => fields.audio);
  const files = within(`${home}/clips`).filter((path) => path.includes("-1-8000."));
  const expected = await clips(fromAudio(files.sort(), { sampleRate: 16_000 }));
  assert.deepEqual(expected[0].shape, [1, 2 * 4013]);
  for (const stream of [false, true]) {
    assert.deepEqual(await clips(fromParquet(`${home}/clips.parquet`, { stream })), expected);
    assert.deepEqual(await clips(fromTar(`${home}/clips.tar`, { stream, sampleRate: 16_000 })), expected);
  }
});

test("Whisper's features are within 1e-4 of transformers'", { skip: lacksModels }, async () => {
  const steps = await preprocess(`${MODELS}/whisper-tiny/preprocessor_config.json`);
  for (const seconds of [2, 31]) {
    const { audio } = await (await fromAudio([`${home}/speech-${seconds}.flac`])).transform("audio", ...steps).get(0);
    const off = distance(audio.data, (await theirs(`features-${seconds}`)).data);
    assert.ok(off < 1e-4, `${off} for ${seconds} s`);
    assert.deepEqual(audio.shape, [80, 3000]);
  }
});

const { wave, cases } = recorded("sounds");
for (const { step, options, result } of cases) {
  test(`${step}(${JSON.stringify(options)}) gives what torchaudio does`, async () => {
    const data = await fromArrays({ audio: { ...wave, shape: [1, ...wave.shape] } });
    const { audio } = await data.transform("audio", batchline[step](options)).get(0);
    const peak = distance(result.data, range(result.data.length).fill(0));
    assert.deepEqual(audio.shape, result.shape);
    assert.ok(distance(audio.data, result.data) < 2e-5 * peak, `${distance(audio.data, result.data)} of ${peak}`);
  });
}
