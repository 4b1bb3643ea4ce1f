// Draws what stats() says of a slow loader.
import { DataLoader, fromModule } from "batchline";
import { element, input, make, percent, restart, show } from "./page.js";

const [LOAD_MS, STEP_MS, DRAW_MS, REMEMBERED] = [600, 250, 50, 12];
const sleep = (/** @type {number} */ ms) => new Promise((resolve) => setTimeout(resolve, ms));
const box = (/** @type {string} */ state, /** @type {string} */ name) => make("li", state, make("b", "", name), state);
let paused = false;

/** Batches are requested in their order, so the ring holds the first ones that have not been delivered. */
function* awaited(/** @type {Set<number>} */ delivered) {
  for (let batch = 0; ; batch++) if (!delivered.has(batch)) yield batch;
}

/** @type {(stats: import("batchline").Stats, delivered: Set<number>, ordered: boolean) => void} */
function draw({ slots, workers, ...totals }, delivered, ordered) {
  const [numbers, slowest] = [awaited(delivered), slots.findIndex((state) => state !== "ready")];
  const slot = (/** @type {string} */ state, /** @type {number} */ at) =>
    box(
      state === "ready" && ordered && slowest >= 0 && at > slowest ? "held" : state,
      state === "free" ? "–" : `#${numbers.next().value}`,
    );
  element("ring").replaceChildren(...slots.map(slot));
  element("pool").replaceChildren(...workers.map((state, at) => box(state, `${at + 1}`)));
  element("delivered").replaceChildren(
    ...[...delivered]
      .slice(-REMEMBERED)
      .reverse()
      .map((batch) => box("done", `#${batch}`)),
  );
  show("rate", totals.samplesPerSecond.toFixed(1));
  show("waiting", percent(totals.waitingShare));
  show("busy", percent(totals.busyShare));
  show("verdict", totals.verdict);
}

function start() {
  restart(async (signal) => {
    const [workers, maxJobs, jitter] = ["workers", "maxJobs", "jitter"].map((id) => input(id).valueAsNumber);
    const [enforceOrdering, delivered] = [input("enforceOrdering").checked, new Set()];
    const data = await fromModule(new URL("slow-samples.js", import.meta.url), { meanMs: LOAD_MS, jitter });
    const loader = await DataLoader.create(data, { workers, maxJobs, enforceOrdering, signal });
    const timer = setInterval(() => draw(loader.stats(), delivered, enforceOrdering), DRAW_MS);
    try {
      for await (const { indices } of loader) {
        delivered.add(indices[0]);
        do await sleep(STEP_MS);
        while (paused && !signal.aborted);
      }
    } finally {
      clearInterval(timer);
    }
  });
}

function showSettings() {
  for (const output of document.querySelectorAll("output")) output.value = input(output.htmlFor.value).value;
}

element("settings").addEventListener("input", showSettings);
element("settings").addEventListener("change", start);
element("pause").addEventListener("click", () => {
  paused = !paused;
  show("pause", paused ? "Go on" : "Pause the model");
});
showSettings();
start();
