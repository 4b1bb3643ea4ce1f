// Builds the benchmarks' C++ programs, against the library as `make install` lays it out.
import { mkdirSync, readdirSync, statSync } from "node:fs";
import { basename } from "node:path";
import { ROOT, run } from "../support/node.mjs";

export const FASHION = "/usr/share/datasets/fashion-mnist";
export const PEERS = `${process.env.BATCHLINE_CACHE}/peers`;
export const OUT = `${ROOT}/target/bench`;
/** Settings for `env`. The peers allocate each batch afresh, and glibc can be told not to give that memory back. */
export const KEEP_FREED_PAGES = [
  "MALLOC_MMAP_MAX_=0",
  "MALLOC_TRIM_THRESHOLD_=2000000000",
  "MALLOC_TOP_PAD_=268435456",
];
mkdirSync(OUT, { recursive: true });

const changed = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const within = (folder) => readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`);
let installed = false;

export function compile(source, { libtorch = false } = {}) {
  if (!installed) run("make", ["install", `PREFIX=${OUT}/prefix`]);
  installed = true;
  const program = `${OUT}/${basename(source, ".cpp")}`;
  // libtorch's headers take a minute to compile.
  const inputs = [`${ROOT}/${source}`, `${ROOT}/tests/bench/rounds.hpp`, ...within(`${ROOT}/bindings-c/include`)];
  if (inputs.some((input) => changed(input) > changed(program))) {
    const library = (prefix) => [`-I${prefix}/include`, `-L${prefix}/lib`, `-Wl,-rpath,${prefix}/lib`];
    const peer = [...library(PEERS), `-I${PEERS}/include/torch/csrc/api/include`, "-ltorch_cpu", "-lc10"];
    const flags = "-std=c++20 -O3 -march=native -DNDEBUG -Wall -Werror -pthread -Wl,--allow-shlib-undefined".split(" ");
    const system = (flag) => flag.replace(/^-I/, "-isystem");
    run("c++", [
      ...flags,
      source,
      "-o",
      program,
      ...library(`${OUT}/prefix`),
      "-lbatchline",
      ...(libtorch ? peer.map(system) : []),
    ]);
  }
  return program;
}
