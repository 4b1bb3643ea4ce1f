//! What the consumer has been given so far, which is all that a checkpoint needs.

use alloc::{sync::Arc, vec::Vec};

use super::{Snapshot, stream::Place};
use crate::sampler::Span;

/// A batch that has not been delivered in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Hole {
    pub start: u64,
    /// Its repeats that have been delivered.
    pub served: u64,
}

#[derive(Clone, Default)]
pub(super) struct Progress {
    pub epoch: u64,
    /// The global position that follows the furthest batch whose repeats have all been delivered.
    pub next: u64,
    /// The batches before `next` that are still owed, in ascending order: those that unordered delivery has overtaken,
    /// and one whose repeats have not all been delivered.
    pub holes: Vec<Hole>,
    pub skips: u64,
    /// The batches of stateful data or of a stream that were delivered in full. For other data it follows from `next`.
    pub batches: u64,
    /// A stateful dataset's state as of `next`.
    pub snapshot: Option<Snapshot>,
    /// Whether `snapshot` is from after this epoch's reset.
    pub reset_done: bool,
    /// Where a stream stands as of `next`, unless that is its start.
    pub place: Option<Arc<Place>>,
}

impl Progress {
    /// The start of `epoch`, with the dataset's state as it is now.
    pub fn at_start_of(&self, epoch: u64) -> Self {
        Self { epoch, snapshot: self.snapshot.clone(), ..Self::default() }
    }

    pub fn is_at_start(&self) -> bool {
        self.next == 0 && self.holes.is_empty() && self.batches == 0
    }

    /// The batches before `next` that are still owed.
    pub fn owed(&self) -> impl Iterator<Item = u64> {
        self.holes.iter().map(|hole| hole.start).filter(|&start| start < self.next)
    }

    pub fn served(&self, start: u64) -> u64 {
        self.find(start).map_or(0, |at| self.holes[at].served)
    }

    /// Records that the batch at `start` has been delivered once more, and still has repeats to come.
    pub fn serve(&mut self, start: u64) {
        let at = self.open(start);
        self.holes[at].served += 1;
    }

    /// Marks a batch as delivered in full. Batches that it overtook, `step` positions apart, become holes.
    pub fn complete(&mut self, span: Span, step: Option<u64>) {
        if let Ok(at) = self.find(span.start) {
            self.holes.remove(at);
        }
        while let Some(step) = step.filter(|_| self.next < span.start) {
            self.open(self.next);
            self.next += step;
        }
        self.next = self.next.max(span.end);
        self.batches += u64::from(step.is_none());
    }

    fn find(&self, start: u64) -> Result<usize, usize> {
        self.holes.binary_search_by_key(&start, |hole| hole.start)
    }

    fn open(&mut self, start: u64) -> usize {
        self.find(start).unwrap_or_else(|at| {
            self.holes.insert(at, Hole { start, served: 0 });
            at
        })
    }
}
