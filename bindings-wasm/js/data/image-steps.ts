// The steps for images, with torchvision's meanings and defaults.
import * as check from "../checks.js";
import type { Numbers } from "../tensor.js";
import { Step } from "./steps.js";

/** One side of a square, or [height, width]. */
export type Size = number | Numbers;

export interface ResizeOptions {
  /** By default `"nearest"` for a label map, and else `"bilinear"`, with antialiasing. */
  interpolation?: "bilinear" | "nearest";
}

export interface RandomResizedCropOptions extends ResizeOptions {
  /** The least and the most of the image's area. The default is [0.08, 1]. */
  scale?: Numbers;
  /** The least and the most for the part's width over its height. The default is [3/4, 4/3]. */
  ratio?: Numbers;
}

/** Each is the furthest that it may stray from no change, or its least and its most. Hue counts in whole turns. */
export type ColorJitterOptions = Partial<Record<"brightness" | "contrast" | "saturation" | "hue", number | Numbers>>;

const size = check.some([1, 2], check.wholeNumbers, "a side, or [height, width]");
const range = check.some([2], check.anyNumbers, "[least, most]");
const amount = check.some([1, 2], check.anyNumbers, "a number, or [least, most]");
const interpolation: check.Check<boolean> = (value, name) =>
  check.oneOf(["bilinear", "nearest"])(value, name) === "nearest";

/** To [height, width]; or, given one number, so that the shorter side has that length. */
export function resize(to: Size, options?: ResizeOptions): Step {
  return new Step([
    "resize",
    size(to, "resize's size"),
    check.options("resize", options, { interpolation }).interpolation,
  ]);
}

/** Where the image is smaller, it is padded with zeros. */
export function centerCrop(to: Size): Step;
export function centerCrop(to: Size, ...more: unknown[]): Step {
  check.nothingMore("centerCrop", more);
  return new Step(["centerCrop", size(to, "centerCrop's size")]);
}

/** `padding` adds zeros first: one number, [sides, top and bottom], or [left, top, right, bottom]. */
export function randomCrop(to: Size, options?: { padding?: number | Numbers }): Step {
  const checks = { padding: check.some([1, 2, 4], check.wholeNumbers, "one, two or four whole numbers") };
  return new Step([
    "randomCrop",
    size(to, "randomCrop's size"),
    check.options("randomCrop", options, checks).padding ?? [0],
  ]);
}

/** A part of random area and shape, resized. */
export function randomResizedCrop(to: Size, options?: RandomResizedCropOptions): Step {
  const checked = check.options("randomResizedCrop", options, { scale: range, ratio: range, interpolation });
  const { scale = [0.08, 1], ratio = [3 / 4, 4 / 3] } = checked;
  return new Step(["randomResizedCrop", size(to, "randomResizedCrop's size"), scale, ratio, checked.interpolation]);
}

/** Reverses each of `axes` with the chance `p`, by default 0.5. By default that is an image's width, or a volume's x. */
export function randomFlip(options?: { axes?: number | Numbers; p?: number }): Step {
  const checks = { axes: check.some([1, 2, 3, 4, 5, 6, 7], check.wholeNumbers, "some axes"), p: check.number };
  const { axes = [], p = 0.5 } = check.options("randomFlip", options, checks);
  return new Step(["randomFlip", axes, p]);
}

/** Changes the colours of `uint8`, or of `float32` from 0 to 1, in a random order. A label map stays as it is. */
export function colorJitter(options: ColorJitterOptions): Step {
  const checks = { brightness: amount, contrast: amount, saturation: amount, hue: amount };
  const { brightness = [], contrast = [], saturation = [], hue = [] } = check.options("colorJitter", options, checks);
  return new Step(["colorJitter", brightness, contrast, saturation, hue]);
}

/** Turns [height, width, channels] into [channels, height, width]. */
export function channelsFirst(): Step;
export function channelsFirst(...more: unknown[]): Step {
  check.nothingMore("channelsFirst", more);
  return new Step(["channelsFirst"]);
}
