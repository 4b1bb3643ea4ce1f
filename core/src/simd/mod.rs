//! The processor-specific instructions that the hot loops use.

#[cfg(feature = "transform")]
mod pixels;
#[cfg(feature = "transform")]
mod vector;
#[cfg(all(feature = "transform", target_arch = "wasm32", target_feature = "simd128"))]
mod wasm;

#[cfg(feature = "image")]
pub(crate) use pixels::interleave;
#[cfg(feature = "transform")]
pub(crate) use vector::{Half, Vector, Vectorised, run_widest, transposed16};
#[cfg(all(feature = "transform", target_arch = "wasm32", target_feature = "simd128"))]
pub(crate) use wasm::scale_bytes;

/// Every third byte of `source`, for as many as fill whole vectors. The caller's plain loop does the rest, or without the feature all.
#[inline(always)]
#[cfg_attr(not(feature = "transform"), allow(unused_variables))]
pub(crate) fn every_third(source: &[u8], backwards: bool, target: &mut [u8]) -> usize {
    #[cfg(feature = "transform")]
    return run_widest(pixels::EveryThird { source, backwards, target });
    #[cfg(not(feature = "transform"))]
    0
}

/// Elsewhere the compiler's own loop is as good.
#[cfg(all(feature = "transform", not(all(target_arch = "wasm32", target_feature = "simd128"))))]
pub(crate) fn scale_bytes(_: &[u8], _: &mut [f32], _: f32, _: f32) -> usize {
    0
}

#[cfg(all(feature = "std", target_arch = "x86_64"))]
#[inline(always)]
fn has_avx2() -> bool {
    std::is_x86_feature_detected!("avx2")
        && std::is_x86_feature_detected!("bmi1")
        && std::is_x86_feature_detected!("bmi2")
}

/// Runs `body` compiled for the widest vectors that this processor has.
///
/// The compiler neither fuses nor reorders float operations, so every width gives the same bytes.
/// `body` must be marked `#[inline(always)]`, or it is compiled once, for the baseline.
#[inline(always)]
pub(crate) fn widest<R>(body: impl FnOnce() -> R) -> R {
    #[cfg(all(feature = "std", target_arch = "x86_64"))]
    if has_avx2() {
        return with_avx2(body);
    }
    for_speed(body)
}

/// Call it only if [`has_avx2`].
#[cfg(all(feature = "std", target_arch = "x86_64"))]
#[inline(always)]
fn with_avx2<R>(body: impl FnOnce() -> R) -> R {
    #[target_feature(enable = "avx2,bmi1,bmi2")]
    fn avx2<R>(body: impl FnOnce() -> R) -> R {
        body()
    }
    // SAFETY: its two callers have seen that the processor has all three.
    unsafe { avx2(body) }
}

/// The npm package is compiled for size, apart from what runs in here.
#[cfg_attr(small_but_hot_loops, optimize(speed), inline(never))]
#[cfg_attr(not(small_but_hot_loops), inline(always))]
fn for_speed<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// From here to twice this, a float's last bits count whole numbers.
#[cfg(feature = "transform")]
pub(crate) const TWO_TO_23: f32 = 8_388_608.0;

/// The same number. WebAssembly's own unsigned conversion takes several instructions on x86.
#[cfg(feature = "transform")]
#[inline(always)]
pub(crate) fn float(whole: u16) -> f32 {
    if cfg!(target_arch = "wasm32") {
        f32::from_bits(TWO_TO_23.to_bits() | u32::from(whole)) - TWO_TO_23
    } else {
        whole.into()
    }
}

/// Only x86-64 is given a true prefetch. Elsewhere a load stands in for it, and holds up what follows until it is done.
const HAS_PREFETCH: bool = cfg!(target_arch = "x86_64");
/// The hardware's own prefetch finds the rest of a longer row.
const PREFETCH_BYTES: usize = 3072;
const BURST_BYTES: usize = 24 << 10;

/// A shuffled gather is bound by cache misses. This gives how many rows to ask for at once, and how far ahead of their use.
pub(crate) fn prefetch_pace(row_bytes: usize) -> (usize, usize) {
    match HAS_PREFETCH {
        true => (1, (PREFETCH_BYTES / row_bytes).clamp(1, 16)),
        false => ((BURST_BYTES / row_bytes).clamp(1, 64), 0),
    }
}

/// Starts to bring some rows of `data` into the cache.
#[inline(always)]
pub(crate) fn prefetch_rows(data: &[u8], rows: &[u64], row_bytes: usize) {
    const CACHE_LINE: usize = 64;
    let last = row_bytes.min(PREFETCH_BYTES) - 1;
    for_speed(
        #[inline(always)]
        || {
            for &row in rows {
                let bytes = &data[row as usize * row_bytes..][..=last];
                let (fours, rest) = bytes.as_chunks::<{ 4 * CACHE_LINE }>();
                for four in fours {
                    [0, 1, 2, 3].into_iter().for_each(|line| touch(&four[line * CACHE_LINE]));
                }
                rest.iter().step_by(CACHE_LINE).for_each(touch);
                touch(&bytes[last]);
            }
        },
    );
}

#[inline(always)]
fn touch(byte: &u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch reads nothing.
    unsafe {
        core::arch::x86_64::_mm_prefetch(core::ptr::from_ref(byte).cast(), core::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(not(target_arch = "x86_64"))]
    // SAFETY: a reference is valid to read. Volatile keeps the load.
    unsafe {
        core::ptr::read_volatile(byte);
    }
}
