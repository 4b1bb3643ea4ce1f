//! Integer vectors for the loops that the compiler does not vectorise well, such as those that shuffle bytes.
//!
//! A vector has one or two halves of 16 bytes, and each operation works on each half by itself. So a loop is written once, and gives
//! the same bytes at either width.

use bytemuck::{Pod, cast};
use wide::{i16x8, i32x4, u8x16, u16x8};

/// Sixteen bytes, which are the narrowest vector too.
pub(crate) type Half = u8x16;

/// Work that is written for any [`Vector`]. Its `run` must be marked `#[inline(always)]`, as must all that it passes vectors to.
pub(crate) trait Vectorised {
    type Output;
    fn run<V: Vector>(self) -> Self::Output;
}

/// Runs `work` with the widest vectors that this processor has.
#[inline(always)]
pub(crate) fn run_widest<W: Vectorised>(work: W) -> W::Output {
    #[cfg(all(feature = "std", target_arch = "x86_64"))]
    if super::has_avx2() {
        return super::with_avx2(
            #[inline(always)]
            || work.run::<avx2::Double>(),
        );
    }
    super::for_speed(
        #[inline(always)]
        || work.run::<Half>(),
    )
}

/// Declares each operation on two vectors, with its portable form and AVX2's instruction. A name ends with the bits of its elements.
macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident = $instruction:ident, |$a:ident, $b:ident: $element:ty| $portable:expr;)+) => {
        // Which of them are used depends on the features.
        #[allow(dead_code)]
        pub(crate) trait Vector: Pod {
            const HALVES: usize = size_of::<Self>() / 16;

            fn from_halves(half: impl Fn(usize) -> Half) -> Self;
            /// The first `8 * HALVES` of `bytes`, each in 16 bits.
            fn widened(bytes: &[u8]) -> Self;
            fn shift_left16<const BITS: i32>(self) -> Self;
            fn shift_right16<const BITS: i32>(self) -> Self;
            fn shift_right32<const BITS: i32>(self) -> Self;
            $($(#[$doc])* fn $name(self, other: Self) -> Self;)+

            /// Copies of `value`, whose size divides 16.
            #[inline(always)]
            fn filled<T: Pod>(value: T) -> Self {
                let mut vector = Self::zeroed();
                bytemuck::cast_slice_mut(core::slice::from_mut(&mut vector)).fill(value);
                vector
            }

            /// The start of `bytes`.
            #[inline(always)]
            fn load(bytes: &[u8]) -> Self {
                bytemuck::pod_read_unaligned(&bytes[..size_of::<Self>()])
            }

            /// Each half's bytes from the last to the first.
            #[inline(always)]
            fn reversed8(self) -> Self {
                self.pick8(Self::filled([15u8, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0]))
            }

            #[inline(always)]
            fn half(self, which: usize) -> [u8; 16] {
                bytemuck::bytes_of(&self).as_chunks().0[which]
            }
        }

        impl Vector for Half {
            #[inline(always)]
            fn from_halves(half: impl Fn(usize) -> Half) -> Self {
                half(0)
            }
            #[inline(always)]
            fn widened(bytes: &[u8]) -> Self {
                cast::<_, Self>([bytemuck::pod_read_unaligned::<u64>(&bytes[..8]), 0]).low8(Self::ZERO)
            }
            #[inline(always)]
            fn shift_left16<const BITS: i32>(self) -> Self {
                cast(cast::<_, i16x8>(self) << BITS)
            }
            #[inline(always)]
            fn shift_right16<const BITS: i32>(self) -> Self {
                cast(cast::<_, i16x8>(self) >> BITS)
            }
            #[inline(always)]
            fn shift_right32<const BITS: i32>(self) -> Self {
                cast(cast::<_, i32x4>(self) >> BITS)
            }
            $(
                #[inline(always)]
                fn $name(self, other: Self) -> Self {
                    let ($a, $b): ($element, $element) = (cast(self), cast(other));
                    cast($portable)
                }
            )+
        }

        #[cfg(all(feature = "std", target_arch = "x86_64"))]
        mod avx2 {
            use core::arch::x86_64::*;

            use super::{Half, Vector, cast};

            /// Only [`run_widest`](super::run_widest) hands this type out, once it has seen that the processor has AVX2.
            #[derive(Clone, Copy)]
            #[repr(transparent)]
            pub(super) struct Double(__m256i);

            // SAFETY: it is 32 plain bytes.
            unsafe impl bytemuck::Zeroable for Double {}
            // SAFETY: as above.
            unsafe impl bytemuck::Pod for Double {}

            /// Keeps the compiler from merging an instruction with the next. It makes several of one that narrows and one that shuffles.
            #[inline]
            #[target_feature(enable = "avx2")]
            fn as_written(mut vector: __m256i) -> __m256i {
                // SAFETY: it has no instruction.
                unsafe { core::arch::asm!("/* {} */", inout(ymm_reg) vector, options(pure, nomem, nostack, preserves_flags)) };
                vector
            }

            impl Vector for Double {
                #[inline(always)]
                fn from_halves(half: impl Fn(usize) -> Half) -> Self {
                    // SAFETY: see `Double`.
                    Self(unsafe { _mm256_set_m128i(cast(half(1)), cast(half(0))) })
                }
                #[inline(always)]
                fn widened(bytes: &[u8]) -> Self {
                    // SAFETY: see `Double`.
                    Self(unsafe { _mm256_cvtepu8_epi16(cast(Half::load(bytes))) })
                }
                #[inline(always)]
                fn shift_left16<const BITS: i32>(self) -> Self {
                    // SAFETY: see `Double`.
                    Self(unsafe { _mm256_slli_epi16::<BITS>(self.0) })
                }
                #[inline(always)]
                fn shift_right16<const BITS: i32>(self) -> Self {
                    // SAFETY: see `Double`.
                    Self(unsafe { _mm256_srai_epi16::<BITS>(self.0) })
                }
                #[inline(always)]
                fn shift_right32<const BITS: i32>(self) -> Self {
                    // SAFETY: see `Double`.
                    Self(unsafe { _mm256_srai_epi32::<BITS>(self.0) })
                }
                $(
                    #[inline(always)]
                    fn $name(self, other: Self) -> Self {
                        // SAFETY: see `Double`.
                        Self(unsafe { as_written($instruction(self.0, other.0)) })
                    }
                )+
            }
        }
    };
}

operations! {
    or = _mm256_or_si256, |a, b: u8x16| a | b;
    add16 = _mm256_add_epi16, |a, b: i16x8| a + b;
    sub16 = _mm256_sub_epi16, |a, b: i16x8| a - b;
    mul16 = _mm256_mullo_epi16, |a, b: i16x8| a * b;
    add32 = _mm256_add_epi32, |a, b: i32x4| a + b;
    sub32 = _mm256_sub_epi32, |a, b: i32x4| a - b;
    /// The products over 2^15, rounded.
    scale16 = _mm256_mulhrs_epi16, |a, b: i16x8| a.mul_scale_round(b);
    /// The sum of each two neighbouring products, in 32 bits.
    dot16 = _mm256_madd_epi16, |a, b: i16x8| a.dot(b);
    /// The elements of both, clamped to unsigned bytes.
    narrow16 = _mm256_packus_epi16, |a, b: i16x8| narrowing::to_bytes(a, b);
    /// The elements of both, clamped to 16 bits.
    narrow32 = _mm256_packs_epi32, |a, b: i32x4| narrowing::to_words(a, b);
    /// Each byte takes the one that `other` names, or 0 for 128.
    pick8 = _mm256_shuffle_epi8, |a, b: u8x16| a.shuffle_zeroing(b);
    /// These interleave the first elements of both, and the last.
    low8 = _mm256_unpacklo_epi8, |a, b: u8x16| a.interleave_low(b);
    high8 = _mm256_unpackhi_epi8, |a, b: u8x16| a.interleave_high(b);
    low16 = _mm256_unpacklo_epi16, |a, b: u16x8| a.interleave_low(b);
    high16 = _mm256_unpackhi_epi16, |a, b: u16x8| a.interleave_high(b);
}

#[cfg(not(small_but_hot_loops))]
mod narrowing {
    use super::{cast, i16x8, i32x4, u8x16};

    #[inline(always)]
    pub fn to_bytes(a: i16x8, b: i16x8) -> u8x16 {
        u8x16::narrow_i16x8(a, b)
    }

    #[inline(always)]
    pub fn to_words(a: i32x4, b: i32x4) -> i16x8 {
        i16x8::from_i32x8_saturate(cast([a, b]))
    }
}

/// The npm package's. The standard library's functions become five instructions or more in WebAssembly, where one is enough.
#[cfg(small_but_hot_loops)]
mod narrowing {
    use core::simd;

    use super::{i16x8, i32x4, u8x16};

    #[allow(improper_ctypes)]
    unsafe extern "C" {
        #[link_name = "llvm.wasm.narrow.unsigned.v16i8.v8i16"]
        safe fn narrow16(a: simd::i16x8, b: simd::i16x8) -> simd::u8x16;
        #[link_name = "llvm.wasm.narrow.signed.v8i16.v4i32"]
        safe fn narrow32(a: simd::i32x4, b: simd::i32x4) -> simd::i16x8;
    }

    #[inline(always)]
    pub fn to_bytes(a: i16x8, b: i16x8) -> u8x16 {
        u8x16::from_array(narrow16(a.to_array().into(), b.to_array().into()).to_array())
    }

    #[inline(always)]
    pub fn to_words(a: i32x4, b: i32x4) -> i16x8 {
        i16x8::from_array(narrow32(a.to_array().into(), b.to_array().into()).to_array())
    }
}

/// Transposes each half's square of 16-bit elements. Three perfect shuffles do that.
#[inline(always)]
pub(crate) fn transposed16<V: Vector>(rows: [V; 8]) -> [V; 8] {
    #[inline(always)]
    fn shuffled<V: Vector>([a, b, c, d, e, f, g, h]: [V; 8]) -> [V; 8] {
        [a.low16(e), a.high16(e), b.low16(f), b.high16(f), c.low16(g), c.high16(g), d.low16(h), d.high16(h)]
    }
    shuffled(shuffled(shuffled(rows)))
}
