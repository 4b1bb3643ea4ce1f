//! One source's records in their final order: its windows in turn, once the previews have been through them.

use alloc::{collections::VecDeque, vec::Vec};
use core::mem;

use super::{
    deal::Deal,
    filling::Filling,
    grouping::PackedRow,
    place::{Cursor, Layout},
    previews::Previews,
    window::{Held, Window},
};
use crate::{
    Error, Result,
    dataset::{Finding, PackOptions, Streams},
    error,
    schedule::{Drawn, Lane, Setup, Stored, budget::Budget, ring::Ring, task::TaskKey},
};

/// A batch ends early once it has so many errors to report, so that data in which everything fails is not gone through first.
pub(super) const MOST_REPORTS: usize = 1024;
/// A rank may be dealt nothing but empty shards by chance. After so many passes for each other rank, that is no chance.
const EMPTY_PASSES_PER_RANK: u64 = 20;

/// Why a source gives no record now.
pub(super) enum Halt {
    /// Its next window is being read or previewed.
    Waiting,
    /// Its only pass is over.
    Ended,
    /// It cannot go on in this epoch.
    Failed(Error),
}

pub(super) struct Source {
    number: usize,
    pub filling: Filling,
    /// The window in use, and perhaps the next.
    windows: VecDeque<Window>,
    /// Where it stands until something is taken from its next window.
    between: Cursor,
    previews: Previews,
    /// It is empty between two batches.
    row: PackedRow,
    /// The lane of the tasks that read its shards.
    lane: Lane,
    /// The last pass that has given a record. What a rank has inherited of earlier passes may have none, and does not count.
    fruitful_pass: u64,
}

impl Source {
    pub fn new(setup: &Setup, streams: &Streams, number: usize, deal: Deal, cursor: &Cursor) -> Self {
        let (mut source, previews) = (streams.sources[number].clone(), Previews::new(setup, number));
        if source.packing.is_some() {
            // Its own branch begins with packed rows, so only that of its documents can load them.
            source.first_branch = setup.dataset().route(previews.last()).first_branch;
        }
        let is_closure = setup.dataset().branch(source.first_branch).source_closure().is_some();
        Self {
            number,
            windows: VecDeque::new(),
            between: cursor.clone(),
            previews,
            row: PackedRow::default(),
            lane: if is_closure { Lane::Caller } else { Lane::Worker },
            fruitful_pass: cursor.layout.queue.pass,
            filling: Filling::new(source, streams.sources.len(), deal, cursor),
        }
    }

    pub fn cursor(&self) -> Cursor {
        // A window of which nothing is taken may or may not have been read by now, and a checkpoint must not depend on that.
        self.windows.front().map(Window::cursor).filter(Cursor::has_begun).unwrap_or_else(|| self.between.clone())
    }

    /// The bytes of the records that it holds.
    pub fn bytes(&self) -> u64 {
        self.window_bytes() + self.filling.bytes + self.filling.waiting_bytes()
    }

    fn window_bytes(&self) -> u64 {
        self.windows.iter().map(|window| window.bytes).sum()
    }

    /// `index` is within this source.
    fn drawn(&self, pass: u64, index: u64, stored: Stored) -> Drawn {
        let (index, pass) = (self.filling.source.first_index + index, self.filling.deal.pass_id(pass));
        Drawn { source: self.number, index, pass, position: index, stored }
    }

    /// Moves on to the next record within the window in use, or else lets go of that window. It says whether there is a
    /// record. Reports of damaged shards that lie on the way go to `damage`.
    fn settle(&mut self, damage: &mut Vec<Error>, ring: &mut Ring) -> bool {
        let Some(window) = self.windows.front_mut().filter(|window| self.previews.is_filtered(window)) else {
            return false;
        };
        let has_record = window.settle(damage);
        if !has_record {
            self.between = Cursor::at_start(Layout::following(&window.layout));
            ring.discard(self.windows.pop_front());
        }
        has_record
    }

    /// Goes to its next record, unless that would be of a pass after `last_pass`.
    pub fn seek(
        &mut self,
        last_pass: u64,
        damage: &mut Vec<Error>,
        budget: &Budget,
        ring: &mut Ring,
    ) -> Result<(), Halt> {
        let is_known_pass = |window: &Window| window.pass <= last_pass.min(self.fruitful_pass);
        if self.windows.front().is_some_and(is_known_pass) && self.settle(damage, ring) {
            return Ok(());
        }
        loop {
            let deal = &self.filling.deal;
            let pass = self.windows.front().map_or_else(|| self.between.layout.pass(deal), |window| Some(window.pass));
            let pass = pass.filter(|&pass| pass <= last_pass).ok_or(Halt::Ended)?;
            if pass > self.fruitful_pass + 1 + EMPTY_PASSES_PER_RANK * (deal.world_size - 1) {
                let what = if deal.epoch.is_some() || self.number > 0 { "a dataset of the mix" } else { "the stream" };
                let error = error!(
                    InvalidData,
                    "{what} has no samples: its shards are empty or damaged, a filter keeps none, or no document has a token"
                );
                return Err(Halt::Failed(error));
            }
            if self.windows.is_empty() {
                self.windows.extend(self.filling.fill(u64::MAX, ring));
            }
            if budget.refuses(self.windows.front().map_or(self.filling.bytes, |window| window.bytes)) {
                let limit = budget.limit;
                return Err(Halt::Failed(error!(
                    Memory,
                    [memory_limit],
                    "a window of the stream takes more than {memory_limit}, which is {limit} bytes: raise it, or set a smaller window"
                )));
            }
            self.preview(budget, ring);
            if self.windows.front().is_none_or(|window| !self.previews.is_filtered(window)) {
                return Err(Halt::Waiting);
            }
            if self.settle(damage, ring) {
                return Ok(());
            }
        }
    }

