//! The slots of the batches that are under way, and the tasks that are ready to run for them.

use alloc::{boxed::Box, collections::VecDeque, sync::Arc, vec::Vec};

use super::{
    Lane, Request, Snapshot, Work,
    stream::Place,
    task::{Input, TaskKey, Watch},
};
use crate::{Result, sampler::Span, tensor::Batch};

/// One batch between its request and its delivery.
pub(super) struct Slot {
    pub job: u64,
    pub epoch: u64,
    pub span: Span,
    pub result: Option<Result<Batch>>,
    pub bytes: u64,
    /// Its tasks that are running now.
    pub running: usize,
    pub watch: Option<Watch>,
    /// A stateful dataset's state just after this batch.
    pub snapshot: Option<Snapshot>,
    /// Where a stream stands just after this batch.
    pub place: Option<Arc<Place>>,
}

/// Values whose destructors may run the user's code or free much memory, kept for dropping outside the lock.
pub type Trash = Vec<Box<dyn Send>>;

/// Slots in the order of their requests.
///
/// Job numbers only grow and are never used twice, so a late outcome cannot land in another batch's slot. Unordered
/// delivery frees slots from the middle, which lets later batches go on passing a slow one.
#[derive(Default)]
pub(super) struct Ring {
    slots: VecDeque<Slot>,
    next_job: u64,
    finished: usize,
    finished_bytes: u64,
    /// For each lane, in the order of [`TaskKey::urgency`].
    ready: [VecDeque<(TaskKey, Work)>; 2],
    watching: bool,
    pub trash: Trash,
}

impl Ring {
    /// `watching` makes jobs record which rows are unfinished.
    pub fn new(watching: bool) -> Self {
        Self { watching, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// The slots that have their result.
    pub fn finished(&self) -> usize {
        self.finished
    }

    pub fn slots(&self) -> &VecDeque<Slot> {
        &self.slots
    }

    /// The bytes that the ring holds, counting `each` for a batch that is not finished yet.
    pub fn bytes(&self, each: u64) -> u64 {
        self.finished_bytes.saturating_add(each.saturating_mul((self.len() - self.finished) as u64))
    }

    /// Adds a slot, and gives its job number.
    pub fn push(&mut self, epoch: u64, span: Span) -> u64 {
        let job = self.next_job;
        self.next_job += 1;
        self.slots.push_back(Slot {
            job,
            epoch,
            span,
            result: None,
            bytes: 0,
            running: 0,
            watch: None,
            snapshot: None,
            place: None,
        });
        job
    }

    pub fn find(&self, job: u64) -> Option<usize> {
        // Ordered delivery leaves no gaps in the ring, so the slot can usually be computed from the job's number.
        let guess = usize::try_from(job.checked_sub(self.slots.front()?.job)?).ok();
        guess
            .filter(|&at| self.slots.get(at).is_some_and(|slot| slot.job == job))
            .or_else(|| self.slots.binary_search_by_key(&job, |slot| slot.job).ok())
    }

    pub fn slot(&mut self, job: u64) -> Option<&mut Slot> {
        self.find(job).map(|at| &mut self.slots[at])
    }

    /// Queues the making of `job`'s batch.
    pub fn request(&mut self, job: u64, seed: u64, input: Input) {
        let watch = self.watching.then(Watch::default);
        let Some(slot) = self.slot(job) else { return };
        slot.watch.clone_from(&watch);
        let request = Request { seed, epoch: slot.epoch, span: slot.span, input, watch };
        self.queue(Lane::Worker, TaskKey::Job(job), Work::Open(request));
    }

    /// Stores `job`'s result, unless it has one or is gone.
    pub fn finish(&mut self, job: u64, result: Result<Batch>, bytes: u64) {
        match self.slot(job).filter(|slot| slot.result.is_none()) {
            Some(slot) => (slot.result, slot.bytes) = (Some(result), bytes),
            None => return self.discard(result),
        }
        self.finished += 1;
        self.finished_bytes += bytes;
    }

    pub fn remove(&mut self, at: usize) -> Option<Slot> {
        let slot = self.slots.remove(at)?;
        self.finished -= usize::from(slot.result.is_some());
        self.finished_bytes -= slot.bytes;
        Some(slot)
    }

    pub fn queue(&mut self, lane: Lane, key: TaskKey, work: Work) {
        let ready = &mut self.ready[lane as usize];
        if ready.back().is_none_or(|(last, _)| last.urgency() <= key.urgency()) {
            ready.push_back((key, work));
        } else {
            ready.insert(ready.partition_point(|(other, _)| other.urgency() <= key.urgency()), (key, work));
        }
    }

    pub fn queued(&self, lane: Lane) -> usize {
        self.ready[lane as usize].len()
    }

    pub fn peek(&self, lane: Lane) -> Option<TaskKey> {
        self.ready[lane as usize].front().map(|(key, _)| *key)
    }

    pub fn pop(&mut self, lane: Lane) -> Option<(TaskKey, Work)> {
        self.ready[lane as usize].pop_front()
    }

    pub fn discard(&mut self, value: impl Send + 'static) {
        self.trash.push(Box::new(value));
    }

    /// Discards every slot and queued task.
    pub fn clear(&mut self) {
        let contents = (core::mem::take(&mut self.slots), core::mem::take(&mut self.ready));
        (self.finished, self.finished_bytes) = (0, 0);
        self.discard(contents);
    }
}
