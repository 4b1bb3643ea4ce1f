//! What a loader's consumer and its workers share, and how a worker goes from task to task.

use alloc::sync::Arc;

use super::{Crew, Host, Lock, precedence::Asked, signal::Signal};
use crate::execute::Runner;
use crate::schedule::{Outcome, Scheduler, Taker, Task, Ticket, Work};

pub(super) struct Shared<H: Host> {
    pub scheduler: H::Lock<Scheduler>,
    pub runner: Runner,
    pub crew: Arc<Crew<H>>,
    pub to_consumer: Arc<Signal<H>>,
    asked: Asked,
}

impl<H: Host> Shared<H> {
    pub fn new(runner: Runner, crew: &Arc<Crew<H>>) -> Self {
        let scheduler = Lock::new(Scheduler::new(runner.setup().clone()));
        Self { scheduler, runner, crew: crew.clone(), to_consumer: Arc::new(Signal::new()), asked: Asked::default() }
    }

    /// Changes the scheduler, and then wakes the consumer or one worker if there is now work for it. A worker that
    /// wakes does the same, so as many wake as there are tasks.
    pub fn update<R>(&self, wake_consumer: bool, change: impl FnOnce(&mut Scheduler) -> R) -> R {
        let (result, for_worker, for_consumer, trash) = self.scheduler.with(|scheduler| {
            let result = change(scheduler);
            let for_consumer = wake_consumer && (scheduler.has_answer() || scheduler.has_task(Taker::Caller));
            (result, scheduler.has_task(Taker::Worker(0)), for_consumer, scheduler.take_trash())
        });
        if for_consumer {
            self.to_consumer.notify(true);
        }
        if for_worker {
            self.crew.signal.notify(false);
        }
        drop(trash);
        result
    }

    /// A consumer that is still waiting has made no new request.
    pub fn note_request(&self, scheduler: &Scheduler) {
        if !scheduler.is_waited_for() {
            self.crew.requests.add(&self.asked);
        }
    }

    pub fn is_awaited(&self) -> bool {
        self.crew.requests.expects(&self.asked) || self.scheduler.with(|scheduler| scheduler.is_waited_for())
    }

    pub fn run(&self, ticket: &Ticket, work: Work) -> Outcome {
        H::contain(|| self.runner.run(ticket, work)).unwrap_or_else(Outcome::Failed)
    }

    /// Runs one task as worker `number`, and more while `stay` holds. False if there was none.
    pub fn serve(&self, number: usize, stay: impl Fn() -> bool) -> bool {
        let (taker, now_ns) = (Taker::Worker(number), H::now_ns());
        // The consumer stacks samples itself while every worker is busy, so it must hear when the last one takes a task.
        let mut next = self.update(self.runner.only_stacks(), |scheduler| scheduler.take(taker, now_ns));
        let served = next.is_some();
        while let Some(Task { ticket, work }) = next {
            let (outcome, now_ns, stay) = (self.run(&ticket, work), H::now_ns(), stay());
            next = self.update(true, |scheduler| {
                scheduler.hand_back(ticket, outcome, now_ns);
                stay.then(|| scheduler.take(taker, now_ns))?
            });
        }
        served
    }
}
