//! One task on one thread.

use alloc::{boxed::Box, sync::Arc, vec, vec::Vec};
use core::iter;

use super::{
    Lane, Outcome, Part, Plan, Request, Row, Runner, Snapshot, Start, Ticket, Work,
    part::Job,
    placement::{Placement, gather},
    task::{Input, PlanKind},
    windows::Windows,
};
use crate::{
    Error, Result,
    dataset::{Cell, Context, Dataset, Kind, Prepared, Source, StatefulDataset, unpack},
    ensure, error,
    error::try_collect,
    file::Reads,
    random::{Key, Random},
    tensor::{Batch, Content, Sample, Value},
};

/// Writing so many photographs into their batch takes the caller's thread a few milliseconds.
const MOST_PARCEL_ROWS: usize = 32;
/// So does packing so much.
const MOST_PARCEL_BYTES: usize = 16 << 20;

pub(super) struct Run<'a> {
    pub runner: &'a Runner,
    pub ticket: &'a Ticket,
    pub dataset: &'a Dataset,
}

pub(super) fn misrouted() -> Error {
    error!(Crashed, "a task reached a dataset or a thread that cannot run it")
}

fn snapshot(source: &dyn StatefulDataset, wanted: bool) -> Option<Snapshot> {
    wanted.then(|| source.save().map(Arc::from))
}

/// `work` goes on once the caller has done `step` for it.
fn via(step: fn(Box<Work>) -> Work, work: Work) -> Outcome {
    Outcome::Next(step(work.into()).into())
}

fn built(batch: Option<Batch>) -> Outcome {
    batch.map_or(Outcome::Parts(Vec::new()), Outcome::from)
}

