// Gives way to the event loop, so that work on the caller's thread never holds up a page.
import { builtin } from "./platform.js";

/** Half a frame. */
const TURN_MS = 8;
/** Copying this much takes about a millisecond, or several into fresh pages. */
const SLICE_BYTES = 4 << 20;

/** In Node the global is a getter, which costs half as much as reading the clock does. */
const clock = performance;

let turnBegan = 0;
let upcoming: Promise<void> | undefined;
let timers: { setImmediate(callback: () => void): unknown } | undefined;
let channel: MessageChannel | undefined;

/** Says that the event loop has just had its turn. */
export function beginTurn(): void {
  turnBegan = clock.now();
}

export function turnIsOver(): boolean {
  return clock.now() - turnBegan > TURN_MS;
}

/** Resolves in a task of its own. A timer would be held to 4 ms, and to a second in a hidden tab. */
export function nextTurn(): Promise<void> {
  return (upcoming ??= new Promise((resolve) => {
    const begin = (): void => {
      upcoming = undefined;
      beginTurn();
      resolve();
    };
    if (builtin) {
      (timers ??= builtin("node:timers")).setImmediate(begin);
    } else {
      channel ??= new MessageChannel();
      channel.port1.onmessage = begin;
      channel.port2.postMessage(null);
    }
  }));
}

/** Whether so many bytes can be copied without giving way. */
export function isSmall(bytes: number): boolean {
  return bytes <= SLICE_BYTES;
}

/** Calls `work` on each slice of `length` bytes in order, and gives way between them. */
export async function inSlices(length: number, work: (start: number, end: number) => void): Promise<void> {
  for (let start = 0; start < length; start += SLICE_BYTES) {
    if (turnIsOver()) await nextTurn();
    work(start, Math.min(length, start + SLICE_BYTES));
  }
}
