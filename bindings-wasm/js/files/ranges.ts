// The parts of a file that one read asks for.

/** Each range's start and end, in turn. With none, it means the whole file. */
export type Ranges = ArrayLike<number>;

export interface Span {
  start: number;
  end: number;
  /** Where it goes in the result. */
  at: number;
}

/** The ranges, and their total length. */
export function spansOf(ranges: Ranges): [Span[], number] {
  const spans: Span[] = [];
  let at = 0;
  for (let next = 0; next < ranges.length; next += 2) {
    const [start, end] = [ranges[next] as number, ranges[next + 1] as number];
    spans.push({ start, end, at });
    at += end - start;
  }
  return [spans, at];
}
