// A fresh project outside the checkout, with the tarball installed as a user would install it.
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { after } from "node:test";
import { ROOT, run } from "./node.mjs";

export function freshProject() {
  const project = mkdtempSync(`${tmpdir()}/batchline-`);
  after(() => rmSync(project, { recursive: true }));
  const tarball = readdirSync(`${ROOT}/target/dist`).find((name) => name.endsWith(".tgz"));
  writeFileSync(`${project}/package.json`, '{ "type": "module" }');
  run("npm", ["install", "--offline", "--no-audit", `${ROOT}/target/dist/${tarball}`], { cwd: project });
  return project;
}
