// The golden digest, and the case of images. It imports only the package, so that bundlers can take it too.
import {
  cast,
  centerCrop,
  channelsFirst,
  colorJitter,
  fromImages,
  normalize,
  randomCrop,
  randomFlip,
  randomResizedCrop,
  resize,
} from "batchline";

export const IMAGES = ["cat/baseline.jpg", "cat/turned.jpg", "dog/lossy.webp", "dog/palette.png"];

/** It goes through every step for images, and through both filters. */
export async function augmented(images, options) {
  const jitter = colorJitter({ brightness: 0.4, contrast: 0.4, saturation: 0.4, hue: 0.1 });
  const standardise = normalize({ scale: 1 / 255, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] });
  const data = (await fromImages(images, options))
    .transform("image", resize(56), randomResizedCrop(40), jitter, randomCrop(36, { padding: 4 }))
    .transform("image", cast("float32"), resize([30, 44]), centerCrop(32), randomFlip(), standardise, channelsFirst());
  return [data, { batchSize: 3, shuffle: true, seed: 17 }];
}

export async function digest(loader, count = 50) {
  let [hash, batches] = [0x811c9dc5, 0];
  for (;;) {
    for await (const { indices, fields } of loader) {
      for (const array of [BigUint64Array.from(indices, BigInt), ...Object.values(fields).map(({ data }) => data)]) {
        const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
        for (let at = 0; at < bytes.length; at++) hash = Math.imul(hash ^ bytes[at], 0x01000193);
      }
      if (++batches === count) return (hash >>> 0).toString(16).padStart(8, "0");
    }
  }
}
