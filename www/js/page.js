// What every page does with its elements. Text only ever enters through textContent and append, so it stays text.

export const element = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** The same for a control. */
export const input = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (element(id));

export const percent = (/** @type {number} */ share) => `${(100 * share).toFixed(1)}%`;

/** @type {(id: string, value: string | number) => void} */
export function show(id, value) {
  const text = value.toLocaleString("en");
  if (element(id).textContent !== text) element(id).textContent = text;
}

/** @type {(tag: string, className: string, ...children: (Node | string)[]) => HTMLElement} */
export function make(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/**
 * `colour` gives a pixel's channel, from 0 to 255.
 * @type {(width: number, height: number, colour: (x: number, y: number, channel: number) => number) => HTMLCanvasElement}
 */
export function picture(width, height, colour) {
  const [canvas, pixels] = [
    Object.assign(document.createElement("canvas"), { width, height }),
    new ImageData(width, height),
  ];
  for (let at = 0; at < pixels.data.length; at++) {
    pixels.data[at] = at % 4 === 3 ? 255 : colour((at >> 2) % width, Math.floor((at >> 2) / width), at % 4);
  }
  canvas.getContext("2d")?.putImageData(pixels, 0, 0);
  return canvas;
}

/** @type {(canvas: HTMLCanvasElement, caption: string, className?: string) => HTMLElement} */
export const figure = (canvas, caption, className = "") =>
  make("figure", className, canvas, make("figcaption", "", caption));

/** @type {(work: () => Promise<unknown>) => Promise<unknown>} */
export function showingErrors(work) {
  show("error", "");
  return work().catch((error) => {
    if (error?.name === "AbortError") return;
    show("status", "");
    show("error", error?.message ?? String(error));
  });
}

let running = new AbortController();

/** Runs `work`, and aborts what the last call began. @type {(work: (signal: AbortSignal) => Promise<unknown>) => void} */
export function restart(work) {
  running.abort();
  const { signal } = (running = new AbortController());
  showingErrors(() => work(signal));
}
