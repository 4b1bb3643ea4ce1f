import assert from "node:assert/strict";
import { test } from "node:test";
import {
  concat,
  cropOrPad,
  fromArrays,
  fromAudio,
  melSpectrogram,
  mix,
  randomCrop,
  resample,
  specAugment,
} from "batchline";
import { bytesAt, epoch, fails, range, whole } from "../support/helpers.mjs";

const NAMES = ["second.wav", "short.flac", "stereo.mp3", "stereo.ogg"];
const [WAV, FLAC, MP3, OGG] = await Promise.all(NAMES.map((name) => bytesAt(`tests/files/sounds/${name}`)));
const named = (name, bytes) => new File([bytes], name);
const clip = async (bytes, options) => (await (await fromAudio([named("a.wav", bytes)], options)).get(0)).audio;

/** A WAV file of one channel. `stated` is the length that it claims, in bytes. */
function wav(samples, rate = 16_000, stated = 2 * samples.length) {
  const file = new Uint8Array([...WAV.subarray(0, 44), ...new Uint8Array(Int16Array.from(samples).buffer)]);
  const header = new DataView(file.buffer);
  for (const [at, number] of Object.entries({
    4: Math.min(stated + 36, 2 ** 32 - 1),
    24: rate,
    28: 2 * rate,
    40: stated,
  }))
    header.setUint32(Number(at), number, true);
  return file;
}

test("the lengths that streaming writers leave give the whole clip, and a chunk after it is not sound", async () => {
  const [samples, expected] = [range(500, 1000), Float32Array.from(range(500, 1000), (sample) => sample / 32768)];
  for (const stated of [0, 100, 0x7fff_f000, 0x7fff_ffff, 0xffff_ffff])
    assert.deepEqual((await clip(wav(samples, 16_000, stated))).data, expected, String(stated));
  const tagged = Uint8Array.of(...wav(samples), ...new TextEncoder().encode("LIST\x04\0\0\0INFO"));
  assert.deepEqual((await clip(tagged)).data, expected);
  for (const trailer of ["\r\n", "Recorded on Tuesday.", "\x1a".repeat(100), "LIST\x40\0\0\0INFO"]) {
    const longer = Uint8Array.of(...wav(samples), ...new TextEncoder().encode(trailer));
    assert.deepEqual((await clip(longer)).data, expected, trailer);
  }
  await fails(clip(wav(samples, 16_000, 800)), "FORMAT", "may or may not be sound");
});

test("a file that is cut short anywhere is an error that names it", async () => {
  for (const [at, bytes] of [WAV, FLAC, MP3, OGG].entries()) {
    for (const len of [...range(40).map((part) => Math.floor((part * bytes.length) / 40)), bytes.length - 1]) {
      const data = await fromAudio([named(NAMES[at], bytes.subarray(0, len))], { sampleRate: 16_000 });
      await fails(data.get(0), "FORMAT", NAMES[at]);
    }
  }
});

test("a damaged file or one in another format can be skipped", async () => {
  const m4a = new TextEncoder().encode("\0\0\0\x1cftypM4A \0\0\0\0");
  const data = await fromAudio([named("a.wav", WAV), named("b.m4a", m4a), named("c.wav", WAV.subarray(0, 999))]);
  assert.ok(/MP4 or M4A, which is not read/.test((await fails(data.get(1), "FORMAT", "b.m4a")).message));
  const batches = await epoch(data, { batchSize: 3, maxSkipped: 2 });
  assert.deepEqual(batches[0].fields.audio.shape, [1, 16_000]);
});

// oggenc made this file, with --advanced-encode-option disable_coupling=1.
test("Ogg Vorbis whose stereo channels are coded apart is refused", async () => {
  await fails(clip(await bytesAt("tests/files/sounds/uncoupled.ogg")), "FORMAT", "coded apart");
});

test("a clip that is too short for a spectrogram can be skipped", async () => {
  const data = (await fromAudio([named("a.wav", WAV), named("b.wav", wav([]))])).transform("audio", melSpectrogram());
  const [{ size, skipped }] = await epoch(data, { batchSize: 2, maxSkipped: 1 });
  assert.deepEqual([size, skipped.length], [1, 1]);
  assert.ok(/b\.wav.*at least 201 samples/.test(skipped[0].message));
});

test("datasets of different rates are not joined", async () => {
  const both = await Promise.all([16_000, 8000].map((sampleRate) => fromAudio([WAV], { sampleRate })));
  for (const join of [concat, mix]) await fails(() => join(both), "INVALID_DATA", "the same sampleRate");
  assert.equal(concat([both[0], both[1].transform("audio", resample({ rate: 16_000 }))]).length, 2);
});

test("a header that claims days of sound is refused", async () => {
  const flac = FLAC.slice();
  flac[21] |= 0x0f;
  await fails(clip(flac), "FORMAT", "over the limit of 268435456");
  await fails(clip(wav([1, 2], 16_000, 0x7000_0000)), "FORMAT", "cut short");
  await fails(clip(wav(range(30_000), 100), { sampleRate: 1_000_000 }), "FORMAT", "limit of 268435456");
});

test("clips of different rates need sampleRate", async () => {
  const files = [named("a.wav", wav(range(160))), named("b.wav", wav(range(80), 8000))];
  const { message } = await fails(fromAudio(files), "INVALID_DATA", "set sampleRate");
  assert.ok(/a\.wav.* 16000 .*b\.wav.* 8000/.test(message));
  assert.deepEqual((await whole(fromAudio(files, { sampleRate: 4000 }))).audio.shape, [2, 40]);
  // One that the first look at the files has missed fails in its batch.
  const many = await fromAudio(range(300).map((at) => named(`${at}.wav`, wav([1], at === 101 ? 8000 : 16_000))));
  await fails(many.get(101), "INVALID_DATA", "set sampleRate");
});

