//! The lock for state that any thread touches for a few instructions, on hosts where a thread may not block.

use core::{
    hint,
    sync::atomic::{AtomicU32, Ordering},
};

use spin::mutex::{SpinMutex, SpinMutexGuard};

/// A host sets this to 1 when a thread has died without unwinding, as one does at a trap in WebAssembly. That thread may
/// hold any lock for ever, so all who wait for one then panic rather than spin.
pub static POISONED: AtomicU32 = AtomicU32::new(0);

/// A spin lock that gives up once [`POISONED`] is set.
#[derive(Default)]
pub struct SpinLock<T>(SpinMutex<T>);

impl<T> SpinLock<T> {
    /// Takes ownership of `value`.
    pub const fn new(value: T) -> Self {
        Self(SpinMutex::new(value))
    }

    /// Waits for the lock.
    pub fn lock(&self) -> SpinMutexGuard<'_, T> {
        self.lock_with(hint::spin_loop)
    }

    /// The same, with `pause` between one look at it and the next.
    pub fn lock_with(&self, mut pause: impl FnMut()) -> SpinMutexGuard<'_, T> {
        loop {
            if let Some(guard) = self.0.try_lock() {
                return guard;
            }
            while self.0.is_locked() {
                assert!(POISONED.load(Ordering::Relaxed) == 0, "a worker died while it held a lock");
                pause();
            }
        }
    }

    /// Gives the value back.
    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }
}
