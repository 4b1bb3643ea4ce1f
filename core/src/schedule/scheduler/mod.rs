//! The state machine that owns the ring and the reorder buffer.

mod consumer;
mod seeking;
mod tasks;

use alloc::{sync::Arc, vec, vec::Vec};
use core::mem;

use consumer::Handover;
pub use consumer::Poll;
pub use tasks::Taker;

use super::{
    Lane, Setup, SlotState, Stats,
    budget::Budget,
    meter::Meter,
    planned::Planned,
    reorder::ReorderBuffer,
    ring::{Ring, Slot, Trash},
    stateful::Stateful,
    stream::Stream,
};
use crate::{dataset::Kind, sampler::Stride};

/// Where requests come from.
#[allow(clippy::large_enum_variant)]
enum Feed {
    Planned(Planned),
    Stateful(Stateful),
    Stream(Stream),
}

/// How the latest iteration stopped, which decides whether a new one goes on or passes over the rest of the epoch.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Iteration {
    /// At an epoch's start, or after an error: it goes on from here.
    Paused,
    /// After a restore, with nothing delivered since.
    Restored,
    /// After a batch: a new iteration is an early exit.
    Running,
}

/// Every decision about order, prefetch and delivery. It never blocks, and never runs the user's code.
pub struct Scheduler {
    setup: Arc<Setup>,
    seed: u64,
    feed: Feed,
    ring: Ring,
    reorder: ReorderBuffer,
    budget: Budget,
    meter: Meter,
    iteration: Iteration,
    handover: Option<Handover>,
    /// This job and all later ones must wait, since the batches have turned out too large for all to fit in the limit.
    first_postponed_job: Option<u64>,
    /// Nothing is loaded until a batch is asked for, so that a restore or a new epoch wastes no work.
    active: bool,
    closed: bool,
    /// Grows with each seek, which makes running tasks stale.
    generation: u32,
    /// The tasks that each worker has.
    worker_loads: Vec<usize>,
    /// Tasks of the worker lane that are running.
    running: usize,
}

impl Scheduler {
    /// A scheduler at the start of epoch 0.
    pub fn new(setup: Arc<Setup>) -> Self {
        let (options, dataset) = (setup.options(), setup.dataset());
        let lane = if dataset.branches()[0].source_closure().is_some() { Lane::Caller } else { Lane::Worker };
        let stride = Stride::new(setup.sampler().len(), options);
        let (feed, step) = match dataset.kind() {
            Kind::Stateful { resumable } => (Feed::Stateful(Stateful::new(options, lane, *resumable)), None),
            Kind::Stream(streams) => (Feed::Stream(Stream::new(&setup, streams)), None),
            _ => {
                let planned = Planned::new(stride, options.world_size, lane, !setup.runs_user_code());
                (Feed::Planned(planned), Some(stride.step()))
            }
        };
        Self {
            seed: options.seed,
            feed,
            ring: Ring::new(options.timeout.is_some()),
            reorder: ReorderBuffer::new(options, step, dataset.is_stream()),
            budget: Budget::new(options, setup.traits()),
            meter: Meter::default(),
            iteration: Iteration::Paused,
            handover: None,
            first_postponed_job: None,
            active: false,
            closed: false,
            generation: 0,
            worker_loads: vec![0; options.worker_count()],
            running: 0,
            setup,
        }
    }

    /// The seed in use, which a restore may have changed.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The epoch that the consumer is in.
    pub fn epoch(&self) -> u64 {
        self.reorder.progress.epoch
    }

    /// The batches of this epoch that have been delivered, counting repeats.
    pub fn position(&self) -> u64 {
        let progress = self.reorder.delivered();
        let whole = match self.stride() {
            Some(stride) => progress.next.div_ceil(stride.step()).saturating_sub(progress.owed().count() as u64),
            None => progress.batches,
        };
        let served: u64 = progress.holes.iter().map(|hole| hole.served).sum();
        whole.saturating_mul(self.setup.options().repeats).saturating_add(served)
    }

    /// The batches in an epoch, counting repeats. Stateful data and streams have that only with `epoch_size`, and
    /// stateful data may end sooner.
    pub fn len(&self) -> Option<u64> {
        let options = self.setup.options();
        if let Feed::Stream(stream) = &self.feed {
            return Some(options.epoch_size?.div_ceil(stream.step()).saturating_mul(options.repeats));
        }
        let stride = self.stride().or(options.epoch_size.map(|size| Stride::new(size, options)))?;
        Some(stride.steps().saturating_mul(options.repeats))
    }

    /// The totals, who has lately waited for whom, and what each slot and worker is doing.
    pub fn stats(&self, now_ns: u64) -> Stats {
        let state = |slot: &Slot| match slot.result {
            Some(Ok(_)) => SlotState::Ready,
            Some(Err(_)) => SlotState::Failed,
            None if slot.running > 0 => SlotState::Loading,
            None => SlotState::Queued,
        };
        let mut slots: Vec<_> = self.ring.slots().iter().map(state).collect();
        slots.resize(slots.len().max(self.budget.depth()), SlotState::Free);
        Stats {
            allocations: self.setup.pool().allocations(),
            cache_hit_rate: self.setup.lookups.hit_rate(),
            max_jobs: self.budget.max_jobs,
            slots,
            workers: self.worker_loads.iter().map(|&tasks| tasks > 0).collect(),
            ..self.meter.stats(now_ns, self.worker_loads.len(), self.setup.traits())
        }
    }

    /// What the last calls discarded. Drop it with no lock held, since destructors may be the user's.
    pub fn take_trash(&mut self) -> Trash {
        mem::take(&mut self.ring.trash)
    }

    fn stride(&self) -> Option<Stride> {
        match &self.feed {
            Feed::Planned(planned) => Some(planned.stride),
            Feed::Stateful(_) | Feed::Stream(_) => None,
        }
    }

    fn held(&self) -> Option<u64> {
        match &self.feed {
            Feed::Planned(_) | Feed::Stream(_) => None,
            Feed::Stateful(stateful) => stateful.held(),
        }
    }

    /// Requests batches until the ring or the memory limit is full. Call it after every event that can make room.
    fn fill(&mut self) {
        if !self.active {
            return;
        }
        let chunk_bytes = match &mut self.feed {
            Feed::Planned(planned) => {
                planned.fill(self.seed, &self.budget, &mut self.ring);
                planned.bytes()
            }
            Feed::Stateful(stateful) => {
                stateful.fill(self.seed, &self.reorder.progress, &self.budget, &mut self.ring);
                0
            }
            Feed::Stream(stream) => {
                stream.fill(self.meter.batches == 0, &self.budget, &mut self.ring);
                stream.bytes()
            }
        };
        // With `drop_last`, a short batch waits for the next call to show whether it is the last, so that call needs a slot.
        let least = 1 + usize::from(self.held().is_some());
        let (ring_bytes, first_postponed_job) = match self.handover {
            Some(Handover { bytes, .. }) => self.budget.affordable(&self.ring, bytes, 0),
            None => self.budget.affordable(&self.ring, 0, least),
        };
        self.first_postponed_job = first_postponed_job;
        self.meter.peak_bytes = self.meter.peak_bytes.max(ring_bytes.saturating_add(chunk_bytes));
    }
}
