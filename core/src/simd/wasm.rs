//! Loops for which the compiler's own WebAssembly is poor. Each does as many elements as fill whole vectors, and gives
//! their count, which on other targets is 0. Its caller's plain loop does the rest, to the same bytes.

#![allow(unused_variables)]

#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
use core::arch::wasm32::*;

macro_rules! in_wasm {
    ($body:block) => {{
        #[cfg(not(all(target_arch = "wasm32", target_feature = "simd128")))]
        return 0;
        #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
        $body
    }};
}

/// The picks of a swizzle, where `$pick` gives the one for lane `$lane`. One that is out of range gives 0.
#[allow(unused_macros)]
macro_rules! picks {
    (|$lane:ident| $pick:expr) => {
        load(
            &const {
                let (mut picks, mut $lane) = ([0; 16], 0);
                while $lane < 16 {
                    let pick: i32 = $pick;
                    picks[$lane as usize] = if pick >= 0 && pick < 16 { pick as u8 } else { 0x80 };
                    $lane += 1;
                }
                picks
            },
        )
    };
}

#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
#[inline(always)]
fn load(bytes: &[u8; 16]) -> v128 {
    // SAFETY: it has 16 bytes, and WebAssembly needs no alignment.
    unsafe { v128_load(bytes.as_ptr().cast()) }
}

#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
#[inline(always)]
fn store<T: bytemuck::Pod, const N: usize>(target: &mut [T; N], vector: v128) {
    const { assert!(size_of::<[T; N]>() == 16) };
    // SAFETY: as for `load`, and any bytes are valid for it.
    unsafe { v128_store(target.as_mut_ptr().cast(), vector) }
}

/// (x − centre) × factor.
#[cfg(feature = "transform")]
#[inline(always)]
pub(crate) fn scale_bytes(source: &[u8], target: &mut [f32], centre: f32, factor: f32) -> usize {
    in_wasm!({
        use super::TWO_TO_23;
        let (sources, targets) = (source.as_chunks::<16>().0, target.as_chunks_mut::<16>().0);
        for (source, target) in sources.iter().zip(targets.iter_mut()) {
            for (source, target) in source.as_chunks::<8>().0.iter().zip(target.as_chunks_mut::<8>().0) {
                // SAFETY: it has 8 bytes, and WebAssembly needs no alignment.
                let shorts = unsafe { u16x8_load_extend_u8x8(source.as_ptr()) };
                let top = u16x8_splat((TWO_TO_23.to_bits() >> 16) as u16);
                let halves = [
                    u16x8_shuffle::<0, 8, 1, 9, 2, 10, 3, 11>(shorts, top),
                    u16x8_shuffle::<4, 12, 5, 13, 6, 14, 7, 15>(shorts, top),
                ];
                for (half, target) in halves.into_iter().zip(target.as_chunks_mut::<4>().0) {
                    let values = f32x4_sub(half, f32x4_splat(TWO_TO_23));
                    store(target, f32x4_mul(f32x4_sub(values, f32x4_splat(centre)), f32x4_splat(factor)));
                }
            }
        }
        16 * sources.len().min(targets.len())
    })
}

/// Every third byte of `source`, from its first. `backwards` fills `target` from its end.
#[inline(always)]
pub(crate) fn every_third(source: &[u8], backwards: bool, target: &mut [u8]) -> usize {
    in_wasm!({
        let count = (source.len() / 48).min(target.len() / 16);
        let (picks, targets) = match backwards {
            false => (
                [picks!(|at| 3 * at), picks!(|at| 3 * at - 16), picks!(|at| 3 * at - 32)],
                target.as_chunks_mut::<16>().0,
            ),
            true => (
                [picks!(|at| 45 - 3 * at), picks!(|at| 29 - 3 * at), picks!(|at| 13 - 3 * at)],
                target.as_rchunks_mut::<16>().1,
            ),
        };
        for (at, [a, b, c]) in source.as_chunks::<16>().0.as_chunks::<3>().0[..count].iter().enumerate() {
            let first = v128_or(u8x16_swizzle(load(a), picks[0]), u8x16_swizzle(load(b), picks[1]));
            let place = if backwards { targets.len() - 1 - at } else { at };
            store(&mut targets[place], v128_or(first, u8x16_swizzle(load(c), picks[2])));
        }
        16 * count
    })
}

/// Interleaved RGB from lines of Y, Cb and Cr, with libjpeg's factors and rounding.
#[cfg(feature = "image")]
#[inline(always)]
pub(crate) fn to_rgb([luma, blue, red]: [&[u8]; 3], target: &mut [u8]) -> usize {
    in_wasm!({
        /// Each factor is a whole number, and a fraction that fits 16 bits.
        #[inline(always)]
        fn eight(luma: v128, blue: v128, red: v128) -> [v128; 3] {
            #[inline(always)]
            fn green(pairs: v128) -> v128 {
                let factors = i16x8(-22_554, 18_734, -22_554, 18_734, -22_554, 18_734, -22_554, 18_734);
                i32x4_shr(i32x4_add(i32x4_dot_i16x8(pairs, factors), i32x4_splat(0x8000)), 16)
            }
            let (blue, red) = (i16x8_sub(blue, i16x8_splat(128)), i16x8_sub(red, i16x8_splat(128)));
            let low = green(i16x8_shuffle::<0, 8, 1, 9, 2, 10, 3, 11>(blue, red));
            let high = green(i16x8_shuffle::<4, 12, 5, 13, 6, 14, 7, 15>(blue, red));
            [
                i16x8_add(i16x8_add(luma, red), i16x8_q15mulr_sat(red, i16x8_splat(13_173))),
                i16x8_add(i16x8_sub(luma, red), i16x8_narrow_i32x4(low, high)),
                i16x8_add(i16x8_add(luma, i16x8_add(blue, blue)), i16x8_q15mulr_sat(blue, i16x8_splat(-7471))),
            ]
        }
        /// Vector `PART` of the three that the pixels fill.
        #[inline(always)]
        fn weave<const PART: i32>(channels: [v128; 3]) -> v128 {
            const fn pick(byte: i32, channel: i32) -> i32 {
                if byte % 3 == channel { byte / 3 } else { -1 }
            }
            let red = u8x16_swizzle(channels[0], picks!(|at| pick(16 * PART + at, 0)));
            let green = u8x16_swizzle(channels[1], picks!(|at| pick(16 * PART + at, 1)));
            v128_or(v128_or(red, green), u8x16_swizzle(channels[2], picks!(|at| pick(16 * PART + at, 2))))
        }
        let (targets, mut count) = (target.as_chunks_mut::<16>().0.as_chunks_mut::<3>().0, 0);
        let sources = luma.as_chunks::<16>().0.iter().zip(blue.as_chunks::<16>().0).zip(red.as_chunks::<16>().0);
        for (((luma, blue), red), [a, b, c]) in sources.zip(targets) {
            let (luma, blue, red) = (load(luma), load(blue), load(red));
            let low = eight(u16x8_extend_low_u8x16(luma), u16x8_extend_low_u8x16(blue), u16x8_extend_low_u8x16(red));
            let high =
                eight(u16x8_extend_high_u8x16(luma), u16x8_extend_high_u8x16(blue), u16x8_extend_high_u8x16(red));
            let channels = [
                u8x16_narrow_i16x8(low[0], high[0]),
                u8x16_narrow_i16x8(low[1], high[1]),
                u8x16_narrow_i16x8(low[2], high[2]),
            ];
            store(a, weave::<0>(channels));
            store(b, weave::<1>(channels));
            store(c, weave::<2>(channels));
            count += 16;
        }
        count
    })
}
