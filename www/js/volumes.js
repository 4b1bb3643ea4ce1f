// Draws a volume's random patches, and puts its grid together again.
import { DataLoader, GridAggregator, PatchQueue, gridPatches, readNifti, rescale } from "batchline";
import { onFiles } from "./drop.js";
import { exampleVolume } from "./examples.js";
import { element, figure, input, picture, restart, show } from "./page.js";

/** @typedef {{ data: import("batchline").TypedArray, shape: number[] }} Voxels */

const [PATCHES, AXES] = [8, ["x", "y", "z"]];
const colour = (/** @type {number} */ patch) => `hsl(${(360 * patch) / PATCHES} 90% 60%)`;
const transform = { scan: rescale({ percentiles: [0, 99.5] }) };
/** @type {{ name: string, scan: File | Voxels }} */
let chosen;

/** The middle slice across `axis`, of values from 0 to 1. @type {(volume: Voxels, axis: number, start?: number) => HTMLCanvasElement} */
function slice({ data, shape }, axis, start = 0) {
  const [size, [across, up]] = [shape.slice(-3), [0, 1, 2].filter((other) => other !== axis)];
  const steps = [size[1] * size[2], size[2], 1];
  const middle = start + (size[axis] >> 1) * steps[axis];
  return picture(
    size[across],
    size[up],
    (x, y) => 255 * Number(data[middle + x * steps[across] + (size[up] - 1 - y) * steps[up]]),
  );
}

/** @type {(id: string, volume: Voxels, locations?: Int32Array) => void} */
function showSlices(id, volume, locations = new Int32Array()) {
  const view = (/** @type {string} */ name, /** @type {number} */ axis) => {
    const [canvas, [across, up], middle] = [
      slice(volume, axis),
      [0, 1, 2].filter((other) => other !== axis),
      volume.shape[1 + axis] >> 1,
    ];
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    for (let patch = 0; 6 * patch < locations.length; patch++) {
      const [from, to] = [locations.subarray(6 * patch), locations.subarray(6 * patch + 3)];
      pen.strokeStyle = colour(patch);
      pen.setLineDash(from[axis] <= middle && middle < to[axis] ? [] : [1, 3]);
      pen.strokeRect(
        from[across] + 0.5,
        canvas.height - to[up] + 0.5,
        to[across] - from[across] - 1,
        to[up] - from[up] - 1,
      );
    }
    return figure(canvas, `${name} = ${middle}`);
  };
  element(id).replaceChildren(...AXES.map(view));
}

function load() {
  restart(async (signal) => {
    show("status", "Reading…");
    const scan = chosen.scan instanceof File ? await readNifti(chosen.scan, { signal }) : chosen.scan;
    const size = scan.shape.slice(1);
    const whole = (
      await (await gridPatches({ scan }, { patchSize: size, transform, signal })).column("scan", { signal })
    ).data;
    const patchSize = size.map((side) => Math.min(side, Number(input("side").value)));
    const queue = await PatchQueue.create([{ scan }], {
      patchSize,
      maxLength: PATCHES,
      samplesPerVolume: PATCHES,
      transform,
      signal,
    });
    for await (const { fields } of await DataLoader.create(queue, { batchSize: PATCHES, signal })) {
      showSlices("slices", { data: whole, shape: scan.shape }, fields.location.data);
      const one = (/** @type {unknown} */ _, /** @type {number} */ patch) => {
        const canvas = slice(fields.scan, 2, (patch * fields.scan.data.length) / PATCHES);
        canvas.style.outline = `3px solid ${colour(patch)}`;
        return figure(canvas, fields.location.data.subarray(6 * patch, 6 * patch + 3).join(" "));
      };
      element("patches").replaceChildren(...Array.from({ length: PATCHES }, one));
    }
    element("rebuilt").replaceChildren();
    show("difference", "");
    element("result").hidden = false;

    const grid = await gridPatches(
      { scan },
      { patchSize, patchOverlap: patchSize.map((side) => 2 * (side >> 3)), transform, signal },
    );
    const aggregator = new GridAggregator(grid, { overlapMode: /** @type {"crop"} */ (input("mode").value) });
    const loader = await DataLoader.create(grid, { batchSize: 4, borrow: true, signal });
    for await (const { fields } of loader) {
      aggregator.add(fields.scan, fields.location);
      element("progress").setAttribute("value", String(loader.position / loader.length));
    }
    const rebuilt = aggregator.result();
    let largest = 0;
    for (let at = 0; at < whole.length; at++)
      largest = Math.max(largest, Math.abs(Number(whole[at]) - Number(rebuilt.data[at])) || 0);
    showSlices("rebuilt", rebuilt);
    show(
      "difference",
      `From ${grid.length} overlapping patches. The largest difference from the original is ${largest}.`,
    );
    show(
      "status",
      `${chosen.name}: ${size.join(" × ")} voxels${scan.shape[0] > 1 ? `, showing the first of ${scan.shape[0]} channels` : ""}.`,
    );
  });
}

/** @type {(name: string, scan: File | Voxels) => void} */
function take(name, scan) {
  chosen = { name, scan };
  element("result").hidden = true;
  load();
}

onFiles(([file]) => file && take(file.name, file));
element("example").addEventListener("click", () => take("A made-up head", exampleVolume()));
element("again").addEventListener("click", load);
element("result").addEventListener("change", load);
