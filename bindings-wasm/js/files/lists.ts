// Lists whose items are made when they are asked for, since a folder may have millions of files.

/** An array is one too. */
export interface List<T> {
  readonly length: number;
  at(place: number): T | undefined;
}

/** It keeps one string in all. */
export function packed(strings: string[]): List<string> {
  let end = 0;
  const [text, ends] = [strings.join(""), Uint32Array.from(strings, ({ length }) => (end += length))];
  return generated(ends.length, (place) => text.slice(ends[place - 1] ?? 0, ends[place]));
}

function generated<T>(length: number, make: (place: number) => T): List<T> {
  return { length, at: (place) => (place < length ? make(place) : undefined) };
}

/** `make` is called each time that an item is asked for. */
export function mapped<T, U>(list: List<T>, make: (item: T) => U): List<U> {
  return generated(list.length, (place) => make(list.at(place) as T));
}

/** The items of each list in turn. */
export function joined<T>(lists: List<T>[]): List<T> {
  const starts = [0];
  for (const { length } of lists) starts.push((starts.at(-1) as number) + length);
  return generated(starts.at(-1) as number, (place) => {
    let [low, high] = [0, lists.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((starts[middle] as number) <= place) low = middle;
      else high = middle;
    }
    return lists[low]?.at(place - (starts[low] as number)) as T;
  });
}

export function* itemsOf<T>(list: List<T>): Iterable<T> {
  for (let place = 0; place < list.length; place++) yield list.at(place) as T;
}
