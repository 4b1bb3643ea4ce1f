// Segmentation from the same files in each form, in Node and in a page. Each contender takes some batches.
import { DataLoader, channelsFirst, fromImages, fromTar, normalize, randomFlip, randomResizedCrop } from "batchline";

async function contender(opened) {
  const data = opened
    .transform(["image", "mask"], randomResizedCrop(224), randomFlip(), normalize({ scale: 1 / 255 }))
    .transform("image", channelsFirst());
  const loader = await DataLoader.create(data, { batchSize: 64, shuffle: true, workers: 2 });
  return async (batches) => {
    for await (const batch of loader) {
      if (batch.fields.mask.shape.join() !== "64,224,224,1") throw new Error("the masks have lost their form");
      batch.release();
      if (loader.position >= batches) break;
    }
    // The next epoch has been prefetched, so go past it.
    loader.epoch += 2;
  };
}

/** Each is whatever its reader takes. */
export async function contendersOf({ tar, image, mask, zip }) {
  return {
    tar: await contender((await fromTar(tar)).rename({ "mask.png": "mask" })),
    "tar, preload: false": await contender((await fromTar(tar, { preload: false })).rename({ "mask.png": "mask" })),
    folders: await contender(await fromImages({ image, mask })),
    "folders, preload: true": await contender(await fromImages({ image, mask }, { preload: true })),
    zip: await contender(await fromImages({ image: zip, mask: zip }, { folder: { image: "images", mask: "masks" } })),
  };
}
