//! The processor-specific instructions that the hot loops use.

/// Runs `body` compiled for the widest vectors that this processor has.
///
/// The compiler neither fuses nor reorders float operations, so every width gives the same bytes.
/// `body` must be marked `#[inline(always)]`, or it is compiled once, for the baseline.
#[inline(always)]
pub(crate) fn widest<R>(body: impl FnOnce() -> R) -> R {
    #[cfg(all(feature = "std", target_arch = "x86_64"))]
    {
        #[target_feature(enable = "avx2,bmi1,bmi2")]
        fn avx2<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        if std::is_x86_feature_detected!("avx2")
            && std::is_x86_feature_detected!("bmi1")
            && std::is_x86_feature_detected!("bmi2")
        {
            // SAFETY: the processor has all three.
            return unsafe { avx2(body) };
        }
    }
    for_speed(body)
}

/// The npm package is compiled for size, apart from what runs in here.
#[cfg_attr(small_but_hot_loops, optimize(speed), inline(never))]
#[cfg_attr(not(small_but_hot_loops), inline(always))]
fn for_speed<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// From here to twice this, a float's last bits count whole numbers.
pub(crate) const TWO_TO_23: f32 = 8_388_608.0;

/// The same number. WebAssembly's own unsigned conversion takes several instructions on x86.
#[inline(always)]
pub(crate) fn float(whole: u16) -> f32 {
    if cfg!(target_arch = "wasm32") {
        f32::from_bits(TWO_TO_23.to_bits() | u32::from(whole)) - TWO_TO_23
    } else {
        whole.into()
    }
}

/// Starts to bring `bytes` into the cache.
#[inline(always)]
pub(crate) fn prefetch(bytes: &[u8]) {
    const CACHE_LINE: usize = 64;
    let touch = |byte: &u8| {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: SSE is part of x86-64, and a prefetch reads nothing.
        unsafe {
            core::arch::x86_64::_mm_prefetch(core::ptr::from_ref(byte).cast(), core::arch::x86_64::_MM_HINT_T0);
        }
        #[cfg(not(target_arch = "x86_64"))]
        // SAFETY: a reference is valid to read. Volatile keeps the load, which stands in for a prefetch.
        unsafe {
            core::ptr::read_volatile(byte);
        }
    };
    bytes.iter().step_by(CACHE_LINE).for_each(touch);
    bytes.last().into_iter().for_each(touch);
}
