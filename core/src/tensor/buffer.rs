//! Aligned bytes, and the pool that batches take them from.

use alloc::{
    sync::{Arc, Weak},
    vec::Vec,
};
use core::{
    mem,
    ops::{Deref, DerefMut, RangeInclusive},
};

use crate::error::{Result, out_of_memory};
use crate::lock::SpinLock;

/// The alignment of a batch's tensors, which DLPack asks for.
pub const BATCH_ALIGNMENT: usize = 256;
const WORD: usize = size_of::<u64>();

/// Bytes that are aligned for any element type. One that came from a pool goes back there when dropped.
#[derive(Default)]
pub struct Buffer {
    words: Vec<u64>,
    start: usize,
    len: usize,
    home: Weak<SpinLock<Shelf>>,
}

impl Buffer {
    /// `len` zero bytes.
    pub fn zeroed(len: usize) -> Result<Self> {
        let mut buffer = Self::default();
        buffer.resize(len)?;
        Ok(buffer)
    }

    /// A copy of `bytes`.
    pub fn copied(bytes: &[u8]) -> Result<Self> {
        let (mut buffer, words) = (Self::default(), bytes.len().div_ceil(WORD));
        buffer.reserve(bytes.len())?;
        if words > 0 {
            // SAFETY: the room is reserved, and `bytes` lies elsewhere. The zero covers what the copy leaves of the last word.
            unsafe {
                let start = buffer.words.as_mut_ptr();
                start.add(words - 1).write(0);
                start.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
                buffer.words.set_len(words);
            }
        }
        buffer.len = bytes.len();
        Ok(buffer)
    }

    /// The length that it can grow to without moving.
    pub fn capacity(&self) -> usize {
        self.words.capacity() * WORD - self.start
    }

    /// Makes room for exactly `capacity` bytes, unless there is room already.
    pub fn reserve(&mut self, capacity: usize) -> Result<()> {
        let more = self.start.saturating_add(capacity).div_ceil(WORD).saturating_sub(self.words.len());
        self.words.try_reserve_exact(more).map_err(|_| out_of_memory(capacity as u128))
    }

    /// Changes the length. Bytes that it never held before are zero.
    pub fn resize(&mut self, len: usize) -> Result<()> {
        self.reserve(len)?;
        let more = (self.start + len).div_ceil(WORD).saturating_sub(self.words.len());
        // SAFETY: the room is reserved, and zeros are valid words. Compiled for size, `Vec::resize` goes word by word.
        unsafe {
            self.words.as_mut_ptr().add(self.words.len()).write_bytes(0, more);
            self.words.set_len(self.words.len() + more);
        }
        self.len = len;
        Ok(())
    }

    /// Empties it, and keeps its memory.
    #[inline]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Appends `bytes`, in constant time on average.
    #[inline]
    pub fn extend(&mut self, bytes: &[u8]) -> Result<()> {
        const STEP: usize = 1024;
        let (start, end) = (self.len, self.len + bytes.len());
        if self.start + end > self.words.len() * WORD {
            if end + STEP > self.capacity() {
                self.reserve((end + STEP).saturating_add(end / 2))?;
            }
            self.resize(end + STEP)?;
        }
        self.len = end;
        self[start..].copy_from_slice(bytes);
        Ok(())
    }

    /// `len` bytes of unspecified content that are aligned as a batch's are. They come from the same pool as these, if there is one.
    pub fn another(&self, len: usize) -> Result<Self> {
        BufferPool { shelf: self.home.upgrade().unwrap_or_default(), batches: 0 }.take(len, 0, 0)
    }

    /// Gives back the room that it does not use.
    pub fn shrink(&mut self) {
        self.words.truncate((self.start + self.len).div_ceil(WORD));
        self.words.shrink_to_fit();
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[self.start..][..self.len]
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[self.start..][..self.len]
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(shelf) = self.home.upgrade() {
            let evicted = shelf.lock().put(mem::take(&mut self.words));
            drop(evicted);
        }
    }
}

#[derive(Default)]
struct Shelf {
    /// The most recently returned comes last, since it is the likeliest to be in the cache.
    free: Vec<Vec<u64>>,
    free_bytes: usize,
    most_buffers: usize,
    most_bytes: usize,
    allocations: u64,
    is_closed: bool,
}

impl Shelf {
    /// Returns what no longer fits, for the caller to free outside the lock.
    fn put(&mut self, words: Vec<u64>) -> Vec<Vec<u64>> {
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
    fn take(&mut self, fits: RangeInclusive<usize>) -> Option<Vec<u64>> {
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
        drop(shelf);
        drop(outgrown);
        let words = match reused {
            Some(words) => words,
            None => mem::take(&mut Buffer::zeroed(padded)?.words),
        };
        let start = words.as_ptr().addr().wrapping_neg() % BATCH_ALIGNMENT;
        Ok(Buffer { words, start, len, home: Arc::downgrade(&self.shelf) })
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
