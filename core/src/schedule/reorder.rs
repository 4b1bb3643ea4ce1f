//! Chooses which finished batch the consumer gets next, and keeps the account of what it has had.

use alloc::{collections::BTreeSet, sync::Arc, vec::Vec};
use core::mem;

use super::{
    Snapshot,
    progress::Progress,
    ring::{Ring, Slot},
    stream::Place,
};
use crate::{
    Error, Result,
    options::FullDataLoaderOptions,
    sampler::Span,
    tensor::{Batch, BufferPool},
};

/// A batch on its way out of the lock.
pub struct Delivery(Handed);

enum Handed {
    Only(Batch),
    Repeat { batch: Arc<Batch>, skipped: Vec<Error> },
}

impl Delivery {
    /// The consumer's own batch. All but the last of its repeats are copied here.
    pub fn into_batch(self, pool: &BufferPool) -> Result<Batch> {
        match self.0 {
            Handed::Only(batch) => Ok(batch),
            Handed::Repeat { batch, skipped } => {
                Ok(Batch { skipped, ..Arc::try_unwrap(batch).or_else(|shared| shared.duplicate(pool))? })
            }
        }
    }

    pub(super) fn batch(&self) -> &Batch {
        match &self.0 {
            Handed::Only(batch) => batch,
            Handed::Repeat { batch, .. } => batch,
        }
    }
}

/// What a batch adds to the progress once its last repeat is delivered.
struct Receipt {
    span: Span,
    skips: u64,
    snapshot: Option<Snapshot>,
    place: Option<Arc<Place>>,
}

/// Holds finished batches back until their turn: in order of request, or in any order within the present epoch.
pub(super) struct ReorderBuffer {
    /// Counts every batch that has left the ring, whether or not the consumer got it.
    pub progress: Progress,
    /// Set while the latest batches to leave the ring have not reached the consumer: one is still being handed over,
    /// or they ended in transient errors.
    pub has_undelivered: bool,
    /// The progress from before those batches.
    before_undelivered: Progress,
    repeating: Option<(Arc<Batch>, Receipt)>,
    /// The failed chunks of this epoch that the consumer has had an error for.
    reported: BTreeSet<u64>,
    ordered: bool,
    repeats: u64,
    max_skipped: u64,
    /// The positions from one batch to the next, where the data has a length.
    step: Option<u64>,
    is_stream: bool,
}

impl ReorderBuffer {
    pub fn new(options: &FullDataLoaderOptions, step: Option<u64>, is_stream: bool) -> Self {
        let FullDataLoaderOptions { enforce_ordering, repeats, max_skipped, .. } = *options;
        Self {
            progress: Progress::default(),
            has_undelivered: false,
            before_undelivered: Progress::default(),
            repeating: None,
            reported: BTreeSet::new(),
            // A stream's place follows its last batch, so no batch may overtake another.
            ordered: enforce_ordering || is_stream,
            repeats,
            max_skipped,
            step,
            is_stream,
        }
    }

    pub fn restart(&mut self, progress: Progress, ring: &mut Ring) {
        self.discard_repeats(ring);
        ring.discard((mem::replace(&mut self.progress, progress), mem::take(&mut self.before_undelivered)));
        self.has_undelivered = false;
        self.reported.clear();
    }

    /// Drops a batch that still has repeats to come. The progress records that, so the batch is made again.
    pub fn discard_repeats(&mut self, ring: &mut Ring) {
        ring.discard(self.repeating.take());
    }

    /// The progress that a checkpoint records.
    pub fn delivered(&self) -> &Progress {
        if self.has_undelivered { &self.before_undelivered } else { &self.progress }
    }

    pub fn is_repeating(&self) -> bool {
        self.repeating.is_some()
    }

