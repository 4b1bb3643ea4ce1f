// Files that the visitor drops or chooses.
import { element, showingErrors } from "./page.js";

/** Gives them the paths that a folder input would. @type {(entry: FileSystemEntry) => Promise<File[]>} */
async function filesIn(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) =>
      /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject),
    );
    return [Object.defineProperty(file, "webkitRelativePath", { value: entry.fullPath.slice(1) })];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const found = [];
  for (;;) {
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (entries.length === 0) return found.flat(2);
    found.push(await Promise.all(entries.map(filesIn)));
  }
}

/** @param {(files: File[]) => void} take */
export function onFiles(take) {
  for (const chooser of element("drop").querySelectorAll("input")) {
    chooser.addEventListener("change", () => {
      take([...(chooser.files ?? [])]);
      chooser.value = "";
    });
  }
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      event.preventDefault();
      element("drop").classList.toggle("over", type === "dragover");
    });
  }
  addEventListener("drop", ({ dataTransfer }) => {
    const items = [...(dataTransfer?.items ?? [])].filter(({ kind }) => kind === "file");
    const found = items.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? filesIn(entry) : [/** @type {File} */ (item.getAsFile())];
    });
    if (found.length > 0) showingErrors(async () => take((await Promise.all(found)).flat()));
  });
}
