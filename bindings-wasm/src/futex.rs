//! Sleeping and waking on a word of shared memory.

use std::{arch::wasm32, hint::black_box};

use batchline_core::loader::AtomicU32;

pub(crate) fn sleep(word: &AtomicU32, expected: u32) {
    // Node 20's baseline compiler gets a wait with an offset wrong, so none may be folded into the instruction.
    let address = black_box(word.as_ptr().cast());
    // SAFETY: the address is that of a live atomic word.
    unsafe { wasm32::memory_atomic_wait32(address, expected as i32, -1) };
}

pub(crate) fn wake(word: &AtomicU32, all: bool) {
    // SAFETY: the address is that of a live atomic word.
    unsafe { wasm32::memory_atomic_notify(word.as_ptr().cast(), if all { u32::MAX } else { 1 }) };
}
