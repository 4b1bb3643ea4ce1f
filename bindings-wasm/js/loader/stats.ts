/** A loader's totals and its present state. The rate, the shares and the verdict describe the last five seconds. */
export interface Stats {
  /** Batches delivered, counting repeats. */
  batches: number;
  samples: number;
  samplesPerSecond: number;
  /** The share of its time that the consumer spent waiting for batches, from 0 to 1. */
  waitingShare: number;
  /** The share of their time that the workers spent working. */
  busyShare: number;
  /** The most bytes that were prefetched at once. */
  peakBytes: number;
  /** The times that a batch needed fresh memory. It stops growing if you release your batches. */
  allocations: number;
  /** Of the samples or subjects that were looked for in a cache, the share that was there. With none, it is 0. */
  cacheHitRate: number;
  /** `maxJobs` as it is now. */
  maxJobs: number;
  /** The ring, from the oldest batch on. */
  slots: ("free" | "queued" | "loading" | "ready" | "failed")[];
  workers: ("busy" | "idle")[];
  bottleneck: "unknown" | "model" | "loader";
  /** One sentence that names the bottleneck and what to change. */
  verdict: string;
}
