// Paths and patterns with Windows' separators. Node's own rules for those stand in front of this machine's disk.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ROOT, run } from "../support/node.mjs";

/** Makes `C:\` the checkout, and `C:\tests` the working directory. It runs before batchline is imported. */
function pretendWindows(root) {
  const original = process.getBuiltinModule;
  const { win32 } = original("node:path");
  const path = { ...win32, resolve: (...parts) => win32.resolve("C:\\tests", ...parts) };
  const real = (file) => (typeof file === "string" ? root + path.resolve(file).slice(3).replaceAll("\\", "/") : file);
  const mapped = (module, names) =>
    Object.fromEntries(names.map((name) => [name, (file, ...rest) => module[name](real(file), ...rest)]));
  const own = original("node:fs");
  const promises = { ...own.promises, ...mapped(own.promises, ["stat", "open", "readdir", "realpath"]) };
  // Windows has no such flag.
  const fs = { ...own, ...mapped(own, ["existsSync", "openSync"]), promises, constants: { O_NONBLOCK: undefined } };
  process.getBuiltinModule = (name) => ({ "node:path": path, "node:fs": fs })[name] ?? original(name);
}

async function readAll({ DataLoader, fromImages, fromTar, resize }, [folder, stars, braces, shards]) {
  const sets = await Promise.all([fromImages(folder), fromImages(stars), fromImages(braces), fromTar(shards)]);
  const results = [];
  for (const data of sets) {
    const loader = await DataLoader.create(data.select("image").transform("image", resize([2, 2])), { seed: 1 });
    for await (const { fields } of loader) results.push([...fields.image.data]);
    results.push(data.classes, [...loader.save()]);
  }
  return results;
}

const read = (before, names) =>
  run(process.execPath, [
    "--input-type=module",
    "-e",
    `${before}; console.log(JSON.stringify(await (${readAll})(await import("batchline"), ${JSON.stringify(names)})));`,
  ]);

test("folders, stars and braces give the batches, the classes and the checkpoints that they give with slashes", () => {
  const names = ["images", "images/*/*.*", "images/{cat/baseline.jpg,dog/palette.png}", "files/mask*.tar"];
  const expected = read(
    "",
    names.map((name) => `tests/${name}`),
  );
  assert.match(expected, /"cat","dog"/);
  for (const start of ["", ".\\", "C:\\tests\\", "..\\tests/"]) {
    const spelled = names.map((name) => start + name.replaceAll("/", "\\"));
    assert.equal(read(`(${pretendWindows})(${JSON.stringify(ROOT)})`, spelled), expected);
  }
});
