//! Carries out tasks. It is immutable, so any number of threads use one at once with no lock.

use alloc::vec::Vec;
use core::sync::atomic::{AtomicU32, Ordering};

use super::{
    Outcome, Row, Ticket, Work,
    placement::Placement,
    run::{Run, misrouted},
};
use crate::{
    Result,
    dataset::{Cancellation, Dataset, Kind, Parcel, Source, pack},
    ensure,
    file::Reads,
    options::{DataKind, DataTraits, FullDataLoaderOptions, SamplerOption},
    random::{Key, Random},
    sampler::Sampler,
    tensor::BufferPool,
};

/// Beyond the ring, the consumer holds a batch, and often the one before it.
const HELD_BATCHES: usize = 2;

/// A dataset made ready for one loader.
pub struct Runner {
    pub(super) options: FullDataLoaderOptions,
    pub(super) traits: DataTraits,
    dataset: Dataset,
    /// Each thread's own dataset.
    copies: Vec<Dataset>,
    pub(super) sampler: Sampler,
    /// Set where rows can be written straight into their batch.
    pub(super) placement: Option<Placement>,
    pub(super) pool: BufferPool,
    generation: AtomicU32,
}

impl Runner {
    /// Checks the sampler against the data, and makes each worker's copy of it.
    pub fn new(dataset: &Dataset, options: FullDataLoaderOptions) -> Result<Self> {
        let layout = dataset.layout();
        for pad in &options.pad {
            let known = layout.as_ref().is_none_or(|layout| layout.iter().any(|field| *field.name == *pad.field));
            ensure!(known, InvalidOption, "pad names \"{}\", but the dataset has no such field", pad.field);
        }
        if let Kind::Chunked(chunks) = dataset.kind() {
            let agrees = !options.shuffle || chunks.pacing.shuffles.is_none_or(|shuffles| shuffles == [true; 2]);
            ensure!(agrees, InvalidOption, "shuffle is on, but the dataset has switches of its own, and one is off");
        }
        let pooled_bytes = usize::try_from(options.memory_limit.saturating_mul(2)).unwrap_or(usize::MAX);
        Ok(Self {
            traits: dataset.traits(),
            sampler: Sampler::new(dataset.len().unwrap_or(0), options.shuffle, options.sampler.as_ref())?,
            copies: (0..options.threads).map(|_| dataset.for_worker()).collect::<Result<_>>()?,
            placement: Placement::new(dataset, &options),
            pool: BufferPool::new(options.depth(options.most_jobs) + HELD_BATCHES, pooled_bytes),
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

    /// Whether making a batch only stacks samples that units have brought, and so runs none of the user's code.
    pub(crate) fn only_stacks(&self) -> bool {
        self.traits.kind == DataKind::Chunked && self.dataset.branches()[0].stages.is_empty()
    }

    /// Whether making a batch only copies rows of arrays in memory.
    pub(crate) fn only_gathers(&self) -> bool {
        self.placement.as_ref().is_some_and(|placement| placement.is_plain)
    }

    /// Whether heavy work goes to helpers.
    pub fn sends(&self) -> bool {
        self.options.helpers > 0 && self.traits.has_errands
    }

    pub(crate) fn sends_rows(&self) -> bool {
        self.sends() && self.traits.kind == DataKind::Indexed
    }

    /// Whether helpers write some fields [outside](super::Outside).
    pub fn has_outside(&self) -> bool {
        self.placement.as_ref().is_some_and(|placement| !placement.outside.is_empty())
    }

    /// For [`Work::Send`], the bytes that the helper will write of each field that lies outside.
    pub fn piece_bytes(&self, work: &Work) -> Vec<usize> {
        match (work, &self.placement) {
            (Work::Send(work), _) => self.piece_bytes(work),
            (Work::Part(part), Some(placement)) => {
                placement.outside_layouts().map(|row| row.bytes().unwrap_or(0).saturating_mul(part.len())).collect()
            }
            _ => Vec::new(),
        }
    }

    /// About the size of a parcel of the samples at `indices`.
    pub(super) fn parcel_bytes(&self, indices: &[u64], reads: &Reads) -> usize {
        const RECIPE_BYTES: usize = 1024;
        let errands = indices.iter().filter_map(|&index| {
            let (branch, row) = self.dataset.locate(index);
            Some(self.dataset.branches()[branch].table()?.errands(0, (row, Key::EMPTY), reads, &[]))
        });
        errands.flatten().map(|errand| errand.input.bytes.len() + RECIPE_BYTES).fold(0, usize::saturating_add)
    }

    /// What to send to a helper for [`Work::Send`].
    pub fn parcel(&self, work: &Work) -> Result<Vec<u8>> {
        let part = match work {
            Work::Send(work) => return self.parcel(work),
            Work::Part(part) => part,
            &Work::Load { seed, epoch, unit, reads: Some(ref reads), .. }
                if let Source::Chunked(source) = &self.dataset.branches()[0].source =>
            {
                return source.parcel(unit, Random::for_unit(seed, epoch, unit).key(), reads);
            }
            _ => return Err(misrouted()),
        };
        let (reads, mut parcel) = (part.fetched().unwrap_or_default(), Vec::from([Parcel::Errands as u8]));
        let outside = self.placement.as_ref().map_or(&[][..], |placement| &placement.outside);
        // Growing it step by step would copy the files again.
        _ = parcel.try_reserve(self.parcel_bytes(part.indices(), &reads));
        for place in 0..part.len() {
            let Row { seed, epoch, position, index } = part.row(place);
            let (branch, row) = self.dataset.locate(index);
            let Some(table) = self.dataset.branches()[branch].table() else { continue };
            table
                .errands(place, (row, Key::of_sample(seed, epoch, position)), &reads, outside)
                .try_for_each(|errand| pack(&errand, &mut parcel))?;
        }
        Ok(parcel)
    }

    pub(super) fn sampler(&self) -> &Sampler {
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

    pub(super) fn cancellation(&self, ticket: &Ticket) -> Cancellation<'_> {
        Cancellation { current: &self.generation, generation: ticket.generation }
    }

    /// Does a task of [`Lane::Worker`](super::Lane::Worker), or finishes one of the caller's lane whose rows or bytes the host has brought.
    pub fn run(&self, ticket: &Ticket, work: Work) -> Outcome {
        let dataset = ticket.seat.and_then(|seat| self.copies.get(seat)).unwrap_or(&self.dataset);
        Run { runner: self, ticket, dataset }.work(work).unwrap_or_else(Outcome::Failed)
    }
}