test("one channel is the mean of the file's, and two repeat a single one", async () => {
  const { data, shape } = await clip(FLAC, { channels: "stored" });
  const mean = Float32Array.from(range(shape[1]), (at) => (data[at] + data[shape[1] + at]) / 2);
  assert.deepEqual((await clip(FLAC)).data, mean);
  assert.deepEqual((await clip(wav([8192, 0]), { channels: 2 })).data, Float32Array.of(0.25, 0, 0.25, 0));
  await fails(clip(FLAC, { channels: 3 }), "INVALID_DATA", "it has 2 channels");
});

test("a tone above the new Nyquist rate vanishes, and one below it stays", async () => {
  for (const [hertz, level] of Object.entries({ 1000: 1, 7000: 1, 8100: 0, 9000: 0, 15000: 0 })) {
    const tone = Float32Array.from(range(44_100), (at) => Math.sin((2 * Math.PI * hertz * at) / 44_100));
    const data = await fromArrays({ audio: { data: tone, shape: [1, 44_100] } });
    const { audio } = await data.transform("audio", resample({ from: 44_100, rate: 16_000 })).get(0);
    const found = Math.hypot(...audio.data.subarray(4000, 12_000)) / Math.sqrt(4000);
    assert.ok(Math.abs(found - level) < (level ? 1e-2 : 1e-4), `${hertz} Hz is left at ${found}`);
  }
});

test("cropOrPad keeps the start, and randomCrop takes one stretch of paired clips", async () => {
  const files = [named("a.wav", wav(range(50, 1))), named("b.wav", wav([1, 2]))];
  const levels = ({ data }) => Array.from(data, (level) => level * 32768);
  const { audio } = await whole((await fromAudio(files)).transform("audio", cropOrPad(3)));
  assert.deepEqual(levels(audio), [1, 2, 3, 1, 2, 0]);
  const pairs = (await fromAudio({ noisy: files, clean: files })).transform(["noisy", "clean"], randomCrop(4));
  const starts = new Set();
  for (const seed of range(8)) {
    const { noisy, clean } = await whole(pairs, { seed });
    assert.deepEqual(levels(clean), [...range(4, levels(noisy)[0]), 1, 2, 0, 0]);
    starts.add(noisy.data[0]);
  }
  assert.ok(starts.size > 3);
});

test("bucket and pad go along time, for waveforms and for spectrograms", async () => {
  const lengths = [4000, 800, 3840, 960];
  const data = await fromAudio(lengths.map((len, at) => named(`${at}.wav`, wav(range(len)))));
  const options = { batchSize: 2, bucket: { field: "audio" }, pad: { audio: { mask: "mask" } } };
  const filled = ({ data, shape: [, len] }) =>
    [0, 1].map((row) => data.subarray(row * len, (row + 1) * len).lastIndexOf(1) + 1);
  const seen = async (own) =>
    (await epoch(own, options))
      .map(({ fields }) => [fields.audio.shape, fields.mask.shape, filled(fields.mask).sort((a, b) => a - b)])
      .sort((a, b) => a[2][0] - b[2][0]);
  assert.deepEqual(await seen(data), [
    [
      [2, 960],
      [2, 960],
      [800, 960],
    ],
    [
      [2, 4000],
      [2, 4000],
      [3840, 4000],
    ],
  ]);
  assert.deepEqual(await seen(data.transform("audio", melSpectrogram({ hop: 160, mels: 40 }))), [
    [
      [2, 40, 7],
      [2, 7],
      [6, 7],
    ],
    [
      [2, 40, 26],
      [2, 26],
      [25, 26],
    ],
  ]);
});

test("specAugment hides whole frames and whole bands, fewer than its limits", async () => {
  const data = await fromArrays({ mel: { data: new Float32Array(200 * 20 * 30).fill(1), shape: [200, 20, 30] } });
  const masks = specAugment({ timeMasks: 1, timeMask: 10, frequencyMasks: 1, frequencyMask: 5, fill: 0 });
  const { mel } = await whole(data.transform("mel", masks), { seed: 1 });
  const [widths, heights] = [new Set(), new Set()];
  for (const row of range(200)) {
    const isHidden = (band, frame) => mel.data[600 * row + 30 * band + frame] === 0;
    const frames = range(30).filter((frame) => range(20).every((band) => isHidden(band, frame)));
    const bands = range(20).filter((band) => range(30).every((frame) => isHidden(band, frame)));
    const hidden = mel.data.subarray(600 * row, 600 * row + 600).filter((value) => value === 0).length;
    assert.equal(hidden, 600 - (30 - frames.length) * (20 - bands.length));
    widths.add(frames.length);
    heights.add(bands.length);
  }
  assert.deepEqual([widths, heights], [new Set(range(10)), new Set(range(5))]);
});

test("a step does not guess a sound's rate, or take one that differs", async () => {
  const unknown = await fromArrays({ audio: { data: new Float32Array(800), shape: [1, 800] } });
  await fails(() => unknown.transform("audio", melSpectrogram()), "INVALID_OPTION", "set sampleRate");
  await fails(() => unknown.transform("audio", resample({ rate: 8000 })), "INVALID_OPTION", "set from");
  const known = await fromAudio([WAV]);
  await fails(() => known.transform("audio", melSpectrogram({ sampleRate: 8000 })), "INVALID_OPTION", "it has 16000");
  await fails(() => known.transform("audio", specAugment()), "INVALID_OPTION", "use melSpectrogram first");
});
