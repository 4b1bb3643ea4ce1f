// A copy between buffers, as a value that can be sent to an isolated worker.
export interface Copy {
  source: ArrayBufferLike;
  from: number;
  target: ArrayBuffer;
  to: number;
  bytes: number;
}

export function carryOut({ source, from, target, to, bytes }: Copy): void {
  new Uint8Array(target, to).set(new Uint8Array(source, from, bytes));
}
