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
        ensure!(
            !self.is_endless() || is_there || epoch == 0 || epoch == progress.epoch + 1,
            State,
            [epoch_size],
            "a stream with an {epoch_size} goes on from epoch to epoch, so its epoch can be set to the next, which is {}, \
             or to 0, but not to {epoch}: restore a checkpoint to go elsewhere",
            progress.epoch + 1
        );
        let is_there = is_there && (epoch > 0 || progress.place.is_none());
        if epoch == progress.epoch + 1 && self.has_delivered_epoch() {
            self.next_epoch();
        } else if !is_there || (self.active && self.setup.runs_user_code()) {
            // Prefetch has read a stateful dataset beyond what was delivered, and its `reset` is not bound to rewind it.
            self.seek(self.start_of(epoch, self.reorder.delivered()), true);
        }
        Ok(())
    }

    /// The place that the consumer has reached. After an epoch's last batch, that is the next epoch's start. After a
    /// [transient](crate::ErrorKind::is_transient) error it is before the failed batch, until another is delivered.
    pub fn save(&self) -> Result<Vec<u8>> {
        self.check_resumable()?;
        match &self.feed {
            Feed::Stream(stream) => self.identity().encode(self.seed, &stream.to_save(self.resume_point())?),
            _ => self.identity().encode(self.seed, &self.resume_point()),
        }
    }

    /// Goes to a saved place, and adopts its seed. A refused checkpoint changes nothing.
    pub fn restore(&mut self, checkpoint: &[u8]) -> Result<()> {
        self.restore_all(&[checkpoint])
    }

    /// The same from the checkpoints of all ranks, in any order. A stream then goes on with any number of ranks. For other
    /// data, all must have been saved at one place.
    pub fn restore_all(&mut self, checkpoints: &[&[u8]]) -> Result<()> {
        self.check_open()?;
        self.check_resumable()?;
        ensure!(!checkpoints.is_empty(), InvalidOption, "restore needs at least one checkpoint");
        let (identity, options) = (self.identity(), self.setup.options());
        let (seed, progress) = match &self.feed {
            Feed::Stream(stream) => {
                let (seeds, all): (Vec<_>, _) =
                    checkpoints.iter().map(|bytes| identity.decode(bytes)).collect::<Result<_>>()?;
                let are_alike =
                    seeds.iter().all(|&seed| seed == seeds[0]) || !(options.shuffle || self.setup.traits().random);
                ensure!(are_alike, Checkpoint, "the checkpoints are not of one run: their seeds differ");
                (seeds[0], stream.to_restore(seeds[0], all)?)
            }
            _ => identity.decode_one_of(checkpoints)?,
        };
        // A rank of a stream that has nothing left must still end this epoch with the others.
        let has_peers = self.setup.dataset().is_stream() && !self.is_endless() && options.world_size > 1;
        let within_epoch = !progress.is_at_start() && !has_peers;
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
        match (&mut self.feed, self.handover) {
            (Feed::Planned(planned), None) => planned.restart(&self.reorder.progress, &mut self.ring),
            // A stream that has reported an error must remember it, or would report it for ever.
            (Feed::Stream(stream), None) if !stream.is_reporting() => {
                stream.restart(self.seed, &self.reorder.progress, &mut self.ring)
            }
            _ => return,
        }
        self.reorder.discard_repeats(&mut self.ring);
        self.cancel_work();
    }

    fn is_endless(&self) -> bool {
        matches!(&self.feed, Feed::Stream(stream) if stream.is_endless())
    }

    /// The start of `epoch`, for a consumer that has come to `progress`.
    fn start_of(&self, epoch: u64, progress: &Progress) -> Progress {
        Progress {
            place: progress.place.clone().filter(|_| epoch > 0 && self.is_endless()),
            ..progress.at_start_of(epoch)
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
            is_stream: dataset.is_stream(),
        }
    }

    /// The progress that follows an exhausted epoch.
    fn following_epoch(&self) -> Progress {
        let mut progress = self.start_of(self.epoch() + 1, &self.reorder.progress);
        if let Feed::Stateful(stateful) = &self.feed {
            progress.snapshot.clone_from(&stateful.snapshot);
        }
        progress
    }

    /// Leaves an exhausted epoch. What was prefetched beyond it stays.
    pub(super) fn next_epoch(&mut self) {
        let progress = self.following_epoch();
        // The user's code is not called for an epoch before the consumer asks for that epoch's first batch.
        let may_prefetch = self.active && !self.setup.runs_user_code();
        if let Feed::Stream(stream) = &mut self.feed {
            stream.has_turned_epoch = true;
        }
        match &mut self.feed {
            Feed::Stream(stream) if stream.can_go_on() => stream.begin(&progress),
            Feed::Planned(_) | Feed::Stateful(_) if may_prefetch => {}
            _ => return self.seek(progress, false),
        }
        self.active = may_prefetch;
        self.reorder.restart(progress, &mut self.ring);
        self.iteration = Iteration::Paused;
    }

    /// Every seek goes through this. It takes the same time wherever it goes, since nothing before that place is read again.
    fn seek(&mut self, progress: Progress, restored: bool) {
        self.cancel_work();
        match &mut self.feed {
            Feed::Planned(planned) => planned.restart(&progress, &mut self.ring),
            Feed::Stateful(stateful) => stateful.restart(&progress, restored),
            Feed::Stream(stream) => stream.restart(self.seed, &progress, &mut self.ring),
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
