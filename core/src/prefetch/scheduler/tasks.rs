//! The workers' side: taking tasks and handing their outcomes back.

use super::{Feed, Scheduler};
use crate::{
    error,
    prefetch::{Lane, Outcome, Task, Ticket, Work, task::Subject},
};

const BRIEF_GATHER_NS: u64 = 200_000;
/// One that it works on, and one that waits.
const PARCELS_PER_HELPER: usize = 2;

/// Who asks for a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Taker {
    /// One of the host's threads. It gets the worker's number that it names if that is free, and else another.
    Worker(usize),
    /// The consumer's thread. It gets the caller's lane, and the workers' too where there are no threads.
    Caller,
}

impl Scheduler {
    /// The lane that `taker` could take from now.
    fn lane_for(&self, taker: Taker) -> Option<Lane> {
        let front = self.next_in(Lane::Worker);
        match taker {
            Taker::Worker(_) => (front.is_some() && self.seats.contains(&0)).then_some(Lane::Worker),
            Taker::Caller
                if front.is_some_and(|subject| self.runner.options().threads == 0 || self.may_help(subject)) =>
            {
                Some(Lane::Worker)
            }
            Taker::Caller => self.next_in(Lane::Caller).filter(|&next| !self.is_early(next)).map(|_| Lane::Caller),
        }
    }

    /// The oldest task of `lane`, unless its batch must wait for memory.
    fn next_in(&self, lane: Lane) -> Option<Subject> {
        let is_postponed = |job: u64| self.first_postponed_job.is_some_and(|first| job >= first);
        self.ring.peek(lane).filter(|subject| !subject.job().is_some_and(is_postponed))
    }

    /// Whether the workers have so much to do that the bytes of this subject can wait.
    fn is_early(&self, subject: Subject) -> bool {
        self.runner.traits().needs_fetching
            && matches!(subject, Subject::Unit { .. })
            && self.queued() >= self.budget.lead
    }

    /// A waiting consumer makes batches that need none of the user's code: gathers that take less than its wait would,
    /// and, while every worker is busy with a long unit, stacks of the samples that are already there.
    fn may_help(&self, subject: Subject) -> bool {
        let options = self.runner.options();
        let stacks = self.runner.only_stacks() && !self.seats.contains(&0);
        let gathers = self.runner.only_gathers()
            && options.timeout.is_none()
            && self.budget.time_for(options.batch_size) < BRIEF_GATHER_NS;
        matches!(subject, Subject::Job(_)) && self.meter.waiting_since_ns.is_some() && (stacks || gathers)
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
        let Some((lane, (subject, work))) = self.lane_for(taker).and_then(|lane| Some((lane, self.ring.pop(lane)?)))
        else {
            if taker != Taker::Caller {
                self.budget.cramped |= self.ring.len() >= self.budget.depth();
                self.budget.saw_idle_worker();
            }
            return None;
        };
        let seat = match taker {
            Taker::Worker(own) if self.seats.get(own) == Some(&0) => Some(own),
            Taker::Worker(_) => self.seats.iter().position(|&tasks| tasks == 0),
            Taker::Caller => None,
        };
        Some(self.issue((subject, work), lane, seat, now_ns))
    }

    /// Says that the caller has sent its task to `helper`, so that the statistics count it as that one's.
    pub(crate) fn lend(&mut self, ticket: &mut Ticket, helper: usize) {
        self.count(ticket, false);
        ticket.seat = (helper < self.seats.len()).then_some(helper);
        self.count(ticket, true);
    }

    /// Counts time that helpers have worked outside any task of theirs, as when they answer the caller's closures.
    pub(crate) fn credit(&mut self, busy_ns: u64) {
        self.meter.busy_ns += busy_ns;
    }

    fn issue(&mut self, (subject, mut work): (Subject, Work), lane: Lane, seat: Option<usize>, now_ns: u64) -> Task {
        let rows = match &mut work {
            Work::Open(request) => {
                request.parts = self.parts(subject, request.span.rows);
                request.span.rows
            }
            Work::Part(part) => part.len(),
            _ => 0,
        };
        let ticket = Ticket { subject, lane, generation: self.generation, seat, taken_ns: now_ns, rows };
        self.count(&ticket, true);
        Task { ticket, work }
    }

    /// Pieces that lie outside must be joined, so such a batch is cut only if it is due next or others are too few to share.
    fn parts(&self, subject: Subject, rows: usize) -> usize {
        if !self.runner.sends_rows() {
            return self.budget.parts(rows);
        }
        let is_next = self.ring.slots().front().map(|slot| slot.job) == subject.job();
        let sharing = if self.runner.has_outside() && !is_next { self.ring.len() } else { 1 };
        (PARCELS_PER_HELPER * self.runner.options().helpers).div_ceil(sharing.max(1))
    }

