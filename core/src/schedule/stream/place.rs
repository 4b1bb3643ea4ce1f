//! Where a rank stands in a stream. With the seed, it is all that the batches from there on depend on.

use alloc::{string::String, sync::Arc, vec::Vec};

use serde::{Deserialize, Serialize};

use super::deal::{Deal, Queue, Run};
use crate::{
    dataset::{Bookmark, MAX_SHARDS, MAX_WINDOW, StreamSource},
    definition::MAX_EXACT,
};

/// What follows a run's records in a window.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Sequel {
    /// The run goes on here, in the next window.
    More(Bookmark),
    End,
    /// The shard is damaged, as this message says. The report of that takes one more place in the window.
    Damage(String),
}

/// The first `count` records of a run.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Share {
    pub run: Run,
    pub count: u64,
    pub sequel: Sequel,
}

impl Share {
    pub fn places(&self) -> u64 {
        self.count + u64::from(matches!(self.sequel, Sequel::Damage(_)))
    }

    pub fn numbers(&self) -> impl Iterator<Item = u64> {
        self.run.numbers_from(self.run.from.record).take(self.count as usize)
    }

    /// Its run, with nothing beyond the records that are in the window.
    pub fn bounded(&self) -> Run {
        Run { end: Some(self.numbers().last().map_or(0, |last| last + 1)), ..self.run.clone() }
    }
}

/// Which records a window holds, and what comes after it. One with no places stands for a window that is yet to be read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Layout {
    /// It counts this rank's windows.
    pub number: u64,
    /// Their places follow each other, before they are mixed. All are of one pass. Those that go on are in the order of their turns.
    pub shares: Vec<Share>,
    pub queue: Queue,
}

impl Layout {
    pub fn places(&self) -> u64 {
        self.shares.iter().map(Share::places).sum()
    }

    /// The pass of its records, or of those that come next.
    pub fn pass(&self, deal: &Deal) -> Option<u64> {
        self.shares.first().map(|share| share.run.pass).or_else(|| self.queue.next_pass(deal))
    }

    /// The start of the window after this one.
    pub fn following(&self) -> Self {
        let go_on = |share: &Share| match share.sequel {
            Sequel::More(next) => Some(Share { run: share.run.from(next), count: 0, sequel: Sequel::More(next) }),
            Sequel::End | Sequel::Damage(_) => None,
        };
        Self {
            number: self.number + 1,
            shares: self.shares.iter().filter_map(go_on).collect(),
            queue: self.queue.clone(),
        }
    }
}

/// Where one source stands.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Cursor {
    pub layout: Arc<Layout>,
    /// How many of the window's places, in their mixed order, have gone into batches.
    pub taken: u64,
    /// Where the next is a document, how many of its tokens have.
    pub offset: u64,
    /// The later places that have gone before their turn, in rising order. Of a document, only the tail has.
    pub early: Vec<u32>,
}

impl Cursor {
    pub fn at_start(layout: Layout) -> Self {
        Self { layout: Arc::new(layout), ..Self::default() }
    }

    /// Whether anything has been taken from its window.
    pub fn has_begun(&self) -> bool {
        self.taken > 0 || self.offset > 0 || !self.early.is_empty()
    }

    /// Whether it could have come from `source`. A checkpoint has a checksum, so only a forged one fails this.
    fn is_sound(&self, source: &StreamSource) -> bool {
        let Layout { number, shares, queue } = &*self.layout;
        let is_exact = |numbers: &[u64]| numbers.iter().all(|&number| number <= MAX_EXACT);
        let is_near = |bookmark: &Bookmark| is_exact(&[bookmark.record, bookmark.offset]);
        let is_sound_run = |run: &Run| {
            is_exact(&[run.pass, run.step, run.end.unwrap_or(0)])
                && is_near(&run.from)
                && run.shard < source.shard_count
                && run.remainder < run.step
                && run.delivered.is_sorted()
                && run.cuts.is_sorted_by_key(|(number, _)| *number)
        };
        let is_sound_share = |share: &Share| {
            is_sound_run(&share.run)
                && share.run.pass == shares[0].run.pass
                && share.count <= MAX_WINDOW
                && !matches!(&share.sequel, Sequel::More(next) if !is_near(next))
        };
        is_exact(&[*number, queue.pass])
            && queue.dealt <= MAX_SHARDS
            && queue.inherited.iter().all(is_sound_run)
            && shares.iter().all(is_sound_share)
            && self.layout.places() <= MAX_WINDOW + 1
            && (self.taken < self.layout.places() || !self.has_begun())
            && self.early.is_sorted_by(|a, b| a < b)
            && self.early.iter().all(|&at| (self.taken..self.layout.places()).contains(&u64::from(at)))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::schedule) struct Place {
    /// A hash of the checkpoints from which the ranks last shared out their work anew, or 0. All ranks of a run agree on it.
    pub(super) lineage: u64,
    /// The position in the mixture of the next record.
    pub(super) draws: u64,
    /// One for each source.
    pub(super) cursors: Vec<Cursor>,
}

impl Place {
    /// The start of a stream of so many sources.
    pub(super) fn start(sources: usize) -> Self {
        Self { lineage: 0, draws: 0, cursors: alloc::vec![Cursor::default(); sources] }
    }

    pub(super) fn is_sound(&self, sources: &[StreamSource]) -> bool {
        self.draws <= MAX_EXACT
            && self.cursors.len() == sources.len()
            && self.cursors.iter().zip(sources).all(|(cursor, source)| cursor.is_sound(source))
    }

    /// The same place, as a checkpoint has it.
    pub(super) fn trimmed(&self) -> Self {
        let trim = |cursor: &Cursor| {
            let Layout { number, shares, queue } = &*cursor.layout;
            let queue =
                Queue { inherited: queue.inherited[queue.inherited_begun..].into(), inherited_begun: 0, ..*queue };
            Cursor { layout: Arc::new(Layout { number: *number, shares: shares.clone(), queue }), ..cursor.clone() }
        };
        Self { cursors: self.cursors.iter().map(trim).collect(), ..*self }
    }
}
