//! How much may be under way at once, and into how many parts a batch is cut.

use super::ring::Ring;
use crate::options::{DataTraits, FullDataLoaderOptions};

/// A part should take about this long: far more than handing it over costs, and far less than a page's frame.
const PART_NS: u64 = 500_000;
const PARTS_PER_THREAD: usize = 4;
const LEAST_PART_LIMIT: usize = 32;
/// A depth that is too small stalls the consumer, while one that is too large only costs memory.
const GROWTH: usize = 4;
/// Until a batch has shown the real size, the default limit takes each sample for a 12-megapixel photograph.
const ASSUMED_SAMPLE_BYTES: u64 = 36_000_000;

pub(super) struct Budget {
    pub max_jobs: usize,
    pub limit: u64,
    /// Tasks from before a seek that still run, and so still hold memory.
    pub stale: usize,
    /// Whether a worker has been idle because the ring was full, since the depth last grew.
    pub cramped: bool,
    /// The caller fetches no chunk while so many tasks wait for the workers: the bytes would only take memory, and the
    /// fetch a core.
    pub lead: usize,
    /// Whether the caller has had to stop fetching for that reason, since `lead` last grew.
    pub was_ahead: bool,
    most_jobs: usize,
    buffer_size: usize,
    /// A limit that the user set is never exceeded. The default one gives way to a single batch or window.
    limit_is_strict: bool,
    /// How many batches may be requested before the size of one is known.
    jobs_of_unknown_size: usize,
    /// The largest batch so far.
    batch_bytes: Option<u64>,
    /// While a batch is stacked, its samples exist as well.
    copies_in_making: u64,
    /// The most that the caller has fetched for one batch.
    fetched_bytes: Option<u64>,
    row_ns: Option<u64>,
    most_parts: usize,
}

impl Budget {
    pub fn new(options: &FullDataLoaderOptions, data: &DataTraits) -> Self {
        let batch_bytes = options.batch_bytes(data);
        let stacked = batch_bytes.is_none() && data.whole_batches.is_none() && options.stack;
        let copies_in_making = if stacked { 2 } else { 1 };
        let assumed_bytes = ASSUMED_SAMPLE_BYTES * copies_in_making * options.full_rows(data).max(1) as u64;
        // Without ordering, a slow first batch must not hold up all the others.
        let least_jobs = if options.enforce_ordering { 1 } else { 2 };
        let assumed_jobs = least_jobs.max(options.memory_limit / assumed_bytes) as usize;
        Self {
            max_jobs: options.max_jobs,
            limit: options.memory_limit,
            stale: 0,
            cramped: false,
            lead: 2 * options.threads.max(1),
            was_ahead: false,
            most_jobs: options.most_jobs,
            buffer_size: options.buffer_size,
            limit_is_strict: options.limit_is_explicit,
            jobs_of_unknown_size: if options.limit_is_explicit { 1 } else { assumed_jobs },
            batch_bytes,
            copies_in_making,
            fetched_bytes: (!data.needs_fetching).then_some(0),
            row_ns: None,
            most_parts: if data.only_closures { 1 } else { LEAST_PART_LIMIT.max(PARTS_PER_THREAD * options.threads) },
        }
    }

    pub fn depth(&self) -> usize {
        self.max_jobs.max(1) + self.buffer_size
    }

    pub fn limit_is_strict(&self) -> bool {
        self.limit_is_strict
    }

    /// Whether work that needs `bytes` at once is an error.
    pub fn refuses(&self, bytes: u64) -> bool {
        self.limit_is_strict && bytes > self.limit
    }

    /// The bytes that a batch is expected to take while it is being made.
    pub fn job_bytes(&self) -> u64 {
        self.batch_bytes
            .unwrap_or(0)
            .saturating_mul(self.copies_in_making)
            .saturating_add(self.fetched_bytes.unwrap_or(0))
    }

    /// Whether another batch may be requested while `other_bytes` are held outside the ring. One always may.
    pub fn admits(&self, ring: &Ring, other_bytes: u64) -> bool {
        let more = self.job_bytes().saturating_mul(1 + self.stale as u64);
        ring.len() == 0
            || (ring.len() + self.stale < self.depth()
                && (self.batch_bytes.and(self.fetched_bytes).is_some() || ring.len() < self.jobs_of_unknown_size)
                && ring.bytes(self.job_bytes()).saturating_add(more).saturating_add(other_bytes) <= self.limit)
    }

    /// The bytes of the oldest batches that fit in the limit beside `other_bytes`, and the job of the first that does
    /// not. The oldest `least` always count as fitting. All fit unless batches have grown since they were requested.
    pub fn affordable(&self, ring: &Ring, other_bytes: u64, least: usize) -> (u64, Option<u64>) {
        let (room, job_bytes) = (self.limit.saturating_sub(other_bytes), self.job_bytes());
        if ring.bytes(job_bytes) <= room {
            return (ring.bytes(job_bytes), None);
        }
        let mut bytes = ring.bytes(0);
        for (at, slot) in ring.slots().iter().enumerate().filter(|(_, slot)| slot.result.is_none()) {
            if at >= least && bytes.saturating_add(job_bytes) > room {
                return (bytes, Some(slot.job));
            }
            bytes = bytes.saturating_add(job_bytes);
        }
        (bytes, None)
    }

    pub fn saw_batch(&mut self, bytes: u64) {
        self.batch_bytes = self.batch_bytes.max(Some(bytes));
        self.saw_fetch(0);
    }

    pub fn saw_fetch(&mut self, bytes: u64) {
        self.fetched_bytes = self.fetched_bytes.max(Some(bytes));
    }

    /// Records that the consumer has to wait. The depth grows only if workers were idle earlier, since else it would not help.
    pub fn saw_wait(&mut self) {
        if core::mem::take(&mut self.cramped) {
            self.max_jobs = (self.max_jobs.max(1) * GROWTH).min(self.most_jobs);
        }
    }

    /// Records that a worker has nothing to do. If the caller had been made to stop fetching, it may now fetch further ahead.
    pub fn saw_idle_worker(&mut self) {
        if core::mem::take(&mut self.was_ahead) {
            self.lead = self.lead.saturating_mul(GROWTH);
        }
    }

    pub fn saw_rows(&mut self, rows: usize, took_ns: u64) {
        let row_ns = took_ns / rows.max(1) as u64;
        self.row_ns = Some(self.row_ns.map_or(row_ns, |mean| mean - mean / 4 + row_ns / 4));
    }

    /// Until some rows have been timed, a batch is cut finely, so that all the workers share the first one.
    pub fn time_for(&self, rows: usize) -> u64 {
        self.row_ns.map_or(u64::MAX, |row_ns| row_ns.saturating_mul(rows as u64))
    }

    pub fn parts(&self, rows: usize) -> usize {
        (self.time_for(rows) / PART_NS).min(self.most_parts.min(rows) as u64).max(1) as usize
    }
}
