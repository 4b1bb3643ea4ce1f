//! One task on one thread.

use alloc::{sync::Arc, vec::Vec};
use core::mem;

use super::{
    Need, Part, Pending, Runner,
    assembly::Job,
    pending::{ChunkLoad, Unfinished, Unopened},
    placement::gather,
    transport,
};
use crate::{
    Error, Result,
    dataset::{Context, Dataset, Evaluation, Kind, RowState, Source, StatefulDataset, Wait},
    ensure, error,
    error::try_collect,
    file::Reads,
    random::{Key, Purpose, Random},
    sampler::Permutation,
    schedule::{Continuation, Input, Lane, Outcome, Plan, PlanKind, Request, Snapshot, Start, Ticket, Windows, Work},
    tensor::{Batch, Buffer, Content, Value},
};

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

/// For a task that has only found out what comes next.
pub(super) fn later(rest: Continuation) -> Outcome {
    Outcome::Continues { rest: Vec::from([rest]), made_rows: false }
}

impl Run<'_> {
    fn context(&self, epoch: u64, index: u64, random: Random) -> Context<'_> {
        let cancellation = Some(self.runner.cancellation(self.ticket));
        Context {
            epoch,
            index,
            worker: self.ticket.worker_id.unwrap_or(0),
            random,
            cancellation,
            lookups: Some(&self.runner.lookups),
        }
    }

    fn source(&self) -> &Source {
        &self.dataset.branches()[0].source
    }

    pub fn work(&self, work: Work) -> Result<Outcome> {
        let branch = if let Work::Load { branch, .. } = work { branch } else { 0 };
        match (work, &self.dataset.branch(branch).source) {
            (Work::Open(request), _) => self.open(request),
            (Work::Read(task), _) => self.read_shard(task, None),
            (Work::Continue(rest), _) => self.go_on(*rest.state.downcast().map_err(|_| misrouted())?),
            (Work::Plan { seed, epoch }, _) => Ok(Outcome::Planned(Plan(match self.dataset.kind() {
                Kind::Chunked(chunks) => PlanKind::Windows(Windows::new(chunks, self.runner.options(), seed, epoch)?),
                _ => PlanKind::Order(self.runner.sampler().order(seed, epoch)?),
            }))),
            (Work::Load { seed, epoch, pass, chunk, .. }, Source::Chunked(source)) => Ok(Outcome::Loaded(
                source.load(chunk, &mut self.context(epoch, chunk, Random::for_chunk(seed, pass, chunk)))?.into(),
            )),
            (Work::Load { seed, epoch, chunk, .. }, Source::FileChunks(chunks)) => {
                self.load(ChunkLoad { seed, epoch, chunk, supply: chunks.supply(chunk, &self.runner.lookups) }, None)
            }
            (Work::Start(Start { load, reset, snapshot: wanted, epoch }), Source::Stateful(source)) => {
                load.map_or(Ok(()), |state| source.load(&state))?;
                if reset {
                    source.reset(epoch)?;
                }
                Ok(Outcome::Started(snapshot(&**source, wanted)))
            }
            (Work::Pull { seed, epoch, position, size, snapshot: wanted }, Source::Stateful(source)) => {
                let rows = source
                    .get_batch(size, &mut self.context(epoch, position, Random::for_sample(seed, epoch, position, 0)));
                Ok(Outcome::Pulled { rows, snapshot: snapshot(&**source, wanted) })
            }
            _ => Err(misrouted()),
        }
    }

    fn go_on(&self, pending: Pending) -> Result<Outcome> {
        // The caller's thread has brought some bytes, and leaves the work on them to a worker's task.
        if matches!(pending.need, Need::Fetch | Need::Send) {
            // A chunk's files are part of its own estimate.
            let fetched_bytes = if let Unfinished::Batch(batch) = &pending.work { batch.reads.bytes() } else { 0 };
            return Ok(later(Pending { need: Need::Thread, ..pending }.into_continuation(Some(fetched_bytes))));
        }
        match pending.work {
            Unfinished::Batch(Unopened { request, indices, reads }) => self.make_batch(request, indices, Some(reads)),
            Unfinished::Part(part) => self.make_part(part, pending.answer),
            Unfinished::Chunk(chunk) => self.load(chunk, pending.answer),
            Unfinished::Shard(task, reads) => self.read_shard(task, Some(reads)),
        }
    }

    fn load(&self, mut load: ChunkLoad, answer: Option<Buffer>) -> Result<Outcome> {
        let (Source::FileChunks(files), Kind::Chunked(chunks)) = (self.source(), self.dataset.kind()) else {
            return Err(misrouted());
        };
        let finish =
            |load: &ChunkLoad, samples| Ok(Outcome::Loaded(files.finish(load.chunk, &load.supply, samples)?.into()));
        if let Some(answer) = answer {
            return finish(&load, transport::samples_in(&answer)?);
        }
        if load.supply.reads.await_caller() {
            return Ok(later(Unfinished::Chunk(load).needing(Need::Fetch)));
        }
        load.supply.reads = load.supply.reads.complete();
        let (chunk, key) = (load.chunk, Random::for_chunk(load.seed, load.epoch, load.chunk).key());
        let input = files.input(chunk, &load.supply)?;
        match self.runner.transport() {
            Some(_) => Ok(later(Unfinished::Chunk(load).needing(Need::Send))),
            None => finish(&load, files.reader.read(chunk, chunks.count(chunk), key, &input)?),
        }
    }

    /// The global position of a batch's first row, and the step to each next one.
    fn positions(&self, request: &Request) -> (u64, u64) {
        (request.span.start + self.runner.options().rank, self.runner.options().world_size)
    }

    /// The position of each row of a mix on several ranks. Its order is periodic, so a plain stride could give a rank only
    /// one source. Each whole round of positions is therefore dealt to the ranks in an order of its own.
    fn dealt_positions(&self, request: &Request) -> Option<Vec<u64>> {
        let options = self.runner.options();
        let len = self.dataset.len().filter(|_| self.runner.deals_rounds)?;
        let (rank, ranks, key) =
            (options.rank, options.world_size, Key::new(Purpose::Deal, request.seed, request.epoch));
        let position = |row: usize| {
            let first = request.span.start + row as u64 * ranks;
            first + if first + ranks <= len { Permutation::new(ranks, key.with(first)).get(rank) } else { rank }
        };
        Some((0..request.span.rows).map(position).collect())
    }

    /// Works out a batch's indices, and what they need from files.
    fn open(&self, mut request: Request) -> Result<Outcome> {
        let ((first, step), rows) = (self.positions(&request), request.span.rows);
        let positions = || try_collect((0..rows).map(|row| first + row as u64 * step));
        let dealt = self.dealt_positions(&request);
        let indices = match &mut request.input {
            Input::Order(order) => {
                let mut indices = dealt.map_or_else(positions, Ok)?;
                order.apply(&mut indices);
                indices
            }
            Input::Samples { indices, .. } => mem::take(indices),
            Input::Whole(_) => positions()?,
            Input::Drawn { rows, .. } => rows.iter().map(|row| row.index).collect(),
        };
        request.watch.iter().for_each(|watch| watch.begin(&indices));
        let needs_fetching =
            self.runner.traits().needs_fetching && matches!(request.input, Input::Order(_) | Input::Drawn { .. });
        match needs_fetching
            .then(|| self.dataset.route(request.input.preview()).reads(&indices))
            .filter(Reads::await_caller)
        {
            Some(reads) => Ok(later(Unfinished::Batch(Unopened { request, indices, reads }).needing(Need::Fetch))),
            None => self.make_batch(request, indices, None),
        }
    }

    /// Makes a batch at once, or cuts it into parts. `fetched` is what the caller's thread has read for it.
    fn make_batch(&self, request: Request, indices: Vec<u64>, mut fetched: Option<Reads>) -> Result<Outcome> {
        let dealt = self.dealt_positions(&request).unwrap_or_default();
        let mut draws: Vec<_> = dealt.into_iter().map(|position| (request.epoch, position)).collect();
        let (mut damage, preview) = (Vec::new(), request.input.preview());
        let route = self.dataset.route(preview);
        let ((first_position, position_step), Request { seed, epoch, span, input, watch }) =
            (self.positions(&request), request);
        let first_position = first_position + self.runner.options().first_position;
        let batch = |content, indices| Batch { content, indices, valid: span.valid, epoch, skipped: Vec::new() }.into();
        let first_index = indices.first().map_or(0, |&index| route.locate(index).1);
        let context = |stage_index| {
            self.context(epoch, first_index, Random::for_sample(seed, epoch, first_position, stage_index))
        };
        let (placement, pool) = (self.runner.placement.as_ref().filter(|_| preview.is_none()), self.runner.pool());
        let states = match (self.source(), input, placement) {
            (Source::Stateful(source), Input::Whole(item), _) => {
                return Ok(batch(Content::Item(source.finish(item, &mut context(1))?), indices));
            }
            (Source::Batches(source), ..) => {
                let located: Option<Vec<u64>> = (!self.dataset.is_direct())
                    .then(|| indices.iter().map(|&index| self.dataset.locate(index).1).collect());
                let item = source.get_batch(located.as_ref().unwrap_or(&indices), &mut context(0))?;
                return Ok(batch(Content::Item(item), indices));
            }
            (.., Some(placement)) if self.runner.only_gathers() && self.ticket.parts == 1 => {
                let mut fields = placement.allocate(span.rows, pool)?;
                let targets = fields.iter_mut().filter_map(|field| {
                    if let Value::Tensor(tensor) = &mut field.value { Some(tensor.bytes_mut()) } else { None }
                });
                gather(self.dataset, &indices, targets)?;
                self.runner.apply_batch_steps(&mut fields, (seed, epoch, first_position))?;
                return Ok(batch(Content::Fields(fields), indices));
            }
            (_, Input::Samples { samples, .. }, _) => {
                samples.into_iter().map(|sample| RowState::before(0, sample)).collect()
            }
            (_, Input::Drawn { rows, damage: reports, .. }, _) => {
                (draws, damage) = (rows.iter().map(|row| (row.pass, row.position)).collect(), reports);
                let (states, reads) =
                    self.begin_rows(rows, fetched.take().unwrap_or_else(|| route.reads(&indices)), route);
                fetched = Some(reads);
                states
            }
            _ => Vec::new(),
        };
        let reads = fetched.map(|reads| Arc::new(reads.complete()));
        let parts = match (preview, self.runner.transport()) {
            (Some(_), _) => 1,
            (None, transport) => transport
                .and_then(|own| own.parts(self.ticket, &indices, reads.as_deref()))
                .unwrap_or(self.ticket.parts),
        };
        let rows_each = span.rows.div_ceil(parts).max(1);
        let placed = placement.map(|placement| placement.allocate(span.rows, pool)).transpose()?;
        let job = Job {
            seed,
            epoch,
            first_position,
            position_step,
            valid: span.valid,
            indices,
            watch,
            draws,
            damage,
            preview,
        };
        let mut parts = Part::split(job, (states, reads), placed, rows_each);
        if parts.len() == 1 {
            return self.make_part(parts.remove(0), None);
        }
        let rest = parts.into_iter().map(|part| Unfinished::Part(part).needing(Need::Thread)).collect();
        Ok(Outcome::Continues { rest, made_rows: false })
    }

    /// Takes a part's rows as far as this thread can. `answer` is a worker's, for the heavy steps that they waited for.
    fn make_part(&self, mut part: Part, answer: Option<Buffer>) -> Result<Outcome> {
        if let (true, (indices, Some(rows))) = (self.runner.only_gathers(), part.open()) {
            gather(self.dataset, indices, rows.all())?;
            part.states.fill_with(|| RowState::Done(Ok(Vec::new().into())));
        } else {
            self.advance_rows(&mut part, answer.as_deref())?;
        }
        let first_waiting = |wait: Wait| part.waits.iter().position(|own| *own == Some(wait));
        let is_isolated = self.runner.transport().is_some();
        let need = match (first_waiting(Wait::HeavySteps), first_waiting(Wait::Module)) {
            (Some(_), _) if is_isolated => Need::Send,
            (Some(_), _) => Need::Thread,
            (None, Some(row)) if is_isolated => part.module_need(row, self.dataset),
            _ if part.waits.iter().any(Option::is_some) => Need::Closures,
            _ if let Some(preview) = part.preview() => return Ok(self.findings(part.states, preview)),
            _ => {
                return Ok(part
                    .finish(self.runner)?
                    .map_or(Outcome::Continues { rest: Vec::new(), made_rows: true }, Outcome::from));
            }
        };
        let made_rows = part.states.iter().any(|state| !matches!(state, RowState::Unread));
        Ok(Outcome::Continues { rest: Vec::from([Unfinished::Part(part).needing(need)]), made_rows })
    }

    fn advance_rows(&self, part: &mut Part, answer: Option<&[u8]>) -> Result<()> {
        let (is_first_pass, route) = (part.waits.is_empty(), part.route(self.dataset));
        let reads = match part.reads.take() {
            None if is_first_pass => Arc::new(route.reads(part.open().0).complete()),
            reads => reads.unwrap_or_default(),
        };
        let computed = answer.map(|answer| transport::results_in(answer, part.len())).transpose()?;
        let placement = self.runner.placement.as_ref().filter(|_| part.preview().is_none());
        let (mut tensors, in_place) = (Vec::new(), placement.map_or(&[][..], |placement| &placement.fields));
        let runs_heavy_steps = self.ticket.lane == Lane::Worker && self.runner.transport().is_none();
        part.waits.resize(part.len(), None);
        for at in 0..part.len() {
            ensure!(!self.runner.is_cancelled(self.ticket), Closed, "the batch is no longer wanted");
            if let RowState::Done(_) = part.states[at] {
                part.waits[at] = None;
                part.watch(at, false);
                continue;
            }
            let (row, has_waited) = (part.row(at), part.waits[at] == Some(Wait::HeavySteps));
            let (branch, index) = route.locate(row.index);
            let mut places = part.placed.iter_mut().flat_map(|rows| rows.row(at));
            let mut targets: Vec<_> = in_place.iter().map(|(_, in_place)| in_place.then(|| places.next())?).collect();
            drop(places);
            let mut set_aside = part.set_aside.remove(&at).unwrap_or_default();
            let mut evaluation = Evaluation {
                key: row.key(),
                epoch: row.epoch,
                index: row.index,
                index_map: route.index_map,
                set_aside: &mut set_aside,
                worker: self.ticket.worker_id.unwrap_or(0),
                cancellation: Some(self.runner.cancellation(self.ticket)),
                lookups: Some(&self.runner.lookups),
                is_new: is_first_pass,
                reads: &reads,
                tensors: &mut tensors,
                targets: &mut targets,
                may_run_heavy_steps: runs_heavy_steps,
                computed: computed.as_ref().filter(|_| has_waited).map(|rows| &rows[at][..]),
            };
            part.waits[at] = self.dataset.branch(branch).advance(index, &mut part.states[at], &mut evaluation).err();
            if !set_aside.is_empty() {
                part.set_aside.insert(at, set_aside);
            }
            part.watch(at, part.waits[at].is_some());
        }
        drop(tensors);
        let awaits_table = |(state, wait): (&RowState, &Option<Wait>)| {
            matches!((state, wait), (RowState::Unread, Some(Wait::HeavySteps)))
        };
        part.reads = part.states.iter().zip(&part.waits).any(awaits_table).then_some(reads);
        Ok(())
    }
}
