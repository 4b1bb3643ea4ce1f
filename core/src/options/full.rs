//! The options with every value resolved and checked.

use alloc::{sync::Arc, vec::Vec};
use core::{ops::RangeInclusive, time::Duration};

use super::{Bucket, Count, DataKind, DataLoaderOptions, DataTraits, Environment, Pad, SamplerOption};
use crate::{Result, definition::MAX_EXACT, ensure, message, message::OptionName, tensor::Allocator};

/// The largest `batch_size`.
pub const MAX_BATCH_SIZE: u64 = (1 << 31) - 1;
/// The most `workers`.
pub const MAX_WORKERS: u64 = 1024;
/// The largest `max_jobs` or `buffer_size`.
pub const MAX_DEPTH: u64 = 65_536;
/// The `memory_limit` when none is given: 1 GiB.
pub const DEFAULT_MEMORY_LIMIT: u64 = 1 << 30;
/// The largest `world_size`.
pub const MAX_RANKS: u64 = 1 << 20;
const MAX_REPEATS: u64 = 1 << 20;
const MOST_AUTO_WORKERS: usize = 8;
const MOST_AUTO_JOBS: usize = 64;

/// The options that a loader runs with. [`DataLoaderOptions`] says what each means.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct FullDataLoaderOptions {
    pub batch_size: usize,
    pub workers: usize,
    /// With `max_jobs: auto`, the value that it starts from.
    pub max_jobs: usize,
    pub timeout: Option<Duration>,
    pub enforce_ordering: bool,
    pub drop_last: bool,
    pub buffer_size: usize,
    pub epoch_size: Option<u64>,
    pub uneven_ranks: bool,
    pub repeats: u64,
    pub shuffle: bool,
    pub sampler: Option<SamplerOption>,
    pub seed: u64,
    pub rank: u64,
    pub world_size: u64,
    pub allow_duplicates: bool,
    pub pad: Vec<Pad>,
    pub bucket: Option<Bucket>,
    pub memory_limit: u64,
    pub max_skipped: u64,
    pub allocator: Option<Arc<dyn Allocator>>,
    pub stack: bool,
    pub first_position: u64,
    pub batch_steps: bool,
    /// The threads that the host must supply: the workers, or one for a `buffer_size` without any.
    pub threads: usize,
    /// With `isolated`, the workers that the host must supply in their place: none, if no work is worth sending.
    pub isolated_workers: usize,
    /// The value that `max_jobs` may grow to.
    pub most_jobs: usize,
    pub(crate) seed_is_explicit: bool,
    pub(crate) limit_is_explicit: bool,
}

fn within(name: &str, value: u64, range: RangeInclusive<u64>) -> Result<u64> {
    let (name, least, most) = (OptionName(name), range.start(), range.end());
    ensure!(
        range.contains(&value),
        InvalidOption,
        "{name}: expected a whole number from {least} to {most}, got {value}"
    );
    Ok(value)
}

