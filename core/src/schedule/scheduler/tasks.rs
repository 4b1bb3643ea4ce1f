//! The workers' side: taking tasks and handing their outcomes back.

use alloc::vec::Vec;

use super::{Feed, Scheduler};
use crate::{
    error,
    schedule::{Block, Lane, Outcome, Task, Ticket, Work, task::TaskKey},
};

const BRIEF_GATHER_NS: u64 = 200_000;

/// Who asks for a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Taker {
    /// One of the host's threads, with the worker id that it prefers. If that id is in use, it gets another.
    Worker(usize),
    /// The consumer's thread. It gets the caller's lane, and the workers' too where there are no threads.
    Caller,
}

impl Scheduler {
    /// The lane that `taker` could take from now.
    fn lane_for(&self, taker: Taker) -> Option<Lane> {
        let front = self.next_in(Lane::Worker);
        match taker {
            Taker::Worker(_) => (front.is_some() && self.worker_loads.contains(&0)).then_some(Lane::Worker),
            Taker::Caller if front.is_some_and(|key| self.setup.options().threads == 0 || self.may_help(key)) => {
                Some(Lane::Worker)
            }
            Taker::Caller => self.next_in(Lane::Caller).filter(|&next| !self.is_early(next)).map(|_| Lane::Caller),
        }
    }

    /// The oldest task of `lane`, unless its batch must wait for memory.
    fn next_in(&self, lane: Lane) -> Option<TaskKey> {
        let is_postponed = |job: u64| self.first_postponed_job.is_some_and(|first| job >= first);
        self.ring.peek(lane).filter(|key| !key.job().is_some_and(is_postponed))
    }

    /// Whether the workers have so many tasks queued that fetching the bytes for the task `key` can wait.
    fn is_early(&self, key: TaskKey) -> bool {
        self.setup.traits().needs_fetching && matches!(key, TaskKey::Chunk { .. }) && self.queued() >= self.budget.lead
    }

    /// A waiting consumer makes batches that need none of the user's code: gathers that take less than its wait would,
    /// and, while every worker is busy with a long chunk, stacks of the samples that are already there.
    fn may_help(&self, key: TaskKey) -> bool {
        let options = self.setup.options();
        let stacks = self.setup.only_stacks() && !self.worker_loads.contains(&0);
        let gathers = self.setup.only_gathers()
            && options.timeout.is_none()
            && self.budget.time_for(options.batch_size) < BRIEF_GATHER_NS;
        matches!(key, TaskKey::Job(_)) && self.is_waited_for() && (stacks || gathers)
    }

    /// Whether [`take`](Self::take) would give `taker` a task.
    pub fn has_task(&self, taker: Taker) -> bool {
        self.lane_for(taker).is_some()
    }

    /// The tasks that wait for a worker.
    fn queued(&self) -> usize {
        self.ring.queued(Lane::Worker)
    }

    /// Whether any task of the workers' lane is running.
    pub fn is_running(&self) -> bool {
        self.running > 0
    }

    /// The task that helps the oldest batch.
    pub fn take(&mut self, taker: Taker, now_ns: u64) -> Option<Task> {
        let Some((lane, (key, work))) = self.lane_for(taker).and_then(|lane| Some((lane, self.ring.pop(lane)?))) else {
            if taker != Taker::Caller {
                self.budget.cramped |= self.ring.len() >= self.budget.depth();
                self.budget.saw_idle_worker();
            }
            return None;
        };
        let worker_id = match taker {
            Taker::Worker(own) if self.worker_loads.get(own) == Some(&0) => Some(own),
            Taker::Worker(_) => self.worker_loads.iter().position(|&tasks| tasks == 0),
            Taker::Caller => None,
        };
        Some(self.issue((key, work), lane, worker_id, now_ns))
    }

    /// Gives a task of the caller's to the worker that has the fewest, and says which that is. The host carries it there.
    pub fn assign(&mut self, ticket: &mut Ticket) -> usize {
        self.count(ticket, false);
        ticket.worker_id = (0..self.worker_loads.len()).min_by_key(|&worker| self.worker_loads[worker]);
        self.count(ticket, true);
        ticket.worker_id.unwrap_or(0)
    }

    fn issue(&mut self, (key, work): (TaskKey, Work), lane: Lane, worker_id: Option<usize>, now_ns: u64) -> Task {
        let rows = match &work {
            _ if key.job().is_none() => 0,
            Work::Open(request) => request.span.rows,
            Work::Continue(rest) => rest.rows,
            _ => 0,
        };
        let is_due_next = self.ring.slots().front().map(|slot| slot.job) == key.job();
        let (parts, batches_at_hand) = (self.budget.parts(rows), if is_due_next { 1 } else { self.ring.len().max(1) });
        let ticket = Ticket {
            key,
            lane,
            generation: self.generation,
            worker_id,
            taken_ns: now_ns,
            rows,
            parts,
            batches_at_hand,
        };
        self.meter.advance(now_ns);
        self.count(&ticket, true);
        Task { ticket, work }
    }

    /// Keeps the counts of what is running, as a task starts or ends.
    fn count(&mut self, ticket: &Ticket, starts: bool) {
        let step = |count: &mut usize| *count = if starts { *count + 1 } else { *count - 1 };
        if let Some(worker_id) = ticket.worker_id {
            step(&mut self.worker_loads[worker_id]);
            if self.worker_loads[worker_id] == usize::from(starts) {
                step(&mut self.meter.busy_workers);
            }
        }
        if ticket.lane == Lane::Worker {
            step(&mut self.running);
        }
        if let (Feed::Stateful(stateful), TaskKey::Start | TaskKey::Pull { .. }) = (&mut self.feed, ticket.key) {
            step(&mut stateful.running);
        }
        if let Some(slot) = ticket.key.job().and_then(|job| self.ring.slot(job)) {
            step(&mut slot.running);
        }
    }

