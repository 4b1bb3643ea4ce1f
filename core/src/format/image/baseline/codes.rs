//! A Huffman table as a JPEG defines it (ITU-T T.81, annex C), from which the look-up tables are made.

use alloc::vec::Vec;
use core::ops::Range;

/// How far the code for a block's end moves on. No other moves add up to this.
pub(super) const END: u8 = 128;
/// The most bits of a code and the value after it together.
pub(super) const MOST_BITS: u32 = 31;

/// What one code means.
#[derive(Clone, Copy)]
pub(super) struct Symbol {
    /// The code itself, in the highest bits.
    code: u16,
    pub code_bits: u8,
    pub value_bits: u8,
    /// The coefficients that it moves on by.
    pub advance: u8,
}

impl Symbol {
    pub fn bits(self) -> u8 {
        self.code_bits + self.value_bits
    }

    /// The entries that start with this code, in a table that is indexed by the next `width` bits.
    pub fn entries(self, width: u32) -> Range<usize> {
        let first = usize::from(self.code) >> (16 - width);
        first..first + (1 << (width - u32::from(self.code_bits)))
    }
}

pub(super) struct Codes {
    /// In the order of their codes, which is also that of their lengths.
    symbols: Vec<Symbol>,
    /// For each length, where its codes end among all values of 16 bits, and where its symbols end.
    code_ends: [u32; 16],
    symbol_ends: [u16; 16],
}

impl Codes {
    /// `definition` has how many codes have each length, and then their bytes.
    pub fn new(definition: &[u8], is_ac: bool) -> Option<Self> {
        let (counts, bytes) = definition.split_at(16);
        let (mut symbols, mut bytes, mut code) = (Vec::with_capacity(bytes.len()), bytes.iter(), 0u32);
        let (mut code_ends, mut symbol_ends) = ([0; 16], [0; 16]);
        for (code_bits, &count) in (1..=16).zip(counts) {
            for &byte in bytes.by_ref().take(count.into()) {
                let (zeros, value_bits) = (byte >> 4, byte & 15);
                (is_ac || zeros == 0).then_some(())?;
                let advance = if is_ac && value_bits == 0 && zeros != 15 { END } else { zeros + 1 };
                symbols.push(Symbol { code: code.try_into().ok()?, code_bits, value_bits, advance });
                code += 1 << (16 - code_bits);
            }
            let at = usize::from(code_bits - 1);
            (code_ends[at], symbol_ends[at]) = (code, symbols.len() as u16);
        }
        Some(Self { symbols, code_ends, symbol_ends })
    }

    /// Those whose codes have at most `width` bits.
    #[inline(always)]
    pub fn within(&self, width: u32) -> impl Iterator<Item = Symbol> {
        self.symbols.iter().copied().take_while(move |symbol| u32::from(symbol.code_bits) <= width)
    }

    /// The symbol whose code `next` starts with. This is for the codes that are too long for a table.
    #[cold]
    #[inline(never)]
    pub fn search(&self, next: u64) -> Option<Symbol> {
        let next = (next >> 48) as u32;
        let shorter = self.code_ends.iter().map(|&end| usize::from(end <= next)).sum::<usize>();
        let codes_after = (self.code_ends.get(shorter)? - 1 - next) >> (15 - shorter);
        Some(self.symbols[usize::from(self.symbol_ends[shorter]) - 1 - codes_after as usize])
    }
}
