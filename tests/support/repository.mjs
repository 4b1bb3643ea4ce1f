import { cpSync, statSync } from "node:fs";
import { ROOT, run } from "./node.mjs";

/** Makes a git repository of the files as they are now, committed or not, and gives its URL. */
export function snapshot(folder) {
  const files = run("git", ["ls-files", "--cached", "--others", "--exclude-standard"]).split("\n");
  for (const file of files.filter((path) => statSync(`${ROOT}/${path}`, { throwIfNoEntry: false }))) {
    cpSync(`${ROOT}/${file}`, `${folder}/${file}`, { verbatimSymlinks: true });
  }
  const git = (...args) => run("git", ["-C", folder, "-c", "user.name=test", "-c", "user.email=", ...args]);
  git("init", "--quiet", "--initial-branch=main");
  git("add", ".");
  git("commit", "--quiet", "--message=Snapshot");
  return `file://${folder}`;
}