    /// Takes what came of a task. An outcome from before a seek is discarded.
    pub fn hand_back(&mut self, ticket: Ticket, outcome: Outcome, now_ns: u64) {
        self.accept(ticket, outcome, now_ns);
        self.fill();
        self.budget.cramped |= self.setup.has_caller_tasks() && self.ring.finished() >= self.budget.depth();
    }

    fn accept(&mut self, ticket: Ticket, outcome: Outcome, now_ns: u64) {
        self.meter.advance(now_ns);
        self.count(&ticket, false);
        let took_ns = now_ns.saturating_sub(ticket.taken_ns);
        if ticket.generation == self.generation {
            let made_rows = !matches!(outcome, Outcome::Continues { made_rows: false, .. });
            if ticket.lane == Lane::Worker && ticket.rows > 0 && made_rows {
                self.budget.saw_rows(ticket.rows, took_ns);
            }
            self.apply(ticket.key, outcome);
            self.budget.was_ahead |= ticket.lane == Lane::Caller && self.is_early(ticket.key);
        } else {
            self.budget.stale -= usize::from(ticket.lane == Lane::Worker);
            self.ring.discard(outcome);
        }
    }

    fn apply(&mut self, key: TaskKey, outcome: Outcome) {
        let (ring, seed) = (&mut self.ring, self.seed);
        match (key, outcome, &mut self.feed) {
            (TaskKey::Job(job), Outcome::Built { batch, bytes }, _) if self.budget.refuses(bytes) => {
                let limit = self.budget.limit;
                let error = error!(
                    Memory,
                    [batch_size, memory_limit],
                    "a batch takes {bytes} bytes, but {memory_limit} is {limit}: raise it, or lower {batch_size}"
                );
                ring.discard(batch);
                ring.finish(job, Err(error), 0);
            }
            (TaskKey::Job(job), Outcome::Built { batch, bytes }, _) => {
                self.budget.saw_batch(bytes);
                ring.finish(job, Ok(batch), bytes);
            }
            (
                TaskKey::Job(_) | TaskKey::Chunk { .. } | TaskKey::Shard { .. } | TaskKey::Preview { .. },
                Outcome::Continues { rest, .. },
                _,
            ) => {
                for continuation in rest {
                    continuation.fetched_bytes.into_iter().for_each(|bytes| self.budget.saw_fetch(bytes));
                    ring.queue(continuation.lane, key, Work::Continue(continuation));
                }
            }
            (TaskKey::Plan { epoch }, Outcome::Planned(plan), Feed::Planned(planned)) => {
                planned.planned(epoch, Ok(plan))
            }
            (TaskKey::Chunk { epoch, share }, Outcome::Loaded(chunk), Feed::Planned(planned)) => {
                planned.loaded(epoch, share, Ok(chunk), ring);
            }
            (TaskKey::Start, Outcome::Started(snapshot), Feed::Stateful(stateful)) => {
                stateful.started(Ok(snapshot), &mut self.reorder.progress, ring);
            }
            (TaskKey::Pull { job, size }, Outcome::Pulled { rows, snapshot }, Feed::Stateful(stateful)) => {
                stateful.pulled((job, size), seed, rows, snapshot, ring);
            }
            (TaskKey::Shard { source, reader }, Outcome::Read(block), Feed::Stream(stream)) => {
                stream.read((source, reader), block)
            }
            (TaskKey::Shard { source, reader }, Outcome::Loaded(chunk), Feed::Stream(stream)) => {
                stream.loaded((source, reader), chunk, ring)
            }
            (TaskKey::Preview { source, window, first, .. }, Outcome::Previewed(findings), Feed::Stream(stream)) => {
                stream.previewed(source, (window, first), findings, ring)
            }
            (key, outcome, feed) => {
                let error = match outcome {
                    Outcome::Failed(error) => error,
                    _ => error!(Crashed, "the host's outcome does not answer its task"),
                };
                match (key, feed) {
                    (TaskKey::Plan { epoch }, Feed::Planned(planned)) => planned.planned(epoch, Err(error)),
                    (TaskKey::Chunk { epoch, share }, Feed::Planned(planned)) => {
                        planned.loaded(epoch, share, Err(error), ring)
                    }
                    (TaskKey::Start, Feed::Stateful(stateful)) => {
                        stateful.started(Err(error), &mut self.reorder.progress, ring)
                    }
                    (TaskKey::Pull { job, size }, Feed::Stateful(stateful)) => {
                        stateful.pulled((job, size), seed, Err(error), None, ring);
                    }
                    (TaskKey::Shard { source, reader }, Feed::Stream(stream)) => {
                        stream.read((source, reader), Block { entries: Vec::new(), rest: Err(error) })
                    }
                    (TaskKey::Preview { source, window, first, count }, Feed::Stream(stream)) => stream.previewed(
                        source,
                        (window, first),
                        (0..count).map(|_| Err(error.clone())).collect(),
                        ring,
                    ),
                    _ => key.job().into_iter().for_each(|job| ring.finish(job, Err(error.clone()), 0)),
                }
            }
        }
    }
}
