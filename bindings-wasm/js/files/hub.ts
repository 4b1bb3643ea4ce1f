// Files on the Hugging Face Hub: hf://datasets/OWNER/NAME[@REVISION]/PATH, or hf://OWNER/MODEL[@REVISION]/PATH.
import { BatchlineError, messageOf } from "../errors.js";
import { builtin } from "../runtime/platform.js";
import { Endpoint, type NetworkOptions } from "./endpoint.js";
import { download } from "./responses.js";
import { retrying } from "./retries.js";

const DEFAULT_ENDPOINT = "https://huggingface.co";
/** A revision has no slash, apart from the two kinds that the Hub's own client knows. */
const FORM =
  /^hf:\/\/(?:(datasets|spaces)\/)?([^/@]+\/[^/@]+)(?:@(refs\/convert\/\w+|refs\/pr\/\d+|[^/]+))?(?:\/(.*))?$/is;
const COMMIT = /^[\da-f]{40}$/;

type Signal = AbortSignal | undefined;

export const isOnHub = (file: unknown): boolean =>
  (typeof file === "string" || file instanceof URL) && /^hf:\/\//i.test(String(file));

const escaped = (path: string): string => path.split("/").map(encodeURIComponent).join("/");

/** One revision of a repository. It is pinned to the commit that it has when it is first needed. */
class Repository {
  readonly #kind: string;
  readonly #id: string;
  readonly #revision: string;
  readonly #base: string;
  readonly #network: NetworkOptions;
  #commit: string | undefined;
  #pinning: Promise<string> | undefined;

  constructor(kind: string, id: string, revision: string, network: NetworkOptions) {
    const { HF_ENDPOINT: endpoint, HF_TOKEN: token } = builtin?.("node:process").env ?? {};
    const headers = [...((network.headers ?? []) as [string, string][])];
    if (token?.trim() && !headers.some(([name]) => name === "authorization")) {
      // The platform's own error would show the token.
      if (!/^[!-~]+$/.test(token.trim())) throw new BatchlineError("INVALID_OPTION", "HF_TOKEN is no valid token");
      headers.push(["authorization", `Bearer ${token.trim()}`]);
    }
    [this.#kind, this.#id, this.#revision] = [kind, id, revision];
    this.#base = endpoint ? endpoint.replace(/\/+$/, "") : DEFAULT_ENDPOINT;
    this.#network = { fetch: network.fetch, headers: headers.length > 0 ? headers : undefined };
    if (COMMIT.test(revision)) this.#commit = revision;
  }

  /** Where the requests for the file at `path` go. */
  endpoint(path: string): Endpoint {
    const start = `${this.#base}/${this.#kind === "models" ? "" : `${this.#kind}/`}${escaped(this.#id)}/resolve`;
    return new Endpoint(async (signal) => `${start}/${await this.#pin(signal)}/${escaped(path)}`, this.#network);
  }

  /** What lies in the folder at `path`, which the Hub gives in pages. */
  async *entries(path: string, signal: Signal): AsyncIterable<{ path: string; type: string }> {
    const folder = path.replace(/\/+$/, "");
    let url: string | undefined = this.#api(`tree/${await this.#pin(signal)}${folder && `/${escaped(folder)}`}`);
    while (url) {
      const [page, link]: [unknown, string] = await this.#ask(url, signal);
      if (!Array.isArray(page)) throw new Error("the Hub's answer is no list of files");
      yield* page as { path: string; type: string }[];
      const next = /<([^>]*)>[^,<]*\brel="?next\b/.exec(link)?.[1];
      // Only the query is taken from the link, so that the token goes nowhere else.
      url = next && url.replace(/\?.*/s, "") + new URL(next, url).search;
    }
  }

  #api(path: string): string {
    return `${this.#base}/api/${this.#kind}/${escaped(this.#id)}/${path}`;
  }

  async #pin(signal: Signal): Promise<string> {
    const find = async (): Promise<string> => {
      const [about] = await this.#ask(this.#api(`revision/${encodeURIComponent(this.#revision)}`), signal);
      const { sha } = Object(about) as { sha?: unknown };
      if (typeof sha !== "string" || !sha) throw new Error("the Hub's answer names no commit");
      return (this.#commit = encodeURIComponent(sha));
    };
    return this.#commit ?? (this.#pinning ??= find().finally(() => (this.#pinning = undefined)));
  }

  /** The JSON at `url`, and its `Link` header. */
  async #ask(url: string, signal: Signal): Promise<[unknown, string]> {
    const attempt = async (): Promise<[unknown, string]> => {
      const exchange = await new Endpoint(url, this.#network).send(undefined, "no-cache", signal);
      try {
        return [JSON.parse(await (await download(exchange)).text()), exchange.response.headers.get("link") ?? ""];
      } finally {
        exchange.close();
      }
    };
    return retrying(signal, attempt).catch((cause: unknown) => {
      signal?.throwIfAborted();
      const token = builtin ? "HF_TOKEN" : "an Authorization among the headers";
      const hint = /answered 40[134]/.test(messageOf(cause))
        ? `: is the name right? A private or gated repository needs ${token}`
        : "";
      throw new Error(`${messageOf(cause)} for ${this.#id} at the revision ${this.#revision}${hint}`, { cause });
    });
  }
}

/** Those of one call of a reader, which is known by its options. All its files are so of one commit. */
const repositories = new WeakMap<NetworkOptions, Map<string, Repository>>();

/** The repository that `href` names, and the path within it. */
export function onHub(href: string, network: NetworkOptions): [Repository, path: string] {
  const [, kind = "models", id, revision = "main", path] = FORM.exec(href) ?? [];
  if (!id || !path || /[*]/.test(id + revision) || `${id}/${path}`.split("/").some((name) => /^\.\.?$/.test(name))) {
    const forms = "hf://datasets/OWNER/NAME[@REVISION]/PATH or hf://OWNER/MODEL/PATH";
    throw new BatchlineError("INVALID_OPTION", `${href}: expected ${forms}`, { file: href });
  }
  const [known, key] = [repositories.get(network) ?? new Map<string, Repository>(), [kind, id, revision].join(" ")];
  const repository = known.get(key) ?? new Repository(kind.toLowerCase(), id, revision.replace(/%2f/gi, "/"), network);
  repositories.set(network, known.set(key, repository));
  return [repository, path];
}
