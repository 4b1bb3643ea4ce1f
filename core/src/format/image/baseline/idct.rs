//! The inverse cosine transform of Loeffler, Ligtenberg and Moschytz, with the 13-bit constants and the rounding that
//! give libjpeg's "slow" results.

use wide::{i16x8, i32x8, u8x16};

const FRACTION_BITS: i32 = 13;
/// What the first pass keeps of its fractions.
const KEPT_BITS: i32 = 2;

/// Transforms along the rows' index, in all eight columns at once, and drops `SHIFT` bits.
#[inline(always)]
fn pass<const SHIFT: i32>([x0, x1, x2, x3, x4, x5, x6, x7]: [i16x8; 8]) -> [i16x8; 8] {
    #[inline(always)]
    fn times(values: i16x8, factor: i16) -> i32x8 {
        values.widening_mul(i16x8::splat(factor))
    }
    #[inline(always)]
    fn narrow<const SHIFT: i32>(sums: i32x8) -> i16x8 {
        i16x8::from_i32x8_saturate(sums >> SHIFT)
    }
    let half = i32x8::splat(1 << (SHIFT - 1));
    let (sum, difference) = (times(x0 + x4, 1 << FRACTION_BITS) + half, times(x0 - x4, 1 << FRACTION_BITS) + half);
    let turned = times(x2 + x6, 4433);
    let (outer, inner) = (turned + times(x2, 6270), turned - times(x6, 15137));
    let (e0, e1, e2, e3) = (sum + outer, difference + inner, difference - inner, sum - outer);

    let (x37, x15) = (x3 + x7, x1 + x5);
    let (p37, p15) = (times(x37, 9633 - 16069) + times(x15, 9633), times(x37, 9633) + times(x15, 9633 - 3196));
    let (p17, p35) = (times(x1 + x7, -7373), times(x3 + x5, -20995));
    let (o0, o1) = (times(x1, 12299) + p17 + p15, times(x3, 25172) + p35 + p37);
    let (o2, o3) = (times(x5, 16819) + p35 + p15, times(x7, 2446) + p17 + p37);
    [
        narrow::<SHIFT>(e0 + o0),
        narrow::<SHIFT>(e1 + o1),
        narrow::<SHIFT>(e2 + o2),
        narrow::<SHIFT>(e3 + o3),
        narrow::<SHIFT>(e3 - o3),
        narrow::<SHIFT>(e2 - o2),
        narrow::<SHIFT>(e1 - o1),
        narrow::<SHIFT>(e0 - o0),
    ]
}

/// Writes a block's samples at the start of `target`. One that `is_flat` has only its first coefficient.
#[inline(always)]
pub(super) fn write(rows: &[[i16; 8]], steps: &[i16; 64], is_flat: bool, target: &mut [u8], stride: usize) {
    let target = &mut target[..7 * stride + 8];
    if is_flat {
        let level = ((i32::from(rows[0][0].wrapping_mul(steps[0])) + 4) >> 3) + 128;
        return (0..8).for_each(|row| target[row * stride..][..8].fill(level.clamp(0, 255) as u8));
    }
    let mut block = [i16x8::ZERO; 8];
    for (at, row) in block.iter_mut().enumerate() {
        *row = i16x8::from_array(rows[at]) * i16x8::from_array(steps.as_chunks().0[at]);
    }
    let block = i16x8::transpose(pass::<{ FRACTION_BITS - KEPT_BITS }>(block));
    let block = i16x8::transpose(pass::<{ FRACTION_BITS + KEPT_BITS + 3 }>(block));
    for row in [0, 2, 4, 6] {
        let pair = u8x16::narrow_i16x8(block[row] + 128, block[row + 1] + 128).to_array();
        target[row * stride..][..8].copy_from_slice(&pair[..8]);
        target[(row + 1) * stride..][..8].copy_from_slice(&pair[8..]);
    }
}