    /// The slots that may be delivered next once they finish, oldest first. `held` is a job that must wait.
    fn candidates<'a>(&self, ring: &'a Ring, held: Option<u64>) -> impl Iterator<Item = (usize, &'a Slot)> {
        let epoch = self.progress.epoch;
        let slots = ring.slots().iter().enumerate().take(if self.ordered { 1 } else { usize::MAX });
        slots.take_while(move |(_, slot)| slot.epoch == epoch).filter(move |(_, slot)| Some(slot.job) != held)
    }

    pub fn has_delivery(&self, ring: &Ring, held: Option<u64>) -> bool {
        self.is_repeating() || self.candidates(ring, held).any(|(_, slot)| slot.result.is_some())
    }

    /// The next batch or error, if one is due. It counts as undelivered until the scheduler clears `has_undelivered`.
    pub fn take(&mut self, ring: &mut Ring, held: Option<u64>) -> Option<Result<Delivery>> {
        if !self.has_delivery(ring, held) {
            return None;
        }
        if !mem::replace(&mut self.has_undelivered, true) {
            self.before_undelivered.clone_from(&self.progress);
        }
        if let Some((batch, receipt)) = self.repeating.take() {
            return Some(Ok(self.repeat(batch, receipt, Vec::new())));
        }
        let (at, slot) = self.candidates(ring, held).find(|(_, slot)| slot.result.is_some())?;
        let verdict = match &slot.result {
            Some(Ok(batch)) => self.judge(&batch.skipped),
            _ => Ok(0),
        };
        // The window's other samples are sound, so a chunk's error is reported first, and the batch is still delivered.
        if let Some(chunk) = verdict.as_ref().err().and_then(Error::chunk) {
            self.reported.insert(chunk);
            let is_reported = |error: &Error| error.chunk().is_some_and(|chunk| self.reported.contains(&chunk));
            // A batch with no rows is there only to report.
            if !matches!(&slot.result, Some(Ok(batch)) if slot.span.rows == 0 && batch.skipped.iter().all(is_reported))
            {
                return verdict.err().map(Err);
            }
        }
        let Slot { span, snapshot, place, result, .. } = ring.remove(at)?;
        let receipt = Receipt { span, skips: *verdict.as_ref().unwrap_or(&0), snapshot, place };
        Some(match (result?, verdict) {
            (Ok(batch), Ok(_)) if self.repeats == 1 => {
                self.complete(receipt);
                Ok(Delivery(Handed::Only(batch)))
            }
            (Ok(mut batch), Ok(_)) => {
                let mut skipped = mem::take(&mut batch.skipped);
                if self.progress.served(span.start) > 0 {
                    ring.discard(mem::take(&mut skipped));
                }
                Ok(self.repeat(Arc::new(batch), receipt, skipped))
            }
            (Ok(batch), Err(error)) => {
                ring.discard(batch);
                self.complete(receipt);
                Err(error)
            }
            (Err(error), _) => {
                self.complete(receipt);
                Err(error)
            }
        })
    }

    /// How many of the allowed skips these failures use, or the error to report if they may not be skipped.
    fn judge(&mut self, failures: &[Error]) -> Result<u64> {
        let fresh =
            || failures.iter().filter(|error| error.chunk().is_none_or(|chunk| !self.reported.contains(&chunk)));
        let skips = fresh().filter(|error| error.kind().is_skippable()).count() as u64;
        let over = skips > self.max_skipped.saturating_sub(self.progress.skips);
        let fatal = fresh().filter(|error| over || !error.kind().is_skippable());
        let Some(error) = fatal.min_by_key(|error| (error.chunk().is_none(), error.index())).cloned() else {
            return Ok(skips);
        };
        if over {
            self.progress.skips = self.max_skipped;
        }
        Err(error)
    }

    fn repeat(&mut self, batch: Arc<Batch>, receipt: Receipt, skipped: Vec<Error>) -> Delivery {
        if self.progress.served(receipt.span.start) + 1 < self.repeats {
            self.progress.serve(receipt.span.start);
            self.repeating = Some((batch.clone(), receipt));
        } else {
            self.complete(receipt);
        }
        Delivery(Handed::Repeat { batch, skipped })
    }

    fn complete(&mut self, Receipt { span, skips, snapshot, place }: Receipt) {
        // A stream's own errors stand between its batches.
        if self.is_stream && place.is_none() {
            return;
        }
        self.progress.place = place;
        self.progress.complete(span, self.step);
        self.progress.skips += skips;
        if snapshot.is_some() {
            self.progress.snapshot = snapshot;
        }
    }
}
