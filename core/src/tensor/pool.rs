//! The pool that batches take their memory from.

use alloc::{sync::Arc, vec::Vec};
use core::{mem, ops::RangeInclusive};

use super::{
    Buffer,
    words::{Allocator, WORD, Words},
};
use crate::{Result, lock::SpinLock};

/// The alignment of a batch's tensors, which DLPack asks for.
pub const BATCH_ALIGNMENT: usize = 256;

#[derive(Default)]
pub(super) struct Shelf {
    /// The most recently returned comes last, since it is the likeliest to be in the cache.
    free: Vec<Words>,
    free_bytes: usize,
    most_buffers: usize,
    most_bytes: usize,
    allocations: u64,
    is_closed: bool,
    allocator: Option<Arc<dyn Allocator>>,
}

impl Shelf {
    /// Returns what no longer fits, for the caller to free outside the lock.
    pub fn put(&mut self, words: Words) -> Vec<Words> {
        self.free_bytes += words.len() * WORD;
        self.free.push(words);
        let mut evicted = Vec::new();
        let most_buffers = if self.is_closed { 0 } else { self.most_buffers };
        while self.free.len() > most_buffers || self.free_bytes > self.most_bytes {
            let oldest = self.free.remove(0);
            self.free_bytes -= oldest.len() * WORD;
            evicted.push(oldest);
        }
        evicted
    }

    /// The most recently returned buffer whose length in words lies within `fits`.
    fn take(&mut self, fits: RangeInclusive<usize>) -> Option<Words> {
        let found = self.free.remove(self.free.iter().rposition(|free| fits.contains(&free.len()))?);
        self.free_bytes -= found.len() * WORD;
        Some(found)
    }
}

/// Reuses the memory of batches that the user has let go of: fresh pages cost more than loading does.
///
/// Buffers may outlive the pool. They are then freed as usual.
pub struct BufferPool {
    shelf: Arc<SpinLock<Shelf>>,
    batches: usize,
}

impl BufferPool {
    /// A pool that keeps the buffers of at most `batches` batches, within `most_bytes`.
    pub fn new(batches: usize, most_bytes: usize) -> Self {
        Self { shelf: Arc::new(SpinLock::new(Shelf { most_bytes, ..Shelf::default() })), batches }
    }

    /// This pool, with its memory from `allocator` if there is one.
    pub(crate) fn with_allocator(self, allocator: Option<Arc<dyn Allocator>>) -> Self {
        self.shelf.lock().allocator = allocator;
        self
    }

    /// The pool that has this shelf.
    pub(super) fn of(shelf: Arc<SpinLock<Shelf>>) -> Self {
        Self { shelf, batches: 0 }
    }

    /// `len` bytes of unspecified content, with room for `capacity`, for one of a batch's `fields`.
    pub fn take(&self, len: usize, capacity: usize, fields: usize) -> Result<Buffer> {
        let padded = len.max(capacity).saturating_add(BATCH_ALIGNMENT - WORD);
        let needed = padded.div_ceil(WORD);
        let mut shelf = self.shelf.lock();
        shelf.most_buffers = shelf.most_buffers.max(self.batches.saturating_mul(fields));
        // A buffer of at most twice the size will do: a small field must not pin a large field's memory.
        let reused = shelf.take(needed..=needed.saturating_mul(2));
        // Where sizes vary, a new buffer replaces one that was a little too small, which would otherwise lie idle.
        let outgrown = if reused.is_none() { shelf.take(needed / 2 + 1..=needed) } else { None };
        shelf.allocations += u64::from(reused.is_none());
        let allocator = shelf.allocator.as_ref().filter(|_| reused.is_none()).cloned();
        drop(shelf);
        drop(outgrown);
        let words = match (reused, allocator) {
            (Some(words), _) => words,
            (None, Some(allocator)) => Words::Lent(allocator.allocate(needed)?),
            (None, None) => Buffer::zeroed(padded)?.into_words(),
        };
        let start = words.as_ptr().addr().wrapping_neg() % BATCH_ALIGNMENT;
        Ok(Buffer::pooled(words, start..start + len, Arc::downgrade(&self.shelf)))
    }

    /// How many times there was no buffer to reuse.
    pub fn allocations(&self) -> u64 {
        self.shelf.lock().allocations
    }

    /// Frees the idle buffers, and keeps none until [`reopen`](Self::reopen).
    pub fn close(&self) {
        let mut shelf = self.shelf.lock();
        (shelf.is_closed, shelf.free_bytes) = (true, 0);
        let free = mem::take(&mut shelf.free);
        drop(shelf);
        drop(free);
    }

    /// Keeps buffers again.
    pub fn reopen(&self) {
        self.shelf.lock().is_closed = false;
    }
}
