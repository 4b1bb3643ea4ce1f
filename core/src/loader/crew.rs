//! The worker loop.

use alloc::{
    sync::{Arc, Weak},
    vec::Vec,
};
use core::sync::atomic::Ordering::SeqCst;

use super::{AtomicU32, Host, Lock, shared::Shared, signal::Signal};

/// Threads that serve any number of loaders. No loader has more of them at once than its `threads`.
pub struct Crew<H: Host> {
    /// `None` once it is dismissed.
    loaders: H::Lock<Option<Vec<Weak<Shared<H>>>>>,
    /// Changes with `loaders`, so that workers can keep a copy of the list.
    version: AtomicU32,
    /// Whether a worker is spinning before it sleeps. Only one may, since more would take the consumer's core.
    lingering: AtomicU32,
    pub(super) signal: Signal<H>,
}

impl<H: Host> Crew<H> {
    /// A crew with no threads yet.
    pub fn new() -> Arc<Self> {
        let [version, lingering] = [1, 0].map(AtomicU32::new);
        Arc::new(Self { loaders: Lock::new(Some(Vec::new())), version, lingering, signal: Signal::new() })
    }

    /// Runs tasks on this thread until the crew is dismissed. Give each thread its own `number`, from 0.
    pub fn work(&self, number: usize) {
        let (mut loaders, mut version) = (Vec::new(), 0);
        loop {
            let seen = self.signal.events();
            let current = self.version.load(SeqCst);
            if current != version {
                let Some(list) = self.loaders.with(|loaders| loaders.clone()) else { return };
                (loaders, version) = (list, current);
            }
            // Among several loaders each gets one task in turn. A lone one is served until it has none left.
            let stay = || loaders.len() == 1 && self.version.load(SeqCst) == version;
            let served = loaders.iter().filter_map(Weak::upgrade).filter(|loader| loader.serve(number, stay)).count();
            if served == 0 && !self.linger(seen) {
                self.signal.sleep(seen, None);
            }
        }
    }

    fn linger(&self, seen: u32) -> bool {
        if !H::linger(0) || self.lingering.swap(1, SeqCst) == 1 {
            return false;
        }
        let changed = self.signal.linger(seen);
        self.lingering.store(0, SeqCst);
        changed
    }

    /// Makes every [`work`](Self::work) return once its present task is done.
    pub fn dismiss(&self) {
        self.change(|loaders| *loaders = None);
        self.signal.notify(true);
    }

    pub(super) fn join(&self, loader: &Arc<Shared<H>>) {
        self.change(|loaders| loaders.iter_mut().for_each(|loaders| loaders.push(Arc::downgrade(loader))));
    }

    pub(super) fn leave(&self, loader: &Shared<H>) {
        let stays = |other: &Weak<Shared<H>>| !core::ptr::eq(other.as_ptr(), loader);
        self.change(|loaders| loaders.iter_mut().for_each(|loaders| loaders.retain(stays)));
    }

    fn change(&self, edit: impl FnOnce(&mut Option<Vec<Weak<Shared<H>>>>)) {
        self.loaders.with(edit);
        self.version.fetch_add(1, SeqCst);
    }
}
