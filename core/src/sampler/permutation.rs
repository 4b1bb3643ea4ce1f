//! A shuffle in constant memory.

use crate::{random::Key, simd};

const ROUNDS: usize = 8;
/// A smaller network favours some orders of tiny datasets.
const LEAST_BITS: u32 = 8;
/// Values that are permuted side by side, so that the rounds run as vector instructions.
const LANES: usize = 256;

/// A keyed bijection on `0..len`.
///
/// It is a Feistel network over the next power of two, applied again to any result that is out of range. The halves
/// are combined by addition, since XOR gives only even permutations. Its output is part of the checkpoint format.
#[derive(Clone, Debug)]
pub struct Permutation {
    len: u64,
    low_bits: u32,
    high_bits: u32,
    keys: [u32; ROUNDS],
}

#[inline(always)]
fn scramble(half: u32, key: u32, bits: u32) -> u32 {
    let x = (half ^ key).wrapping_mul(0x7feb_352d);
    (x ^ (x >> 15)).wrapping_mul(0x846c_a68b) >> (32 - bits)
}

impl Permutation {
    /// The permutation that `key` names.
    pub fn new(len: u64, key: Key) -> Self {
        let bits = (u64::BITS - len.saturating_sub(1).leading_zeros()).max(LEAST_BITS);
        let keys = core::array::from_fn(|round| key.with(round as u64).bits() as u32);
        Self { len, low_bits: bits / 2, high_bits: bits - bits / 2, keys }
    }

    #[inline(always)]
    fn rounds(&self, mut high: u32, mut low: u32) -> (u32, u32) {
        for keys in self.keys.as_chunks::<2>().0 {
            high = high.wrapping_add(scramble(low, keys[0], self.high_bits)) & (u32::MAX >> (32 - self.high_bits));
            low = low.wrapping_add(scramble(high, keys[1], self.low_bits)) & (u32::MAX >> (32 - self.low_bits));
        }
        (high, low)
    }

    #[inline(always)]
    fn halves(&self, value: u64) -> (u32, u32) {
        ((value >> self.low_bits) as u32, value as u32 & (u32::MAX >> (32 - self.low_bits)))
    }

    #[inline(always)]
    fn whole(&self, (high, low): (u32, u32)) -> u64 {
        u64::from(high) << self.low_bits | u64::from(low)
    }

    /// Where `value`, which must be below the length, goes.
    pub fn get(&self, mut value: u64) -> u64 {
        loop {
            let (high, low) = self.halves(value);
            value = self.whole(self.rounds(high, low));
            if value < self.len {
                return value;
            }
        }
    }

    /// Replaces each value with [`get`](Self::get) of it, several times faster.
    pub fn apply(&self, values: &mut [u64]) {
        simd::widest(
            #[inline(always)]
            || {
                for values in values.chunks_mut(LANES) {
                    self.apply_to_lanes(values);
                }
            },
        );
    }

    #[inline(always)]
    fn apply_to_lanes(&self, values: &mut [u64]) {
        let (mut highs, mut lows, mut places) = ([0; LANES], [0; LANES], [0u8; LANES]);
        let mut pending = values.len().min(LANES);
        for lane in 0..pending {
            (highs[lane], lows[lane]) = self.halves(values[lane]);
            places[lane] = lane as u8;
        }
        while pending > 0 {
            for (high, low) in highs.iter_mut().zip(&mut lows).take(pending.next_multiple_of(8)) {
                (*high, *low) = self.rounds(*high, *low);
            }
            // Results that are out of range move to the front for another pass, with no branch to mispredict.
            let mut again = 0;
            for lane in 0..pending {
                let value = self.whole((highs[lane], lows[lane]));
                values[usize::from(places[lane])] = value;
                (highs[again], lows[again], places[again]) = (highs[lane], lows[lane], places[lane]);
                again += usize::from(value >= self.len);
            }
            pending = again;
        }
    }
}
