// The dataset of "Inside the loader". Each worker makes one sample at a time, in a time that is lognormal.

/** @type {(args: { meanMs: number, jitter: number }) => import("batchline").IndexedSource} */
export default function ({ meanMs, jitter }) {
  let last = Promise.resolve();
  return {
    length: 1e6,
    get(index, { random }) {
      const normal = Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
      const ms = meanMs * Math.exp(jitter * normal - jitter ** 2 / 2);
      last = last.then(() => new Promise((resolve) => setTimeout(resolve, ms)));
      return last.then(() => ({ index }));
    },
  };
}
