//! The Huffman codes of a block.

use super::{damaged, input::Input};
use crate::Result;

const LONGEST: usize = 15;
const MOST_SYMBOLS: usize = 288;
const MOST_DISTANCES: usize = 32;
/// The order in which a header gives the lengths of the code for lengths.
const LENGTH_ORDER: [u8; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// What a code stands for. From the lowest byte up: the bits of the code and its extra bits together, the bits of the code
/// with some flags, and in two bytes the value that the extra bits are added to.
#[derive(Clone, Copy)]
pub(super) struct Entry(pub u32);

impl Entry {
    pub const END: u32 = 1 << 13;
    /// The end of the block, a code that is too long for the table, or no valid code.
    pub const RARE: u32 = 1 << 14;
    pub const LITERAL: u32 = 1 << 15;

    #[inline(always)]
    pub fn is(self, flag: u32) -> bool {
        self.0 & flag != 0
    }

    #[inline(always)]
    pub fn base(self) -> u32 {
        self.0 >> 16
    }

    /// `bits` start with its code.
    #[inline(always)]
    pub fn value(self, bits: u64) -> usize {
        (self.base() + (bits as u32 & !u32::MAX.wrapping_shl(self.0)).wrapping_shr(self.0 >> 8)) as usize
    }
}

fn ranged(base: u32, extra_bits: u32) -> u32 {
    base << 16 | extra_bits
}

fn literal_or_length(symbol: u32) -> u32 {
    match symbol {
        ..256 => ranged(symbol, 0) | Entry::LITERAL,
        256 => Entry::RARE | Entry::END,
        257..261 => ranged(symbol - 254, 0),
        261..285 => ranged(3 + ((4 + (symbol - 261) % 4) << ((symbol - 261) / 4)), (symbol - 261) / 4),
        285 => ranged(258, 0),
        _ => Entry::RARE,
    }
}

fn distance(symbol: u32) -> u32 {
    match symbol {
        ..2 => ranged(symbol + 1, 0),
        2..30 => ranged(1 + ((2 + symbol % 2) << (symbol / 2 - 1)), symbol / 2 - 1),
        _ => Entry::RARE,
    }
}

/// A canonical code, with a table of `N` entries for its short words.
pub(super) struct Code<const N: usize> {
    table: [Entry; N],
    /// For each length, the word after its last one.
    ends: [u32; LONGEST + 1],
    /// For each length, what takes a word to its place in `sorted`.
    offsets: [u32; LONGEST + 1],
    sorted: [Entry; MOST_SYMBOLS],
}

impl<const N: usize> Code<N> {
    const EMPTY: Self = Self {
        table: [Entry(0); N],
        ends: [0; LONGEST + 1],
        offsets: [0; LONGEST + 1],
        sorted: [Entry(0); MOST_SYMBOLS],
    };

    /// A code may leave words unused. Meeting one is an error.
    fn build(&mut self, lengths: &[u8], meaning: fn(u32) -> u32) -> Result<()> {
        let (mut counts, mut starts, mut word) = ([0; LONGEST + 1], [0u32; LONGEST + 2], 0);
        lengths.iter().for_each(|&length| counts[usize::from(length)] += 1);
        for length in 1..=LONGEST {
            starts[length + 1] = starts[length] + counts[length];
            self.offsets[length] = starts[length].wrapping_sub(word);
            self.ends[length] = word + counts[length];
            word = 2 * self.ends[length];
        }
        if self.ends[LONGEST] > 1 << LONGEST {
            return Err(damaged("a code has too many words"));
        }
        let mut places = starts;
        for (symbol, &length) in (0..).zip(lengths).filter(|(_, length)| **length > 0) {
            let place = &mut places[usize::from(length)];
            self.sorted[*place as usize] = Entry(meaning(symbol) + u32::from(length) * 0x101);
            *place += 1;
        }
        // The table for one more bit is the one before it twice over, and then that length's own words.
        self.table[0] = Entry(Entry::RARE);
        for length in 1..=N.ilog2() as usize {
            self.table.copy_within(..1 << (length - 1), 1 << (length - 1));
            for place in starts[length]..starts[length + 1] {
                let word = place.wrapping_sub(self.offsets[length]);
                self.table[(word.reverse_bits() >> (32 - length)) as usize] = self.sorted[place as usize];
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn look_up(&self, bits: u64) -> Entry {
        self.table[bits as usize % N]
    }

    /// For a word that the table calls rare. If it is still rare, it is the end or invalid.
    #[inline(always)]
    pub fn search(&self, bits: u64) -> Entry {
        let mut word = 0;
        for length in 1..LONGEST + 1 {
            word = word << 1 | (bits >> (length - 1)) as u32 & 1;
            if word < self.ends[length] {
                return self.sorted[word.wrapping_add(self.offsets[length]) as usize % MOST_SYMBOLS];
            }
        }
        Entry(Entry::RARE)
    }
}

pub(super) struct Codes {
    pub symbols: Code<2048>,
    pub distances: Code<512>,
    /// A run of tiny fixed blocks would otherwise spend its time on tables.
    are_fixed: bool,
}

impl Codes {
    pub fn new() -> Self {
        Self { symbols: Code::EMPTY, distances: Code::EMPTY, are_fixed: false }
    }

    pub fn fix(&mut self) -> Result<()> {
        if !core::mem::replace(&mut self.are_fixed, true) {
            let mut lengths = [8; MOST_SYMBOLS];
            lengths[144..256].fill(9);
            lengths[256..280].fill(7);
            self.symbols.build(&lengths, literal_or_length)?;
            self.distances.build(&[5; MOST_DISTANCES], distance)?;
        }
        Ok(())
    }

    pub fn read(&mut self, input: &mut Input) -> Result<()> {
        self.are_fixed = false;
        let [symbols, distances, given] =
            [(5, 257), (5, 1), (4, 4)].map(|(bits, least)| input.number(bits) as usize + least);
        let mut lengths = [0; MOST_SYMBOLS + MOST_DISTANCES];
        LENGTH_ORDER[..given].iter().for_each(|&symbol| lengths[usize::from(symbol)] = input.number(3) as u8);
        // The distances' code lends its room, and no word here is too long for its table.
        self.distances.build(&lengths[..LENGTH_ORDER.len()], |symbol| ranged(symbol, 0))?;
        let (lengths, mut filled) = (&mut lengths[..symbols + distances], 0);
        while filled < lengths.len() {
            let entry = self.distances.look_up(input.peek());
            input.bit += usize::from(entry.0 as u8);
            let (length, times) = match entry.base() {
                16 => (lengths[..filled].last().copied(), 3 + input.number(2)),
                17 => (Some(0), 3 + input.number(3)),
                18 => (Some(0), 11 + input.number(7)),
                length => ((!entry.is(Entry::RARE)).then_some(length as u8), 1),
            };
            let run = length.zip(lengths[filled..].get_mut(..times as usize));
            run.map(|(length, run)| run.fill(length)).ok_or_else(|| damaged("the lengths of a code are invalid"))?;
            filled += times as usize;
        }
        self.symbols.build(&lengths[..symbols], literal_or_length)?;
        self.distances.build(&lengths[symbols..], distance)
    }
}
