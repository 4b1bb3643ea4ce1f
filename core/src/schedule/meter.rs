//! Who waited for whom, and what to do about it.

use alloc::vec::Vec;

use super::timeline::{Activity, Timeline, Totals};
use crate::options::DataTraits;
use crate::{message, message::Message};

/// A consumer that waits less than this share of its time is not held up by the loader.
const SMALL_WAIT: f64 = 0.05;
/// Workers that are busier than this have no time to spare.
const SATURATED: f64 = 0.8;

/// What one slot of the ring is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotState {
    /// It holds no batch.
    Free,
    /// Its batch waits for a worker.
    Queued,
    /// Its batch is being made.
    Loading,
    /// Its batch waits for the consumer.
    Ready,
    /// Its error waits for the consumer.
    Failed,
}

/// Which side sets the pace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bottleneck {
    /// No batch has been delivered.
    Unknown,
    /// The consumer hardly waits.
    Model,
    /// The consumer waits for batches.
    Loader,
}

/// A loader's totals and its present state. The rate, the shares and the verdict describe the last five seconds.
#[derive(Clone, Debug)]
pub struct Stats {
    /// Batches delivered, counting repeats.
    pub batches: u64,
    /// Samples delivered, counting repeats.
    pub samples: u64,
    /// Throughput.
    pub samples_per_second: f64,
    /// The share of its time that the consumer spent waiting for batches.
    pub waiting_share: f64,
    /// The share of their time that the workers spent working.
    pub busy_share: f64,
    /// The most bytes that were prefetched at once.
    pub peak_bytes: u64,
    /// The times that a batch needed fresh memory.
    pub allocations: u64,
    /// Of the samples or subjects that were looked for in a cache, the share that was there. With none, it is 0.
    pub cache_hit_rate: f64,
    /// `max_jobs` as it is now.
    pub max_jobs: usize,
    /// The ring, from the oldest batch on.
    pub slots: Vec<SlotState>,
    /// Whether each worker is busy.
    pub workers: Vec<bool>,
    /// Which side sets the pace.
    pub bottleneck: Bottleneck,
    /// One sentence that names the bottleneck and what to change.
    pub verdict: Message,
}

#[derive(Default)]
pub(super) struct Meter {
    pub batches: u64,
    pub samples: u64,
    pub peak_bytes: u64,
    waiting_since_ns: Option<u64>,
    /// Call [`advance`](Self::advance) before changing it.
    pub busy_workers: usize,
    /// It starts when the first batch is asked for.
    timeline: Option<Timeline>,
}

impl Meter {
    pub fn is_waiting(&self) -> bool {
        self.waiting_since_ns.is_some()
    }

    fn activity(&self) -> Activity {
        Activity { is_waiting: self.is_waiting(), busy_workers: self.busy_workers }
    }

    /// Counts the time since the last event.
    pub fn advance(&mut self, now_ns: u64) {
        let activity = self.activity();
        self.timeline.iter_mut().for_each(|timeline| timeline.advance(now_ns, activity));
    }

    /// Starts the consumer's wait, unless it has begun, and gives its start.
    pub fn ask(&mut self, now_ns: u64) -> u64 {
        self.timeline.get_or_insert_with(|| Timeline::starting_at(now_ns));
        self.advance(now_ns);
        *self.waiting_since_ns.get_or_insert(now_ns)
    }

    /// Ends the consumer's wait.
    pub fn answer(&mut self, now_ns: u64) {
        self.advance(now_ns);
        self.abandon_wait();
    }

    /// Ends a wait that the consumer has given up at some unknown time.
    pub fn abandon_wait(&mut self) {
        self.waiting_since_ns = None;
    }

    pub fn deliver(&mut self, samples: u64, now_ns: u64) {
        self.advance(now_ns);
        self.batches += 1;
        self.samples += samples;
        self.timeline.iter_mut().for_each(|timeline| timeline.deliver(samples));
    }

    /// The scheduler fills in the states of the slots and the workers.
    pub fn stats(&self, now_ns: u64, threads: usize, data: &DataTraits) -> Stats {
        let recent = self.timeline.clone().map_or_else(Totals::default, |mut timeline| {
            timeline.advance(now_ns, self.activity());
            timeline.recent()
        });
        let per_ns = |amount: u64| if recent.ns == 0 { 0.0 } else { amount as f64 / recent.ns as f64 };
        let (waiting_share, busy_share) = (per_ns(recent.waited_ns), per_ns(recent.busy_ns) / threads.max(1) as f64);
        let (waits, busy) = (100.0 * waiting_share, 100.0 * busy_share);
        let slow = |advice: Message| {
            (
                Bottleneck::Loader,
                message!("The loader is the bottleneck: the model waits {waits:.0}% of the time{advice}."),
            )
        };
        let (bottleneck, verdict) = match () {
            () if self.batches == 0 => (Bottleneck::Unknown, "No batch has been delivered yet.".into()),
            () if waiting_share < SMALL_WAIT => (
                Bottleneck::Model,
                message!(
                    "The model is the bottleneck: it waits only {waits:.0}% of the time, so leave the loader as it is."
                ),
            ),
            () if threads > 0 && busy_share >= SATURATED => {
                slow(message!(" with the workers {busy:.0}% busy, so add workers or make each sample cheaper"))
            }
            () if data.needs_fetching && !data.has_closures => {
                slow(message!([max_jobs], " for its files, so raise {max_jobs}, or give preload"))
            }
            () if data.has_closures => slow(message!(
                [max_jobs, from_module],
                " while your functions run on its thread, so move them to workers with {from_module}, or raise \
                 {max_jobs} if they await I/O"
            )),
            () if threads == 0 => slow(" while loading runs on its thread, so load on workers".into()),
            () => slow(message!(
                [max_jobs, batch_size],
                " with the workers only {busy:.0}% busy, so raise {max_jobs} (auto finds a value) or {batch_size}"
            )),
        };
        Stats {
            batches: self.batches,
            samples: self.samples,
            samples_per_second: per_ns(recent.samples) * 1e9,
            waiting_share,
            busy_share,
            peak_bytes: self.peak_bytes,
            allocations: 0,
            cache_hit_rate: 0.0,
            max_jobs: 0,
            slots: Vec::new(),
            workers: Vec::new(),
            bottleneck,
            verdict,
        }
    }
}
