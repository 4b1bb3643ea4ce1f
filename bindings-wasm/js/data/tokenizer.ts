// A Hugging Face tokenizer. It keeps the text of its file, which is all that a step or another instance needs of it.
import * as check from "../checks.js";
import type { NativeTokenizer } from "../generated/native.js";
import { BatchlineError } from "../errors.js";
import { PLAIN_FORM, type Plain, toPlain } from "../plain.js";
import type { Engine } from "../runtime/engine.js";
import { currentEngine, perEngine } from "../runtime/instances.js";
import type { Numbers } from "../tensor.js";

export interface EncodeOptions {
  /** As for the step `tokenize`. */
  maxLength?: number;
  specialTokens?: boolean;
  end?: number | string;
}

export class Tokenizer {
  readonly #text: string;
  readonly #on: (engine: Engine) => NativeTokenizer;

  /** @internal `loaded` is in the instance `home`. */
  constructor(home: Engine, loaded: NativeTokenizer) {
    this.#text = home.call(() => loaded.text());
    this.#on = perEngine((engine) => (engine === home ? loaded : new engine.native.NativeTokenizer(this.#text)));
  }

  /** The ids of the tokens of `text`. */
  encode(text: string, options?: EncodeOptions): number[] {
    const [checked, plain] = [check.text(text, "encode's text"), toPlain(options ?? null)];
    return Array.from(this.#use((native) => native.encode(checked, plain)));
  }

  /** The text of `ids`. Special tokens are left out, unless `specialTokens` is true. */
  decode(ids: Numbers, options?: { specialTokens?: boolean }): string {
    const { specialTokens = false } = check.options("decode", options, { specialTokens: check.flag });
    return this.#use((native) => native.decode(toPlain(ids), specialTokens));
  }

  /** The id of one token, such as `"<|endoftext|>"`, if it has that token. */
  id(token: string): number | undefined {
    const checked = check.text(token, "the token");
    return this.#use((native) => native.id(checked));
  }

  /** @internal */
  get [PLAIN_FORM](): Plain {
    return this.#text;
  }

  #use<T>(body: (native: NativeTokenizer) => T): T {
    const engine = currentEngine();
    if (engine) return engine.call(() => body(this.#on(engine)));
    throw new BatchlineError("STATE", "batchline must load again after a crash: make a loader first");
  }
}
