//! Carries out tasks. It is immutable, so any number of threads use one at once with no lock.

use alloc::{sync::Arc, vec, vec::Vec};
use core::{
    iter,
    sync::atomic::{AtomicU32, Ordering},
};

use super::{
    Lane, Outcome, Part, Plan, Request, Row, SamplePart, Snapshot, Start, Ticket, Work,
    part::Job,
    task::{Input, PlanKind},
    windows::Windows,
};
use crate::{
    Error, Result,
    dataset::{Cancellation, Context, Dataset, Kind, Layout, Source, StatefulDataset},
    ensure, error,
    error::try_collect,
    options::{DataKind, DataTraits, FullDataLoaderOptions},
    random::Random,
    sampler::Sampler,
    tensor::{Batch, BatchRows, BufferPool, Content, Field, Sample, Tensor, Value, byte_count, shape_of},
};

/// Beyond the ring, the consumer holds a batch, and often the one before it.
const HELD_BATCHES: usize = 2;

/// A dataset made ready for one loader.
pub struct Runner {
    options: FullDataLoaderOptions,
    traits: DataTraits,
    dataset: Dataset,
    /// Each thread's own dataset.
    copies: Vec<Dataset>,
    sampler: Sampler,
    /// Set where rows can be written straight into their batch.
    layout: Option<Vec<Layout>>,
    pool: BufferPool,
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
        let pooled_bytes = usize::try_from(options.memory_limit.saturating_mul(2)).unwrap_or(usize::MAX);
        Ok(Self {
            traits: dataset.traits(),
            sampler: Sampler::new(dataset.len().unwrap_or(0), options.shuffle, options.sampler.as_ref())?,
            copies: (0..options.threads).map(|_| dataset.for_worker()).collect::<Result<_>>()?,
            layout: layout.filter(|_| options.stack && options.pad.is_empty()),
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

    /// Whether making a batch only stacks samples that units have brought, and so runs none of the user's code.
    pub(crate) fn only_stacks(&self) -> bool {
        self.traits.kind == DataKind::Chunked && self.dataset.branches()[0].stages.is_empty()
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

    fn cancellation(&self, ticket: &Ticket) -> Cancellation<'_> {
        Cancellation { current: &self.generation, generation: ticket.generation }
    }

    /// Does a task of [`Lane::Worker`], or finishes a part of [`Lane::Caller`] whose rows the host has made.
    pub fn run(&self, ticket: &Ticket, work: Work) -> Outcome {
        let dataset = ticket.seat.and_then(|seat| self.copies.get(seat)).unwrap_or(&self.dataset);
        Run { runner: self, ticket, dataset }.work(work).unwrap_or_else(Outcome::Failed)
    }
}

/// One task on one thread.
struct Run<'a> {
    runner: &'a Runner,
    ticket: &'a Ticket,
    dataset: &'a Dataset,
}

fn misrouted() -> Error {
    error!(Crashed, "a task reached a dataset or a thread that cannot run it")
}

fn snapshot(source: &dyn StatefulDataset, wanted: bool) -> Option<Snapshot> {
    wanted.then(|| source.save().map(Arc::from))
}

fn built(batch: Option<Batch>) -> Outcome {
    batch.map_or(Outcome::Parts(Vec::new()), Outcome::from)
}

impl Run<'_> {
    fn context(&self, epoch: u64, random: Random) -> Context<'_> {
        let cancellation = Some(self.runner.cancellation(self.ticket));
        Context { epoch, worker: self.ticket.seat.unwrap_or(0), random, cancellation }
    }

    fn source(&self) -> &Source {
        &self.dataset.branches()[0].source
    }

    fn work(&self, work: Work) -> Result<Outcome> {
        match (work, self.source()) {
            (Work::Open(request), _) => self.open(request),
            (Work::Part(Part::InPlace(rows)), _) => self.write_part(rows),
            (Work::Part(Part::Samples(part)), _) => self.make_part(part),
            (Work::Plan { seed, epoch }, _) => Ok(Outcome::Planned(Plan(match self.dataset.kind() {
                Kind::Chunked(chunks) => PlanKind::Windows(Windows::new(chunks, &self.runner.options, seed, epoch)?),
                _ => PlanKind::Order(self.runner.sampler.order(seed, epoch)?),
            }))),
            (Work::Load { seed, epoch, unit }, Source::Chunked(source)) => {
                let mut context = self.context(epoch, Random::for_unit(seed, epoch, unit));
                Ok(Outcome::Loaded(source.load(unit, &mut context)?.into()))
            }
            (Work::Start(Start { load, reset, snapshot: wanted, epoch }), Source::Stateful(source)) => {
                load.map_or(Ok(()), |state| source.load(&state))?;
                if reset {
                    source.reset(epoch)?;
                }
                Ok(Outcome::Started(snapshot(&**source, wanted)))
            }
            (Work::Pull { seed, epoch, position, size, snapshot: wanted }, Source::Stateful(source)) => {
                let rows =
                    source.get_batch(size, &mut self.context(epoch, Random::for_sample(seed, epoch, position, 0)));
                Ok(Outcome::Pulled { rows, snapshot: snapshot(&**source, wanted) })
            }
            _ => Err(misrouted()),
        }
    }

    fn open(&self, Request { seed, epoch, span, input, parts, watch }: Request) -> Result<Outcome> {
        let options = &self.runner.options;
        let (first_position, position_step) = (span.start + options.rank, options.world_size);
        let positions = || try_collect((0..span.rows).map(|row| first_position + row as u64 * position_step));
        let (indices, samples, item) = match input {
            Input::Order(order) => {
                let mut indices = positions()?;
                order.apply(&mut indices);
                (indices, Vec::new(), None)
            }
            Input::Samples { indices, samples } => (indices, samples, None),
            Input::Whole(item) => (positions()?, Vec::new(), Some(item)),
        };
        watch.iter().for_each(|watch| watch.begin(&indices));
        let batch = |content, indices| Batch { content, indices, valid: span.valid, epoch, skipped: Vec::new() };
        let context = |place| self.context(epoch, Random::for_sample(seed, epoch, first_position, place));
        let rows_each = span.rows.div_ceil(parts).max(1);
        match (self.source(), item, &self.runner.layout) {
            (Source::Stateful(source), Some(item), _) => {
                Ok(batch(Content::Item(source.finish(item, &mut context(1))?), indices).into())
            }
            (Source::Batches(source), ..) => {
                let located: Option<Vec<u64>> = (!self.dataset.is_direct())
                    .then(|| indices.iter().map(|&index| self.dataset.locate(index).1).collect());
                let item = source.get_batch(located.as_ref().unwrap_or(&indices), &mut context(0))?;
                Ok(batch(Content::Item(item), indices).into())
            }
            (.., Some(layout)) => {
                let mut fields = self.allocate(layout, span.rows)?;
                if parts > 1 {
                    let parts = BatchRows::split(batch(Content::Fields(fields), indices), rows_each);
                    return Ok(Outcome::Parts(parts.into_iter().map(Part::InPlace).collect()));
                }
                let targets = fields.iter_mut().filter_map(|field| match &mut field.value {
                    Value::Tensor(tensor) => Some(tensor.bytes_mut()),
                    Value::Text(_) => None,
                });
                self.gather(&indices, targets)?;
                Ok(batch(Content::Fields(fields), indices).into())
            }
            _ => {
                let job = Job { seed, epoch, first_position, position_step, valid: span.valid, indices, watch };
                let mut parts = SamplePart::split(job, samples, rows_each);
                match parts.len() {
                    1 => self.make_part(parts.remove(0)),
                    _ => Ok(Outcome::Parts(parts.into_iter().map(Part::Samples).collect())),
                }
            }
        }
    }

    /// A short batch gets a full batch's room, so that it too can reuse and be reused.
    fn allocate(&self, layout: &[Layout], rows: usize) -> Result<Vec<Field>> {
        let full_rows = self.runner.options.full_rows(&self.runner.traits);
        let field = |field: &Layout| {
            let shape = shape_of(iter::once(rows).chain(field.shape.iter().copied()))?;
            let room = field.bytes().saturating_mul(full_rows);
            let buffer = self.runner.pool.take(byte_count(field.dtype, &shape)?, room, layout.len())?;
            Ok(Field::new(field.name.clone(), Tensor::new(field.dtype, &shape, buffer)?))
        };
        layout.iter().map(field).collect()
    }

    fn write_part(&self, mut rows: BatchRows) -> Result<Outcome> {
        let (indices, targets) = rows.open();
        self.gather(indices, targets)?;
        Ok(built(rows.finish()))
    }

    fn gather<'a>(&self, indices: &[u64], targets: impl Iterator<Item = &'a mut [u8]>) -> Result<()> {
        let columns =
            |branch: usize| Ok(self.dataset.branches()[branch].plain_arrays().ok_or_else(misrouted)?.columns());
        if self.dataset.is_direct() {
            return targets.zip(columns(0)?).try_for_each(|(target, column)| column.gather(indices, target));
        }
        let (branches, located): (Vec<_>, Vec<_>) = indices.iter().map(|&index| self.dataset.locate(index)).unzip();
        for (field, target) in targets.enumerate() {
            let (row_bytes, mut row) = (target.len() / indices.len(), 0);
            for run in branches.chunk_by(|a, b| a == b) {
                let target = &mut target[row * row_bytes..][..run.len() * row_bytes];
                columns(run[0])?[field].gather(&located[row..][..run.len()], target)?;
                row += run.len();
            }
        }
        Ok(())
    }

    fn make_part(&self, mut part: SamplePart) -> Result<Outcome> {
        if part.lane() == Lane::Worker {
            let mut needs_caller = false;
            for row in 0..part.len() {
                ensure!(!self.runner.is_cancelled(self.ticket), Closed, "the batch is no longer wanted");
                needs_caller |= self.make_row(&mut part, row);
            }
            if needs_caller {
                return Ok(Outcome::Parts(vec![Part::Samples(part.for_caller())]));
            }
        }
        part.finish(&self.runner.options, &self.runner.pool).map(built)
    }

    /// Runs the row's source and stages as far as this thread can, and says whether closures remain.
    fn make_row(&self, part: &mut SamplePart, row: usize) -> bool {
        let Row { seed, epoch, position, index } = part.row(row);
        let context = |place| self.context(epoch, Random::for_sample(seed, epoch, position, place));
        let (branch, located) = self.dataset.locate(index);
        let branch = &self.dataset.branches()[branch];
        let sample = match (part.take(row), &branch.source) {
            (Some(sample), _) => sample,
            (None, Source::Arrays(arrays)) => arrays.sample(located).map(Sample::Fields),
            (None, Source::Indexed(source)) => source.get(located, &mut context(0)),
            (None, Source::Caller(_)) => return true,
            (None, _) => Err(misrouted()),
        };
        let sample = sample.and_then(|sample| {
            branch.stages.iter().try_fold(sample, |sample, (place, stage)| match sample {
                Sample::Fields(mut fields) => stage.apply(&mut fields, &mut context(*place)).map(|()| fields.into()),
                Sample::Item(_) => Err(error!(InvalidData, "a stage cannot change a sample of the host's own type")),
            })
        });
        let closures_remain = sample.is_ok() && !branch.closures().is_empty();
        if closures_remain {
            part.keep(row, sample)
        } else {
            part.put(row, sample)
        }
        closures_remain
    }
}
