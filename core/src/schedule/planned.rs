//! Requests the batches of data whose epochs are known beforehand: indexed and chunked data.

use alloc::collections::VecDeque;
use core::{mem, ops::Range};

use super::{
    Chunk, Lane, Plan, Work,
    budget::Budget,
    progress::Progress,
    ring::Ring,
    task::{Input, PlanKind, TaskKey},
    windows::Windows,
};
use crate::{
    Error, Result,
    dataset::Pacing,
    error,
    sampler::{Order, Span, Stride},
};

#[derive(Default)]
enum Epoch {
    #[default]
    Unplanned,
    Planning,
    Ordered(Order),
    Windowed(Windows),
    /// Each of its remaining batches is this error.
    Failed(Error),
}

impl Epoch {
    fn windows(&self) -> Option<&Windows> {
        match self {
            Self::Windowed(windows) => Some(windows),
            _ => None,
        }
    }
}

/// A cursor that runs ahead of the consumer.
pub(super) struct Planned {
    pub stride: Stride,
    world_size: u64,
    source_lane: Lane,
    /// Whether it goes on into the next epoch before the consumer does.
    crosses_epochs: bool,
    epoch: u64,
    /// Batches that a checkpoint still owes, which come before `next`.
    owed: VecDeque<u64>,
    next: u64,
    /// The cursor's epoch, and the one after it, whose first window fills while the last one here is used.
    epochs: [Epoch; 2],
    /// The mean bytes of a sample, in the chunk where that was largest.
    sample_bytes: Option<u64>,
}

impl Planned {
    pub fn new(stride: Stride, world_size: u64, source_lane: Lane, crosses_epochs: bool) -> Self {
        let (owed, epochs) = Default::default();
        Self { stride, world_size, source_lane, crosses_epochs, epoch: 0, owed, next: 0, epochs, sample_bytes: None }
    }

    pub fn restart(&mut self, progress: &Progress, ring: &mut Ring) {
        (self.epoch, self.owed, self.next) = (progress.epoch, progress.owed().collect(), progress.next);
        ring.discard(mem::take(&mut self.epochs));
    }

    /// The bytes of the chunks that are in memory or on their way.
    pub fn bytes(&self) -> u64 {
        let bytes = |windows: &Windows| windows.bytes(self.sample_bytes.unwrap_or(0));
        self.epochs.iter().filter_map(Epoch::windows).map(bytes).fold(0, u64::saturating_add)
    }

    pub fn awaited_chunk(&self) -> Option<(&'static str, u64)> {
        self.epochs[0].windows()?.awaited_chunk()
    }

    /// Queues all the work that `budget` has room for.
    pub fn fill(&mut self, seed: u64, budget: &Budget, ring: &mut Ring) {
        while self.stride.steps() > 0 || self.next > 0 {
            let Some(span) = self.stride.span(self.owed.front().copied().unwrap_or(self.next)) else {
                if !matches!(self.epochs[0], Epoch::Unplanned) {
                    ring.discard(mem::take(&mut self.epochs[0]));
                }
                if !self.crosses_epochs {
                    return;
                }
                (self.epoch, self.next) = (self.epoch + 1, 0);
                self.epochs.swap(0, 1);
                continue;
            };
            self.plan(0, seed, ring);
            let rows = span.start / self.world_size..span.start / self.world_size + span.rows as u64;
            let loaded = self.load(&rows, seed, budget, ring);
            if !loaded || !budget.admits(ring, self.bytes()) {
                return;
            }
            let input = match &mut self.epochs[0] {
                Epoch::Unplanned | Epoch::Planning => return,
                Epoch::Ordered(order) => Ok(Input::Order(order.clone())),
                Epoch::Windowed(windows) => Ok(windows.cut(rows)),
                Epoch::Failed(error) => Err(error.clone()),
            };
            self.request(span, seed, input, ring);
        }
    }

    fn request(&mut self, span: Span, seed: u64, input: Result<Input>, ring: &mut Ring) {
        let job = ring.push(self.epoch, span);
        match input {
            Ok(input) => ring.request(job, seed, input),
            Err(error) => ring.finish(job, Err(error), 0),
        }
        if self.owed.pop_front().is_none() {
            self.next = span.end;
        }
    }

