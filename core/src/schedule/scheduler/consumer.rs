//! The consumer's side: asking for the next batch.

use core::time::Duration;

use super::{Feed, Iteration, Scheduler};
use crate::{Error, ErrorKind, Result, ensure, error, schedule::Delivery};

/// The answer to a request for a batch.
pub enum Poll<T = Delivery> {
    /// The next batch.
    Batch(T),
    /// An error in a batch's place, or a timeout. The epoch goes on.
    Failed(Error),
    /// The epoch is over. Asking again begins the next.
    End,
    /// Nothing yet. Ask again when a task has been handed back, and by the deadline at the latest.
    Pending {
        /// When `timeout` expires.
        deadline_ns: Option<u64>,
    },
}

/// A batch that has left the ring, and that the host is still copying or collating.
#[derive(Clone, Copy)]
pub(super) struct Handover {
    samples: u64,
    pub bytes: u64,
}

impl Scheduler {
    /// Begins an iteration. If the one before stopped early without an error, the rest of its epoch is passed over.
    pub fn begin_iteration(&mut self) -> Result<()> {
        self.check_open()?;
        self.meter.abandon_wait();
        if self.iteration != Iteration::Running {
            return Ok(());
        }
        if self.is_exhausted() {
            self.next_epoch();
            return Ok(());
        }
        let epoch = self.epoch();
        ensure!(
            self.setup.options().world_size == 1,
            State,
            "this rank left epoch {epoch} early, and the others may not have: set the epoch before iterating again"
        );
        self.set_epoch(epoch + 1)
    }

    /// Says that the consumer has begun to wait. [`poll`](Self::poll) does so too.
    pub fn ask(&mut self, now_ns: u64) {
        self.meter.ask(now_ns);
    }

    /// Whether the consumer has asked for a batch, and has no answer yet.
    pub fn is_waited_for(&self) -> bool {
        self.meter.is_waiting()
    }

    /// Takes the next batch, if it is there. It counts as delivered at once.
    pub fn poll(&mut self, now_ns: u64) -> Poll {
        self.answer(now_ns, false)
    }

    /// As [`poll`](Self::poll), for a host that has more to do before the consumer has the batch, such as copying it.
    /// The batch counts as delivered only from [`hand_over`](Self::hand_over). Until then the consumer is still
    /// waiting: polling gives no other batch, and the timeout applies.
    pub fn begin_handover(&mut self, now_ns: u64) -> Poll {
        self.answer(now_ns, true)
    }

    /// Says that the consumer now has the batch from [`begin_handover`](Self::begin_handover), or an error of the kind
    /// `failure` in its place. It does nothing if a seek has come between.
    pub fn hand_over(&mut self, failure: Option<ErrorKind>, now_ns: u64) {
        if let Some(Handover { samples, .. }) = self.handover.take() {
            self.count_answer(failure.map_or(Ok(samples), Err), now_ns);
        }
    }

    /// Whether a batch from [`begin_handover`](Self::begin_handover) is still wanted. A seek or closing ends that.
    pub fn is_handing_over(&self) -> bool {
        self.handover.is_some()
    }

    fn answer(&mut self, now_ns: u64, in_two_steps: bool) -> Poll {
        if let Err(error) = self.check_open() {
            return Poll::Failed(error);
        }
        let since_ns = self.meter.ask(now_ns);
        if self.handover.is_some() {
            return self.keep_waiting(since_ns, now_ns);
        }
        if self.iteration == Iteration::Restored && self.is_exhausted() {
            // A stateful dataset's checkpoint may have been saved after the epoch's last batch, before the end was known.
            self.next_epoch();
        }
        if !self.active {
            self.active = true;
            self.setup.pool().reopen();
            self.fill();
        }
        if let Feed::Stream(stream) = &mut self.feed
            && stream.go_on(&self.ring)
        {
            self.fill();
        }
        let held = self.held();
        match self.reorder.take(&mut self.ring, held) {
            Some(Ok(delivery)) => {
                let samples = delivery.batch().size() as u64;
                if in_two_steps {
                    self.handover = Some(Handover { samples, bytes: delivery.batch().bytes() as u64 });
                    self.fill();
                } else {
                    self.count_answer(Ok(samples), now_ns);
                }
                Poll::Batch(delivery)
            }
            Some(Err(error)) => {
                self.count_answer(Err(error.kind()), now_ns);
                Poll::Failed(error)
            }
            None if self.is_exhausted() => {
                self.next_epoch();
                self.end_wait(now_ns);
                Poll::End
            }
            None => self.keep_waiting(since_ns, now_ns),
        }
    }

