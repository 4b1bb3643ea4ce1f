//! One source's records in their final order: its windows in turn, once the filters have been through them.

use alloc::{collections::VecDeque, sync::Arc, vec::Vec};

use super::{
    deal::Deal,
    filling::Filling,
    place::{Cursor, Layout},
    window::Window,
};
use crate::{
    Error, Result,
    dataset::{Dataset, Filter, Streams},
    error,
    sampler::Span,
    schedule::{Drawn, Input, Lane, Request, Stored, Work, budget::Budget, ring::Ring, task::TaskKey},
};

/// The records in one task of a filter, with heavy steps before it and without.
const TESTED_AT_ONCE: [usize; 2] = [8, 512];
/// A rank may be dealt nothing but empty shards by chance. After so many passes for each other rank, that is no chance.
const EMPTY_PASSES_PER_RANK: u64 = 20;

/// Why a source gives no record now.
pub(super) enum Halt {
    /// Its next window is being read or filtered.
    Waiting,
    /// Its only pass is over.
    Ended,
    /// It cannot go on in this epoch.
    Failed(Error),
}

/// One of a source's filters.
struct Test {
    /// Its number among all the stream's filters.
    filter: usize,
    rows: usize,
}

pub(super) struct Source {
    number: usize,
    pub filling: Filling,
    /// The window in use, and perhaps the next.
    windows: VecDeque<Window>,
    /// Where it stands until something is taken from its next window.
    between: Cursor,
    tests: Vec<Test>,
    /// The lane of the tasks that read its shards.
    lane: Lane,
    /// The last pass that has given a record. What a rank has inherited of earlier passes may have none, and does not count.
    fruitful_pass: u64,
}

impl Source {
    pub fn new(dataset: &Dataset, streams: &Streams, number: usize, deal: Deal, cursor: &Cursor) -> Self {
        let source = streams.sources[number].clone();
        let own_filters = streams.filters.iter().enumerate().filter(|(_, filter)| filter.source == number);
        let test = |(filter, own): (usize, &Filter)| Test {
            filter,
            rows: TESTED_AT_ONCE[usize::from(!own.branch.has_heavy_work())],
        };
        let is_closure = dataset.branch(source.first_branch).source_closure().is_some();
        Self {
            number,
            windows: VecDeque::new(),
            between: cursor.clone(),
            tests: own_filters.map(test).collect(),
            lane: if is_closure { Lane::Caller } else { Lane::Worker },
            fruitful_pass: cursor.layout.queue.pass,
            filling: Filling::new(source, streams.sources.len(), deal, cursor),
        }
    }

    pub fn cursor(&self) -> Cursor {
        // A window of which nothing is taken may or may not have been read by now, and a checkpoint must not depend on that.
        self.windows
            .front()
            .map(Window::cursor)
            .filter(|cursor| cursor.taken > 0)
            .unwrap_or_else(|| self.between.clone())
    }

    /// The bytes of the records that it holds.
    pub fn bytes(&self) -> u64 {
        self.window_bytes() + self.filling.bytes + self.filling.waiting_bytes()
    }

    fn window_bytes(&self) -> u64 {
        self.windows.iter().map(|window| window.bytes).sum()
    }

    fn row(&self, window: &Window) -> impl Fn(u64, Stored) -> Drawn + use<> {
        let (source, first_index) = (self.number, self.filling.source.first_index);
        let pass = self.filling.deal.pass_id(window.pass);
        move |index, stored| Drawn { source, index: first_index + index, pass, stored }
    }

