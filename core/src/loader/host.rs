//! What a loader needs from its surroundings.

use super::AtomicU32;
use crate::Result;
use crate::lock::SpinLock;

/// Mutual exclusion around a value.
pub trait Lock<T>: Send + Sync {
    /// Takes ownership of `value`.
    fn new(value: T) -> Self;
    /// Runs `body` with the lock held.
    fn with<R>(&self, body: impl FnOnce(&mut T) -> R) -> R;
}

/// For hosts where a thread may not block.
impl<T: Send> Lock<T> for SpinLock<T> {
    fn new(value: T) -> Self {
        Self::new(value)
    }

    fn with<R>(&self, body: impl FnOnce(&mut T) -> R) -> R {
        body(&mut self.lock())
    }
}

/// The lock, the clock, and waiting and waking. The host also starts the threads, which call [`Crew::work`](super::Crew::work).
pub trait Host: 'static {
    /// The lock. It is held briefly, and never while the user's code runs.
    type Lock<T: Send>: Lock<T>;

    /// What [`sleep`](Self::sleep) and [`wake`](Self::wake) keep beside each word, such as a condition variable.
    type Parking: Default + Send + Sync;

    /// A clock that never goes back. Each worker may have its own, but the consumer's threads must share one.
    fn now_ns() -> u64;

    /// Blocks while `word` holds `expected`, until woken or until the clock reaches the deadline. It may return early.
    fn sleep(parking: &Self::Parking, word: &AtomicU32, expected: u32, deadline_ns: Option<u64>);

    /// Wakes one or all of the threads that sleep on `word`, which has just changed.
    fn wake(parking: &Self::Parking, word: &AtomicU32, all: bool);

    /// Spins or yields briefly before the word is read again. It returns `false` when it is time to sleep instead.
    /// `round` counts from 0 in each wait.
    fn linger(_round: u32) -> bool {
        false
    }

    /// Runs a task, and turns a panic into an error where the host can.
    fn contain<R>(task: impl FnOnce() -> R) -> Result<R> {
        Ok(task())
    }
}

/// A host with one thread and no clock, such as a microcontroller. Give it an environment of 0 cores.
pub struct NoThreads;

impl Host for NoThreads {
    type Lock<T: Send> = SpinLock<T>;
    type Parking = ();

    fn now_ns() -> u64 {
        0
    }

    fn sleep((): &(), _: &AtomicU32, _: u32, _: Option<u64>) {}

    fn wake((): &(), _: &AtomicU32, _: bool) {}
}
