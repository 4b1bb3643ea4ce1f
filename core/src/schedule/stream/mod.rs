//! Requests the batches of a stream, whose shards are read from front to back.
//!
//! ```text
//! deal ─runs─▶ reader ─records─▶ filling ─▶ window ─previews, shuffle─▶ source ─grouping, mixture─▶ batch
//! ```
//!
//! Every choice follows from the seed, the rank, the options and the records, and never from when a read ends. So a
//! [`Place`] is enough to go on from, and each batch carries the one that follows it.

mod deal;
mod filling;
mod grouping;
mod place;
mod previews;
mod reader;
mod resume;
mod source;
mod window;

use alloc::{sync::Arc, vec::Vec};
use core::mem;

use deal::Deal;
pub(super) use place::Place;
pub(crate) use reader::Entry;
pub use reader::{Block, ShardTask};
use source::{Halt, MOST_REPORTS, Source};

use super::{Chunk, Drawn, Input, Setup, budget::Budget, progress::Progress, ring::Ring, task::SourceKey};
use crate::{
    Error, Result,
    dataset::{Branch, Finding, SHARD_SPAN, Streams, Supply},
    sampler::{MixturePhase, Span},
    tensor::{Batch, Content},
};

enum Phase {
    Flowing,
    /// The consumer is to have an error, and may then go on. If a reader has stalled, this is its source and its id.
    Reporting(Option<(usize, u64)>),
    /// Every batch of the epoch has been requested.
    Ended,
    /// The same, and the sources are already those of the next epoch.
    Ahead,
}

pub(super) struct Stream {
    setup: Arc<Setup>,
    streams: Arc<Streams>,
    sources: Vec<Source>,
    phase: Phase,
    seed: u64,
    epoch: u64,
    /// Where the next batch starts, in samples of the epoch. Those of an endless stream count over all ranks.
    position: u64,
    lineage: u64,
    draws: u64,
    mixture_phase: MixturePhase,
    /// The batch that is being formed.
    rows: Vec<Drawn>,
    damage: Vec<Error>,
    /// The consumer has gone from one epoch into the next. Until then, what is read beyond an epoch may well be wasted.
    pub has_turned_epoch: bool,
}

impl Stream {
    pub fn new(setup: &Arc<Setup>, streams: &Arc<Streams>) -> Self {
        let (sources, rows, damage) = Default::default();
        let (setup, streams, seed) = (setup.clone(), streams.clone(), setup.options().seed);
        let mixture_phase = MixturePhase::new(setup.options().rank, setup.options().world_size);
        let mut stream = Self {
            setup,
            streams,
            sources,
            phase: Phase::Flowing,
            seed,
            epoch: 0,
            position: 0,
            lineage: 0,
            draws: 0,
            mixture_phase,
            rows,
            damage,
            has_turned_epoch: false,
        };
        stream.restart(seed, &Progress::default(), &mut Ring::default());
        stream
    }

    /// Whether it goes on from epoch to epoch.
    pub fn is_endless(&self) -> bool {
        self.setup.options().epoch_size.is_some()
    }

    /// The samples of one batch on all ranks.
    pub fn step(&self) -> u64 {
        self.setup.options().batch_size as u64 * self.setup.options().world_size
    }

    fn deal(&self, seed: u64, epoch: u64, source: usize) -> Deal {
        let options = self.setup.options();
        Deal {
            seed,
            epoch: (!self.is_endless()).then_some(epoch),
            source: source as u64,
            shard_count: self.streams.sources[source].shard_count,
            rank: options.rank,
            world_size: options.world_size,
            shuffle: options.shuffle,
            has_many_passes: self.is_endless() || self.streams.mixture.is_some(),
        }
    }

    /// Drops all that it has read, and goes to `progress`.
    pub fn restart(&mut self, seed: u64, progress: &Progress, ring: &mut Ring) {
        self.place_sources(seed, progress, ring);
        self.begin(progress);
    }

    fn place_sources(&mut self, seed: u64, progress: &Progress, ring: &mut Ring) {
        let start = Place::start(self.streams.sources.len());
        let Place { lineage, draws, cursors } = progress.place.as_deref().unwrap_or(&start);
        let source = |(number, cursor)| {
            Source::new(&self.setup, &self.streams, number, self.deal(seed, progress.epoch, number), cursor)
        };
        let sources = cursors.iter().enumerate().map(source).collect();
        ring.discard((
            mem::replace(&mut self.sources, sources),
            mem::take(&mut self.rows),
            mem::take(&mut self.damage),
        ));
        (self.seed, self.lineage, self.draws) = (seed, *lineage, *draws);
    }

