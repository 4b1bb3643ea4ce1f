export const [BATCH, VALUES] = [64, 64 * 3 * 224 * 224];

let previous;

/** A blue value of each image must be a normalised byte, and together they must differ from the batch before. */
export function check(values) {
  const blues = Array.from(
    { length: BATCH },
    (_, row) => 255 * (0.225 * values[((row + 1) * VALUES) / BATCH - 1] + 0.406),
  );
  const areBytes = blues.every((blue) => Math.abs(blue - Math.round(blue)) < 0.01 && blue > -1 && blue < 256);
  if (values.length !== VALUES || !areBytes || blues.join() === previous) throw new Error("wrong output");
  previous = blues.join();
}