    fn plan(&mut self, ahead: usize, seed: u64, ring: &mut Ring) {
        if let Epoch::Unplanned = self.epochs[ahead] {
            let epoch = self.epoch + ahead as u64;
            self.epochs[ahead] = Epoch::Planning;
            ring.queue(Lane::Worker, TaskKey::Plan { epoch }, Work::Plan { seed, epoch });
        }
    }

    /// Asks for the chunks behind `rows` and for those that lie ahead, and says whether nothing is missing for `rows`.
    fn load(&mut self, rows: &Range<u64>, seed: u64, budget: &Budget, ring: &mut Ring) -> bool {
        let Epoch::Windowed(windows) = &mut self.epochs[0] else { return true };
        let needed = windows.places(rows.clone());
        windows.retire(needed.start, ring);
        let pacing = windows.pacing();
        self.sample_bytes = self.sample_bytes.or(pacing.sample_bytes);
        let bytes = windows
            .samples_held_for(rows)
            .saturating_mul(self.sample_bytes.unwrap_or(0))
            .saturating_add(pacing.loading_bytes);
        if budget.refuses(bytes) {
            let limit = budget.limit;
            let error = error!(
                Memory,
                [memory_limit],
                "the chunks of one window take about {bytes} bytes, but {memory_limit} is {limit}: raise it, or mix fewer samples at once"
            );
            ring.discard(mem::replace(&mut self.epochs[0], Epoch::Failed(error)));
            return true;
        }
        let (loaded, wanted, len) = (windows.has(&needed), needed.end + pacing.ahead, windows.len());
        if self.ask(0, needed.end..wanted, seed, budget, ring) && wanted > len && self.crosses_epochs {
            self.plan(1, seed, ring);
            self.ask(1, 0..wanted - len, seed, budget, ring);
        }
        loaded
    }

    /// Asks for the chunks that start before `optional`, then within it, as memory allows. True if none is left out.
    fn ask(&mut self, ahead: usize, optional: Range<u64>, seed: u64, budget: &Budget, ring: &mut Ring) -> bool {
        loop {
            let (chunks, job_bytes) = (self.bytes(), budget.job_bytes());
            let loading: u64 = self.epochs.iter().filter_map(Epoch::windows).map(Windows::loading_chunks).sum();
            let Epoch::Windowed(windows) = &mut self.epochs[ahead] else { return false };
            let Pacing { most_loading, loading_bytes, .. } = windows.pacing();
            let Some((place, count)) = windows.upcoming().filter(|(place, _)| *place < optional.end) else {
                return true;
            };
            let allowed = match self.sample_bytes {
                Some(bytes) => {
                    let room = budget
                        .limit
                        .checked_sub(chunks.saturating_add(count.saturating_mul(bytes)).saturating_add(loading_bytes));
                    // A chunk that a batch needs may exceed the limit, but only once the ring is empty and no other chunk is loading.
                    match place < optional.start {
                        true => (ring.len() == 0 && loading == 0) || room >= Some(ring.bytes(job_bytes)),
                        false => room >= Some(job_bytes.saturating_mul(budget.depth() as u64)),
                    }
                }
                None => place < optional.start && !(budget.limit_is_strict() && loading > 0),
            };
            if !allowed || loading >= most_loading {
                return false;
            }
            let ((share, chunk), epoch) = (windows.ask(), self.epoch + ahead as u64);
            ring.queue(
                self.source_lane,
                TaskKey::Chunk { epoch, share },
                Work::Load { seed, epoch, pass: epoch, branch: 0, chunk },
            );
        }
    }

    fn epoch_mut(&mut self, epoch: u64) -> Option<&mut Epoch> {
        self.epochs.get_mut(epoch.checked_sub(self.epoch)? as usize)
    }

    pub fn planned(&mut self, epoch: u64, plan: Result<Plan>) {
        if let Some(state) = self.epoch_mut(epoch) {
            *state = match plan {
                Ok(Plan(PlanKind::Order(order))) => Epoch::Ordered(order),
                Ok(Plan(PlanKind::Windows(windows))) => Epoch::Windowed(windows),
                Err(error) => Epoch::Failed(error),
            };
        }
    }

    pub fn loaded(&mut self, epoch: u64, share: usize, chunk: Result<Chunk>, ring: &mut Ring) {
        let Some(Epoch::Windowed(windows)) = self.epoch_mut(epoch) else { return ring.discard(chunk) };
        let sample_bytes = windows.receive(share, chunk, ring);
        self.sample_bytes = self.sample_bytes.max(sample_bytes);
    }
}
