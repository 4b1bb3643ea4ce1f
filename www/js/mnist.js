import { fromIdx, normalize } from "batchline";
import { show } from "./page.js";

export const [SIDE, MEAN, STD] = [28, 0.1307, 0.3081];
export const standardise = normalize({ scale: 1 / 255, mean: MEAN, std: STD });

/** @param {"train" | "t10k"} part */
export function mnist(part) {
  const files = { x: `data/${part}-images-idx3-ubyte.gz`, y: `data/${part}-labels-idx1-ubyte.gz` };
  return fromIdx(files, {
    onProgress: ({ loaded }) => show("status", `Reading MNIST: ${Math.round(loaded / 1e6)} MB`),
  });
}
