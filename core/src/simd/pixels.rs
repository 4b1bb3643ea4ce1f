//! Loops over RGB pixels that need byte shuffles, which the compiler uses poorly. Call them within [`widest`](super::widest).
//!
//! Each does as many pixels as fill whole vectors, and gives their count, which is 0 on a processor that lacks the
//! instructions. Its caller's plain loop does the rest, to the same bytes.

use bytemuck::cast;
use wide::{i16x8, i32x4, u8x16};

#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
mod arch {
    pub use core::arch::wasm32::{i16x8_q15mulr_sat as times, u8x16_swizzle as pick};

    pub fn is_there() -> bool {
        true
    }
}

#[cfg(target_arch = "x86_64")]
mod arch {
    pub use core::arch::x86_64::{_mm_mulhrs_epi16 as times, _mm_shuffle_epi8 as pick};

    pub(super) use crate::simd::has_avx2 as is_there;
}

#[cfg(not(any(target_arch = "x86_64", all(target_arch = "wasm32", target_feature = "simd128"))))]
mod arch {
    pub use absent as pick;
    pub use absent as times;

    pub fn is_there() -> bool {
        false
    }

    pub fn absent(_: [u8; 16], _: [u8; 16]) -> [u8; 16] {
        unreachable!()
    }
}

/// Each lane takes the byte that `places` names, or 0 for [`NONE`].
#[inline(always)]
#[allow(unused_unsafe)]
fn pick(bytes: u8x16, places: [u8; 16]) -> u8x16 {
    // SAFETY: the loops here run only where the processor has it.
    cast(unsafe { arch::pick(cast(bytes), cast(places)) })
}

/// Each lane times `factor` / 2^15, rounded.
#[inline(always)]
#[allow(unused_unsafe)]
fn times(values: i16x8, factor: i16) -> i16x8 {
    // SAFETY: as for `pick`.
    cast(unsafe { arch::times(cast(values), cast([factor; 8])) })
}

const NONE: u8 = 0x80;

/// For each of the three vectors that 16 pixels fill, the places that move their bytes: to the lanes of one channel, forwards
/// and backwards, and from the lanes of each channel.
const PLACES: [[[u8; 16]; 3]; 5] = {
    let (mut places, mut byte) = ([[[NONE; 16]; 3]; 5], 0);
    while byte < 48 {
        let (vector, lane, pixel, channel) = (byte / 16, byte % 16, byte / 3, byte % 3);
        if channel == 0 {
            (places[0][vector][pixel], places[1][vector][15 - pixel]) = (lane as u8, lane as u8);
        }
        places[2 + channel][vector][lane] = pixel as u8;
        byte += 1;
    }
    places
};

/// Every third byte of `source`, from its first. `backwards` fills `target` from its end.
#[inline(always)]
pub(crate) fn every_third(source: &[u8], backwards: bool, target: &mut [u8]) -> usize {
    let count = if arch::is_there() { (source.len() / 48).min(target.len() / 16) } else { 0 };
    let places = &PLACES[usize::from(backwards)];
    let targets = if backwards { target.as_rchunks_mut::<16>().1 } else { target.as_chunks_mut::<16>().0 };
    for (at, &[a, b, c]) in source.as_chunks::<16>().0.as_chunks::<3>().0[..count].iter().enumerate() {
        let channel = pick(cast(a), places[0]) | pick(cast(b), places[1]) | pick(cast(c), places[2]);
        targets[if backwards { targets.len() - 1 - at } else { at }] = cast(channel);
    }
    16 * count
}

/// Red, green and blue. Each of libjpeg's factors is a whole number, and a fraction that fits 16 bits.
#[inline(always)]
fn colours(luma: u8x16, blue: u8x16, red: u8x16) -> [i16x8; 3] {
    #[inline(always)]
    fn green(pairs: i16x8) -> i32x4 {
        (pairs.dot(cast([[-22_554i16, 18_734]; 4])) + 0x8000) >> 16
    }
    let (luma, blue, red) = (cast::<_, i16x8>(luma), cast::<_, i16x8>(blue) - 128, cast::<_, i16x8>(red) - 128);
    let green = i16x8::from_i32x8_saturate(cast([green(blue.interleave_low(red)), green(blue.interleave_high(red))]));
    [luma + red + times(red, 13_173), luma - red + green, luma + blue + blue + times(blue, -7471)]
}

/// Interleaved RGB from lines of Y, Cb and Cr.
#[inline(always)]
pub(crate) fn to_rgb([luma, blue, red]: [&[u8]; 3], target: &mut [u8]) -> usize {
    if !arch::is_there() {
        return 0;
    }
    let (targets, mut count, zero) = (target.as_chunks_mut::<16>().0.as_chunks_mut::<3>().0, 0, u8x16::ZERO);
    let sources = luma.as_chunks::<16>().0.iter().zip(blue.as_chunks::<16>().0).zip(red.as_chunks::<16>().0);
    for (((&luma, &blue), &red), targets) in sources.zip(targets) {
        let (luma, blue, red): (u8x16, u8x16, u8x16) = (cast(luma), cast(blue), cast(red));
        let low = colours(luma.interleave_low(zero), blue.interleave_low(zero), red.interleave_low(zero));
        let high = colours(luma.interleave_high(zero), blue.interleave_high(zero), red.interleave_high(zero));
        let (red, green) = (u8x16::narrow_i16x8(low[0], high[0]), u8x16::narrow_i16x8(low[1], high[1]));
        let blue = u8x16::narrow_i16x8(low[2], high[2]);
        for (at, target) in targets.iter_mut().enumerate() {
            *target = cast(pick(red, PLACES[2][at]) | pick(green, PLACES[3][at]) | pick(blue, PLACES[4][at]));
        }
        count += 16;
    }
    count
}
