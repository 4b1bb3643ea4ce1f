//! Finds where each block of a scan starts, and so checks all of its coded data, without making any coefficient.
//!
//! Each Huffman code can be looked up only once the one before it is known, so a plain decoder mostly waits for memory. This one
//! passes over several codes with each look-up, has no branch at the end of a block, and follows four parts of the data at once.
//!
//! Where no restart marker shows the start of a part, its lane guesses that a block starts there. That is wrong, but Huffman codes
//! fall back into step by themselves. The lane before it reads on until it meets a start that both have found, at the same block of
//! a unit, and from there on the two would do the same. So a guess can cost time, but never changes the result.

use alloc::{vec, vec::Vec};
use core::array;

use super::{
    bits::{Bits, Cursor, read},
    codes::{Codes, END, MOST_BITS},
};
use crate::{error::try_vec, simd};

const LANES: usize = 4;
/// A shorter part would be over before its lane had fallen into step.
const LEAST_PART_BITS: u32 = 2048;
/// One look-up passes over at most this many coefficients, unless its first code alone does.
const MOST_PASSED: u8 = 8;
/// Each block of a unit has this many states, one for each count of coefficients that have been passed.
const STATES: usize = 256;

/// What one look-up passes over: the bits in the low byte, and the coefficients in the high one. It is 0 for no code.
type Stride = u16;

fn stride_of(bits: u8, advance: u8) -> Stride {
    u16::from_le_bytes([bits, advance])
}

/// Fills a table of strides for the next `width` bits. `following` has such tables for the AC codes that come next, for each
/// smaller width at the index 2^width. Without it, a stride is one code.
#[inline(always)]
fn fill_strides(table: &mut [Stride], width: u32, codes: &Codes, following: Option<&[Stride]>) {
    for symbol in codes.within(width) {
        let (own, entries) = (stride_of(symbol.bits(), symbol.advance), &mut table[symbol.entries(width)]);
        match (following, width.saturating_sub(symbol.bits().into())) {
            (Some(following), left @ 1..) if symbol.advance != END => {
                let (first, copies) = entries.split_at_mut(1 << left);
                for (entry, &next) in first.iter_mut().zip(&following[1 << left..]) {
                    let is_short = (own + next) & stride_of(0, !END) <= stride_of(0, MOST_PASSED);
                    *entry = own + if is_short { next } else { 0 };
                }
                copies.chunks_exact_mut(1 << left).for_each(|copy| copy.copy_from_slice(first));
            }
            _ => entries.fill(own),
        }
    }
}

/// How to go on from some place in a block.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct State {
    /// Where its table of strides starts.
    strides: u32,
    /// The state that a stride's coefficients are counted from.
    base: u16,
    starts_block: bool,
    /// Which codes come next.
    codes: u8,
}

/// The state of a block that has more than 64 coefficients. It has no table and no codes.
const OVERRUN: State = State { strides: 1 << 30, base: 0, starts_block: false, codes: u8::MAX };

pub(super) struct Locator<'a> {
    bits: &'a Bits,
    codes: &'a [Codes],
    width: u32,
    strides: Vec<Stride>,
    states: Vec<State>,
}

/// One reading of a part of the data.
#[derive(Default)]
struct Lane {
    at: Cursor,
    state: u32,
    /// Where its part ends.
    end: Cursor,
    /// The starts of its blocks. After a code that made no sense it begins anew, with the first block of a unit.
    starts: Vec<Cursor>,
    has_begun_anew: bool,
}

impl Lane {
    /// So many steps cannot reach the last byte of its part, which may end with padding.
    fn safe_steps(&self) -> usize {
        (self.at.saturating_sub(self.end + 8) / MOST_BITS) as usize
    }
}