    /// The record that it has [gone to](Self::seek).
    pub fn take(&mut self, damage: &mut Vec<Error>, ring: &mut Ring) -> Option<Drawn> {
        let window = self.windows.front_mut()?;
        let (pass, Held { index, stored, .. }) = (window.pass, window.take()?);
        self.fruitful_pass = self.fruitful_pass.max(pass);
        self.settle(damage, ring);
        Some(self.drawn(pass, index, stored))
    }

    /// That record, and those that make a batch with it: see [`Window::bucket`].
    pub fn take_bucket(&mut self, most: (usize, u64), damage: &mut Vec<Error>, ring: &mut Ring) -> Option<Vec<Drawn>> {
        let window = self.windows.front_mut()?;
        let (pass, rows) = (window.pass, window.bucket(most.0, most.1)?);
        self.fruitful_pass = self.fruitful_pass.max(pass);
        self.settle(damage, ring);
        Some(rows.into_iter().map(|Held { index, stored, .. }| self.drawn(pass, index, stored)).collect())
    }

    /// Whether it has begun a packed row, which must be finished before anything else.
    pub fn is_within_row(&self) -> bool {
        self.row.filled > 0
    }

    /// Its next packed row, which is to have `index`. It gives none if `damage` has grown too long before there is a token.
    pub fn take_packed(
        &mut self,
        (options, index): (&PackOptions, u64),
        damage: &mut Vec<Error>,
        budget: &Budget,
        ring: &mut Ring,
    ) -> Result<Option<Drawn>, Halt> {
        while damage.len() < MOST_REPORTS {
            match self.seek(u64::MAX, damage, budget, ring) {
                Err(Halt::Ended) if self.is_within_row() => break,
                sought => sought?,
            }
            let (window, filled) = (&mut self.windows[0], self.row.filled);
            let is_complete = window.pack(options, &mut self.row, damage).ok_or(Halt::Waiting)?;
            if self.row.filled > filled {
                (self.row.pass, self.fruitful_pass) = (window.pass, self.fruitful_pass.max(window.pass));
            }
            self.settle(damage, ring);
            if is_complete {
                break;
            }
        }
        let PackedRow { pieces, filled, pass } = mem::take(&mut self.row);
        Ok((filled > 0).then(|| self.drawn(pass, index, Stored::Packed(pieces))))
    }

    /// Whether it is known, with nothing more read, to have no record of its first pass left.
    pub fn has_ended_first_pass(&self) -> bool {
        self.cursor().layout.pass(&self.filling.deal) != Some(0)
    }

    /// Queues the previews' tasks.
    fn preview(&mut self, budget: &Budget, ring: &mut Ring) {
        for window in &mut self.windows {
            if !self.previews.queue(window, &self.filling.deal, budget.depth(), ring) {
                break;
            }
        }
    }

    pub fn previewed(&mut self, (window, first): (u64, usize), findings: Vec<Result<Finding>>, ring: &mut Ring) {
        if let Some(window) = self.windows.iter_mut().find(|own| own.layout.number == window) {
            self.previews.receive(window, first, findings, ring);
        }
    }

    /// Queues the reads that its next window needs. With `room_ahead`, it also goes on by up to so many bytes before that
    /// window is needed. `is_first` says that the consumer waits for its very first batch.
    pub fn read(&mut self, room_ahead: Option<u64>, is_first: bool, budget: &Budget, ring: &mut Ring) {
        let most_bytes = match (self.windows.len(), room_ahead) {
            (0, _) => Some(u64::MAX),
            (1, Some(room)) => {
                Some(self.filling.bytes_ahead().saturating_sub(self.window_bytes()).min(self.filling.bytes + room))
            }
            _ => None,
        };
        self.windows.extend(most_bytes.and_then(|most_bytes| self.filling.fill(most_bytes, ring)));
        self.preview(budget, ring);
        let (is_needed, read_bytes) = (self.windows.is_empty(), self.filling.read_bytes(is_first));
        let (source, deal, goes_ahead) =
            (self.filling.source.clone(), self.filling.deal, room_ahead > Some(read_bytes));
        for reader in self.filling.readers(goes_ahead) {
            if ((is_needed && reader.is_short())
                || (goes_ahead && (reader.is_short() || reader.bytes < read_bytes / 2)))
                && let Some(work) = reader.task((self.number, &source), &deal, read_bytes)
            {
                ring.queue(self.lane, TaskKey::Shard { source: deal.source_key(), reader: reader.id }, work);
            }
        }
    }
}
