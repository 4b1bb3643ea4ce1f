//! What a loader's scheduler and its tasks both go by. Any number of threads use it at once with no lock.

use core::sync::atomic::{AtomicU32, Ordering};

use super::Ticket;
use crate::{
    Result,
    dataset::{Cancellation, Dataset, Kind, Lookups, Table},
    ensure,
    options::{DataKind, DataTraits, FullDataLoaderOptions, SamplerOption},
    sampler::Sampler,
    tensor::BufferPool,
};

/// Beyond the ring, the consumer holds a batch, and often the one before it.
const HELD_BATCHES: usize = 2;

/// A dataset and the options of one loader over it.
pub struct Setup {
    options: FullDataLoaderOptions,
    traits: DataTraits,
    dataset: Dataset,
    sampler: Sampler,
    pool: BufferPool,
    only_gathers: bool,
    /// Whether each round of positions is dealt to the ranks in an order of its own.
    pub(crate) deals_rounds: bool,
    pub(crate) lookups: Lookups,
    generation: AtomicU32,
}

impl Setup {
    /// Checks the options and the sampler against the data.
    pub fn new(dataset: &Dataset, options: FullDataLoaderOptions) -> Result<Self> {
        let schema = dataset.table_schema();
        for pad in &options.pad {
            let has = |name: &str| schema.as_ref().map(|fields| fields.iter().any(|field| *field.name == *name));
            ensure!(
                has(&pad.field) != Some(false),
                InvalidOption,
                "pad names \"{}\", but the dataset has no such field",
                pad.field
            );
            if let Some(mask) = &pad.padding.mask {
                ensure!(has(mask) != Some(true), InvalidOption, "pad's mask \"{mask}\" has the name of a field");
            }
        }
        if let Kind::Chunked(chunks) = dataset.kind() {
            let agrees = !options.shuffle || chunks.pacing.shuffles.is_none_or(|shuffles| shuffles == [true; 2]);
            ensure!(agrees, InvalidOption, "shuffle is on, but the dataset has switches of its own, and one is off");
        }
        ensure!(
            options.stack || !options.batch_steps || dataset.batch_step_fields().next().is_none(),
            InvalidOption,
            [transform_batch],
            "{transform_batch} needs stacked batches, so it does not go with a collate of your own"
        );
        let pooled_bytes = usize::try_from(options.memory_limit.saturating_mul(2)).unwrap_or(usize::MAX);
        let is_plain = schema.is_some()
            && dataset.branches().iter().all(|branch| branch.only_table().is_some_and(Table::is_plain));
        Ok(Self {
            traits: dataset.traits(),
            sampler: Sampler::new(dataset.len().unwrap_or(0), options.shuffle, options.sampler.as_ref())?
                .over(dataset.indexed_mix()),
            pool: BufferPool::new(options.depth(options.most_jobs) + HELD_BATCHES, pooled_bytes)
                .with_allocator(options.allocator.clone()),
            only_gathers: is_plain && !dataset.is_stream() && options.stack && options.pad.is_empty(),
            deals_rounds: options.world_size > 1 && options.sampler.is_none() && dataset.is_periodic(),
            lookups: Lookups::default(),
            generation: AtomicU32::new(0),
            dataset: dataset.clone(),
            options,
        })
    }

    /// The resolved options.
    pub fn options(&self) -> &FullDataLoaderOptions {
        &self.options
    }

    /// The dataset.
    pub fn dataset(&self) -> &Dataset {
        &self.dataset
    }

    /// Where batches get their memory.
    pub fn pool(&self) -> &BufferPool {
        &self.pool
    }

    /// What the options know about the dataset.
    pub fn traits(&self) -> &DataTraits {
        &self.traits
    }

    /// Whether the user's own code makes the samples or their order.
    pub(crate) fn runs_user_code(&self) -> bool {
        self.traits.has_user_code || matches!(self.options.sampler, Some(SamplerOption::Custom(_)))
    }

    /// Whether making a batch only stacks samples that chunks have brought, and so runs none of the user's code.
    pub(crate) fn only_stacks(&self) -> bool {
        self.traits.kind == DataKind::Chunked && self.dataset.branches()[0].followers.is_empty()
    }

    /// Whether making a batch only copies rows of arrays in memory.
    pub(crate) fn only_gathers(&self) -> bool {
        self.only_gathers
    }

    /// Whether some tasks are for the caller's event loop alone.
    pub fn has_caller_tasks(&self) -> bool {
        self.traits.uses_caller() || self.options.isolated_workers > 0
    }

    pub(crate) fn sampler(&self) -> &Sampler {
        &self.sampler
    }

    /// Tells running tasks of any other generation to stop early.
    pub fn set_generation(&self, generation: u32) {
        self.generation.store(generation, Ordering::Relaxed);
    }

    /// Whether the task's outcome would be discarded.
    pub fn is_cancelled(&self, ticket: &Ticket) -> bool {
        self.cancellation(ticket).is_cancelled()
    }

    pub(crate) fn cancellation(&self, ticket: &Ticket) -> Cancellation<'_> {
        Cancellation { current: &self.generation, generation: ticket.generation }
    }
}