    /// Goes on at `progress`, where it stands already.
    pub fn begin(&mut self, progress: &Progress) {
        (self.epoch, self.position) = (progress.epoch, progress.next);
        self.phase = if self.is_at_end() { Phase::Ended } else { Phase::Flowing };
    }

    /// Whether it can [begin](Self::begin) the next epoch with the records that it has read. What the user's code has
    /// made may depend on something that the user changes between two epochs.
    pub fn can_go_on(&self) -> bool {
        let is_users = self.streams.sources.iter().any(|source| matches!(source.supply, Supply::Chunks))
            || self.streams.previews.iter().flat_map(|preview| &preview.branches).any(Branch::has_user_code);
        matches!(self.phase, Phase::Ahead) || (self.is_endless() && self.is_at_end() && !is_users)
    }

    /// Whether the epoch is known to have no more batches, with nothing more read.
    fn is_at_end(&self) -> bool {
        match self.setup.options().epoch_size {
            Some(size) => self.position >= size,
            None => self.sources.iter().all(Source::has_ended_first_pass),
        }
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Ended | Phase::Ahead)
    }

    /// Whether it has an error for the consumer, or has had one and has not been asked to go on.
    pub fn is_reporting(&self) -> bool {
        matches!(self.phase, Phase::Reporting(_))
    }

    /// The bytes of the records that are in no batch yet.
    pub fn bytes(&self) -> u64 {
        self.sources.iter().map(Source::bytes).sum()
    }

    /// Names in `error` a shard that the next batch waits for, if there is one.
    pub fn blame_wait(&self, error: Error) -> Option<Error> {
        let (filling, shard) =
            self.sources.iter().find_map(|Source { filling, .. }| Some((filling, filling.awaited_shard()?)))?;
        Some(filling.blame(shard, error))
    }

    /// Goes on if the consumer has had an error of the stream's, and says whether it does.
    pub fn go_on(&mut self, ring: &Ring) -> bool {
        let (Phase::Reporting(stalled), 0) = (&self.phase, ring.len()) else { return false };
        self.phase = match *stalled {
            Some((source, reader)) => {
                self.sources[source].filling.go_on(reader);
                Phase::Flowing
            }
            None => Phase::Ended,
        };
        true
    }

    /// Queues all the work that `budget` has room for. Until the consumer has had its first batch, which `is_first` says,
    /// nothing else is read or made, so that this one has the whole network.
    pub fn fill(&mut self, is_first: bool, budget: &Budget, ring: &mut Ring) {
        let mut is_waiting = false;
        while matches!(self.phase, Phase::Flowing)
            && budget.admits(ring, 0)
            && !(is_first && ring.len() > 0)
            && !is_waiting
        {
            match self.form(budget, ring) {
                Ok(()) => self.request(ring),
                Err((_, Halt::Ended)) => self.end(ring),
                Err((_, Halt::Failed(error))) => self.report(error, None, ring),
                Err((source, Halt::Waiting)) => match self.sources[source].filling.stall() {
                    Some((reader, error)) => self.report(error, Some((source, reader)), ring),
                    None => is_waiting = true,
                },
            }
        }
        let has_background = self.setup.options().threads > 0 || self.setup.has_caller_tasks();
        let looks_beyond =
            has_background && self.has_turned_epoch && !self.is_endless() && !self.setup.runs_user_code();
        if looks_beyond && matches!(self.phase, Phase::Ended) {
            self.place_sources(self.seed, &Progress { epoch: self.epoch + 1, ..Progress::default() }, ring);
            self.phase = Phase::Ahead;
        }
        let goes_ahead = !is_first && has_background && (!self.has_ended() || self.can_go_on());
        if is_waiting || goes_ahead {
            let room = goes_ahead.then(|| budget.limit.saturating_sub(self.bytes() + ring.bytes(budget.job_bytes())));
            self.sources.iter_mut().for_each(|source| source.read(room, is_first, budget, ring));
        }
    }

    /// Draws records until they make a batch. An error has the number of the source that it comes from.
    ///
    /// This is the one place that decides which records are a batch: a bucket, or else the next `batch_size` of them.
    fn form(&mut self, budget: &Budget, ring: &mut Ring) -> Result<(), (usize, Halt)> {
        let batch_size = self.setup.options().batch_size;
        if let Some(bucket) = &self.setup.options().bucket {
            let (source, most) = (&mut self.sources[0], (batch_size, bucket.max_elements.unwrap_or(u64::MAX)));
            source.seek(u64::MAX, &mut self.damage, budget, ring).map_err(|halt| (0, halt))?;
            self.rows = source.take_bucket(most, &mut self.damage, ring).ok_or((0, Halt::Waiting))?;
            return Ok(());
        }
        while self.rows.len() < batch_size {
            let Some(row) = self.draw(budget, ring)? else { break };
            self.rows.push(row);
            if self.damage.len() >= MOST_REPORTS {
                break;
            }
        }
        Ok(())
    }

    /// The next record or packed row of the mixture, unless there is too much damage to report before it.
    fn draw(&mut self, budget: &Budget, ring: &mut Ring) -> Result<Option<Drawn>, (usize, Halt)> {
        let number =
            self.streams.mixture.as_ref().map_or(0, |mixture| mixture.on_rank(self.draws, self.mixture_phase).0);
        if !self.is_endless() && !self.sources[number].is_within_row() {
            // The epoch lasts for as long as any source has a record of its first pass.
            let seek = |(at, source): (usize, &mut Source)| {
                source.seek(0, &mut self.damage, budget, ring).map_err(|halt| (at, halt))
            };
            let mut firsts = self.sources.iter_mut().enumerate().map(seek);
            firsts.find(|first| !matches!(first, Err((_, Halt::Ended)))).unwrap_or(Err((0, Halt::Ended)))?;
        }
        let (source, options) = (&mut self.sources[number], self.setup.options());
        let row = match &self.streams.sources[number].packing {
            Some(packing) => {
                let index = self.draws.wrapping_mul(options.world_size).wrapping_add(options.rank) % SHARD_SPAN;
                source.take_packed((packing, index), &mut self.damage, budget, ring)
            }
            None => source.seek(u64::MAX, &mut self.damage, budget, ring).map(|()| source.take(&mut self.damage, ring)),
        };
        let row = row.map_err(|halt| (number, halt))?;
        self.draws += u64::from(row.is_some());
        Ok(row)
    }

    /// Requests the batch that has been formed.
    fn request(&mut self, ring: &mut Ring) {
        let (rows, damage) = (mem::take(&mut self.rows), mem::take(&mut self.damage));
        let end = self.position + if self.is_endless() { self.step() } else { rows.len().max(1) as u64 };
        let start = mem::replace(&mut self.position, end);
        let job = ring.push(self.epoch, Span { start, end, rows: rows.len(), valid: rows.len() });
        if let Some(slot) = ring.slot(job) {
            let cursors = self.sources.iter().map(Source::cursor).collect();
            slot.place = Some(Arc::new(Place { lineage: self.lineage, draws: self.draws, cursors }));
        }
        if rows.is_empty() {
            let (content, indices) = (Content::Fields(Vec::new()), Vec::new());
            ring.finish(job, Ok(Batch { content, indices, valid: 0, epoch: self.epoch, skipped: damage }), 0);
        } else {
            ring.request(job, self.seed, Input::Drawn { rows, damage, preview: None });
        }
        if self.is_at_end() {
            self.phase = Phase::Ended;
        }
    }

    /// Requests the epoch's short last batch. Damage that no rows are left to go with is a batch of its own.
    fn end(&mut self, ring: &mut Ring) {
        if self.setup.options().drop_last {
            ring.discard(mem::take(&mut self.rows));
        }
        if !self.rows.is_empty() || !self.damage.is_empty() {
            self.request(ring);
        }
        self.phase = Phase::Ended;
    }

    /// Puts `error` after the batches that have been requested. It has no place, so a checkpoint stays before it.
    fn report(&mut self, error: Error, stalled: Option<(usize, u64)>, ring: &mut Ring) {
        // What is known of the damage may be the cause.
        let error = if let (None, Some(first)) = (stalled, self.damage.first()) {
            error.followed_by(format_args!("{first}"))
        } else {
            error
        };
        let job = ring.push(self.epoch, Span { start: self.position, end: self.position, ..Span::default() });
        ring.finish(job, Err(error), 0);
        self.phase = Phase::Reporting(stalled);
    }

    /// It is gone if the stream has meanwhile gone on to the next epoch.
    fn source(&mut self, key: SourceKey) -> Option<&mut Source> {
        self.sources.get_mut(key.number).filter(|source| source.filling.deal.source_key() == key)
    }

    pub fn read(&mut self, (source, reader): (SourceKey, u64), block: Block) {
        if let Some(source) = self.source(source) {
            source.filling.receive(reader, |_| block);
        }
    }

    pub fn loaded(&mut self, (source, reader): (SourceKey, u64), mut chunk: Chunk, ring: &mut Ring) {
        if let Some(source) = self.source(source) {
            source.filling.receive(reader, |reader| reader.block_of(&mut chunk));
        }
        ring.discard(chunk);
    }

    /// `first` is the number of the window, and the place in it of the first record that was previewed.
    pub fn previewed(
        &mut self,
        source: SourceKey,
        first: (u64, usize),
        findings: Vec<Result<Finding>>,
        ring: &mut Ring,
    ) {
        if let Some(source) = self.source(source) {
            source.previewed(first, findings, ring);
        }
    }
}
