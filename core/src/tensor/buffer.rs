//! Aligned bytes.

use alloc::sync::Weak;
use core::{
    mem,
    ops::{Deref, DerefMut, Range},
};

use super::{
    pool::{BufferPool, Shelf},
    words::{WORD, Words},
};
use crate::{Result, error::out_of_memory, lock::SpinLock};

/// Bytes that are aligned for any element type. One that came from a pool goes back there when dropped.
#[derive(Default)]
pub struct Buffer {
    words: Words,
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

    /// These `bytes` of `words`, which go back to the shelf `home`.
    pub(super) fn pooled(words: Words, bytes: Range<usize>, home: Weak<SpinLock<Shelf>>) -> Self {
        Self { words, start: bytes.start, len: bytes.len(), home }
    }

    pub(super) fn into_words(mut self) -> Words {
        mem::take(&mut self.words)
    }

    /// A copy of `bytes`.
    pub fn copied(bytes: &[u8]) -> Result<Self> {
        let (mut buffer, words) = (Self::default(), bytes.len().div_ceil(WORD));
        buffer.reserve(bytes.len())?;
        if words > 0 {
            let own = buffer.words.growable()?;
            // SAFETY: the room is reserved, and `bytes` lies elsewhere. The zero covers what the copy leaves of the last word.
            unsafe {
                let start = own.as_mut_ptr();
                start.add(words - 1).write(0);
                start.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
                own.set_len(words);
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
        if more == 0 {
            return Ok(());
        }
        self.words.growable()?.try_reserve_exact(more).map_err(|_| out_of_memory(capacity as u128))
    }

    /// Changes the length. Bytes that it never held before are zero.
    pub fn resize(&mut self, len: usize) -> Result<()> {
        self.reserve(len)?;
        let more = (self.start + len).div_ceil(WORD).saturating_sub(self.words.len());
        if more > 0 {
            let own = self.words.growable()?;
            // SAFETY: the room is reserved, and zeros are valid words. Compiled for size, `Vec::resize` goes word by word.
            unsafe {
                own.as_mut_ptr().add(own.len()).write_bytes(0, more);
                own.set_len(own.len() + more);
            }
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
        BufferPool::of(self.home.upgrade().unwrap_or_default()).take(len, 0, 0)
    }

    /// Gives back the room that it does not use.
    pub fn shrink(&mut self) {
        if let Words::Own(words) = &mut self.words {
            words.truncate((self.start + self.len).div_ceil(WORD));
            words.shrink_to_fit();
        }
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
