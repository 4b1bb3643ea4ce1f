// The entry point for bundlers' development servers, which the package's `exports` choose. Those of Vite 6 and 7 move a
// package's script away from the files beside it, so this one has the files within it.
import { EMBEDDED } from "./generated/embedded.js";
import { useEmbedded } from "./runtime/assets.js";

useEmbedded(EMBEDDED);

export * from "./index.js";
