//! The inverse cosine transform of Loeffler, Ligtenberg and Moschytz, with the 13-bit constants and the rounding that
//! give libjpeg's "slow" results. Its steps are multiplied out, since one instruction adds two products.

use super::coefficients::Block;
use crate::simd::{Half, Vector, transposed16};

const FRACTION_BITS: i32 = 13;
/// What the first pass keeps of its fractions.
const KEPT_BITS: i32 = 2;

/// For each of the first four outputs, the factors of the odd inputs.
const ODD_FACTORS: [[i16; 4]; 4] =
    [[11363, 9633, 6437, 2260], [9633, -2259, -11362, -6436], [6437, -11362, 2261, 9633], [2260, -6436, 9633, -11363]];

/// One pass over four columns. Each input has two rows, interleaved: 0 and 4, 2 and 6, 1 and 3, 5 and 7.
#[inline(always)]
fn half_pass<V: Vector, const SHIFT: i32>([x04, x26, x13, x57]: [V; 4], offset: i32) -> [V; 8] {
    #[inline(always)]
    fn dot<V: Vector>(pairs: V, a: i16, b: i16) -> V {
        pairs.dot16(V::filled([a, b]))
    }
    const ONE: i16 = 1 << FRACTION_BITS;
    let rounding = V::filled((2 * offset + 1) << (SHIFT - 1));
    let (sum, difference) = (dot(x04, ONE, ONE).add32(rounding), dot(x04, ONE, -ONE).add32(rounding));
    let (outer, inner) = (dot(x26, 10703, 4433), dot(x26, 4433, -10704));
    let evens = [sum.add32(outer), difference.add32(inner), difference.sub32(inner), sum.sub32(outer)];
    let mut outputs = [V::zeroed(); 8];
    for at in 0..4 {
        let [a, b, c, d] = ODD_FACTORS[at];
        let odd = dot(x13, a, b).add32(dot(x57, c, d));
        outputs[at] = evens[at].add32(odd).shift_right32::<SHIFT>();
        outputs[7 - at] = evens[at].sub32(odd).shift_right32::<SHIFT>();
    }
    outputs
}

/// Transforms along the rows' index, in all eight columns at once. It drops `SHIFT` bits, and adds `offset`.
#[inline(always)]
fn pass<V: Vector, const SHIFT: i32>([x0, x1, x2, x3, x4, x5, x6, x7]: [V; 8], offset: i32) -> [V; 8] {
    let mut rows = half_pass::<V, SHIFT>([x0.low16(x4), x2.low16(x6), x1.low16(x3), x5.low16(x7)], offset);
    let right = half_pass::<V, SHIFT>([x0.high16(x4), x2.high16(x6), x1.high16(x3), x5.high16(x7)], offset);
    for at in 0..8 {
        rows[at] = rows[at].narrow32(right[at]);
    }
    rows
}

/// The one sample of a block that has only its first coefficient. It is also the mean of any block.
#[inline(always)]
pub(super) fn mean(level: i16, step: i16) -> u8 {
    (((i32::from(level.wrapping_mul(step)) + 4) >> 3) + 128).clamp(0, 255) as u8
}

/// The samples of one block for each half of the vectors. Each half has two rows.
#[inline(always)]
pub(super) fn samples<V: Vector>(blocks: &[Block], steps: &[i16; 64]) -> [V; 4] {
    let mut rows = [V::zeroed(); 8];
    for (at, row) in rows.iter_mut().enumerate() {
        let coefficients = V::from_halves(
            #[inline(always)]
            |half| Half::load(bytemuck::cast_slice(&blocks[half].0[8 * at..])),
        );
        *row = coefficients.mul16(V::filled(steps.as_chunks::<8>().0[at]));
    }
    let rows = transposed16(pass::<V, { FRACTION_BITS - KEPT_BITS }>(rows, 0));
    let [a, b, c, d, e, f, g, h] = pass::<V, { FRACTION_BITS + KEPT_BITS + 3 }>(rows, 128);
    // Three perfect shuffles of 64 bytes turn columns into rows.
    #[inline(always)]
    fn shuffled<V: Vector>([a, b, c, d]: [V; 4]) -> [V; 4] {
        [a.low8(c), a.high8(c), b.low8(d), b.high8(d)]
    }
    shuffled(shuffled(shuffled([a.narrow16(b), c.narrow16(d), e.narrow16(f), g.narrow16(h)])))
}
