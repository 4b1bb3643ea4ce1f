//! The compressed bytes that are at hand, and their bits.

use alloc::{boxed::Box, vec};

/// A power of two, so that a mask takes the place of a bounds check.
const ROOM: usize = 1 << 15;
/// More than any one step reads: the header of a block has under 600 bytes.
const MARGIN: usize = 1024;
/// More than one turn of the symbols' loop reads.
const SYMBOL_MARGIN: usize = 32;

pub(super) type Bytes = [u8; ROOM + 8];

/// A step may read beyond the last byte of the file. It then finds stale bytes, and [`Input::is_overrun`] tells.
pub(super) struct Input {
    pub bytes: Box<Bytes>,
    len: usize,
    /// The first bit that has not been used.
    pub bit: usize,
    is_last: bool,
}

impl Input {
    pub fn new() -> Self {
        Self { bytes: zeros(), len: 0, bit: 0, is_last: false }
    }

    pub fn is_hungry(&self) -> bool {
        !self.is_last && self.rest().len() < MARGIN
    }

    /// Takes some of `piece`, and says how much.
    pub fn supply(&mut self, piece: &[u8], ends_file: bool) -> usize {
        self.bytes.copy_within(self.bit / 8..self.len, 0);
        (self.len, self.bit) = (self.len - self.bit / 8, self.bit % 8);
        let count = piece.len().min(ROOM - MARGIN - self.len);
        self.bytes[self.len..][..count].copy_from_slice(&piece[..count]);
        (self.len, self.is_last) = (self.len + count, ends_file && count == piece.len());
        count
    }

    pub fn is_overrun(&self) -> bool {
        self.bit > 8 * self.len
    }

    /// How far [`Bits::loaded`] may come before another symbol is begun.
    pub fn limit(&self) -> usize {
        if self.is_last { self.len + SYMBOL_MARGIN } else { self.len - SYMBOL_MARGIN }
    }

    /// From the next whole byte on.
    pub fn rest(&self) -> &[u8] {
        self.bytes.get(self.bit.div_ceil(8)..self.len).unwrap_or_default()
    }

    /// The next `count` whole bytes, which is under the margin or within [`rest`](Self::rest).
    pub fn take(&mut self, count: usize) -> &[u8] {
        let start = self.bit.div_ceil(8);
        self.bit = 8 * (start + count);
        &self.bytes[start..][..count]
    }

    /// The number in the next `count` bits, at most 32, lowest first.
    pub fn number(&mut self, count: usize) -> u32 {
        let bits = self.peek();
        self.bit += count;
        (bits & ((1 << count) - 1)) as u32
    }

    /// At least the next 57 bits.
    pub fn peek(&self) -> u64 {
        word(&self.bytes, self.bit / 8) >> (self.bit % 8)
    }

    /// Passes over the rest of a byte.
    pub fn align(&mut self) {
        self.bit = self.bit.next_multiple_of(8);
    }
}

/// Made on the heap, since a thread's stack may be small.
pub(super) fn zeros<const N: usize>() -> Box<[u8; N]> {
    vec![0; N].try_into().unwrap_or_else(|_| unreachable!())
}

#[inline(always)]
fn word(bytes: &Bytes, at: usize) -> u64 {
    bytes[at % ROOM..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word))
}

/// The next bits, kept in registers for the symbols' loop.
pub(super) struct Bits {
    /// Lowest first. After a refill all 64 are right, and 56 may be dropped.
    pub next: u64,
    /// In its lowest six bits, how many may be dropped. The others mean nothing.
    count: u32,
    /// The byte that follows those.
    pub loaded: usize,
}

impl Bits {
    #[inline(always)]
    pub fn at(bit: usize, bytes: &Bytes) -> Self {
        let mut bits = Self { next: 0, count: 0, loaded: bit / 8 };
        bits.refill(bytes);
        bits.drop(bit as u32 % 8);
        bits.refill(bytes);
        bits
    }

    #[inline(always)]
    pub fn place(&self) -> usize {
        8 * self.loaded - self.count as usize % 64
    }

    #[inline(always)]
    pub fn refill(&mut self, bytes: &Bytes) {
        self.next |= word(bytes, self.loaded).wrapping_shl(self.count);
        self.loaded += (!self.count >> 3) as usize % 8;
        self.count |= 56;
    }

    /// Only the lowest six bits of `count` matter.
    #[inline(always)]
    pub fn drop(&mut self, count: u32) {
        self.next = self.next.wrapping_shr(count);
        self.count = self.count.wrapping_sub(count);
    }
}
