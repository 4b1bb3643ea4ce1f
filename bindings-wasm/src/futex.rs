//! Sleeping and waking on a word of shared memory.

use std::{arch::wasm32, cell::Cell, hint::black_box};

use batchline_core::loader::AtomicU32;

pub(crate) fn sleep(word: &AtomicU32, expected: u32, timeout_ns: Option<u64>) {
    // Node 20's baseline compiler gets a wait with an offset wrong, so none may be folded into the instruction.
    let address = black_box(word.as_ptr().cast());
    // SAFETY: the address is that of a live atomic word.
    unsafe { wasm32::memory_atomic_wait32(address, expected as i32, timeout_ns.map_or(-1, |ns| ns as i64)) };
}

pub(crate) fn wake(word: &AtomicU32, all: bool) {
    // SAFETY: the address is that of a live atomic word.
    unsafe { wasm32::memory_atomic_notify(word.as_ptr().cast(), if all { u32::MAX } else { 1 }) };
}

thread_local! {
    /// Whether this thread may block.
    pub(crate) static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

/// The pause of a thread that waits for a lock. After some microseconds a worker gives up its core, since the lock's holder may
/// be waiting for one, or for a thread that has lost its own while it allocates.
pub(crate) fn backoff() -> impl FnMut() {
    const SPINS: u32 = 4000;
    const NAP_NS: i64 = 20_000;
    let mut count = 0u32;
    move || {
        count = count.saturating_add(1);
        if count > SPINS && IS_WORKER.get() {
            // SAFETY: the word is aligned, and lives through the call.
            unsafe { wasm32::memory_atomic_wait32(black_box(&mut 0), 0, NAP_NS) };
        }
    }
}