impl Run<'_> {
    fn context(&self, epoch: u64, random: Random) -> Context<'_> {
        let cancellation = Some(self.runner.cancellation(self.ticket));
        Context { epoch, worker: self.ticket.seat.unwrap_or(0), random, cancellation, brought: None }
    }

    fn source(&self) -> &Source {
        &self.dataset.branches()[0].source
    }

    pub fn work(&self, work: Work) -> Result<Outcome> {
        match (work, self.source()) {
            (Work::Open(request), _) => self.open(request),
            (Work::Part(part), _) => self.make_part(*part),
            (Work::Fetch(work) | Work::Send(work), _) => Ok(Outcome::Next(work)),
            (Work::Plan { seed, epoch }, _) => Ok(Outcome::Planned(Plan(match self.dataset.kind() {
                Kind::Chunked(chunks) => PlanKind::Windows(Windows::new(chunks, &self.runner.options, seed, epoch)?),
                _ => PlanKind::Order(self.runner.sampler.order(seed, epoch)?),
            }))),
            (Work::Load { seed, epoch, unit, reads, answer }, Source::Chunked(source)) => {
                let reads = reads.unwrap_or_else(|| source.reads(unit));
                if reads.await_caller() || (self.runner.sends() && answer.is_none()) {
                    let step = if reads.await_caller() { Work::Fetch } else { Work::Send };
                    return Ok(via(step, Work::Load { seed, epoch, unit, reads: Some(reads), answer }));
                }
                let reads = reads.complete();
                let brought = Some((&reads, answer.as_deref()));
                let mut context = Context { brought, ..self.context(epoch, Random::for_unit(seed, epoch, unit)) };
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
        let mut reads = None;
        let (indices, samples, item) = match input {
            Input::Order(order) => {
                let mut indices = positions()?;
                order.apply(&mut indices);
                (indices, Vec::new(), None)
            }
            Input::Samples { indices, samples } => (indices, samples, None),
            Input::Fetched { indices, reads: fetched } => {
                reads = Some(Arc::new(fetched.complete()));
                (indices, Vec::new(), None)
            }
            Input::Whole(item) => (positions()?, Vec::new(), Some(item)),
        };
        watch.iter().for_each(|watch| watch.begin(&indices));
        if self.runner.traits.needs_fetching && samples.is_empty() && reads.is_none() {
            let reads = self.dataset.reads(&indices);
            if reads.await_caller() {
                let request = Request { seed, epoch, span, input: Input::Fetched { indices, reads }, parts, watch };
                return Ok(via(Work::Fetch, Work::Open(request)));
            }
        }
        let batch = |content, indices| Batch { content, indices, valid: span.valid, epoch, skipped: Vec::new() };
        let context = |place| self.context(epoch, Random::for_sample(seed, epoch, first_position, place));
        let least_parts = match self.runner.sends_rows() {
            true => {
                let bytes = self.runner.parcel_bytes(&indices, reads.as_deref().unwrap_or(&Reads::default()));
                let for_rows = if self.runner.has_outside() { 1 } else { span.rows.div_ceil(MOST_PARCEL_ROWS) };
                for_rows.max(bytes.div_ceil(MOST_PARCEL_BYTES))
            }
            false => 1,
        };
        let rows_each = span.rows.div_ceil(parts.max(least_parts)).max(1);
        match (self.source(), item, &self.runner.placement) {
            (Source::Stateful(source), Some(item), _) => {
                Ok(batch(Content::Item(source.finish(item, &mut context(1))?), indices).into())
            }
            (Source::Batches(source), ..) => {
                let located: Option<Vec<u64>> = (!self.dataset.is_direct())
                    .then(|| indices.iter().map(|&index| self.dataset.locate(index).1).collect());
                let item = source.get_batch(located.as_ref().unwrap_or(&indices), &mut context(0))?;
                Ok(batch(Content::Item(item), indices).into())
            }
            (.., Some(placement)) if placement.is_plain && parts == 1 => {
                let mut fields = placement.allocate(span.rows, &self.runner.pool)?;
                let targets = fields.iter_mut().filter_map(|field| match &mut field.value {
                    Value::Tensor(tensor) => Some(tensor.bytes_mut()),
                    Value::Text(_) => None,
                });
                gather(self.dataset, &indices, targets)?;
                Ok(batch(Content::Fields(fields), indices).into())
            }
            (.., placement) => {
                let placed = placement.as_ref().map(|placement| placement.allocate(span.rows, &self.runner.pool));
                let job = Job { seed, epoch, first_position, position_step, valid: span.valid, indices, watch, reads };
                let mut parts = Part::split(job, samples, placed.transpose()?, rows_each);
                match parts.len() {
                    1 => self.make_part(parts.remove(0)),
                    _ => Ok(Outcome::Parts(parts)),
                }
            }
        }
    }

    fn make_part(&self, mut part: Part) -> Result<Outcome> {
        let Runner { options, placement, pool, .. } = self.runner;
        if let (true, (indices, Some(rows))) = (self.runner.only_gathers(), part.open()) {
            gather(self.dataset, indices, rows.all())?;
            (0..part.len()).for_each(|row| part.put(row, Ok(Vec::new().into())));
        } else if self.runner.sends_rows() && part.lane() == Lane::Worker && part.answer.is_none() {
            return Ok(via(Work::Send, Work::Part(part.into())));
        } else if part.lane() == Lane::Worker {
            let answer = part.answer.take().unwrap_or_default();
            let prepared: Vec<Prepared<'_>> = unpack(&answer)?;
            let reads = part.fetched().unwrap_or_else(|| Arc::new(self.dataset.reads(part.open().0).complete()));
            let (mut cell, mut needs_caller) = (Cell::default(), false);
            for row in 0..part.len() {
                ensure!(!self.runner.is_cancelled(self.ticket), Closed, "the batch is no longer wanted");
                let [start, end] = [row, row + 1].map(|row| prepared.partition_point(|prepared| prepared.cell.0 < row));
                let own = &prepared[start..end];
                needs_caller |= self.make_row(&mut part, row, (&reads, own), &mut cell);
            }
            if needs_caller {
                return Ok(Outcome::Parts(vec![part.for_caller()]));
            }
        }
        part.finish(options, placement.as_ref(), pool).map(built)
    }

    /// Runs the row's source and stages as far as this thread can, and says whether closures remain.
    fn make_row<'a>(
        &'a self,
        part: &mut Part,
        row: usize,
        inputs: (&'a Reads, &[Prepared<'a>]),
        cell: &mut Cell<'a>,
    ) -> bool {
        let Row { seed, epoch, position, index } = part.row(row);
        let context = |place| self.context(epoch, Random::for_sample(seed, epoch, position, place));
        let (branch, located) = self.dataset.locate(index);
        let branch = &self.dataset.branches()[branch];
        let sample = match (part.take(row), &branch.source) {
            (Some(sample), _) => sample,
            (None, Source::Table(table)) => {
                let mut places = part.placed.iter_mut().flat_map(|rows| rows.row(row));
                let in_place = self.runner.placement.iter().flat_map(Placement::in_place).chain(iter::repeat(false));
                let targets = in_place.map(|in_place| in_place.then(|| places.next())?);
                table.make((located, Key::of_sample(seed, epoch, position)), inputs, cell, targets).map(Sample::Fields)
            }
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
