// Fails if a module imports from a layer above its own, or if TypeScript files import each other in a circle.
import { readFileSync, readdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";

/** Each folder of layers, with the file that declares them and the path by which they are imported. */
const CRATES = [
  ["core/src", "lib.rs", "crate"],
  ["bindings-c/src", "lib.rs", "crate"],
  ["bindings-c/src/c", "mod.rs", "c"],
  ["bindings-wasm/src", "lib.rs", "crate"],
];
const PACKAGE = "bindings-wasm/js";
/** From the lowest up. The files at the top of the package come below all folders, except for its entry points. */
const FOLDERS = [
  "generated",
  ".",
  "runtime",
  "files",
  "workers",
  "execute",
  "data",
  "readers",
  "loader",
  "entry points",
];
const ENTRY_POINTS = ["index.ts", "development.ts", "tfjs.ts"];

/** @type {(folder: string, extension: string) => string[]} */
function filesIn(folder, extension) {
  return readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((path) => path.endsWith(extension));
}

/**
 * The layers are the modules, in the order in which they are declared.
 * @type {(folder: string[]) => string[]}
 */
function rustFaults([crate, declaring, top]) {
  const root = readFileSync(`${crate}/${declaring}`, "utf8");
  const layers = Array.from(root.matchAll(/^(?:pub )?mod (\w+);/gm), (match) => match[1]);
  /** @type {(name: string) => number} */
  const layerOf = (name) =>
    layers.indexOf(root.match(new RegExp(`^pub use (\\w+)::.*\\b${name}\\b`, "m"))?.[1] ?? name);
  return filesIn(crate, ".rs").flatMap((path) => {
    const own = layers.indexOf(path.replace(/(\/.*|\.rs)$/, ""));
    let code = readFileSync(`${crate}/${path}`, "utf8").replace(/\/\/.*/g, "");
    if (own < 0) return [];
    if (!path.includes("/") || /^\w+\/mod\.rs$/.test(path)) code = code.replace(/^use super::/gm, `use ${top}::`);
    // With the inner groups gone, each item of `crate::{...}` starts with a module.
    for (let depth = 0; depth < 3; depth++) code = code.replace(new RegExp(`(?<!\\b${top})::\\{[^{}]*\\}`, "g"), "");
    const items = Array.from(
      code.matchAll(new RegExp(`\\b${top}::(?:\\{([^}]*)\\}|(\\w+))`, "g")),
      (match) => match[1] ?? match[2],
    );
    const names = items.flatMap((list) => list.split(",")).map((item) => item.trim().split("::")[0]);
    return names
      .filter((name) => name && layerOf(name) > own)
      .map((name) => `${crate}/${path} imports ${name}, which lies above it`);
  });
}

/** @type {() => string[]} */
function typeScriptFaults() {
  /** @type {(path: string) => [string, string[]]} */
  const read = (path) => {
    const targets = readFileSync(`${PACKAGE}/${path}`, "utf8").matchAll(/(?:from |import\()"(\.[^"]*)\.js"/g);
    return [path, Array.from(targets, (match) => `${relative(".", join(dirname(path), match[1]))}.ts`)];
  };
  const imports = new Map(
    filesIn(PACKAGE, ".ts")
      .filter((path) => !path.startsWith("generated"))
      .map(read),
  );
  /** @type {(path: string) => number} */
  const layerOf = (path) => FOLDERS.indexOf(ENTRY_POINTS.includes(path) ? "entry points" : dirname(path));
  const [faults, finished] = [/** @type {string[]} */ ([]), new Set()];
  /** @type {(path: string, trail: string[]) => void} */
  const visit = (path, trail) => {
    if (trail.includes(path))
      faults.push(`a circle of imports: ${[...trail.slice(trail.indexOf(path)), path].join(" → ")}`);
    if (trail.includes(path) || finished.has(path)) return;
    if (layerOf(path) < 0) faults.push(`${PACKAGE}/${path} lies in no layer`);
    for (const target of imports.get(path) ?? []) {
      if (layerOf(target) > layerOf(path)) faults.push(`${PACKAGE}/${path} imports ${target}, which lies above it`);
      visit(target, [...trail, path]);
    }
    finished.add(path);
  };
  for (const path of imports.keys()) visit(path, []);
  return faults;
}

process.chdir(process.argv[2] ?? fileURLToPath(new URL("..", import.meta.url)));
const faults = [...CRATES.flatMap(rustFaults), ...typeScriptFaults()];
for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
