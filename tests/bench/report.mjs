// Prints measurements, and how they stand against their targets.
export const [missed, ratios] = [[], []];

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Turns lines of "name, tab, value" into each name's median. */
export function medians(output) {
  const rounds = new Map();
  for (const [name, value] of output.split("\n").map((line) => line.split("\t"))) {
    rounds.set(name, [...(rounds.get(name) ?? []), Number(value)]);
  }
  return Object.fromEntries(Array.from(rounds, ([name, values]) => [name, median(values)]));
}

/** `measure` gives such lines, and is called five times. */
export const rounds = (measure) => medians(Array.from({ length: 5 }, measure).flat().join("\n"));

export function table(title, rates) {
  console.log(`\n${title}`);
  for (const [name, rate] of Object.entries(rates)) {
    console.log(`  ${name.padEnd(52)}${Number(rate.toPrecision(3)).toLocaleString("en").padStart(12)}`);
  }
}

export const best = (rates, prefix) =>
  Math.max(...Object.entries(rates).flatMap(([name, rate]) => (name.startsWith(prefix) ? [rate] : [])));

export function judge(name, shown, target, met) {
  console.log(`  ${name}: ${shown} (target ${target}: ${met ? "met" : "MISSED"})`);
  if (!met) missed.push(name);
}

export function ratio(name, value, target) {
  ratios.push({ name, value, target });
  judge(name, `${value.toFixed(2)}×`, `${target}×`, value >= target);
}