    /// Keeps the counts of what is running, as a task starts or ends.
    fn count(&mut self, ticket: &Ticket, starts: bool) {
        let step = |count: &mut usize| *count = if starts { *count + 1 } else { *count - 1 };
        if let Some(seat) = ticket.seat {
            step(&mut self.seats[seat]);
        }
        if ticket.lane == Lane::Worker {
            step(&mut self.running);
        }
        if let (Feed::Stream(stream), Subject::Start | Subject::Pull { .. }) = (&mut self.feed, ticket.subject) {
            step(&mut stream.running);
        }
        if let Some(slot) = ticket.subject.job().and_then(|job| self.ring.slot(job)) {
            step(&mut slot.running);
        }
    }

    /// Takes what came of a task. An outcome from before a seek is discarded.
    pub fn hand_back(&mut self, ticket: Ticket, outcome: Outcome, now_ns: u64) {
        self.accept(ticket, outcome, now_ns);
        self.fill();
        self.budget.cramped |=
            (self.runner.traits().uses_caller() || self.runner.sends()) && self.ring.finished() >= self.budget.depth();
    }

    fn accept(&mut self, ticket: Ticket, outcome: Outcome, now_ns: u64) {
        self.count(&ticket, false);
        let took_ns = now_ns.saturating_sub(ticket.taken_ns);
        self.meter.busy_ns += ticket.seat.map_or(0, |_| took_ns);
        if ticket.generation == self.generation {
            let only_split =
                matches!(&outcome, Outcome::Parts(parts) if parts.len() > 1) || matches!(outcome, Outcome::Next(_));
            if ticket.lane == Lane::Worker && ticket.rows > 0 && !only_split {
                self.budget.saw_rows(ticket.rows, took_ns);
            }
            self.apply(ticket.subject, outcome);
            self.budget.was_ahead |= ticket.lane == Lane::Caller && self.is_early(ticket.subject);
        } else {
            self.budget.stale -= usize::from(ticket.lane == Lane::Worker);
            self.ring.discard(outcome);
        }
    }

    fn apply(&mut self, subject: Subject, outcome: Outcome) {
        let (ring, seed) = (&mut self.ring, self.seed);
        match (subject, outcome, &mut self.feed) {
            (Subject::Job(job), Outcome::Built { batch, bytes }, _) if self.budget.refuses(bytes) => {
                let limit = self.budget.limit;
                let error = error!(
                    Memory,
                    "a batch takes {bytes} bytes, but memory_limit is {limit}: raise it, or lower batch_size"
                );
                ring.discard(batch);
                ring.finish(job, Err(error), 0);
            }
            (Subject::Job(job), Outcome::Built { batch, bytes }, _) => {
                self.budget.saw_batch(bytes);
                ring.finish(job, Ok(batch), bytes);
            }
            (Subject::Job(_), Outcome::Parts(parts), _) => {
                parts.into_iter().for_each(|part| ring.queue(part.lane(), subject, Work::Part(part.into())));
            }
            (_, Outcome::Next(work), _) if matches!(*work, Work::Fetch(_) | Work::Send(_)) => {
                ring.queue(Lane::Caller, subject, *work)
            }
            (_, Outcome::Next(mut work), _) => {
                // A unit's files are part of its own estimate.
                self.budget.saw_fetch(subject.job().and(work.reads()).map_or(0, |reads| reads.bytes()));
                ring.queue(Lane::Worker, subject, *work);
            }
            (Subject::Plan { epoch }, Outcome::Planned(plan), Feed::Planned(planned)) => {
                planned.planned(epoch, Ok(plan))
            }
            (Subject::Unit { epoch, piece }, Outcome::Loaded(unit), Feed::Planned(planned)) => {
                planned.loaded(epoch, piece, Ok(unit), ring);
            }
            (Subject::Start, Outcome::Started(snapshot), Feed::Stream(stream)) => {
                stream.started(Ok(snapshot), &mut self.reorder.progress, ring);
            }
            (Subject::Pull { job, size }, Outcome::Pulled { rows, snapshot }, Feed::Stream(stream)) => {
                stream.pulled((job, size), seed, rows, snapshot, ring);
            }
            (subject, outcome, feed) => {
                let error = match outcome {
                    Outcome::Failed(error) => error,
                    _ => error!(Crashed, "the host's outcome does not answer its task"),
                };
                match (subject, feed) {
                    (Subject::Plan { epoch }, Feed::Planned(planned)) => planned.planned(epoch, Err(error)),
                    (Subject::Unit { epoch, piece }, Feed::Planned(planned)) => {
                        planned.loaded(epoch, piece, Err(error), ring)
                    }
                    (Subject::Start, Feed::Stream(stream)) => {
                        stream.started(Err(error), &mut self.reorder.progress, ring)
                    }
                    (Subject::Pull { job, size }, Feed::Stream(stream)) => {
                        stream.pulled((job, size), seed, Err(error), None, ring);
                    }
                    _ => subject.job().into_iter().for_each(|job| ring.finish(job, Err(error.clone()), 0)),
                }
            }
        }
    }
}
