// The messages between a loader's thread and its isolated workers.
import type { ErrorCode } from "../errors.js";
import type { Copy } from "./copies.js";
import type { Engine } from "./engine.js";
import type { UserModule } from "./modules.js";
import type { Needs } from "./samples.js";

/** A worker keeps the Blobs that it was sent, by their numbers, so that a page pays for each only once. */
export interface BlobOrder {
  blobs: (number | [number, Blob])[];
  /** The parts that are wanted of them all, end to end. Unset, that is everything. */
  ranges?: number[];
  forget: number[];
}

/** A loader's built-in stages, as the core describes them. Each worker is sent the bytes once, and then only the id. */
export interface Description {
  id: number;
  bytes: Uint8Array;
}

export type Request =
  | { kind: "setUp"; build: Engine["build"]; module?: UserModule }
  /** Makes a replica of the stages, and drops the one with the id `forget`. */
  | { kind: "describe"; description: Description; forget: number | undefined }
  /** Names the replicas of the loaders that are awaited, whose heavy steps go first. `isHeld` says that some worker has such. */
  | { kind: "prefer"; replicas: number[]; isHeld: boolean }
  /** Runs heavy steps. The fields that they finish are written into the buffers `external`. */
  | { kind: "compute"; replica: number; bytes: Uint8Array<ArrayBuffer>; external: ArrayBuffer[] }
  /** Gets rows of the worker's module. `stages` says where the built-in stages that follow it are, if any do. */
  | {
      kind: "get";
      replica: number;
      stageIndex: number;
      isCached: boolean;
      stages: { branch: number; at: number; needs: Needs } | undefined;
      seed: number;
      epoch: number;
      rows: ModuleRow[];
    }
  /** `buffers` are those that were transferred, and go back. */
  | { kind: "copy"; copies: Copy[]; buffers: ArrayBuffer[] }
  /** Fresh buffers whose pages have been touched. */
  | { kind: "allocate"; bytes: number; count: number }
  | ({ kind: "read" } & BlobOrder);

export type ModuleRow = [index: number, position: number, pass: number];

/** With a code it is batchline's own error, and else the user's. */
export interface Failed {
  code?: ErrorCode;
  message: string;
  cause?: unknown;
}

export type ModuleSample = { sample: unknown } | { failed: Failed };

export interface Answers {
  /** What the module's dataset says of itself. */
  setUp: { length: number; classes: string[] | undefined } | undefined;
  describe: undefined;
  prefer: undefined;
  /** `spent` is the request's own buffer. */
  compute: { bytes: Uint8Array; external: ArrayBuffer[]; spent: ArrayBuffer; tookMs: number };
  get: { samples: ModuleSample[]; tookMs: number };
  copy: ArrayBuffer[];
  allocate: ArrayBuffer[];
  read: Uint8Array;
}

export type Reply = { id: number; answer: unknown } | { id: number; failed: Failed } | { crash: string };
