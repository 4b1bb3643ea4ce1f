// Runs the loader over MNIST, and shows its rate.
import { DataLoader, fromIdx, normalize } from "batchline";

const [SIDE, MEAN, STD, REPORT_MS] = [28, 0.1307, 0.3081, 250];
const element = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(id: string, value: string | number) => void} */
function show(id, value) {
  element(id).textContent = value.toLocaleString("en");
}

/** @param {Float32Array} images */
function draw(images) {
  const canvas = /** @type {HTMLCanvasElement} */ (element("digits"));
  const picture = new ImageData(canvas.width, canvas.height);
  for (let at = 0; at < canvas.width * canvas.height; at++) {
    const [x, y] = [at % canvas.width, Math.floor(at / canvas.width)];
    const image = Math.floor(y / SIDE) * (canvas.width / SIDE) + Math.floor(x / SIDE);
    const value = images[(image * SIDE + (y % SIDE)) * SIDE + (x % SIDE)];
    picture.data.fill(255 * (value * STD + MEAN), 4 * at, 4 * at + 3)[4 * at + 3] = 255;
  }
  canvas.getContext("2d")?.putImageData(picture, 0, 0);
}

let paused = false;
element("pause").addEventListener("click", () => {
  paused = !paused;
  show("pause", paused ? "Go on" : "Pause");
});

async function run() {
  const mnist = await fromIdx(
    { x: "data/train-images-idx3-ubyte" },
    { onProgress: ({ loaded }) => show("status", `Reading MNIST: ${Math.round(loaded / 1e6)} MB`) },
  );
  const data = mnist.transform("x", normalize({ scale: 1 / 255, mean: MEAN, std: STD }));
  const loader = await DataLoader.create(data, { batchSize: 256, shuffle: true, borrow: true });
  show("status", "");
  show("mode", loader.mode);
  show("workers", loader.options.workers);
  let [since, samples] = [performance.now(), 0];
  for (;;) {
    for await (const { fields, size } of loader) {
      samples += size;
      if (performance.now() - since < REPORT_MS) continue;
      show("rate", Math.round((1000 * samples) / (performance.now() - since)));
      show("epoch", loader.epoch);
      if (fields.x.dtype === "float32") draw(fields.x.data);
      if (paused) await new Promise((resolve) => element("pause").addEventListener("click", resolve, { once: true }));
      [since, samples] = [performance.now(), 0];
    }
  }
}

run().catch((error) => show("status", String(error)));
