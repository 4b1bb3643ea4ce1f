// The script of a helper: a worker that answers requests.
import { type Reply, type Request, help } from "./help.js";
import { builtin, parentPort } from "./platform.js";

const port = parentPort();
// A browser tells nobody when a worker ends itself, as a user's module might.
if (!builtin) globalThis.close = () => port.postMessage({ crash: "its module called close()" } satisfies Reply);
port.onmessage = (event: MessageEvent<Request & { id: number }>) => void help(event.data, port);
