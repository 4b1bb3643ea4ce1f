// Workers that share no instance with the caller, and answer requests. One that dies is replaced.
import { BatchlineError, messageOf } from "../errors.js";
import type { Answers, Reply, Request } from "./help.js";
import { type Thread, spawn } from "./spawn.js";

class Helper {
  readonly pending = new Map<number, (reply: Reply | BatchlineError) => void>();
  /** Its answer to being set up. */
  readonly ready: Promise<unknown>;
  death: BatchlineError | undefined;
  readonly #thread: Thread | undefined;
  #lastId = 0;
  #busyMs = 0;
  #clockedMs = 0;

  constructor(setUp: Request) {
    const settle = (reply: Reply): void => {
      if ("crash" in reply) this.end(reply.crash);
      else this.pending.get(reply.id)?.(reply);
    };
    try {
      this.#thread = spawn("helper", settle, (reason) => {
        this.end(reason);
      });
    } catch (thrown) {
      this.end(messageOf(thrown));
    }
    this.ready = this.ask(setUp, []);
    this.ready.then(
      () => this.takeBusyMs(),
      () => undefined,
    );
  }

  /** How long it has had something to do, since it was ready or last asked. */
  takeBusyMs(): number {
    this.#clock();
    const busyMs = this.#busyMs;
    this.#busyMs = 0;
    return busyMs;
  }

  #clock(): void {
    const now = performance.now();
    if (this.pending.size > 0) this.#busyMs += now - this.#clockedMs;
    this.#clockedMs = now;
  }

  /** In Node, only a helper that has something to do keeps the process alive. */
  async ask(request: Request, transfer: Transferable[]): Promise<unknown> {
    if (this.death) throw this.death;
    const id = (this.#lastId += 1);
    this.#thread?.postMessage({ ...request, id }, transfer);
    this.#thread?.ref?.();
    this.#clock();
    const reply = await new Promise<Reply | BatchlineError>((resolve) => this.pending.set(id, resolve));
    this.#clock();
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

function endAll(members: Helper[]): void {
  for (const member of members) member.end("it was stopped");
}

const forgotten = new FinalizationRegistry(endAll);

export class Helpers {
  readonly #setUp: Request;
  readonly #members: Helper[] = [];

  /** Each helper gets `setUp` first. */
  constructor(setUp: Request & { kind: "setUp" }) {
    this.#setUp = setUp;
    forgotten.register(this, this.#members);
  }

  /** Gives the answers of the first `count` to being set up. */
  grow(count: number): Promise<Answers["setUp"][]> {
    return Promise.all(Array.from({ length: count }, (_, at) => this.#member(at).ready as Promise<Answers["setUp"]>));
  }

  /** The requests that one of them has not answered yet. */
  load(at: number): number {
    return this.#members[at]?.pending.size ?? 0;
  }

  takeBusyMs(): number {
    return this.#members.reduce((sum, member) => sum + member.takeBusyMs(), 0);
  }

  /** Which of the first `count` has the least to do. */
  idlest(count: number): number {
    const loads = Array.from({ length: count }, (_, at) => this.load(at));
    return loads.indexOf(Math.min(...loads));
  }

  ask<R extends Request>(at: number, request: R, transfer: Transferable[] = []): Promise<Answers[R["kind"]]> {
    return this.#member(at).ask(request, transfer) as Promise<Answers[R["kind"]]>;
  }

  terminate(): void {
    endAll(this.#members);
  }

  #member(at: number): Helper {
    const member = this.#members[at];
    return member && !member.death ? member : (this.#members[at] = new Helper(this.#setUp));
  }
}
