// Segmentation in a page, from files as a folder input gives them.
import { contendersOf } from "./masks-loaders.mjs";

const blobAt = async (path) => (await fetch(`/target/bench/pairs/${path}`)).blob();

async function folder(name, ending) {
  const files = [];
  for (let at = 0; at < 1024; at++) {
    const path = `${name}/${String(at).padStart(4, "0")}.${ending}`;
    files.push(new File([await blobAt(path)], path));
  }
  return files;
}

export const contenders = await contendersOf({
  tar: await blobAt("pairs.tar"),
  image: await folder("images", "jpg"),
  mask: await folder("masks", "png"),
  zip: await blobAt("pairs.zip"),
});

export const longTasks = [];
new PerformanceObserver((tasks) => longTasks.push(...tasks.getEntries())).observe({ type: "longtask" });
