// Installs the tarball into a fresh project, as a user would.
import assert from "node:assert/strict";
import { cpSync, readFileSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { ROOT, run } from "../support/node.mjs";
import { freshProject } from "../support/project.mjs";

const project = freshProject();

test("publint and arethetypeswrong find nothing", () => {
  const tarball = `target/dist/${readdirSync(`${ROOT}/target/dist`)[0]}`;
  assert.match(run("node_modules/.bin/publint", ["run", "--strict", tarball]), /All good/);
  // The package is an ES module only.
  assert.match(
    run("node_modules/.bin/attw", ["--ignore-rules", "cjs-resolves-to-esm", "--", tarball]),
    /No problems found/,
  );
});

test("each WebAssembly build is at most 1.5 MB gzipped", (context) => {
  for (const build of ["threads", "plain"]) {
    const { length } = gzipSync(readFileSync(`${project}/node_modules/batchline/bindings-wasm/dist/${build}.wasm`), {
      level: 9,
    });
    context.diagnostic(`${build}: ${length} bytes`);
    assert.ok(length <= 1_500_000);
  }
});

function compile(file, ...flags) {
  cpSync(`${ROOT}/tests/support/${file}`, `${project}/${file}`);
  flags.push(..."--strict --noEmit --noUncheckedIndexedAccess --module nodenext --target es2022".split(" "));
  return run(process.execPath, [`${ROOT}/node_modules/typescript/bin/tsc`, ...flags, file], { cwd: project });
}

test("the public types hold in a strict project that has no Node types", () => {
  assert.equal(compile("types.ts"), "");
});

test("fitDataset takes the type that toTfDataset gives", () => {
  symlinkSync(`${ROOT}/node_modules/@tensorflow`, `${project}/node_modules/@tensorflow`);
  // TensorFlow.js's own declarations do not pass a strict check.
  assert.equal(compile("types-tfjs.ts", "--skipLibCheck"), "");
});

test("the MNIST example passes 90% test accuracy", () => {
  const output = run(process.execPath, ["bindings-wasm/examples/mnist.mjs"]);
  assert.ok(Number(output.match(/Test accuracy: ([\d.]+)%/)[1]) > 90, output);
});

test("the table example learns from text columns and missing cells", () => {
  const row = (_, at) => [at % 7 ? 1000 + 100 * (at % 2) + (at % 13) : "NA", at % 4 < 2 ? "red" : "blue", `k${at % 4}`];
  writeFileSync(`${project}/table.csv`, ["mass,colour,kind", ...Array.from({ length: 500 }, row)].join("\n"));
  const output = run(process.execPath, ["bindings-wasm/examples/table.mjs", `${project}/table.csv`, "kind", "colour"]);
  assert.ok(Number(output.match(/Test accuracy: ([\d.]+)%/)[1]) > 85, output);
});

test("a missing worker script is an error that names it", () => {
  rmSync(`${project}/node_modules/batchline/bindings-wasm/dist/worker.js`);
  const program = `import { DataLoader, fromArrays } from "batchline";
    await DataLoader.create(await fromArrays({ x: [1] })).catch((error) => console.log(error.code, error.message));`;
  assert.match(
    run(process.execPath, ["--input-type=module", "-e", program], { cwd: project }),
    /^CRASHED .*worker\.js/,
  );
});