impl<'a> Locator<'a> {
    /// `blocks` says which of `codes` each block of a unit has for its DC and its AC coefficients.
    #[inline(always)]
    pub fn new(bits: &'a Bits, codes: &'a [Codes], blocks: &[[usize; 2]], width: u32) -> Self {
        let (len, mut strides, mut states) = (1 << width, Vec::new(), vec![OVERRUN; STATES * blocks.len()]);
        for (block, &[dc, ac]) in blocks.iter().enumerate() {
            if block == 0 || blocks[block - 1] != [dc, ac] {
                let mut following = vec![0; len];
                for width in 1..width {
                    let (narrower, table) = following.split_at_mut(1 << width);
                    fill_strides(table, width, &codes[ac], Some(narrower));
                }
                for (which, following) in [(dc, Some(&*following)), (ac, Some(&*following)), (ac, None)] {
                    let start = strides.len();
                    strides.resize(start + len, 0);
                    fill_strides(&mut strides[start..], width, &codes[which], following);
                }
            }
            for passed in 0..64 {
                // A block that has all 64 coefficients has no code for its end, so near there each code is taken alone.
                let table = usize::from(passed > 0) + usize::from(passed + usize::from(MOST_PASSED) >= 64);
                states[STATES * block + passed] = State {
                    strides: (strides.len() - (3 - table) * len) as u32,
                    base: (STATES * block + passed) as u16,
                    starts_block: passed == 0,
                    codes: if passed == 0 { dc } else { ac } as u8,
                };
            }
        }
        for block in 0..blocks.len() {
            let next = states[STATES * ((block + 1) % blocks.len())];
            states[STATES * block + 64] = next;
            states[STATES * block + usize::from(END)..][..64].fill(next);
        }
        Self { bits, codes, width, strides, states }
    }

    /// The start of each of `count` blocks, of which each restart interval has `interval`. `None` if the data does not hold just those.
    #[inline(always)]
    pub fn starts(&self, count: usize, interval: usize) -> Option<Vec<Cursor>> {
        let bounds = &self.bits.bounds;
        (bounds.len() - 1 == count.div_ceil(interval)).then_some(())?;
        let parts =
            if bounds.len() > LANES { 1 } else { ((bounds[0] - bounds[1]) / LEAST_PART_BITS).clamp(1, LANES as u32) };
        let (mut starts, mut intervals) = (try_vec(count).ok()?, bounds.windows(2).peekable());
        while intervals.peek().is_some() {
            let mut lanes = Vec::new();
            for ends in intervals.by_ref().take(4 * LANES) {
                let bound = |part: u32| ends[1] + (ends[0] - ends[1]).div_ceil(parts).saturating_mul(parts - part);
                lanes.extend((0..parts).map(|part| Lane {
                    at: bound(part).min(ends[0]),
                    end: bound(part + 1).min(ends[0]),
                    ..Lane::default()
                }));
            }
            self.run_together(&mut lanes, interval)?;
            for lanes in lanes.chunks_mut(parts as usize) {
                let wanted = interval.min(count - starts.len());
                starts.extend_from_slice(self.join(lanes, wanted)?);
            }
        }
        Some(starts)
    }

    /// Takes each of `lanes` nearly to the end of its part, or until it has found `most` blocks.
    fn run_together(&self, lanes: &mut [Lane], most: usize) -> Option<()> {
        let (mut waiting, mut running) = (lanes.iter_mut(), Vec::with_capacity(LANES));
        let mut rounds: [Round; LANES] =
            array::from_fn(|_| Round { at: 0, state: 0, count: 0, kept_from: None, starts: [0; _] });
        loop {
            let has_more = |lane: &&mut Lane| lane.safe_steps() >= 4 && lane.starts.len() < most;
            running.retain(has_more);
            running.extend(waiting.by_ref().filter(has_more).take(LANES - running.len()));
            let Some(steps) = running.iter().map(|lane| lane.safe_steps()).min() else { return Some(()) };
            // A round that no lane needs repeats another's work, which takes no longer.
            for (round, lane) in rounds.iter_mut().zip(running.iter().cycle()) {
                (round.at, round.state, round.kept_from) = (lane.at, lane.state, None);
            }
            simd::widest(
                #[inline(always)]
                || self.steps().take_together(steps.min(255), &mut rounds),
            );
            for (lane, round) in running.iter_mut().zip(&rounds) {
                if round.kept_from.is_some() {
                    lane.starts.clear();
                    lane.has_begun_anew = true;
                }
                (lane.at, lane.state) = (round.at, round.state);
                lane.starts.try_reserve(round.count.into()).ok()?;
                lane.starts.extend_from_slice(&round.starts[round.kept_from.unwrap_or(0).into()..round.count.into()]);
            }
        }
    }

