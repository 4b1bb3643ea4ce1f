//! Drives a scheduler with pretend workers and a virtual clock.

use std::{cell::Cell, sync::Arc};

use batchline_core::{
    Result,
    dataset::Dataset,
    execute::{Need, Pending, Runner, transport::Replica},
    options::{DataKind, DataLoaderOptions, Environment},
    random::{Key, Random},
    schedule::{Lane, Outcome, Poll, Scheduler, SlotState, Stats, Taker, Task, Ticket},
    tensor::Batch,
};

use crate::{
    isolation::{Module, joined, meet},
    server::Server,
};

pub const MS: u64 = 1_000_000;
pub const HOST: Environment = Environment { cores: 16, entropy: 12345 };

thread_local!(static SPENT_NS: Cell<u64> = const { Cell::new(0) });

/// Makes the running task take longer.
pub fn spend(ns: u64) {
    SPENT_NS.set(SPENT_NS.get() + ns);
}

pub fn options() -> DataLoaderOptions {
    DataLoaderOptions::default()
}

pub struct Sim {
    pub scheduler: Scheduler,
    pub now_ns: u64,
    runner: Arc<Runner>,
    /// Each task that is out, with the time at which it comes back.
    running: Vec<(u64, Ticket, Outcome)>,
    jitter: Option<Random>,
    /// Set in mode `workers`.
    replica: Option<Replica>,
    pub module: Option<Module>,
    /// Has the files that only the caller can read.
    pub server: Option<Arc<Server>>,
    /// The tasks that have gone to isolated workers.
    pub sent: u64,
}

impl Sim {
    pub fn try_new(dataset: &Dataset, options: DataLoaderOptions) -> Result<Self> {
        let runner = Arc::new(Runner::new(dataset, options, &HOST)?);
        let replica = runner.transport().map(|transport| Replica::new(transport.description()).unwrap());
        Ok(Self {
            scheduler: Scheduler::new(runner.setup().clone()),
            now_ns: 0,
            runner,
            running: Vec::new(),
            jitter: None,
            replica,
            module: None,
            server: None,
            sent: 0,
        })
    }

    pub fn new(dataset: &Dataset, options: DataLoaderOptions) -> Self {
        Self::try_new(dataset, options).unwrap()
    }

    /// Gives tasks and the consumer random times, from a microsecond to a second, so that each seed has its own order.
    pub fn jittered(self, seed: u64) -> Self {
        Self { jitter: Some(Random::new(Key::EMPTY.with(seed))), ..self }
    }

    fn jitter_ns(&mut self) -> u64 {
        self.jitter.as_mut().map_or(0, |random| 1000 << random.below(20))
    }

    /// Begins a task, and gives the time from which its taker is free again.
    fn start(&mut self, taker: Taker) -> Option<u64> {
        let Task { mut ticket, mut work } = self.scheduler.take(taker, self.now_ns)?;
        let pending = Pending::of(&mut work).filter(|_| ticket.lane() == Lane::Caller);
        let is_sent =
            pending.as_ref().is_some_and(|pending| matches!(pending.need(), Need::Send | Need::Module { .. }));
        if is_sent {
            assert!(self.scheduler.assign(&mut ticket) < self.runner.options().isolated_workers);
            self.sent += 1;
        }
        match (pending, &self.server) {
            (Some(pending), Some(server)) if pending.need() == Need::Fetch => server.fetch(pending.reads().unwrap()),
            (Some(pending), _) => meet(pending, &self.runner, self.replica.as_ref(), self.module.as_ref()),
            (None, _) => {}
        }
        let outcome = self.runner.run(&ticket, work);
        let done_ns = self.now_ns + SPENT_NS.take() + self.jitter_ns();
        self.running.push((done_ns, ticket, outcome));
        Some(if is_sent { self.now_ns } else { done_ns })
    }

    fn dispatch(&mut self) {
        let threads = self.runner.options().threads;
        while self.running.len() < threads && self.start(Taker::Worker(0)).is_some() {}
        // The event loop keeps isolated workers and the network busy while the consumer is away.
        while (self.replica.is_some() || self.server.is_some()) && self.start(Taker::Caller).is_some() {}
        let (stats, options) = (self.stats(), self.runner.options());
        // With `drop_last`, a stream's short batch waits in a slot of its own for the call that follows it.
        let extra = usize::from(options.drop_last && self.runner.traits().kind == DataKind::Stateful);
        let used = stats.slots.iter().filter(|&&slot| slot != SlotState::Free).count();
        assert!(used <= options.depth(stats.max_jobs) + extra, "the ring holds {used} batches");
    }

    /// Hands back the next task to finish, if that is by `limit_ns`.
    fn finish_one(&mut self, limit_ns: u64) -> bool {
        let earliest = (0..self.running.len()).min_by_key(|&at| self.running[at].0);
        let Some(at) = earliest.filter(|&at| self.running[at].0 <= limit_ns) else { return false };
        let (done_ns, ticket, outcome) = self.running.remove(at);
        self.now_ns = self.now_ns.max(done_ns);
        self.scheduler.hand_back(ticket, outcome, self.now_ns);
        drop(self.scheduler.take_trash());
        true
    }

    /// The consumer is busy for `ns`, while the workers go on.
    pub fn pass(&mut self, ns: u64) {
        let end_ns = self.now_ns + ns;
        self.dispatch();
        while self.finish_one(end_ns) {
            self.dispatch();
        }
        self.now_ns = end_ns;
    }

    pub fn next(&mut self) -> Result<Option<Batch>> {
        let pause_ns = self.jitter_ns();
        self.pass(pause_ns);
        loop {
            let had_answer = self.scheduler.has_answer();
            let deadline_ns = match self.scheduler.poll(self.now_ns) {
                Poll::Batch(delivery) => return delivery.into_batch(self.runner.pool()).map(joined).map(Some),
                Poll::Failed(error) => return Err(error),
                Poll::End => return Ok(None),
                Poll::Pending { deadline_ns } => deadline_ns,
            };
            assert!(!had_answer || self.scheduler.position() == 0, "has_answer promised what poll did not give");
            self.dispatch();
            if let Some(done_ns) = self.start(Taker::Caller) {
                self.pass(done_ns - self.now_ns);
            } else if !self.finish_one(deadline_ns.unwrap_or(u64::MAX)) {
                self.now_ns = deadline_ns.expect("the consumer waits, and nothing is running");
            }
        }
    }

    /// The next batch, which must be there.
    pub fn batch(&mut self) -> Batch {
        self.next().unwrap().unwrap()
    }

    /// One iteration, with its errors.
    pub fn results(&mut self) -> Vec<Result<Batch>> {
        self.scheduler.begin_iteration().unwrap();
        std::iter::from_fn(|| self.next().transpose()).collect()
    }

    pub fn batches(&mut self) -> Vec<Batch> {
        self.results().into_iter().map(Result::unwrap).collect()
    }

    /// Each batch's indices.
    pub fn epoch(&mut self) -> Vec<Vec<u64>> {
        self.batches().into_iter().map(|batch| batch.indices).collect()
    }

    pub fn order(&mut self) -> Vec<u64> {
        self.epoch().concat()
    }

    pub fn stats(&self) -> Stats {
        self.scheduler.stats(self.now_ns)
    }
}
