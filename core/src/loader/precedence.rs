//! When a loader that only prefetches may have a thread that it shares with one that is awaited.

use core::{
    ptr,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

/// An awaited loader runs out of tasks for a moment whenever its consumer takes a batch. A task cannot be interrupted,
/// so another loader's that began in such a gap would hold up the next batch for its whole length.
const GRACE_NS: u64 = 2_000_000;
/// The longest that prefetching goes without a task.
const PATIENCE_NS: u64 = 100_000_000;

/// One thread's choice between [awaited](super::Loader::is_awaited) loaders and the others. It is told that thread's time.
#[derive(Default)]
pub struct Precedence {
    reserved_until_ns: u64,
    passed_over_since_ns: Option<u64>,
}

impl Precedence {
    /// Says that this thread has just worked for an awaited loader.
    pub fn saw_awaited_work(&mut self, now_ns: u64) {
        self.reserved_until_ns = now_ns.saturating_add(GRACE_NS);
    }

    /// How long any other loader must wait before it asks again. With 0, it may begin one task.
    pub fn delay_ns(&mut self, now_ns: u64) -> u64 {
        let since_ns = *self.passed_over_since_ns.get_or_insert(now_ns);
        let delay_ns = self.reserved_until_ns.min(since_ns.saturating_add(PATIENCE_NS)).saturating_sub(now_ns);
        self.passed_over_since_ns.take_if(|_| delay_ns == 0);
        delay_ns
    }
}

/// Which of a crew's loaders their consumers are about to ask again: the one that was asked last, and any that are asked in turn with
/// it, as when each training step takes a batch from two.
///
/// A spell of taking turns ends when one loader is asked twice in a row. Nothing is written while only one is asked, since workers read
/// these lines of the cache all the time.
#[derive(Default)]
pub(super) struct Requests {
    /// The address of that loader's [`Asked`]. It is only ever compared.
    last: AtomicUsize,
    spell: AtomicUsize,
    has_changed_loader: AtomicBool,
}

/// One loader's part of [`Requests`]. Each number is one more than a spell's, so that 0 is none.
#[derive(Default)]
pub(super) struct Asked {
    once_in: AtomicUsize,
    again_in: AtomicUsize,
}

impl Requests {
    pub fn add(&self, loader: &Asked) {
        if !self.was_last(loader) {
            let spell = self.spell.load(Relaxed) + 1;
            loader.again_in.store(loader.once_in.load(Relaxed), Relaxed);
            loader.once_in.store(spell, Relaxed);
            self.last.store(ptr::from_ref(loader).addr(), Relaxed);
            self.has_changed_loader.store(true, Relaxed);
        } else if self.has_changed_loader.load(Relaxed) {
            self.has_changed_loader.store(false, Relaxed);
            self.spell.store(self.spell.load(Relaxed) + 1, Relaxed);
        }
    }

    pub fn expects(&self, loader: &Asked) -> bool {
        self.was_last(loader) || loader.again_in.load(Relaxed) == self.spell.load(Relaxed) + 1
    }

    fn was_last(&self, loader: &Asked) -> bool {
        self.last.load(Relaxed) == ptr::from_ref(loader).addr()
    }
}
