//! The lock, the clock, and waiting and waking, from the operating system.

use std::{
    hash::{BuildHasher, RandomState},
    hint,
    panic::{self, AssertUnwindSafe},
    sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError, atomic::Ordering},
    thread,
    time::{Duration, Instant},
};

use batchline_core::{
    Result, error,
    loader::{AtomicU32, Host, Lock},
    options::Environment,
};

/// A short spin catches a hand-over from another core, and the yields let a thread on the same core make it.
/// Longer spins are ruinous where threads outnumber cores.
const SPINS: u32 = 32;
const YIELDS: u32 = 64;

/// The host for programs with an operating system.
pub struct Pthreads;

/// The system's mutex.
pub struct SystemLock<T>(Mutex<T>);

/// A panic under a lock closes the loader, which needs that lock once more.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<T: Send> Lock<T> for SystemLock<T> {
    fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    fn with<R>(&self, body: impl FnOnce(&mut T) -> R) -> R {
        // It is held for a fraction of a microsecond, and sleeping on it costs ten times that.
        let tries = (0u32..).take_while(|&round| round == 0 || Pthreads::linger(round));
        let free = tries.into_iter().find_map(|_| self.0.try_lock().ok());
        body(&mut free.unwrap_or_else(|| lock(&self.0)))
    }
}

impl Pthreads {
    /// This machine's cores, and fresh entropy.
    pub fn environment() -> Environment {
        Environment {
            cores: thread::available_parallelism().map_or(1, usize::from),
            entropy: RandomState::new().hash_one(0),
        }
    }
}

impl Host for Pthreads {
    type Lock<T: Send> = SystemLock<T>;
    type Parking = (Mutex<()>, Condvar);

    fn now_ns() -> u64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed().as_nanos() as u64
    }

    fn sleep((mutex, condvar): &Self::Parking, word: &AtomicU32, expected: u32, deadline_ns: Option<u64>) {
        let guard = lock(mutex);
        if word.load(Ordering::SeqCst) == expected {
            match deadline_ns.map(|deadline_ns| Duration::from_nanos(deadline_ns.saturating_sub(Self::now_ns()))) {
                Some(left) => drop(condvar.wait_timeout(guard, left)),
                None => drop(condvar.wait(guard)),
            }
        }
    }

    fn wake((mutex, condvar): &Self::Parking, _: &AtomicU32, all: bool) {
        // A sleeper holds the mutex from its last look at the word until it waits.
        drop(lock(mutex));
        if all { condvar.notify_all() } else { condvar.notify_one() }
    }

    fn linger(round: u32) -> bool {
        match round {
            ..SPINS => hint::spin_loop(),
            _ if round < SPINS + YIELDS => thread::yield_now(),
            _ => return false,
        }
        true
    }

    fn contain<R>(task: impl FnOnce() -> R) -> Result<R> {
        panic::catch_unwind(AssertUnwindSafe(task)).map_err(|payload| {
            let text = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
            error!(Crashed, "a panic: {}", text.unwrap_or("it gave no message"))
        })
    }
}
