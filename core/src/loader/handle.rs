//! The loader as its consumer holds it.

use alloc::{sync::Arc, vec::Vec};

use super::{Crew, Host, Listener, Lock, shared::Shared};
use crate::{
    ErrorKind, Result,
    dataset::Dataset,
    ensure,
    execute::Runner,
    options::{DataLoaderOptions, Environment, FullDataLoaderOptions},
    schedule::{Outcome, Poll, Scheduler, Stats, Taker, Task, Ticket},
    tensor::Batch,
};

/// Delivers a dataset's batches, epoch after epoch. Dropping it closes it, without waiting for running tasks.
pub struct Loader<H: Host> {
    shared: Arc<Shared<H>>,
}

impl<H: Host> Loader<H> {
    /// Resolves the options. The host must then see that `crew` has at least `options().threads` threads.
    pub fn new(dataset: &Dataset, options: DataLoaderOptions, host: &Environment, crew: &Arc<Crew<H>>) -> Result<Self> {
        let shared = Arc::new(Shared::new(Runner::new(dataset, options, host)?, crew));
        if shared.runner.options().threads > 0 {
            crew.join(&shared);
        }
        Ok(Self { shared })
    }

    /// The resolved options. A restore may change the seed: see [`seed`](Self::seed).
    pub fn options(&self) -> &FullDataLoaderOptions {
        self.shared.runner.options()
    }

    /// The dataset and the pool, for a host that runs the caller's lane.
    pub fn runner(&self) -> &Runner {
        &self.shared.runner
    }

    /// Waits for the next batch, or gives `None` at the epoch's end. After an error the epoch goes on.
    pub fn next_batch(&self) -> Result<Option<Batch>> {
        ensure!(!self.runner().has_caller_tasks(), State, "this dataset needs a host with an event loop");
        loop {
            let seen = self.shared.to_consumer.events();
            match self.poll() {
                (Poll::Batch(batch), _) => return Ok(Some(batch)),
                (Poll::Failed(error), _) => return Err(error),
                (Poll::End, _) => return Ok(None),
                (Poll::Pending { .. }, true) => {
                    self.take().into_iter().for_each(|task| self.run(task));
                    // Another thread may wait for this task's batch, or to close.
                    self.shared.to_consumer.notify(true);
                }
                (Poll::Pending { deadline_ns }, false) => self.wait(seen, deadline_ns),
            }
        }
    }

    fn wait(&self, seen: u32, deadline_ns: Option<u64>) {
        if !self.shared.to_consumer.linger(seen) {
            self.shared.to_consumer.sleep(seen, deadline_ns);
        }
    }

    /// Begins an iteration, and gives the rest of its epoch. See [`Scheduler::begin_iteration`].
    pub fn iter(&self) -> impl Iterator<Item = Result<Batch>> {
        let refusal = self.begin_iteration().err();
        let batches = refusal.is_none().then(|| core::iter::from_fn(|| self.next_batch().transpose()));
        refusal.map(Err).into_iter().chain(batches.into_iter().flatten())
    }

    /// Takes the next batch without waiting, and says whether there is a task to [`take`](Self::take).
    pub fn poll(&self) -> (Poll<Batch>, bool) {
        self.answer(false)
    }

    /// See [`Scheduler::begin_handover`]. Each batch that it gives must be followed by [`hand_over`](Self::hand_over).
    pub fn begin_handover(&self) -> Poll<Batch> {
        self.answer(true).0
    }

    /// See [`Scheduler::hand_over`].
    pub fn hand_over(&self, failure: Option<ErrorKind>) {
        let now_ns = H::now_ns();
        // Another thread may be waiting for the batch after this one.
        self.shared.update(self.options().repeats > 1, |scheduler| scheduler.hand_over(failure, now_ns));
    }

    /// See [`Scheduler::is_handing_over`].
    pub fn is_handing_over(&self) -> bool {
        self.inspect(Scheduler::is_handing_over)
    }

    fn answer(&self, host_hands_over: bool) -> (Poll<Batch>, bool) {
        // A repeat is copied outside the lock, and that can fail.
        let (now_ns, copies) = (H::now_ns(), self.options().repeats > 1);
        let (poll, has_task) = self.shared.update(false, |scheduler| {
            self.shared.note_request(scheduler);
            let poll =
                if host_hands_over || copies { scheduler.begin_handover(now_ns) } else { scheduler.poll(now_ns) };
            (poll, scheduler.has_task(Taker::Caller))
        });
        let poll = match poll {
            Poll::Batch(delivery) => match H::contain(|| delivery.into_batch(self.runner().pool())).flatten() {
                Ok(batch) => {
                    if copies && !host_hands_over {
                        self.hand_over(None);
                    }
                    Poll::Batch(batch)
                }
                Err(error) => {
                    self.hand_over(Some(error.kind()));
                    Poll::Failed(error)
                }
            },
            Poll::Failed(error) => Poll::Failed(error),
            Poll::End => Poll::End,
            Poll::Pending { deadline_ns } => Poll::Pending { deadline_ns },
        };
        (poll, has_task)
    }

    /// Makes the consumer's events wake a host that waits by its own means.
    pub fn listen(&self) -> Listener<H> {
        Listener::new(self.shared.to_consumer.clone())
    }

