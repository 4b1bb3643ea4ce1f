//! Which shards each rank reads, and in which order. All of it is part of the checkpoint format.

use alloc::{sync::Arc, vec::Vec};

use serde::{Deserialize, Serialize};

use crate::{
    dataset::Bookmark,
    definition::MAX_EXACT,
    random::{Key, Purpose},
    sampler::Permutation,
    schedule::task::SourceKey,
};

/// The records that a rank has yet to read of one shard in one pass.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Run {
    /// Passes count from 0 at the start of the epoch, or of an endless stream.
    pub pass: u64,
    pub shard: u64,
    pub from: Bookmark,
    /// It has only the records whose numbers leave `remainder` when they are divided by `step`.
    pub step: u64,
    pub remainder: u64,
    /// It has no record from this number on.
    pub end: Option<u64>,
    /// Nor these, which were delivered before the number of ranks changed. They are sorted.
    pub delivered: Vec<u64>,
    /// These records had been packed in part by then. They are sorted too.
    pub cuts: Vec<(u64, Cut)>,
}

/// Which of a document's tokens have been delivered.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Cut {
    /// Those before this one.
    pub from: u64,
    /// Its tail: the last piece that is left when it is cut into whole rows.
    pub lacks_tail: bool,
}

impl Run {
    /// The numbers of its records from `first` on, if the shard has so many.
    pub fn numbers_from(&self, first: u64) -> impl Iterator<Item = u64> {
        let first = first + (self.remainder + self.step - first % self.step) % self.step;
        core::iter::successors(Some(first), |number| Some(number + self.step))
            .take_while(|&number| number < self.end.unwrap_or(MAX_EXACT))
            .filter(|number| self.delivered.binary_search(number).is_err())
    }

    pub fn has(&self, number: u64) -> bool {
        self.numbers_from(number).next() == Some(number)
    }

    /// What is left of it at `bookmark`.
    pub fn from(&self, bookmark: Bookmark) -> Self {
        let delivered = self.delivered.iter().copied().filter(|&number| number >= bookmark.record).collect();
        let cuts = self.cuts.iter().copied().filter(|(number, _)| *number >= bookmark.record).collect();
        Self { from: bookmark, delivered, cuts, ..*self }
    }

    pub fn cut(&self, number: u64) -> Cut {
        self.cuts.binary_search_by_key(&number, |(own, _)| *own).map_or(Cut::default(), |at| self.cuts[at].1)
    }

    /// Adds what `more` has delivered of the record `number`.
    pub fn add_cut(&mut self, number: u64, more: Cut) {
        let known = self.cut(number);
        let both = (number, Cut { from: known.from.max(more.from), lacks_tail: known.lacks_tail || more.lacks_tail });
        match self.cuts.binary_search_by_key(&number, |(own, _)| *own) {
            Ok(at) => self.cuts[at] = both,
            Err(at) => self.cuts.insert(at, both),
        }
    }

    /// Number `part` of `parts` runs that have its records between them, by stride.
    pub fn part(&self, part: u64, parts: u64) -> Option<Self> {
        let Some(step) = self.step.checked_mul(parts).filter(|&step| step <= MAX_EXACT) else {
            return (part == 0).then(|| self.clone());
        };
        let remainder = self.remainder + part * self.step;
        let delivered = self.delivered.iter().copied().filter(|number| number % step == remainder).collect();
        let cuts = self.cuts.iter().copied().filter(|(number, _)| number % step == remainder).collect();
        Some(Self { step, remainder, delivered, cuts, ..*self })
    }
}

/// One rank's share of one source's shards, pass after pass.
#[derive(Clone, Copy)]
pub(super) struct Deal {
    pub seed: u64,
    /// `None` for an endless stream, whose order does not depend on the epoch.
    pub epoch: Option<u64>,
    pub source: u64,
    pub shard_count: u64,
    pub rank: u64,
    pub world_size: u64,
    pub shuffle: bool,
    /// False where the epoch ends with the first pass.
    pub has_many_passes: bool,
}

impl Deal {
    /// What its source's tasks go by.
    pub fn source_key(&self) -> SourceKey {
        SourceKey { number: self.source as usize, epoch: self.epoch }
    }

    /// The number that stands in the epoch's place in all that is random about `pass`.
    pub fn pass_id(&self, pass: u64) -> u64 {
        match self.epoch {
            None => pass,
            Some(epoch) if pass == 0 => epoch,
            // A small source of a mix has many passes in an epoch, and none may repeat one of another epoch.
            Some(epoch) => Key::new(Purpose::Pass, epoch, pass).bits() & MAX_EXACT,
        }
    }

    fn key(&self, purpose: Purpose, pass: u64) -> Key {
        Key::new(purpose, self.seed, self.pass_id(pass)).with(self.source)
    }

    /// The order in which `pass` takes `len` shards or indices. `None` leaves them as they are.
    pub fn order(&self, pass: u64, len: u64) -> Option<Permutation> {
        self.shuffle.then(|| Permutation::new(len, self.key(Purpose::Order, pass)))
    }

    /// The `len` places of the window `number`, in the order of their delivery.
    pub fn window_order(&self, pass: u64, number: u64, len: usize) -> Vec<u64> {
        let mut places: Vec<_> = (0..len as u64).collect();
        if self.shuffle && len > 1 {
            let key = self.key(Purpose::Window, pass).with(self.rank).with(number);
            Permutation::new(len as u64, key).apply(&mut places);
        }
        places
    }

    /// This rank's run number `at` in `pass`. Every rank has at least one.
    fn run(&self, pass: u64, at: u64) -> Option<Run> {
        let are_whole = self.shard_count >= self.world_size;
        // The ranks move on with each pass, so that even with no shuffle none keeps the smallest shards.
        let position = Some(if are_whole { at * self.world_size + (self.rank + pass) % self.world_size } else { at })
            .filter(|&position| position < self.shard_count)?;
        let shard = self.order(pass, self.shard_count).map_or(position, |order| order.get(position));
        // The remainder moves on with each shard and pass, so that no rank always gets the fewest records.
        let (step, remainder) = match are_whole {
            true => (1, 0),
            false => (self.world_size, (self.rank + position + self.pass_id(pass)) % self.world_size),
        };
        Some(Run {
            pass,
            shard,
            from: Bookmark::default(),
            step,
            remainder,
            end: None,
            delivered: Vec::new(),
            cuts: Vec::new(),
        })
    }
}

/// The runs that a rank has yet to begin. Cloning it is cheap.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Queue {
    /// What it took over when the number of ranks changed, in the order of their passes. These come first.
    pub inherited: Arc<[Run]>,
    /// How many of those it has begun. A checkpoint leaves them out.
    #[serde(skip)]
    pub inherited_begun: usize,
    /// Then comes its deal, from the run number `dealt` of this pass on.
    pub pass: u64,
    pub dealt: u64,
}

impl Queue {
    pub fn pop(&mut self, deal: &Deal) -> Option<Run> {
        if let Some(run) = self.inherited.get(self.inherited_begun) {
            self.inherited_begun += 1;
            return Some(run.clone());
        }
        while deal.has_many_passes || self.pass == 0 {
            if let Some(run) = deal.run(self.pass, self.dealt) {
                self.dealt += 1;
                return Some(run);
            }
            (self.pass, self.dealt) = (self.pass + 1, 0);
        }
        None
    }

    /// The pass of the run that comes next.
    pub fn next_pass(&self, deal: &Deal) -> Option<u64> {
        self.clone().pop(deal).map(|run| run.pass)
    }
}
