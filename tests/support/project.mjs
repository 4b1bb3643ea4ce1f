// A fresh project outside the checkout, with the tarball installed as a user would install it.
import { mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { after } from "node:test";
import { ROOT, run } from "./node.mjs";

export function freshProject() {
  const project = mkdtempSync(`${tmpdir()}/batchline-`);
  after(() => rmSync(project, { recursive: true }));
  const tarball = readdirSync(`${ROOT}/target/dist`).find((name) => name.endsWith(".tgz"));
  writeFileSync(`${project}/package.json`, '{ "type": "module" }');
  // Node and npm are the only programs at hand: the tarball must need no Rust.
  mkdirSync(`${project}/bin`);
  for (const program of ["node", "npm"]) symlinkSync(run("which", [program]), `${project}/bin/${program}`);
  const env = { ...process.env, PATH: `${project}/bin` };
  run("npm", ["install", "--offline", "--no-audit", `${ROOT}/target/dist/${tarball}`], { cwd: project, env });
  return project;
}
