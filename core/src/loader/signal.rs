//! Waiting for an event that another thread causes, without missing it and without a system call when nobody sleeps.

use alloc::sync::Arc;
#[cfg(not(loom))]
pub use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::SeqCst;
#[cfg(not(loom))]
use core::sync::atomic::fence;

#[cfg(loom)]
pub use loom::sync::atomic::AtomicU32;
#[cfg(loom)]
use loom::sync::atomic::fence;

use super::Host;

/// Counts events. A waiter reads the count, then finds that it has nothing to do, then waits for the count to change.
///
/// A sleeper announces itself before it looks at the count for the last time, and a notifier changes the count before
/// it looks for sleepers. With a fence between each pair, at least one of them sees the other.
#[repr(align(64))]
pub(super) struct Signal<H: Host> {
    events: AtomicU32,
    sleepers: AtomicU32,
    parking: H::Parking,
}

impl<H: Host> Signal<H> {
    pub fn new() -> Self {
        Self { events: AtomicU32::new(0), sleepers: AtomicU32::new(0), parking: H::Parking::default() }
    }

    pub fn events(&self) -> u32 {
        self.events.load(SeqCst)
    }

    pub fn notify(&self, all: bool) {
        self.events.fetch_add(1, SeqCst);
        fence(SeqCst);
        if self.sleepers.load(SeqCst) > 0 {
            H::wake(&self.parking, &self.events, all);
        }
    }

    /// Watches the count for as long as the host thinks fit, and says whether it came to differ from `seen`.
    pub fn linger(&self, seen: u32) -> bool {
        (0..).find(|&round| self.events() != seen || !H::linger(round));
        self.events() != seen
    }

    /// Returns once the count differs from `seen` or the deadline has passed, and sometimes sooner.
    pub fn sleep(&self, seen: u32, deadline_ns: Option<u64>) {
        self.announce();
        H::sleep(&self.parking, &self.events, seen, deadline_ns);
        self.sleepers.fetch_sub(1, SeqCst);
    }

    fn announce(&self) {
        self.sleepers.fetch_add(1, SeqCst);
        fence(SeqCst);
    }
}

/// For a consumer that may not block: while this lives, each event for the consumer wakes whoever waits on its word.
pub struct Listener<H: Host>(Arc<Signal<H>>);

impl<H: Host> Listener<H> {
    pub(super) fn new(signal: Arc<Signal<H>>) -> Self {
        signal.announce();
        Self(signal)
    }

    /// The word to wait on. Read it before polling, and wait only while it keeps that value.
    pub fn word(&self) -> &AtomicU32 {
        &self.0.events
    }
}

impl<H: Host> Drop for Listener<H> {
    fn drop(&mut self) {
        self.0.sleepers.fetch_sub(1, SeqCst);
    }
}
