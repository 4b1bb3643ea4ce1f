// The script of an isolated worker, which shares no memory with its loader and answers requests.
import { builtin, parentPort } from "../runtime/platform.js";
import type { Reply, Request } from "../runtime/requests.js";
import { serve } from "./answers.js";

const port = parentPort();
// A browser tells nobody when a worker ends itself, as a user's module might.
if (!builtin) globalThis.close = () => port.postMessage({ crash: "its module called close()" } satisfies Reply);
port.onmessage = (event: MessageEvent<Request & { id: number }>) => void serve(event.data, port);
