//! From a scan's bytes to each block's coefficients.

use alloc::{boxed::Box, vec::Vec};
use core::hint::select_unpredictable;

use crate::error::try_vec;

const LOOKUP_BITS: u32 = 10;
/// How far the code for a block's end moves on. A move that ends between 64 and this has overrun the block.
const END: u8 = 128;
/// Where a value goes that belongs to no coefficient.
const NOWHERE: u8 = 64;

/// Where each coefficient of the zigzag lies, row by row.
pub(super) const NATURAL_ORDER: [u8; 256] = {
    let (mut order, mut at, mut diagonal) = ([NOWHERE; 256], 0, 0u8);
    while diagonal < 15 {
        let mut step = 0;
        while step <= diagonal {
            let row = if diagonal % 2 == 1 { step } else { diagonal - step };
            if row < 8 && diagonal - row < 8 {
                order[at] = 8 * row + diagonal - row;
                at += 1;
            }
            step += 1;
        }
        diagonal += 1;
    }
    order
};

pub(super) struct Block([i16; 128]);

impl Block {
    #[inline(always)]
    pub fn starting_with(level: i16) -> Self {
        let mut block = Self([0; 128]);
        block.0[0] = level;
        block
    }

    #[inline(always)]
    pub fn set(&mut self, place: u8, value: i16) {
        self.0[usize::from(NATURAL_ORDER[usize::from(place)] % 128)] = value;
    }

    #[inline(always)]
    pub fn rows(&self) -> &[[i16; 8]] {
        &self.0.as_chunks().0[..8]
    }
}

/// What one code means.
#[derive(Clone, Copy, Default)]
#[repr(C, align(4))]
struct Symbol {
    /// Of the code and the value after it together. It is 0 for no code.
    bits: u8,
    /// The coefficients that it moves on by.
    advance: u8,
    /// A one for each of the value's bits.
    mask: u16,
}

pub(super) struct Table<'a> {
    /// By the next bits, for codes that short.
    lookup: Box<[Symbol; 1 << LOOKUP_BITS]>,
    /// How many codes have each length, then their bytes.
    definition: &'a [u8],
    is_ac: bool,
}

impl<'a> Table<'a> {
    pub fn new(definition: &'a [u8], is_ac: bool) -> Option<Self> {
        let mut table = Self { lookup: Box::new([Symbol::default(); _]), definition, is_ac };
        let (mut filled, mut bytes) = (0, definition[16..].iter());
        for (len, &count) in (1..=LOOKUP_BITS).zip(definition) {
            for &byte in bytes.by_ref().take(count.into()) {
                let (symbol, share) = (table.symbol(len, byte)?, 1 << (LOOKUP_BITS - len));
                table.lookup.get_mut(filled..filled + share)?.fill(symbol);
                filled += share;
            }
        }
        Some(table)
    }

    fn symbol(&self, len: u32, byte: u8) -> Option<Symbol> {
        let (zeros, value_bits) = (byte >> 4, byte & 15);
        let advance = if value_bits == 0 && zeros != 15 { END } else { zeros + 1 };
        (self.is_ac || zeros == 0).then_some(Symbol {
            bits: len as u8 + value_bits,
            advance,
            mask: (1 << value_bits) - 1,
        })
    }

    /// The codes of each length count on from twice the end of those before.
    #[cold]
    fn search(&self, next: u64) -> Option<Symbol> {
        let (mut first, mut passed) = (0, 16);
        for (len, &count) in (1..=16).zip(self.definition) {
            let place = (next >> (64 - len)).wrapping_sub(first);
            if place < u64::from(count) {
                return self.symbol(len, self.definition[passed + place as usize]);
            }
            (first, passed) = (2 * (first + u64::from(count)), passed + usize::from(count));
        }
        None
    }
}

/// A scan's bytes with no stuffing or markers, and where each restart interval ends. The image must end after it.
pub(super) fn unstuffed(mut scan: &[u8]) -> Option<(Vec<u8>, Vec<usize>)> {
    i32::try_from(scan.len()).ok()?;
    let (mut data, mut ends) = (try_vec(scan.len() + 16).ok()?, Vec::new());
    loop {
        let (plain, rest) = scan.split_at(memchr::memchr(0xff, scan)?);
        data.extend_from_slice(plain);
        scan = rest.get(2..)?;
        match rest[1] {
            0 => data.push(0xff),
            0xff => scan = &rest[1..],
            0xd9 => break,
            restart if restart == 0xd0 + (ends.len() % 8) as u8 => ends.push(data.len()),
            _ => return None,
        }
    }
    ends.push(data.len());
    // A refill reads ahead.
    data.extend_from_slice(&[0; 16]);
    Some((data, ends))
}

pub(super) struct Bits<'a> {
    data: &'a [u8],
    /// The first byte that is not wholly in `buffer`.
    next: u32,
    /// The coming bits, from the highest down.
    buffer: u64,
    count: u32,
}

impl<'a> Bits<'a> {
    #[inline(always)]
    pub fn new(data: &'a [u8]) -> Option<Self> {
        let mut bits = Self { data, next: 0, buffer: 0, count: 0 };
        bits.refill().map(|()| bits)
    }

    #[inline(always)]
    fn refill(&mut self) -> Option<()> {
        self.buffer |= u64::from_be_bytes(*self.data.get(self.next as usize..)?.first_chunk()?) >> self.count;
        self.next += (63 - self.count) / 8;
        self.count |= 56;
        Some(())
    }

    #[inline(always)]
    pub fn bytes_used(&self) -> usize {
        (self.next - self.count / 8) as usize
    }

    /// The next symbol's advance and value. It has no branch that depends on the data, but for long codes.
    #[inline(always)]
    fn take(&mut self, table: &Table<'_>) -> Option<(u8, i16)> {
        // The longest symbol leaves enough bits for this, so that it need not wait for the refill.
        let mut symbol = table.lookup[(self.buffer >> (64 - LOOKUP_BITS)) as usize];
        self.refill()?;
        if symbol.bits == 0 {
            symbol = table.search(self.buffer)?;
        }
        let raw = self.buffer.rotate_left(symbol.bits.into()) as u32 & u32::from(symbol.mask);
        self.buffer = self.buffer.wrapping_shl(symbol.bits.into());
        self.count -= u32::from(symbol.bits);
        // A value whose first bit is 0 is negative.
        let negative = raw.wrapping_sub(symbol.mask.into());
        Some((symbol.advance, select_unpredictable(2 * raw < symbol.mask.into(), negative, raw) as i16))
    }

    /// How a block's level differs from that of the one before.
    #[inline(always)]
    pub fn difference(&mut self, table: &Table<'_>) -> Option<i16> {
        Some(self.take(table)?.1)
    }

    /// Gives `keep` each other coefficient's place in the zigzag, and its value.
    #[inline(always)]
    pub fn rest_of_block(&mut self, table: &Table<'_>, mut keep: impl FnMut(u8, i16)) -> Option<()> {
        let mut place = 0;
        while place < 63 {
            let (advance, value) = self.take(table)?;
            place += advance;
            keep(place, value);
        }
        (place == 63 || place >= END).then_some(())
    }
}