    /// The consumer has been given a batch of so many samples, or an error.
    fn count_answer(&mut self, answer: Result<u64, ErrorKind>, now_ns: u64) {
        if let Ok(samples) = answer {
            self.meter.deliver(samples, now_ns);
        }
        self.reorder.has_undelivered = answer.is_err_and(ErrorKind::is_transient);
        self.iteration = if answer.is_ok() { Iteration::Running } else { Iteration::Paused };
        self.end_wait(now_ns);
    }

    fn end_wait(&mut self, now_ns: u64) {
        self.meter.answer(now_ns);
        self.fill();
    }

    /// The answer to a consumer that has waited since `since_ns`, when there is nothing to give it.
    fn keep_waiting(&mut self, since_ns: u64, now_ns: u64) -> Poll {
        let timeout = self.setup.options().timeout;
        let deadline_ns =
            timeout.map(|timeout| since_ns.saturating_add(timeout.as_nanos().try_into().unwrap_or(u64::MAX)));
        if let Some(timeout) = timeout.filter(|_| deadline_ns <= Some(now_ns)) {
            self.meter.answer(now_ns);
            // After an error, the consumer's next iteration goes on in this epoch.
            if self.iteration == Iteration::Running {
                self.iteration = Iteration::Paused;
            }
            return Poll::Failed(self.timed_out(timeout));
        }
        if self.handover.is_none() {
            let max_jobs = self.budget.max_jobs;
            self.budget.saw_wait();
            if self.budget.max_jobs > max_jobs {
                self.fill();
            }
        }
        Poll::Pending { deadline_ns }
    }

    /// Whether [`poll`](Self::poll) would answer at once.
    pub fn has_answer(&self) -> bool {
        self.closed
            || (self.handover.is_none() && (self.reorder.has_delivery(&self.ring, self.held()) || self.is_exhausted()))
    }

    /// Whether every batch of the consumer's epoch has left the ring.
    pub(super) fn is_exhausted(&self) -> bool {
        let progress = &self.reorder.progress;
        match &self.feed {
            Feed::Planned(planned) => progress.holes.is_empty() && planned.stride.span(progress.next).is_none(),
            _ if self.ring.len() > 0 || self.reorder.is_repeating() => false,
            Feed::Stateful(stateful) => stateful.has_ended(),
            Feed::Stream(stream) => stream.has_ended(),
        }
    }

    fn timed_out(&self, timeout: Duration) -> Error {
        let error = |what: &str| error!(Timeout, "no batch came within the timeout of {timeout:?}: {what}");
        if self.handover.is_some() {
            return error(match self.setup.options().stack {
                true => "the batch is still being copied",
                false => "collate has not returned",
            });
        }
        let held = self.held();
        let slot = self.ring.slots().iter().find(|slot| slot.epoch == self.epoch() && Some(slot.job) != held);
        if let Some(index) = slot.and_then(|slot| slot.watch.as_ref()?.awaited()) {
            return error("this sample is still awaited").at_sample(index);
        }
        match (&self.feed, slot) {
            (Feed::Stateful(stateful), _) if stateful.is_starting() => {
                error("the dataset's reset, or a call from before it, has not returned")
            }
            (Feed::Stateful(_), Some(slot)) => {
                error("the stream has not given this sample yet").at_sample(slot.span.start)
            }
            (Feed::Planned(planned), _) if let Some((noun, chunk)) = planned.awaited_chunk() => {
                error("it is still loading").in_chunk(noun, chunk)
            }
            (Feed::Stream(stream), None) => {
                stream.blame_wait(error("it is still being read")).unwrap_or_else(|| error("a filter has not returned"))
            }
            _ => error("no worker has begun it yet"),
        }
    }
}
