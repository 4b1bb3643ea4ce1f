//! The coefficients of a block whose start is known, and whose codes have been checked.

use alloc::{vec, vec::Vec};
use core::hint::select_unpredictable;

use super::{
    bits::{Cursor, read},
    codes::{Codes, END, Symbol},
};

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

/// A block's coefficients row by row, and then room for any other byte, so that no place needs a check.
#[repr(align(32))]
pub(super) struct Block(pub [i16; 256]);

impl Block {
    #[inline(always)]
    fn set(&mut self, place: u8, value: i16) {
        self.0[usize::from(NATURAL_ORDER[usize::from(place)])] = value;
    }
}

/// The next symbol, and the one after it if that lies wholly within the bits that were looked up.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
struct Pair {
    /// Of both. It is 0 for a code that is too long for the table.
    bits: u8,
    advance: u8,
    first_bits: u8,
    first_advance: u8,
    /// A one for each bit of the first value.
    first_mask: u16,
    second_value: i16,
}

impl Pair {
    fn alone(symbol: Symbol) -> Self {
        let (bits, advance, first_mask) = (symbol.bits(), symbol.advance, (1 << symbol.value_bits) - 1);
        Self { bits, advance, first_bits: bits, first_advance: advance, first_mask, second_value: 0 }
    }

    #[inline(always)]
    fn first_value(&self, next: u64) -> i16 {
        let mask = u32::from(self.first_mask);
        let raw = next.rotate_left(self.first_bits.into()) as u32 & mask;
        // A value whose first bit is 0 is negative.
        select_unpredictable(2 * raw < mask, raw.wrapping_sub(mask), raw) as i16
    }
}

pub(super) struct Table<'a> {
    codes: &'a Codes,
    width: u32,
    /// By the next `width` bits.
    pairs: Vec<Pair>,
}

impl<'a> Table<'a> {
    /// A table whose entries each have one symbol.
    pub fn single(codes: &'a Codes, width: u32) -> Self {
        let mut pairs = vec![Pair::default(); 1 << width];
        codes.within(width).for_each(|symbol| pairs[symbol.entries(width)].fill(Pair::alone(symbol)));
        Self { codes, width, pairs }
    }

    pub fn paired(codes: &'a Codes, width: u32) -> Self {
        let Self { mut pairs, .. } = Self::single(codes, width);
        for symbol in codes.within(width).filter(|symbol| symbol.advance != END) {
            let (entries, left @ 1..) = (symbol.entries(width), width.saturating_sub(symbol.bits().into())) else {
                continue;
            };
            for rest in 0..1 << left {
                let (second, entry) = (pairs[rest << symbol.bits()], &mut pairs[entries.start + rest]);
                if (1..=left).contains(&second.first_bits.into()) {
                    entry.second_value = second.first_value((rest as u64) << (64 - left));
                    (entry.bits, entry.advance) =
                        (entry.bits + second.first_bits, entry.advance + second.first_advance);
                }
            }
            // The first symbol's own value has no bearing on the second.
            let (first, copies) = pairs[entries].split_at_mut(1 << left);
            copies.chunks_exact_mut(1 << left).for_each(|copy| copy.copy_from_slice(first));
        }
        Self { codes, width, pairs }
    }

    #[inline(always)]
    pub fn reader(&'a self, data: &'a [u8]) -> Reader<'a> {
        Reader { data, codes: self.codes, shift: 64 - self.width, pairs: &self.pairs }
    }
}

/// A table and the data, by value, so that they stay in registers.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    data: &'a [u8],
    codes: &'a Codes,
    shift: u32,
    pairs: &'a [Pair],
}

impl<'a> Reader<'a> {
    /// `start` has at least the first bits of `next`, and is there sooner. `spare` is for a code that the table lacks.
    #[inline(always)]
    fn look_up<'b>(self, start: u64, next: u64, spare: &'b mut Pair) -> Option<&'b Pair>
    where
        'a: 'b,
    {
        match self.pairs.get((start >> self.shift) as usize) {
            Some(pair @ Pair { bits: 1.., .. }) => Some(pair),
            _ => {
                core::hint::cold_path();
                *spare = Pair::alone(self.codes.search(next)?);
                Some(spare)
            }
        }
    }

    /// How the level of the block at `at` differs from that of the one before. It leaves `at` at the block's other coefficients.
    #[inline(always)]
    pub fn difference(self, at: &mut Cursor) -> Option<i16> {
        let (next, mut spare) = (read(self.data, *at), Pair::default());
        let pair = self.look_up(next, next, &mut spare)?;
        *at -= u32::from(pair.bits);
        Some(pair.first_value(next))
    }

    /// Sets the other coefficients that are not zero, and says whether the block has any codes for such.
    #[inline(always)]
    pub fn rest_of_block(self, mut at: Cursor, block: &mut Block) -> Option<bool> {
        let (mut start, mut place, mut spare) = (read(self.data, at), 0, Pair::default());
        while place < 63 {
            let next = read(self.data, at);
            let pair = self.look_up(start, next, &mut spare)?;
            (start, at) = (next.wrapping_shl(pair.bits.into()), at.wrapping_sub(pair.bits.into()));
            // Without a second symbol both have one place, so the first is written last. One that belongs to the next block has none.
            block.set(place + pair.advance, pair.second_value);
            block.set(place + pair.first_advance, pair.first_value(next));
            place += pair.advance;
        }
        Some(place != END)
    }
}
