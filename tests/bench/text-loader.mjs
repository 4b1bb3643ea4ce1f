// W6 in Node or in a page.
import { DataLoader, fromParquet, loadTokenizer, tokenize } from "batchline";

async function loaderOf(files, tokenizer, strategy) {
  const toIds = tokenize(await loadTokenizer(tokenizer), { end: "<|endoftext|>" });
  const rows = (await fromParquet(files, { stream: true }))
    .transform("text", toIds)
    .pack("text", { length: 1024, strategy });
  return DataLoader.create(rows, { batchSize: 8, shuffle: true, workers: 2, borrow: true });
}

/** The tokens a second of two passes after the first, and the tokens of one pass. */
export async function rate(files, tokenizer) {
  const loader = await loaderOf(files, tokenizer, "split");
  let [start, tokens] = [0, 0];
  for (let pass = 0; pass <= 2; pass++) {
    if (pass === 1) [start, tokens] = [performance.now(), 0];
    for await (const { fields } of loader) {
      const [x, y] = [fields.x.data, fields.y.data];
      if (y[0] !== x[1] && x[0] !== 50_256) throw new Error("a target is wrong");
      tokens += x.length;
    }
  }
  const seconds = (performance.now() - start) / 1000;
  await loader.close();
  return [tokens / seconds, tokens / 2];
}

/** The share of the places in bestFit's rows that hold a token. */
export async function fill(files, tokenizer) {
  let [filled, places] = [0, 0];
  for await (const { fields } of await loaderOf(files, tokenizer, "bestFit")) {
    for (const segment of fields.segments.data) filled += Number(segment > 0);
    places += fields.segments.data.length;
  }
  return filled / places;
}
