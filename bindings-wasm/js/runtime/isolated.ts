// Workers that share no instance with the caller, and answer requests. One that dies is replaced.
import { BatchlineError, messageOf } from "../errors.js";
import type { Answers, Description, Reply, Request } from "./requests.js";
import { type Thread, spawn } from "./spawn.js";

/** A worker keeps the replicas of so many loaders. Beyond that, it forgets the one that it has used least recently. */
const MOST_REPLICAS = 16;

class IsolatedWorker {
  readonly pending = new Map<number, (reply: Reply | BatchlineError) => void>();
  /** Its answer to being set up. */
  readonly ready: Promise<unknown>;
  death: BatchlineError | undefined;
  readonly #thread: Thread | undefined;
  #lastId = 0;
  /** The ids of the replicas that it has, with the latest to be used last. */
  readonly #replicas = new Set<number>();

  constructor(setUp: Request) {
    const settle = (reply: Reply): void => {
      if ("crash" in reply) this.end(reply.crash);
      else this.pending.get(reply.id)?.(reply);
    };
    try {
      this.#thread = spawn("isolated-worker", settle, (reason) => {
        this.end(reason);
      });
    } catch (thrown) {
      this.end(messageOf(thrown));
    }
    this.ready = this.ask(setUp, []);
    this.ready.catch(() => undefined);
  }

  describe(description: Description): void {
    const isKnown = this.#replicas.delete(description.id);
    this.#replicas.add(description.id);
    if (isKnown) return;
    const [forget] = this.#replicas.size > MOST_REPLICAS ? this.#replicas : [];
    this.#replicas.delete(forget ?? -1);
    // If this fails, so does the request that follows, which reports it.
    this.ask({ kind: "describe", description, forget }, []).catch(() => this.#replicas.delete(description.id));
  }

  /** In Node, only an isolated worker that has something to do keeps the process alive. */
  async ask(request: Request, transfer: Transferable[]): Promise<unknown> {
    if (this.death) throw this.death;
    const id = (this.#lastId += 1);
    this.#thread?.postMessage({ ...request, id }, transfer);
    this.#thread?.ref?.();
    const reply = await new Promise<Reply | BatchlineError>((resolve) => this.pending.set(id, resolve));
    this.pending.delete(id);
    if (this.pending.size === 0) this.#thread?.unref?.();
    if (reply instanceof BatchlineError) throw reply;
    if ("failed" in reply)
      throw new BatchlineError(reply.failed.code ?? "CALLBACK", reply.failed.message, reply.failed);
    return (reply as { answer: unknown }).answer;
  }

  end(reason: string): void {
    const death = (this.death ??= new BatchlineError("CRASHED", `a worker died: ${reason}`));
    void this.#thread?.terminate();
    for (const settle of this.pending.values()) settle(death);
  }
}

function endAll(members: IsolatedWorker[]): void {
  for (const member of members) member.end("it was stopped");
}

const forgotten = new FinalizationRegistry(endAll);

export class IsolatedWorkers {
  readonly #setUp: Request;
  readonly #members: IsolatedWorker[] = [];

  /** Each worker gets `setUp` first. */
  constructor(setUp: Request & { kind: "setUp" }) {
    this.#setUp = setUp;
    forgotten.register(this, this.#members);
  }

  /** Gives the answers of the first `count` to being set up. */
  grow(count: number): Promise<Answers["setUp"][]> {
    return Promise.all(Array.from({ length: count }, (_, at) => this.#member(at).ready as Promise<Answers["setUp"]>));
  }

  /** Sees that one of them has the replica before its next request. */
  describe(at: number, description: Description): void {
    this.#member(at).describe(description);
  }

  ask<R extends Request>(at: number, request: R, transfer: Transferable[] = []): Promise<Answers[R["kind"]]> {
    return this.#member(at).ask(request, transfer) as Promise<Answers[R["kind"]]>;
  }

  /** For a hint, which a worker may miss. */
  tellAll(request: Request): void {
    for (const member of this.#members) member.ask(request, []).catch(() => undefined);
  }

  terminate(): void {
    endAll(this.#members);
  }

  #member(at: number): IsolatedWorker {
    const member = this.#members[at];
    return member && !member.death ? member : (this.#members[at] = new IsolatedWorker(this.#setUp));
  }
}
