//! A loop for which the compiler's own WebAssembly is poor.

use core::arch::wasm32::*;

use super::TWO_TO_23;

/// (x − centre) × factor for as many bytes as fill whole vectors. Gives their count.
#[inline(always)]
pub(crate) fn scale_bytes(source: &[u8], target: &mut [f32], centre: f32, factor: f32) -> usize {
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
                let scaled = f32x4_mul(f32x4_sub(values, f32x4_splat(centre)), f32x4_splat(factor));
                // SAFETY: it has 16 bytes.
                unsafe { v128_store(target.as_mut_ptr().cast(), scaled) };
            }
        }
    }
    16 * sources.len().min(targets.len())
}
