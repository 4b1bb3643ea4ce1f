// Installs from a git URL, with npm and with Cargo, outside the checkout.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { after, test } from "node:test";
import { PAGES, assertOutput, blocks } from "../support/manual.mjs";
import { ROOT, run } from "../support/node.mjs";
import { snapshot } from "../support/repository.mjs";

const home = mkdtempSync(`${tmpdir()}/batchline-`);
after(() => rmSync(home, { recursive: true }));
const url = snapshot(`${home}/repository`);
/** With the checkout's target folder and settings, the dependencies that it has compiled are not compiled again. */
const within = (folder) => ({
  cwd: `${home}/${folder}`,
  env: {
    ...process.env,
    CARGO_TARGET_DIR: `${ROOT}/target`,
    CARGO_PROFILE_DEV_DEBUG: "false",
    CARGO_PROFILE_DEV_LTO: "off",
  },
});

test("npm builds and installs it", () => {
  mkdirSync(`${home}/npm`);
  writeFileSync(`${home}/npm/package.json`, '{ "type": "module" }');
  run("npm", ["install", "--prefer-offline", "--no-audit", `git+${url}`], within("npm"));
  const program = `import { DataLoader, fromArrays } from "batchline";
    const loader = await DataLoader.create(await fromArrays({ x: [4, 5] }), { batchSize: 2 });
    for await (const { fields } of loader) console.log(loader.mode, ...fields.x.data);`;
  assert.equal(run(process.execPath, ["--input-type=module", "-e", program], { cwd: `${home}/npm` }), "threads 4 5");
});

test("Cargo takes it as a dependency, and the manual's programs run", () => {
  mkdirSync(`${home}/cargo/src/bin`, { recursive: true });
  const dependencies = blocks("docs/rust.md", "toml")[0].replaceAll("URL_OF_THIS_REPOSITORY", url);
  writeFileSync(`${home}/cargo/Cargo.toml`, `[package]\nname = "consumer"\nedition = "2024"\n${dependencies}`);
  cpSync(`${ROOT}/tests/images`, `${home}/cargo/photos`, { recursive: true });
  for (const [at, code] of PAGES.flatMap((page) => blocks(page, "rust")).entries()) {
    writeFileSync(`${home}/cargo/src/bin/example${at}.rs`, code);
    assertOutput(code, run("cargo", ["run", "--quiet", "--bin", `example${at}`], within("cargo")));
  }
});

test("cargo package makes both crates, and they build", () => {
  const packages = "package --quiet --locked --no-verify --package batchline-core --package batchline-c".split(" ");
  const there = { cwd: `${home}/repository`, env: { ...process.env, CARGO_TARGET_DIR: `${home}/packed` } };
  run("cargo", packages, there);
  // Cargo's own check would compile every dependency again. The test above has compiled them already.
  const unpack =
    "for name in c core; do mkdir $name && tar -xf package/batchline-$name-*.crate -C $name --strip-components=1; done";
  run("sh", ["-c", unpack], { cwd: `${home}/packed` });
  cpSync(`${home}/cargo/Cargo.lock`, `${home}/packed/c/Cargo.lock`);
  const patch = `patch.crates-io.batchline-core.path="${home}/packed/core"`;
  run("cargo", ["build", "--quiet", "--config", patch], within("packed/c"));
  assert.match(run("sh", ["-c", "tar -tf ../packed/package/batchline-core-*.crate"], there), /LICENSE-MIT/);
});