impl FullDataLoaderOptions {
    /// Fills in the defaults, and refuses what cannot work with this data on this host.
    pub fn new(asked: DataLoaderOptions, data: &DataTraits, host: &Environment) -> Result<Self> {
        let isolated = asked.isolated.unwrap_or(false);
        let workers = match asked.workers {
            None => 0,
            Some(Count::Exactly(workers)) => within("workers", workers, 0..=MAX_WORKERS)? as usize,
            Some(Count::Auto) if data.only_closures && !isolated => 0,
            // Past two cores, one is left for the consumer.
            Some(Count::Auto) => host.cores.saturating_sub(1).clamp(2, MOST_AUTO_WORKERS).min(host.cores),
        };
        let usual_jobs = (2 * workers).max(if data.uses_caller() { 2 } else { 0 });
        let (max_jobs, most_jobs) = match asked.max_jobs {
            None => (usual_jobs, usual_jobs),
            Some(Count::Auto) => (usual_jobs, usual_jobs.max(MOST_AUTO_JOBS)),
            Some(Count::Exactly(jobs)) => (within("max_jobs", jobs, 0..=MAX_DEPTH)? as usize, jobs as usize),
        };
        ensure!(
            max_jobs > 0 || workers == 0,
            InvalidOption,
            [max_jobs],
            "{max_jobs} is 0, but {workers} workers need at least 1 (leave it unset for {usual_jobs})"
        );
        let buffer_size = within("buffer_size", asked.buffer_size.unwrap_or(0), 0..=MAX_DEPTH)? as usize;
        let wanted_threads = workers.max(buffer_size.min(1));
        // `auto` asks for background loading, and must be valid on a host that turns out to have no threads.
        let background = wanted_threads > 0 || data.uses_caller() || asked.workers == Some(Count::Auto);
        ensure!(
            background || asked.timeout.is_none(),
            InvalidOption,
            [buffer_size],
            "timeout needs workers or a {buffer_size}: with neither, loading runs on the caller's thread"
        );
        ensure!(
            background || asked.max_jobs != Some(Count::Auto),
            InvalidOption,
            [buffer_size, max_jobs],
            "{max_jobs} is auto, which needs workers or a {buffer_size}: with neither, nothing is loaded ahead"
        );
        let world_size = within("world_size", asked.world_size.unwrap_or(1), 1..=MAX_RANKS)?;
        let mut full = Self {
            batch_size: within("batch_size", asked.batch_size.unwrap_or(1), 1..=MAX_BATCH_SIZE)? as usize,
            workers,
            max_jobs,
            timeout: asked.timeout,
            enforce_ordering: asked.enforce_ordering.unwrap_or(true),
            drop_last: asked.drop_last.unwrap_or(false),
            buffer_size,
            epoch_size: asked.epoch_size.map(|size| within("epoch_size", size, 1..=MAX_EXACT)).transpose()?,
            uneven_ranks: asked.uneven_ranks.unwrap_or(false),
            repeats: within("repeats", asked.repeats.unwrap_or(1), 1..=MAX_REPEATS)?,
            shuffle: asked.shuffle.unwrap_or(false),
            sampler: asked.sampler,
            seed: within(
                "seed",
                asked.seed.unwrap_or(asked.default_seed.unwrap_or(host.entropy) & MAX_EXACT),
                0..=MAX_EXACT,
            )?,
            rank: within("rank", asked.rank.unwrap_or(0), 0..=world_size - 1)?,
            world_size,
            allow_duplicates: asked.allow_duplicates.unwrap_or(true),
            pad: asked.pad.unwrap_or_default(),
            bucket: asked.bucket,
            memory_limit: within("memory_limit", asked.memory_limit.unwrap_or(DEFAULT_MEMORY_LIMIT), 1..=MAX_EXACT)?,
            max_skipped: within("max_skipped", asked.max_skipped.unwrap_or(0), 0..=MAX_EXACT)?,
            allocator: asked.allocator,
            stack: asked.stack.unwrap_or(true),
            first_position: asked.first_position.unwrap_or(0),
            batch_steps: asked.batch_steps.unwrap_or(true),
            threads: if data.only_closures || host.cores == 0 || isolated { 0 } else { wanted_threads },
            isolated_workers: if isolated && (data.has_heavy_work || data.has_modules) { wanted_threads } else { 0 },
            most_jobs,
            seed_is_explicit: asked.seed.is_some(),
            limit_is_explicit: asked.memory_limit.is_some(),
        };
        full.check_order(data)?;
        full.check_content(data)?;
        full.fit_memory(data, matches!(asked.max_jobs, Some(Count::Exactly(_))))?;
        Ok(full)
    }

    /// The workers that serve it, of either kind.
    pub fn worker_count(&self) -> usize {
        self.threads.max(self.isolated_workers)
    }

    /// The ring's slots, given `max_jobs`.
    pub fn depth(&self, max_jobs: usize) -> usize {
        max_jobs.max(1) + self.buffer_size
    }

    /// The rows of a full batch.
    pub(crate) fn full_rows(&self, data: &DataTraits) -> usize {
        let epoch_len = match &self.sampler {
            Some(SamplerOption::Weighted { count, .. } | SamplerOption::Balanced { count, .. }) => count.or(data.len),
            Some(SamplerOption::Indices(indices)) => Some(indices.len() as u64),
            Some(SamplerOption::Custom(sampler)) => Some(sampler.len()),
            None => data.len,
        };
        epoch_len.map_or(u64::MAX, |len| len.div_ceil(self.world_size)).min(self.batch_size as u64) as usize
    }

    /// The bytes of a full batch, where the dataset can tell.
    pub(crate) fn batch_bytes(&self, data: &DataTraits) -> Option<u64> {
        Some((data.sample_bytes? as u64).saturating_mul(self.full_rows(data) as u64))
    }

