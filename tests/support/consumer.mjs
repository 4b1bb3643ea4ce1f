// What a project that has installed the package runs, on a page or in a worker.
import { DataLoader, fromModule } from "batchline";
import { IMAGES, augmented, digest } from "./digest.mjs";

async function report() {
  // A request for each sample would take most of the test's time.
  const files = IMAGES.map((path) => `/images/${path}`);
  const [data, options] = await augmented(files, { preload: true });
  const results = [];
  for (const mode of [undefined, "workers", "inline"]) {
    const loader = await DataLoader.create(data, { ...options, mode });
    results.push(`${loader.mode} ${await digest(loader)}`);
  }
  const { data: epochs } = await (await fromModule("/module.mjs", { length: 3 })).column("epoch");
  return [...results, `module ${epochs}`].join(", ");
}

export const result = report().catch((error) => `${error.message} ${error.stack}`);
