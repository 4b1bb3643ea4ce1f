//! How much may be under way at once, and into how many parts a batch is cut.

use super::ring::Ring;
use crate::options::{DataTraits, FullDataLoaderOptions};

/// A part should take about this long: far more than handing it over costs, and far less than a page's frame.
const PART_NS: u64 = 500_000;
const PARTS_PER_THREAD: usize = 4;
const LEAST_PART_LIMIT: usize = 32;
/// A depth that was too small is paid for in stalls, and one that is too large only in memory.
const GROWTH: usize = 4;

pub(super) struct Budget {
    pub max_jobs: usize,
    pub limit: u64,
    /// Tasks from before a seek that still run, and so still hold memory.
    pub stale: usize,
    /// Whether a worker has stood idle for want of a slot since the depth last grew.
    pub cramped: bool,
    /// The caller fetches no unit while so many tasks wait for the workers: the bytes would only take memory, and the
    /// fetch a core.
    pub lead: usize,
    /// Whether the caller has been that far ahead since `lead` last grew.
    pub was_ahead: bool,
    most_jobs: usize,
    buffer_size: usize,
    /// An explicit limit makes the loader learn a size from one batch or unit before it starts others.
    cautious: bool,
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
        Self {
            max_jobs: options.max_jobs,
            limit: options.memory_limit,
            stale: 0,
            cramped: false,
            lead: 2 * options.threads.max(1),
            was_ahead: false,
            most_jobs: options.most_jobs,
            buffer_size: options.buffer_size,
            cautious: options.limit_is_explicit,
            batch_bytes,
            copies_in_making: if stacked { 2 } else { 1 },
            fetched_bytes: (!data.needs_fetching).then_some(0),
            row_ns: None,
            most_parts: if data.only_closures { 1 } else { LEAST_PART_LIMIT.max(PARTS_PER_THREAD * options.threads) },
        }
    }

    pub fn depth(&self) -> usize {
        self.max_jobs.max(1) + self.buffer_size
    }

    pub fn is_cautious(&self) -> bool {
        self.cautious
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
                && (self.batch_bytes.and(self.fetched_bytes).is_some() || !self.cautious)
                && ring.bytes(self.job_bytes()).saturating_add(more).saturating_add(other_bytes) <= self.limit)
    }

    pub fn saw_batch(&mut self, bytes: u64) {
        self.batch_bytes = self.batch_bytes.max(Some(bytes));
        self.saw_fetch(0);
    }

    pub fn saw_fetch(&mut self, bytes: u64) {
        self.fetched_bytes = self.fetched_bytes.max(Some(bytes));
    }

    /// The consumer has to wait. More depth would have helped only if workers stood idle earlier.
    pub fn saw_wait(&mut self) {
        if core::mem::take(&mut self.cramped) {
            self.max_jobs = (self.max_jobs.max(1) * GROWTH).min(self.most_jobs);
        }
    }

    /// A worker has nothing to do. If the caller was held back, that was too soon.
    pub fn saw_idle_worker(&mut self) {
        if core::mem::take(&mut self.was_ahead) {
            self.lead = self.lead.saturating_mul(GROWTH);
        }
    }

    pub fn saw_rows(&mut self, rows: usize, took_ns: u64) {
        let row_ns = took_ns / rows.max(1) as u64;
        self.row_ns = Some(self.row_ns.map_or(row_ns, |mean| mean - mean / 4 + row_ns / 4));
    }

    /// Until rows have been timed they count as slow, so that the first batch comes early.
    pub fn time_for(&self, rows: usize) -> u64 {
        self.row_ns.map_or(u64::MAX, |row_ns| row_ns.saturating_mul(rows as u64))
    }

    pub fn parts(&self, rows: usize) -> usize {
        (self.time_for(rows) / PART_NS).min(self.most_parts.min(rows) as u64).max(1) as usize
    }
}
