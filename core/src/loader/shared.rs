//! What a loader's consumer and its workers share, and how a worker goes from task to task.

use alloc::{boxed::Box, collections::VecDeque, sync::Arc, vec::Vec};

use super::{Crew, Host, Lock, signal::Signal};
use crate::{
    prefetch::{Outcome, Runner, Scheduler, Taker, Task, Ticket, Work},
    tensor::Item,
};

const MOST_BUNDLED: usize = 32;

/// A batch that the consumer has done with.
type Spent = Option<Box<dyn Item>>;

/// Brief tasks that one worker takes and hands back together, since moving the scheduler between cores costs more than
/// they do. Lock it after the scheduler, if both are needed.
#[derive(Default)]
struct Bundle {
    waiting: VecDeque<Task>,
    /// Each with the time at which it ended.
    done: Vec<(Ticket, Outcome, u64)>,
    /// One is dropped before each task, whose own allocations then find its blocks in this thread's cache.
    spent: Vec<Box<dyn Item>>,
}

impl Bundle {
    fn empty_into(&mut self, scheduler: &mut Scheduler) {
        if !self.done.is_empty() {
            scheduler.hand_back_all(self.done.drain(..));
        }
        self.waiting.drain(..).for_each(|task| scheduler.put_back(task));
        self.spent.drain(..).for_each(|item| scheduler.discard(item));
    }
}

/// Keeps a value that one thread writes off the cache lines that others use.
#[repr(align(64))]
pub struct Apart<T>(pub T);

pub(super) struct Shared<H: Host> {
    pub scheduler: Apart<H::Lock<Scheduler>>,
    pub runner: Arc<Runner>,
    pub crew: Arc<Crew<H>>,
    pub to_consumer: Arc<Signal<H>>,
    /// One for each worker.
    bundles: Vec<Apart<H::Lock<Bundle>>>,
}

impl<H: Host> Shared<H> {
    pub fn new(runner: Runner, crew: &Arc<Crew<H>>) -> Self {
        let bundles = (0..runner.options().threads).map(|_| Apart(Lock::new(Bundle::default()))).collect();
        let runner = Arc::new(runner);
        let scheduler = Apart(Lock::new(Scheduler::new(runner.clone())));
        Self { scheduler, runner, crew: crew.clone(), to_consumer: Arc::new(Signal::new()), bundles }
    }

    /// Changes the scheduler, then wakes whoever that gave something to do. Each worker that wakes passes the call on.
    pub fn update<R>(&self, wake_consumer: bool, change: impl FnOnce(&mut Scheduler) -> R) -> R {
        let (result, for_worker, for_consumer, trash) = self.scheduler.0.with(|scheduler| {
            let result = change(scheduler);
            let for_consumer = wake_consumer && (scheduler.has_answer() || scheduler.has_task(Taker::Caller));
            let for_worker = scheduler.has_task(Taker::Worker(0)).then(|| scheduler.batches_take_under(H::WAKE_NS));
            // While the consumer has batches, brief tasks gather until a bundle is worth a worker's coming.
            let least = MOST_BUNDLED.min(self.runner.options().max_jobs / 4);
            let for_worker =
                for_worker.filter(|&brief| !brief || scheduler.queued() >= least || !scheduler.has_answer());
            (result, for_worker, for_consumer, scheduler.take_trash())
        });
        if for_consumer {
            self.to_consumer.notify(true);
        }
        if let Some(brief) = for_worker {
            self.crew.call(brief);
        }
        drop(trash);
        result
    }

    /// For a consumer that is about to sleep: a task that was thought brief may be holding up others.
    pub fn hasten(&self) {
        let has_task = self.update(true, |scheduler| {
            self.bundles.iter().for_each(|bundle| bundle.0.with(|bundle| bundle.empty_into(scheduler)));
            scheduler.doubt_brevity();
            scheduler.has_task(Taker::Worker(0))
        });
        if has_task {
            self.crew.signal.notify(false);
        }
    }

    pub fn run(&self, ticket: &Ticket, work: Work) -> Outcome {
        H::contain(|| self.runner.run(ticket, work)).unwrap_or_else(Outcome::Failed)
    }

    /// A task, and with it a bundle where tasks are brief.
    fn take(&self, scheduler: &mut Scheduler, number: usize, now_ns: u64, spent: &mut Spent) -> Option<Task> {
        let task = scheduler.take(Taker::Worker(number), now_ns)?;
        *spent = scheduler.take_spent(1).next();
        if let Some(bundle) = self.bundles.get(number).filter(|_| scheduler.batches_take_under(H::WAKE_NS)) {
            let most = MOST_BUNDLED.min(self.runner.options().max_jobs / 2).saturating_sub(1);
            bundle.0.with(|bundle| {
                bundle.waiting.extend(core::iter::from_fn(|| scheduler.take_after(&task.ticket)).take(most));
                bundle.spent.extend(scheduler.take_spent(bundle.waiting.len()));
            });
        }
        Some(task)
    }

    /// Runs one task, and more while `stay` holds. False if there was none.
    pub fn serve(&self, number: usize, stay: impl Fn() -> bool) -> bool {
        let (now_ns, bundle) = (H::now_ns(), self.bundles.get(number).filter(|_| H::WAKE_NS > 0));
        let mut spent = None;
        let mut next =
            self.update(self.runner.only_stacks(), |scheduler| self.take(scheduler, number, now_ns, &mut spent));
        let served = next.is_some();
        while let Some(Task { ticket, work }) = next {
            drop(spent.take());
            let (outcome, now_ns) = (self.run(&ticket, work), H::now_ns());
            let goes_on = now_ns.saturating_sub(ticket.taken_ns) < H::WAKE_NS && !self.runner.is_cancelled(&ticket);
            let mut ended = Some((ticket, outcome, now_ns));
            next = bundle.filter(|_| goes_on).and_then(|bundle| {
                bundle.0.with(|bundle| {
                    bundle.waiting.pop_front().inspect(|_| {
                        bundle.done.extend(ended.take());
                        spent = bundle.spent.pop();
                    })
                })
            });
            next.iter_mut().for_each(|task| task.ticket.taken_ns = now_ns);
            if let Some((ticket, outcome, _)) = ended {
                let stay = stay();
                next = self.update(true, |scheduler| {
                    bundle.into_iter().for_each(|bundle| bundle.0.with(|bundle| bundle.empty_into(scheduler)));
                    scheduler.hand_back(ticket, outcome, now_ns);
                    stay.then(|| self.take(scheduler, number, now_ns, &mut spent))?
                });
            }
        }
        served
    }
}