    /// Moves on to the next record within the window in use, or else lets go of that window. It says whether there is a
    /// record. Reports of damaged shards that lie on the way go to `damage`.
    fn settle(&mut self, damage: &mut Vec<Error>, ring: &mut Ring) -> bool {
        let filters = self.tests.len();
        let Some(window) = self.windows.front_mut().filter(|window| window.filters_passed == filters) else {
            return false;
        };
        let has_record = window.settle(damage);
        if !has_record {
            self.between = Cursor { layout: Arc::new(Layout::following(&window.layout)), taken: 0 };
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
        loop {
            let deal = &self.filling.deal;
            let pass = self.windows.front().map_or_else(|| self.between.layout.pass(deal), |window| Some(window.pass));
            let pass = pass.filter(|&pass| pass <= last_pass).ok_or(Halt::Ended)?;
            if pass > self.fruitful_pass + 1 + EMPTY_PASSES_PER_RANK * (deal.world_size - 1) {
                let what = if deal.epoch.is_some() || self.number > 0 { "a dataset of the mix" } else { "the stream" };
                let error = error!(
                    InvalidData,
                    "{what} has no samples: its shards are empty or damaged, or a filter keeps none"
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
            self.test(budget, ring);
            if self.windows.front().is_none_or(|window| window.filters_passed < self.tests.len()) {
                return Err(Halt::Waiting);
            }
            if self.settle(damage, ring) {
                self.fruitful_pass = self.fruitful_pass.max(pass);
                return Ok(());
            }
        }
    }

    /// Whether its window in use has a record of a pass up to `last_pass`, so that there is no need to [seek](Self::seek).
    pub fn is_at_record(&mut self, last_pass: u64, damage: &mut Vec<Error>, ring: &mut Ring) -> bool {
        self.windows.front().is_some_and(|window| window.pass <= last_pass.min(self.fruitful_pass))
            && self.settle(damage, ring)
    }

    /// The record that it has [gone to](Self::seek).
    pub fn take(&mut self, damage: &mut Vec<Error>, ring: &mut Ring) -> Option<Drawn> {
        let row = self.row(self.windows.front()?);
        let (index, stored) = self.windows.front_mut()?.take()?;
        self.settle(damage, ring);
        Some(row(index, stored))
    }

    /// Whether it is known, with nothing more read, to have no record of its first pass left.
    pub fn has_ended_first_pass(&self) -> bool {
        self.cursor().layout.pass(&self.filling.deal) != Some(0)
    }

    /// Queues the filters' tasks.
    fn test(&mut self, budget: &Budget, ring: &mut Ring) {
        let Deal { seed, epoch, .. } = self.filling.deal;
        for at in 0..self.windows.len() {
            let row = self.row(&self.windows[at]);
            let window = &mut self.windows[at];
            while let Some(&Test { filter, rows }) = self.tests.get(window.filters_passed) {
                while window.tests_out < budget.depth()
                    && let Some((first, rows)) = window.next_test(rows, &row)
                {
                    let (span, count) = (Span { rows: rows.len(), ..Span::default() }, rows.len());
                    let input = Input::Drawn { rows, damage: Vec::new(), filter: Some(filter) };
                    let request = Request { seed, epoch: epoch.unwrap_or(window.pass), span, input, watch: None };
                    let key = TaskKey::Test { source: self.number, window: window.layout.number, first, count };
                    ring.queue(Lane::Worker, key, Work::Open(request));
                }
                if !window.end_filter() {
                    break;
                }
            }
        }
    }

    pub fn tested(&mut self, (window, first): (u64, usize), verdicts: Vec<Result<bool>>, ring: &mut Ring) {
        if let Some(window) = self.windows.iter_mut().find(|own| own.layout.number == window) {
            ring.discard(window.keep(first, verdicts));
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
        self.test(budget, ring);
        let (is_needed, read_bytes) = (self.windows.is_empty(), self.filling.read_bytes(is_first));
        let (source, deal, goes_ahead) =
            (self.filling.source.clone(), self.filling.deal, room_ahead > Some(read_bytes));
        for reader in self.filling.readers(goes_ahead) {
            if ((is_needed && reader.is_short())
                || (goes_ahead && (reader.is_short() || reader.bytes < read_bytes / 2)))
                && let Some(work) = reader.task((self.number, &source), &deal, read_bytes)
            {
                ring.queue(self.lane, TaskKey::Shard { source: self.number, reader: reader.id }, work);
            }
        }
    }
}
