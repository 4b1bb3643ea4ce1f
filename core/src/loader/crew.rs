//! The worker loop.

use alloc::{
    sync::{Arc, Weak},
    vec::Vec,
};
use core::{ptr, sync::atomic::Ordering::SeqCst};

use super::{AtomicU32, Host, Lock, Precedence, precedence::Requests, shared::Shared, signal::Signal};

/// Threads that serve any number of loaders. No loader has more of them at once than its `threads`.
pub struct Crew<H: Host> {
    /// `None` once it is dismissed.
    loaders: H::Lock<Option<Vec<Weak<Shared<H>>>>>,
    /// Changes with `loaders`, so that workers can keep a copy of the list.
    version: AtomicU32,
    /// Whether a worker is spinning before it sleeps. Only one may, since more would take the consumer's core.
    lingering: AtomicU32,
    pub(super) requests: Requests,
    pub(super) signal: Signal<H>,
}

impl<H: Host> Crew<H> {
    /// A crew with no threads yet.
    pub fn new() -> Arc<Self> {
        let [version, lingering] = [1, 0].map(AtomicU32::new);
        let (loaders, requests) = (Lock::new(Some(Vec::new())), Requests::default());
        Arc::new(Self { loaders, version, lingering, requests, signal: Signal::new() })
    }

    /// Runs tasks on this thread until the crew is dismissed. Give each thread its own `number`, from 0.
    pub fn work(&self, number: usize) {
        let (mut loaders, mut version, mut precedence) = (Vec::new(), 0, Precedence::default());
        loop {
            let seen = self.signal.events();
            let current = self.version.load(SeqCst);
            if current != version {
                let Some(list) = self.loaders.with(|loaders| loaders.clone()) else { return };
                (loaders, version) = (list, current);
            }
            let (served, deadline_ns) = match &loaders[..] {
                // A lone loader is served until it has no task left.
                [only] => {
                    let stay = || self.version.load(SeqCst) == version;
                    (only.upgrade().is_some_and(|loader| loader.serve(number, stay)), None)
                }
                several => Self::serve_in_turn(several, number, &mut precedence),
            };
            if !served && !self.linger(seen) {
                self.signal.sleep(seen, deadline_ns);
            }
        }
    }

    /// Runs one task of each awaited loader, and one of each other if `precedence` allows. It says whether it ran any, and
    /// when to look again at the loaders that it passed over.
    fn serve_in_turn(loaders: &[Weak<Shared<H>>], number: usize, precedence: &mut Precedence) -> (bool, Option<u64>) {
        let (mut served, mut others) = (false, Vec::new());
        for loader in loaders.iter().filter_map(Weak::upgrade) {
            if loader.is_awaited() {
                served |= loader.serve(number, || false);
            } else {
                others.push(loader);
            }
        }
        let now_ns = H::now_ns();
        if served {
            precedence.saw_awaited_work(now_ns);
        }
        match if others.is_empty() { 0 } else { precedence.delay_ns(now_ns) } {
            0 => (others.iter().fold(served, |served, loader| loader.serve(number, || false) | served), None),
            delay_ns => (served, Some(now_ns + delay_ns)),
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
        let stays = |other: &Weak<Shared<H>>| !ptr::eq(other.as_ptr(), loader);
        self.change(|loaders| loaders.iter_mut().for_each(|loaders| loaders.retain(stays)));
    }

    fn change(&self, edit: impl FnOnce(&mut Option<Vec<Weak<Shared<H>>>>)) {
        self.loaders.with(edit);
        self.version.fetch_add(1, SeqCst);
    }
}
