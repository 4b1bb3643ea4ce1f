//! Rust's allocator, behind a lock that workers do not spin on for long, and that knows when its holder may be dead.

use std::alloc::{GlobalAlloc, Layout, System};

use batchline_core::lock::SpinLock;

use crate::futex::backoff;

/// The system's allocator has a spin lock too, which no thread then has to wait for.
struct Locked(SpinLock<System>);

#[global_allocator]
static ALLOCATOR: Locked = Locked(SpinLock::new(System));

// SAFETY: each call is passed on as it is. Only a poisoned lock panics, and in WebAssembly that does not unwind.
unsafe impl GlobalAlloc for Locked {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller has made the same promises.
        unsafe { self.0.lock_with(backoff()).alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe { self.0.lock_with(backoff()).alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, address: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        unsafe { self.0.lock_with(backoff()).realloc(address, layout, size) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { self.0.lock_with(backoff()).dealloc(address, layout) }
    }
}
