// The parts of a file that one read asks for.

/** Each range's start and end, in turn. With none, it means the whole file. */
export type Ranges = ArrayLike<number>;

export interface Piece {
  start: number;
  end: number;
  /** Where it goes in the result. */
  at: number;
}

/** The ranges, and their total length. */
export function piecesOf(ranges: Ranges): [Piece[], number] {
  const pieces: Piece[] = [];
  let at = 0;
  for (let next = 0; next < ranges.length; next += 2) {
    const [start, end] = [ranges[next] as number, ranges[next + 1] as number];
    pieces.push({ start, end, at });
    at += end - start;
  }
  return [pieces, at];
}
