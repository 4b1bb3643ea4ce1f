//! The latest output, and the loop that turns a block's symbols into more.

use alloc::boxed::Box;
use core::ops::Range;

use super::{
    codes::{Codes, Entry},
    damaged,
    input::{self, Bits, Input, zeros},
};
use crate::{Result, simd};

/// A power of two, so that a mask takes the place of a bounds check. It stays in the second cache.
const ROOM: usize = 1 << 17;
/// How far back a match may reach.
const HISTORY: usize = 1 << 15;
/// More than one turn of the loop writes. A match is copied in whole vectors, beyond its end.
const SLACK: usize = 320;
const VECTOR: usize = 16;

type Bytes = [u8; ROOM + SLACK];

enum Stop {
    Limit,
    End,
    BadCode,
    BadDistance,
}

pub(super) struct Window {
    bytes: Box<Bytes>,
    /// What has been made, and not yet taken.
    fresh: Range<usize>,
    /// How far the checksum has come.
    summed: usize,
}

impl Window {
    pub fn new() -> Self {
        Self { bytes: zeros(), fresh: 0..0, summed: 0 }
    }

    pub fn fresh(&self) -> &[u8] {
        &self.bytes[self.fresh.clone()]
    }

    pub fn take(&mut self, target: &mut [u8]) -> usize {
        let count = target.len().min(self.fresh.len());
        target[..count].copy_from_slice(&self.fresh()[..count]);
        self.fresh.start += count;
        count
    }

    /// Puts all that came before out of reach. Nothing may be fresh.
    pub fn forget(&mut self) {
        (self.fresh, self.summed) = (0..0, 0);
    }

    /// Whether the next step will drop the oldest bytes.
    pub fn is_full(&self) -> bool {
        self.fresh.end >= ROOM - SLACK
    }

    /// All that has been made since the last call. Call it whenever it is full.
    pub fn unsummed(&mut self) -> &[u8] {
        &self.bytes[core::mem::replace(&mut self.summed, self.fresh.end)..self.fresh.end]
    }

    /// How many of `wanted` more bytes there is room for, which is never none. Nothing may be fresh.
    pub fn make_room(&mut self, wanted: usize) -> usize {
        if self.is_full() {
            self.bytes.copy_within(self.fresh.end - HISTORY..self.fresh.end, 0);
            (self.fresh, self.summed) = (HISTORY..HISTORY, HISTORY);
        }
        wanted.min(ROOM - SLACK - self.fresh.end)
    }

    pub fn append(&mut self, bytes: &[u8]) {
        self.bytes[self.fresh.end..][..bytes.len()].copy_from_slice(bytes);
        self.fresh.end += bytes.len();
    }

    /// Goes on until it has made `count` bytes or a few more, or needs input. It says whether the block ended first.
    pub fn decode(&mut self, codes: &Codes, input: &mut Input, count: usize) -> Result<bool> {
        let (limits, start) = ((input.limit(), self.fresh.end + count), (input.bit, self.fresh.end));
        let (source, target) = (&*input.bytes, &mut *self.bytes);
        let (stop, bit, end) = simd::widest(
            #[inline(always)]
            move || symbols(codes, source, target, start, limits),
        );
        (input.bit, self.fresh.end) = (bit, end);
        match stop {
            Stop::Limit => Ok(false),
            Stop::End => Ok(true),
            Stop::BadCode => Err(damaged("a symbol is invalid")),
            Stop::BadDistance => Err(damaged("a match lies before the start")),
        }
    }
}

/// Gives why it stopped, and the bit and the place that it has reached. It calls nothing, so that all stays in registers.
#[inline(always)]
fn symbols(
    codes: &Codes,
    source: &input::Bytes,
    target: &mut Bytes,
    (bit, mut at): (usize, usize),
    (source_limit, target_limit): (usize, usize),
) -> (Stop, usize, usize) {
    let mut bits = Bits::at(bit, source);
    // Each entry is looked up as early as can be, so that its load runs beside the refill and the copy.
    let mut entry = codes.symbols.look_up(bits.next);
    let stop = loop {
        if at >= target_limit || bits.loaded >= source_limit {
            break Stop::Limit;
        }
        macro_rules! put_literal {
            () => {{
                bits.drop(entry.0);
                target[at % ROOM] = entry.base() as u8;
                at += 1;
                entry = codes.symbols.look_up(bits.next);
            }};
        }
        if entry.is(Entry::LITERAL) {
            put_literal!();
            if entry.is(Entry::LITERAL) {
                put_literal!();
                if entry.is(Entry::LITERAL) {
                    put_literal!();
                    bits.refill(source);
                    continue;
                }
            }
            bits.refill(source);
        }
        if entry.is(Entry::RARE) {
            entry = codes.symbols.search(bits.next);
            if entry.is(Entry::LITERAL) {
                continue;
            }
            if entry.is(Entry::RARE) {
                bits.drop(entry.0);
                break if entry.is(Entry::END) { Stop::End } else { Stop::BadCode };
            }
        }
        // A match has at most 48 bits, which leaves enough for the next look-up.
        let length = entry.value(bits.next);
        bits.drop(entry.0);
        let mut far = codes.distances.look_up(bits.next);
        if far.is(Entry::RARE) {
            far = codes.distances.search(bits.next);
            if far.is(Entry::RARE) {
                break Stop::BadCode;
            }
        }
        let distance = far.value(bits.next);
        bits.drop(far.0);
        entry = codes.symbols.look_up(bits.next);
        bits.refill(source);
        if distance > at {
            break Stop::BadDistance;
        }
        copy_vector(target, at - distance, at);
        if length > VECTOR || length > distance {
            repeat(target, at..at + length, distance);
        }
        at += length;
    };
    (stop, bits.place(), at)
}

#[inline(always)]
fn copy_vector(bytes: &mut Bytes, from: usize, to: usize) {
    let vector: [u8; VECTOR] = bytes[from % ROOM..].first_chunk().copied().unwrap_or_default();
    put(bytes, to, vector);
}

#[inline(always)]
fn put<const N: usize>(bytes: &mut Bytes, at: usize, values: [u8; N]) {
    if let Some(place) = bytes[at % ROOM..].first_chunk_mut() {
        *place = values;
    }
}

/// A match that is long, or overlaps itself.
#[inline(always)]
fn repeat(bytes: &mut Bytes, Range { start: mut at, end }: Range<usize>, mut distance: usize) {
    if distance == 1 {
        let run = [bytes[(at - 1) % ROOM]; 2 * VECTOR];
        while at < end {
            put(bytes, at, run);
            at += run.len();
        }
    }
    // Each copy doubles a short pattern, until it fills a vector.
    while at < end {
        copy_vector(bytes, at - distance, at);
        at += distance.min(VECTOR);
        distance <<= usize::from(distance < VECTOR);
    }
}