    fn check_order(&self, data: &DataTraits) -> Result<()> {
        let (sampled, stateful) = (self.sampler.is_some(), data.kind == DataKind::Stateful);
        ensure!(!(sampled && self.shuffle), InvalidOption, "shuffle and sampler both choose the order: give only one");
        for (name, set) in [("shuffle", self.shuffle), ("sampler", sampled), ("world_size", self.world_size > 1)] {
            ensure!(
                !(set && stateful),
                InvalidOption,
                "{} does not apply to stateful data, which decides its own order",
                OptionName(name)
            );
        }
        ensure!(
            !sampled || data.kind == DataKind::Indexed,
            InvalidOption,
            "sampler needs indexed data; chunked data, streams and bucket take shuffle"
        );
        ensure!(
            self.allow_duplicates || data.kind == DataKind::Indexed,
            InvalidOption,
            [allow_duplicates],
            "{allow_duplicates} applies only to indexed data"
        );
        self.check_epoch(data)?;
        let random = self.shuffle || data.random || !matches!(self.sampler, None | Some(SamplerOption::Indices(_)));
        ensure!(
            self.seed_is_explicit || self.world_size == 1 || !random,
            InvalidOption,
            [world_size],
            "seed is required when {world_size} is {} and anything is random: pass the same one on every rank",
            self.world_size
        );
        Ok(())
    }

    fn check_epoch(&self, data: &DataTraits) -> Result<()> {
        let (is_stream, is_endless) = (data.kind == DataKind::Stream, self.epoch_size.is_some());
        ensure!(
            is_stream || data.kind == DataKind::Stateful || !is_endless,
            InvalidOption,
            [epoch_size],
            "{epoch_size} applies only to stateful data and streams; other data has a length, and a sampler can set a count"
        );
        ensure!(
            is_stream || !self.uneven_ranks,
            InvalidOption,
            [uneven_ranks],
            "{uneven_ranks} applies only to streams; other data is shared evenly among the ranks"
        );
        ensure!(
            !(is_endless && self.uneven_ranks),
            InvalidOption,
            [epoch_size, uneven_ranks],
            "{epoch_size} and {uneven_ranks} both say how an epoch ends: give only one"
        );
        ensure!(
            !is_stream || self.world_size == 1 || is_endless || self.uneven_ranks,
            InvalidOption,
            [epoch_size, uneven_ranks],
            "the ranks of a stream would end apart, which hangs a collective: give {epoch_size} for the same number of \
             batches on each, or {uneven_ranks} to see each sample once"
        );
        Ok(())
    }

    fn check_content(&self, data: &DataTraits) -> Result<()> {
        ensure!(self.stack || self.pad.is_empty(), InvalidOption, "pad does not apply when collate makes the batches");
        ensure!(
            !(self.drop_last && self.bucket.is_some()),
            InvalidOption,
            [drop_last],
            "{drop_last} does not apply with bucket, whose batches differ in size anyway"
        );
        let names = || self.pad.iter().flat_map(|pad| core::iter::once(&pad.field).chain(&pad.padding.mask));
        for (at, name) in names().enumerate() {
            ensure!(!names().take(at).any(|other| other == name), InvalidOption, "pad names \"{name}\" twice");
        }
        let Some(copyable) = data.whole_batches else { return Ok(()) };
        for (name, set) in [("pad", !self.pad.is_empty()), ("max_skipped", self.max_skipped > 0)] {
            ensure!(
                !set,
                InvalidOption,
                "{} needs single samples, but this dataset makes whole batches",
                OptionName(name)
            );
        }
        ensure!(
            self.allocator.is_none(),
            InvalidOption,
            "an allocator is for fields, but this dataset makes whole batches"
        );
        ensure!(copyable || self.repeats == 1, InvalidOption, "repeats needs batches that can be copied");
        Ok(())
    }

    fn fit_memory(&mut self, data: &DataTraits, jobs_are_explicit: bool) -> Result<()> {
        let Some(bytes) = self.batch_bytes(data) else { return Ok(()) };
        let fitting = usize::try_from(self.memory_limit / bytes.max(1)).unwrap_or(usize::MAX);
        if !jobs_are_explicit {
            let room = fitting.saturating_sub(self.buffer_size).max(1);
            (self.max_jobs, self.most_jobs) = (self.max_jobs.min(room), self.most_jobs.min(room));
        }
        let (depth, limit) = (self.depth(self.max_jobs), self.memory_limit);
        ensure!(
            depth <= fitting || !self.limit_is_explicit,
            InvalidOption,
            [memory_limit],
            "{memory_limit} is {limit} bytes, too few for {depth} × {bytes} bytes of batches: raise it, or lower {}",
            match depth {
                1 => message!([batch_size], "{batch_size}"),
                _ => message!([batch_size, max_jobs, buffer_size], "{batch_size}, {max_jobs} or {buffer_size}"),
            }
        );
        Ok(())
    }
}