    /// Whether [`take`](Self::take) would give a task now, and whether the workers have tasks that may lead to one.
    pub fn outlook(&self) -> (bool, bool) {
        self.inspect(|scheduler| {
            (scheduler.has_task(Taker::Caller), scheduler.is_running() || scheduler.has_task(Taker::Worker(0)))
        })
    }

    /// A task for the consumer's thread.
    pub fn take(&self) -> Option<Task> {
        let now_ns = H::now_ns();
        self.shared.update(false, |scheduler| scheduler.take(Taker::Caller, now_ns))
    }

    /// Runs a task through [`Runner::run`] on this thread, and hands it back.
    pub fn run(&self, Task { ticket, work }: Task) {
        let outcome = self.shared.run(&ticket, work);
        self.hand_back(ticket, outcome);
    }

    /// See [`Scheduler::assign`].
    pub fn assign(&self, ticket: &mut Ticket) -> usize {
        self.shared.scheduler.with(|scheduler| scheduler.assign(ticket))
    }

    /// Hands back a task that the host ran itself.
    pub fn hand_back(&self, ticket: Ticket, outcome: Outcome) {
        let now_ns = H::now_ns();
        self.shared.update(false, |scheduler| scheduler.hand_back(ticket, outcome, now_ns));
    }

    /// See [`Scheduler::begin_iteration`].
    pub fn begin_iteration(&self) -> Result<()> {
        self.shared.update(false, Scheduler::begin_iteration)
    }

    /// See [`Scheduler::ask`].
    pub fn ask(&self) {
        let now_ns = H::now_ns();
        self.shared.scheduler.with(|scheduler| {
            self.shared.note_request(scheduler);
            scheduler.ask(now_ns);
        });
    }

    /// Whether its consumer waits for a batch, or is about to: it was the last among its crew's loaders to be asked, or is asked in turn with that one.
    /// Its tasks then go before those of loaders that only prefetch: see [`Precedence`](super::Precedence).
    pub fn is_awaited(&self) -> bool {
        self.shared.is_awaited()
    }

    /// Gives up the memory of what was prefetched, and of the pool. See [`Scheduler::suspend`].
    pub fn suspend(&self) {
        self.runner().pool().close();
        self.seek(Scheduler::suspend);
    }

    /// See [`Scheduler::set_epoch`].
    pub fn set_epoch(&self, epoch: u64) -> Result<()> {
        self.seek(|scheduler| scheduler.set_epoch(epoch))
    }

    /// See [`Scheduler::save`].
    pub fn save(&self) -> Result<Vec<u8>> {
        self.inspect(Scheduler::save)
    }

    /// See [`Scheduler::restore`].
    pub fn restore(&self, checkpoint: &[u8]) -> Result<()> {
        self.seek(|scheduler| scheduler.restore(checkpoint))
    }

    /// See [`Scheduler::restore_all`].
    pub fn restore_all(&self, checkpoints: &[&[u8]]) -> Result<()> {
        self.seek(|scheduler| scheduler.restore_all(checkpoints))
    }

    /// The seed in use.
    pub fn seed(&self) -> u64 {
        self.inspect(Scheduler::seed)
    }

    /// See [`Scheduler::epoch`].
    pub fn epoch(&self) -> u64 {
        self.inspect(Scheduler::epoch)
    }

    /// See [`Scheduler::position`].
    pub fn position(&self) -> u64 {
        self.inspect(Scheduler::position)
    }

    /// See [`Scheduler::len`].
    pub fn len(&self) -> Option<u64> {
        self.inspect(Scheduler::len)
    }

    /// See [`Scheduler::stats`].
    pub fn stats(&self) -> Stats {
        self.inspect(|scheduler| scheduler.stats(H::now_ns()))
    }

    /// Cancels all work, and wakes a consumer that waits on another thread. Delivered batches stay valid.
    pub fn close(&self) {
        self.seek(Scheduler::close);
        self.shared.crew.leave(&self.shared);
        self.runner().pool().close();
    }

    /// Whether a worker is in the middle of a task.
    pub fn is_running(&self) -> bool {
        self.inspect(Scheduler::is_running)
    }

    /// After [`close`](Self::close), waits until no task runs. False if the deadline came first.
    pub fn wait_until_idle(&self, deadline_ns: Option<u64>) -> bool {
        loop {
            let seen = self.shared.to_consumer.events();
            if !self.is_running() {
                return true;
            }
            if deadline_ns.is_some_and(|deadline_ns| H::now_ns() >= deadline_ns) {
                return false;
            }
            self.shared.to_consumer.sleep(seen, deadline_ns);
        }
    }

    fn inspect<R>(&self, read: impl FnOnce(&Scheduler) -> R) -> R {
        self.shared.scheduler.with(|scheduler| read(scheduler))
    }

    /// A consumer that waits on another thread must poll again, or the new place would never start to load.
    fn seek<R>(&self, change: impl FnOnce(&mut Scheduler) -> R) -> R {
        let result = self.shared.update(false, change);
        self.shared.to_consumer.notify(true);
        result
    }
}

impl<H: Host> Drop for Loader<H> {
    fn drop(&mut self) {
        self.close();
    }
}
