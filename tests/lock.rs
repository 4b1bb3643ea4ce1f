//! What becomes of a lock whose holder has died. Poisoning is for the whole process, so this test has its own.

use std::{mem, panic, sync::atomic::Ordering, thread};

use batchline_core::lock::{POISONED, SpinLock};

#[test]
fn those_who_wait_for_a_dead_thread_s_lock_give_up_once_the_host_says_so() {
    static LOCK: SpinLock<u32> = SpinLock::new(0);
    // A trap does not unwind, so the guard is never dropped.
    mem::forget(LOCK.lock());
    let waiter = thread::spawn(|| drop(LOCK.lock()));
    POISONED.store(1, Ordering::Relaxed);
    assert!(waiter.join().is_err());
    assert!(panic::catch_unwind(|| *SpinLock::new(7).lock()).is_ok_and(|value| value == 7));
}
