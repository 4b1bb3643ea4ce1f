import { fill } from "./images-canvas.mjs";

let queue = Promise.resolve();
onmessage = ({ data }) => (queue = queue.then(() => fill(data)).then((batch) => postMessage(batch, [batch.buffer])));
