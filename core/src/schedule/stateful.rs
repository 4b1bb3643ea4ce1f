//! Requests the batches of a stateful dataset, whose epoch ends when it says so.

use alloc::sync::Arc;

use super::{
    Lane, Snapshot, Start, Work,
    budget::Budget,
    progress::Progress,
    ring::Ring,
    task::{Input, TaskKey},
};
use crate::{Result, dataset::Rows, error, options::FullDataLoaderOptions, sampler::Span};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Unstarted,
    Starting,
    Flowing,
    Ended,
}

/// A short batch that `drop_last` keeps back until it is known not to be the last.
struct Short {
    job: u64,
    /// The newest job at the time when this batch came back. Only a later job can show that the stream goes on.
    newest_job: u64,
}

pub(super) struct Stateful {
    /// Calls of the dataset that are running, those from before a seek among them.
    pub running: usize,
    /// The dataset's state after its latest call.
    pub snapshot: Option<Snapshot>,
    lane: Lane,
    batch_size: usize,
    epoch_size: Option<u64>,
    ordered: bool,
    drop_last: bool,
    snapshots: bool,
    phase: Phase,
    /// A restored state that the dataset has yet to load.
    to_load: Option<Arc<[u8]>>,
    position: u64,
    /// The calls of this epoch that have not returned, and the samples that they ask for.
    pulls: usize,
    asked: u64,
    newest_job: u64,
    short: Option<Short>,
}

impl Stateful {
    pub fn new(options: &FullDataLoaderOptions, lane: Lane, resumable: bool) -> Self {
        Self {
            running: 0,
            snapshot: None,
            lane,
            batch_size: options.batch_size,
            epoch_size: options.epoch_size,
            ordered: options.enforce_ordering,
            drop_last: options.drop_last,
            snapshots: resumable && options.enforce_ordering,
            phase: Phase::Unstarted,
            to_load: None,
            position: 0,
            pulls: 0,
            asked: 0,
            newest_job: 0,
            short: None,
        }
    }

    /// With `restored`, the dataset is put in the state that `progress` has for it.
    pub fn restart(&mut self, progress: &Progress, restored: bool) {
        (self.phase, self.position, self.pulls, self.asked, self.short) = (Phase::Unstarted, progress.next, 0, 0, None);
        self.snapshot.clone_from(&progress.snapshot);
        if restored {
            self.to_load = progress.snapshot.clone().and_then(Result::ok);
        }
    }

    pub fn held(&self) -> Option<u64> {
        self.short.as_ref().map(|short| short.job)
    }

    /// Whether the dataset will give no more in this epoch.
    pub fn has_ended(&self) -> bool {
        self.phase == Phase::Ended && self.pulls == 0
    }

    pub fn is_starting(&self) -> bool {
        matches!(self.phase, Phase::Unstarted | Phase::Starting)
    }

    /// Queues all the work that `budget` has room for.
    pub fn fill(&mut self, seed: u64, progress: &Progress, budget: &Budget, ring: &mut Ring) {
        let (epoch, snapshot) = (progress.epoch, self.snapshots);
        if self.phase == Phase::Unstarted && self.running == 0 {
            self.phase = Phase::Starting;
            let start = Start { load: self.to_load.clone(), reset: !progress.reset_done, snapshot, epoch };
            ring.queue(self.lane, TaskKey::Start, Work::Start(start));
        }
        while self.phase == Phase::Flowing && !(self.ordered && self.pulls > 0) {
            let position = self.position + self.asked;
            let left = self.epoch_size.map_or(u64::MAX, |size| size.saturating_sub(position));
            let size = left.min(self.batch_size as u64) as usize;
            if size == 0 || (self.drop_last && size < self.batch_size) {
                // A call that is still out may bring less than it was asked for.
                self.phase = if self.pulls == 0 { Phase::Ended } else { self.phase };
                break;
            }
            // A short batch waits for the next call to show whether it is the last, so it must not keep that call from starting.
            if !budget.admits(ring, 0) && (self.short.is_none() || ring.len() > 1) {
                break;
            }
            let job = ring.push(epoch, Span { start: position, ..Span::default() });
            (self.pulls, self.asked, self.newest_job) = (self.pulls + 1, self.asked + size as u64, job);
            ring.queue(self.lane, TaskKey::Pull { job, size }, Work::Pull { seed, epoch, position, size, snapshot });
        }
        if self.has_ended()
            && let Some(at) = self.short.take().and_then(|short| ring.find(short.job))
        {
            let dropped = ring.remove(at);
            ring.discard(dropped);
        }
    }

    pub fn started(&mut self, result: Result<Option<Snapshot>>, progress: &mut Progress, ring: &mut Ring) {
        self.to_load = None;
        match result {
            Ok(snapshot) => {
                self.phase = Phase::Flowing;
                self.snapshot.clone_from(&snapshot);
                (progress.snapshot, progress.reset_done) = (snapshot, true);
            }
            Err(error) => {
                self.phase = Phase::Ended;
                let job =
                    ring.push(progress.epoch, Span { start: self.position, end: self.position, ..Span::default() });
                ring.finish(job, Err(error), 0);
            }
        }
    }

    pub fn pulled(
        &mut self,
        (job, size): (u64, usize),
        seed: u64,
        rows: Result<Option<Rows>>,
        snapshot: Option<Snapshot>,
        ring: &mut Ring,
    ) {
        (self.pulls, self.asked) = (self.pulls - 1, self.asked - size as u64);
        if snapshot.is_some() {
            self.snapshot.clone_from(&snapshot);
        }
        let rows = match rows.transpose() {
            None => {
                self.phase = Phase::Ended;
                ring.find(job).and_then(|at| ring.remove(at));
                return;
            }
            Some(Ok(Rows::Samples(samples))) if samples.is_empty() => Err(error!(
                InvalidData,
                "the dataset gave a batch of no samples, without saying that the epoch has ended"
            )),
            Some(rows) => rows,
        };
        // A failed call spends the positions that it was asked for.
        let (start, count) = (self.position, rows.as_ref().map_or(size, Rows::len));
        self.position += count as u64;
        self.short.take_if(|short| job > short.newest_job);
        if self.drop_last && count < self.batch_size {
            self.short = Some(Short { job, newest_job: self.newest_job });
        }
        if let Some(slot) = ring.slot(job) {
            (slot.span, slot.snapshot) = (Span { start, end: self.position, rows: count, valid: count }, snapshot);
        }
        match rows {
            Ok(Rows::Samples(samples)) => {
                let (indices, samples) = ((start..self.position).collect(), samples.into_iter().map(Ok).collect());
                ring.request(job, seed, Input::Samples { indices, samples });
            }
            Ok(Rows::Whole { item, .. }) => ring.request(job, seed, Input::Whole(item)),
            Err(error) => ring.finish(job, Err(error), 0),
        }
    }
}