    #[inline(always)]
    fn steps(&self) -> Steps<'_> {
        let Self { bits, codes, strides, states, width } = self;
        Steps { data: &bits.reversed, codes, strides, states, shift: 64 - width }
    }

    /// Reads one restart interval to its end with the first of its `lanes`, which takes over what the others have found as soon as
    /// it is in step with them. Gives the starts of the `wanted` blocks.
    #[inline(always)]
    fn join<'b>(&self, lanes: &'b mut [Lane], wanted: usize) -> Option<&'b [Cursor]> {
        let (end, blocks_in_unit) = (lanes.last()?.end, self.states.len() / STATES);
        let (Lane { at, state, starts, has_begun_anew: false, .. }, mut others) = lanes.split_first_mut()? else {
            return None;
        };
        starts.try_reserve(wanted.saturating_sub(starts.len())).ok()?;
        let (steps, mut passed) = (self.steps(), 0);
        while starts.len() < wanted {
            if self.states[*state as usize].starts_block
                && let Some(other) = others.first()
            {
                passed += other.starts[passed..].iter().take_while(|&&start| start > *at).count();
                let is_in_step =
                    other.starts.get(passed) == Some(at) && passed % blocks_in_unit == starts.len() % blocks_in_unit;
                if is_in_step {
                    starts.extend_from_slice(&other.starts[passed..]);
                    (*at, *state) = (other.at, other.state);
                }
                if is_in_step || passed == other.starts.len() {
                    (others, passed) = (&mut others[1..], 0);
                    continue;
                }
            }
            let start = *at;
            (start > end).then_some(())?;
            if steps.take(at, state)? == 1 {
                starts.push(start);
            }
        }
        while !self.states[*state as usize].starts_block && *at >= end {
            steps.take(at, state)?;
        }
        (starts.len() == wanted && (end..end + 8).contains(at)).then_some(starts)
    }
}

/// What a lane has done in up to 255 steps.
struct Round {
    at: Cursor,
    state: u32,
    count: u8,
    /// Where in `starts` it last began anew.
    kept_from: Option<u8>,
    starts: [Cursor; 256],
}

/// All that a step reads, by value, so that it stays in registers.
#[derive(Clone, Copy)]
struct Steps<'a> {
    data: &'a [u8],
    codes: &'a [Codes],
    strides: &'a [Stride],
    states: &'a [State],
    shift: u32,
}

impl Steps<'_> {
    /// Passes over a code or a few, and gives 1 if a block started with them. `None` where they make no sense.
    #[inline(always)]
    fn take(self, at: &mut Cursor, state: &mut u32) -> Option<u8> {
        let (next, own) = (read(self.data, *at), self.states.get(*state as usize)?);
        let stride = match self.strides.get(own.strides as usize + (next >> self.shift) as usize) {
            Some(&stride @ 1..) => stride,
            _ => {
                core::hint::cold_path();
                let symbol = self.codes.get(usize::from(own.codes))?.search(next)?;
                stride_of(symbol.bits(), symbol.advance)
            }
        };
        (*at, *state) = (*at - u32::from(stride & 0xff), u32::from(own.base) + u32::from(stride >> 8));
        Some(own.starts_block.into())
    }

    #[inline(always)]
    fn take_together(self, steps: usize, rounds: &mut [Round; LANES]) {
        let [mut a, mut b, mut c, mut d] = [0, 1, 2, 3].map(|lane| (rounds[lane].at, rounds[lane].state, 0));
        for _ in 0..steps {
            self.record(&mut a, &mut rounds[0]);
            self.record(&mut b, &mut rounds[1]);
            self.record(&mut c, &mut rounds[2]);
            self.record(&mut d, &mut rounds[3]);
        }
        for (round, last) in rounds.iter_mut().zip([a, b, c, d]) {
            (round.at, round.state, round.count) = last;
        }
    }

    #[inline(always)]
    fn record(self, (at, state, count): &mut (Cursor, u32, u8), round: &mut Round) {
        round.starts[usize::from(*count)] = *at;
        match self.take(at, state) {
            Some(started) => *count += started,
            None => (*at, *state, round.kept_from) = (*at - 1, 0, Some(*count)),
        }
    }
}
