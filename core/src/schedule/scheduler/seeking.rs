//! Seeking: going to another epoch or to a checkpoint, and closing.

use alloc::vec::Vec;

use super::{Feed, Iteration, Scheduler};
use crate::{
    Result,
    dataset::Kind,
    ensure,
    options::MAX_EXACT,
    schedule::{checkpoint::Identity, progress::Progress},
};

impl Scheduler {
    /// Goes to the start of `epoch`. What was prefetched is kept only if the consumer stands there already, and none of
    /// the user's code made it: that code may depend on something that the user has just changed.
    pub fn set_epoch(&mut self, epoch: u64) -> Result<()> {
        self.check_open()?;
        ensure!(epoch <= MAX_EXACT, InvalidOption, "epoch: expected a whole number from 0 to {MAX_EXACT}, got {epoch}");
        let progress = &self.reorder.progress;
        let is_there = epoch == progress.epoch && progress.is_at_start();
        if epoch == progress.epoch + 1 && self.has_delivered_epoch() {
            self.next_epoch();
        } else if !is_there || (self.active && self.setup.runs_user_code()) {
            // Prefetch has read a stateful dataset beyond what was delivered, and its `reset` is not bound to rewind it.
            self.seek(self.reorder.delivered().at_start_of(epoch), true);
        }
        Ok(())
    }

    /// The place that the consumer has reached. After an epoch's last batch, that is the next epoch's start. After a
    /// [transient](crate::ErrorKind::is_transient) error it is before the failed batch, until another is delivered.
    pub fn save(&self) -> Result<Vec<u8>> {
        self.check_resumable()?;
        self.identity().encode(self.seed, &self.resume_point())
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
            self.seek(self.resume_point(), false);
            self.closed = true;
        }
    }

    /// Discards what was prefetched, and loads nothing until a batch is asked for. The batches that follow are the same
    /// as without this. A stateful dataset cannot give its samples again, so what was taken from it is kept.
    pub fn suspend(&mut self) {
        if let (Feed::Planned(planned), None) = (&mut self.feed, self.handover) {
            planned.restart(&self.reorder.progress, &mut self.ring);
            self.reorder.discard_repeats(&mut self.ring);
            self.cancel_work();
        }
    }

    fn has_delivered_epoch(&self) -> bool {
        self.is_exhausted() && !self.reorder.has_undelivered
    }

    /// Where a loader that restores a checkpoint from now should go on.
    fn resume_point(&self) -> Progress {
        match self.has_delivered_epoch() && !self.reorder.progress.is_at_start() {
            true => self.following_epoch(),
            false => self.reorder.delivered().clone(),
        }
    }

    pub(super) fn check_open(&self) -> Result<()> {
        ensure!(!self.closed, Closed, "the loader is closed");
        Ok(())
    }

    fn check_resumable(&self) -> Result<()> {
        let Kind::Stateful { resumable } = *self.setup.dataset().kind() else { return Ok(()) };
        ensure!(
            resumable,
            Checkpoint,
            "a stateful dataset can be saved and restored only if it has save and load hooks"
        );
        ensure!(
            self.setup.options().enforce_ordering,
            Checkpoint,
            [enforce_ordering],
            "a stateful dataset's checkpoint needs {enforce_ordering}: calls that overlap leave no state to return to"
        );
        Ok(())
    }

    fn identity(&self) -> Identity<'_> {
        let dataset = self.setup.dataset();
        Identity {
            options: self.setup.options(),
            data: dataset.fingerprint(),
            order: self.setup.sampler().fingerprint().bits(),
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
        // The user's code is not called for an epoch before the consumer asks for that epoch's first batch.
        if !self.active || self.setup.runs_user_code() {
            return self.seek(progress, false);
        }
        self.reorder.restart(progress, &mut self.ring);
        self.iteration = Iteration::Paused;
    }

    /// Every seek goes through this. It takes the same time wherever it goes, since an order is a function of position.
    fn seek(&mut self, progress: Progress, restored: bool) {
        self.cancel_work();
        match &mut self.feed {
            Feed::Planned(planned) => planned.restart(&progress, &mut self.ring),
            Feed::Stream(stream) => stream.restart(&progress, restored),
        }
        self.reorder.restart(progress, &mut self.ring);
        (self.iteration, self.handover) = (Iteration::Paused, None);
    }

    /// Empties the ring, and makes the running tasks stale.
    fn cancel_work(&mut self) {
        self.generation = self.generation.wrapping_add(1);
        self.setup.set_generation(self.generation);
        self.budget.stale = self.running;
        self.ring.clear();
        self.active = false;
    }
}
