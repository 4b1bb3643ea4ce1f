// Builds the npm package into bindings-wasm/dist: two WebAssembly modules, a few bundled scripts, and the types.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { fileURLToPath } from "node:url";
import * as esbuild from "esbuild";
import { namedByLikeness } from "./order-functions.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));
const source = "bindings-wasm/js";
const generated = `${source}/generated`;
const dist = "bindings-wasm/dist";
const TARGET = "wasm32-unknown-unknown";

/** @type {(command: string, args: string[], env?: Record<string, string>) => Promise<void>} */
async function run(command, args, env = {}) {
  // Standard output belongs to `npm pack`, which may be the caller. The user's RUSTFLAGS would replace the build's.
  const inherited = { ...process.env, RUSTFLAGS: undefined, CARGO_ENCODED_RUSTFLAGS: undefined };
  const child = spawn(command, args, { stdio: ["ignore", 2, 2], env: { ...inherited, ...env } });
  const [status, , error] = await once(child, "exit").catch((cause) => [null, null, cause]);
  if (status === 0) return;
  console.error(error ? `${command} did not start (${error.message}): run \`make package\`` : `${command} failed`);
  process.exit(1);
}

/**
 * wasm-bindgen's glue keeps one instance in module scope. As a function's body it can make a fresh one after a trap,
 * and is given the package's own way to start workers.
 * @type {(glue: string) => string}
 */
function asFactory(glue) {
  const names = [...glue.matchAll(/^export (?:class|function) (\w+)/gm)].map((match) => match[1]);
  const body = glue.replace(/^(?:import |export \{|\/\* @ts-self-types).*$/gm, "").replace(/^export /gm, "");
  return `export function bind(startWorkers, FinalizationRegistry) {${body}return { initSync, ${names.join(", ")} };\n}\n`;
}

/** @type {(build: "threads" | "plain") => Promise<void>} */
async function compile(build) {
  const folder = `${process.env.CARGO_TARGET_DIR ?? "target"}/wasm-${build}`;
  const threads = build === "threads";
  const cargo = `rustc --quiet --locked --profile small --package batchline-wasm --bin module --target ${TARGET}`;
  const config = `--config bindings-wasm/${build}.toml --features module${threads ? ",threads" : ""}`;
  const flags = [
    // No message should show the builder's home. A panic gives its cause alone, since the places would swell the download.
    `--remap-path-prefix=${homedir()}=~`,
    "-Zlocation-detail=none",
    "--cfg=small_but_hot_loops",
    // Code that is compiled for size would otherwise take in more of what is marked inline than the hot loops do.
    "-Cllvm-args=-inlinehint-threshold=200",
  ];
  const remap = `target.${TARGET}.rustflags = ${JSON.stringify(flags)}`;
  // Going by checksums, another checkout of the same sources can reuse the build.
  await run(
    "cargo",
    [...`${cargo} ${config}`.split(" "), "--target-dir", folder, "--config", remap, "--", "-Copt-level=3"],
    { RUSTC_BOOTSTRAP: "1", CARGO_UNSTABLE_CHECKSUM_FRESHNESS: "true" },
  );
  const bindgen = "--target web --omit-default-module-path --remove-producers-section";
  const module = `${folder}/${TARGET}/small/module.wasm`;
  await run("wasm-bindgen", [...bindgen.split(" "), "--out-dir", `${folder}/glue`, "--out-name", "native", module]);
  // wasm-opt's optimising passes would fold offsets into waits, which Node 20's baseline compiler gets wrong.
  const passes = "--duplicate-function-elimination --reorder-locals --reorder-functions-by-name --strip-debug";
  const [named, result] = [`${folder}/glue/ordered.wasm`, `${dist}/${build}.wasm`];
  writeFileSync(named, namedByLikeness(readFileSync(`${folder}/glue/native_bg.wasm`)));
  await run(process.execPath, ["node_modules/binaryen/bin/wasm-opt", named, ...passes.split(" "), "-o", result]);
  writeFileSync(`${generated}/${build}.js`, asFactory(readFileSync(`${folder}/glue/native.js`, "utf8")));
  const signature = "export function bind(startWorkers: unknown, registry: unknown): typeof import('./native.js');\n";
  writeFileSync(`${generated}/${build}.d.ts`, signature);
  if (threads) cpSync(`${folder}/glue/native.d.ts`, `${generated}/native.d.ts`);
}

/**
 * A page then needs a handful of requests. Each worker's script stands alone, so that any bundler can copy it as it is.
 * @type {() => Promise<void>}
 */
async function bundle() {
  const common = /** @type {const} */ ({
    bundle: true,
    format: "esm",
    target: "es2022",
    outdir: dist,
    entryNames: "[name]",
  });
  await esbuild.build({
    ...common,
    entryPoints: ["worker", "isolated-worker"].map((name) => `${source}/workers/${name}.ts`),
  });
  const embedded = {
    threads: readFileSync(`${dist}/threads.wasm`, "base64"),
    plain: readFileSync(`${dist}/plain.wasm`, "base64"),
    worker: readFileSync(`${dist}/worker.js`, "utf8"),
    "isolated-worker": readFileSync(`${dist}/isolated-worker.js`, "utf8"),
  };
  writeFileSync(`${generated}/embedded.js`, `export const EMBEDDED = ${JSON.stringify(embedded)};\n`);
  writeFileSync(`${generated}/embedded.d.ts`, "export const EMBEDDED: import('../runtime/assets.js').Embedded;\n");
  // Each entry point imports index.ts, so that all they share is one chunk.
  const entries = ["index", "development", "tfjs"].map((name) => `${source}/${name}.ts`);
  await esbuild.build({ ...common, entryPoints: entries, splitting: true, external: ["@tensorflow/tfjs"] });
}

process.chdir(root);
rmSync(dist, { recursive: true, force: true });
for (const folder of [generated, dist]) mkdirSync(folder, { recursive: true });
await Promise.all([compile("threads"), compile("plain")]);
await bundle();
await run(process.execPath, ["node_modules/typescript/bin/tsc", "--project", "bindings-wasm"]);
