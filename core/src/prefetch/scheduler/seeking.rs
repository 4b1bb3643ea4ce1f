//! Moving to another place: a new epoch, a checkpoint, or the end.

use alloc::vec::Vec;

use super::{Feed, Iteration, Scheduler};
use crate::{
    Result,
    dataset::Kind,
    ensure,
    options::MAX_EXACT,
    prefetch::{checkpoint::Identity, progress::Progress},
};

impl Scheduler {
    /// Goes to the start of `epoch`. What was prefetched is kept if that is where the consumer stands.
    pub fn set_epoch(&mut self, epoch: u64) -> Result<()> {
        self.check_open()?;
        ensure!(epoch <= MAX_EXACT, InvalidOption, "epoch is {epoch}, but takes a whole number from 0 to {MAX_EXACT}");
        let progress = &self.reorder.progress;
        if epoch == progress.epoch + 1 && self.is_exhausted() {
            self.next_epoch();
        } else if epoch != progress.epoch || !progress.is_at_start() {
            // Prefetch has taken a stream past what was delivered, and its reset need not rewind it.
            self.seek(progress.at_start_of(epoch), true);
        }
        Ok(())
    }

    /// The place that the consumer has reached. After an epoch's last batch, that is the next epoch's start.
    pub fn save(&self) -> Result<Vec<u8>> {
        self.check_resumable()?;
        let progress = &self.reorder.progress;
        if self.is_exhausted() && !progress.is_at_start() {
            return self.identity().encode(self.seed, &self.following_epoch());
        }
        self.identity().encode(self.seed, progress)
    }

    /// Goes to a saved place, and adopts its seed. A refused checkpoint changes nothing.
    pub fn restore(&mut self, checkpoint: &[u8]) -> Result<()> {
        self.check_open()?;
        self.check_resumable()?;
        let (seed, progress) = self.identity().decode(checkpoint)?;
        let within_epoch = !progress.is_at_start();
        self.seed = seed;
        self.seek(progress, true);
        if within_epoch && self.is_exhausted() {
            self.next_epoch();
        } else if within_epoch {
            self.iteration = Iteration::Restored;
        }
        Ok(())
    }

    /// Discards everything under way and hands out no more work. A checkpoint can still be saved.
    pub fn close(&mut self) {
        if !self.closed {
            let progress = self.reorder.progress.clone();
            let progress =
                if self.is_exhausted() && !progress.is_at_start() { self.following_epoch() } else { progress };
            self.seek(progress, false);
            self.closed = true;
        }
    }

    pub(super) fn check_open(&self) -> Result<()> {
        ensure!(!self.closed, Closed, "the loader is closed");
        Ok(())
    }

    fn check_resumable(&self) -> Result<()> {
        let Kind::Stateful { resumable } = *self.runner.dataset().kind() else { return Ok(()) };
        ensure!(
            resumable,
            Checkpoint,
            "a stateful dataset can be saved and restored only if it has save and load hooks"
        );
        ensure!(
            self.runner.options().enforce_ordering,
            Checkpoint,
            "a stateful dataset's checkpoint needs enforce_ordering: calls that overlap leave no state to return to"
        );
        Ok(())
    }

    fn identity(&self) -> Identity<'_> {
        let dataset = self.runner.dataset();
        Identity {
            options: self.runner.options(),
            data: dataset.fingerprint().bits(),
            order: self.runner.sampler().fingerprint().bits(),
            stride: self.stride(),
            chunked: matches!(dataset.kind(), Kind::Chunked(_)),
        }
    }

    /// The progress that follows an exhausted epoch.
    fn following_epoch(&self) -> Progress {
        let mut progress = self.reorder.progress.at_start_of(self.epoch() + 1);
        if let Feed::Stream(stream) = &self.feed {
            progress.snapshot.clone_from(&stream.snapshot);
        }
        progress
    }

    /// Leaves an exhausted epoch. What was prefetched beyond it stays.
    pub(super) fn next_epoch(&mut self) {
        let progress = self.following_epoch();
        if !self.active || matches!(self.feed, Feed::Stream(_)) {
            return self.seek(progress, false);
        }
        self.reorder.restart(progress, &mut self.ring);
        self.iteration = Iteration::Paused;
    }

    /// The one way to jump. It takes the same time wherever it goes, since orders are functions of position.
    fn seek(&mut self, progress: Progress, restored: bool) {
        self.generation = self.generation.wrapping_add(1);
        self.runner.set_generation(self.generation);
        self.budget.stale = self.running;
        self.ring.clear();
        self.ring.discard(core::mem::take(&mut self.spent));
        match &mut self.feed {
            Feed::Planned(planned) => planned.restart(&progress, &mut self.ring),
            Feed::Stream(stream) => stream.restart(&progress, restored),
        }
        self.reorder.restart(progress, &mut self.ring);
        (self.iteration, self.active) = (Iteration::Paused, false);
    }
}
