//! The CRC-32 of gzip and zip.

use crc32fast::Hasher;
use wide::u64x2;

use crate::simd;

/// x³⁰⁰ + x¹⁵⁵ + x¹¹⁷ + x⁸⁹ + 1 is a multiple of the checksum's polynomial, also with x¹²⁸ in the place of x. So a word of
/// 128 bits may be cleared if it is added to the four that lie so far after it. Sam Russell's Chorba algorithm rests on that.
const STEPS: [usize; 4] = [145, 183, 211, SPAN];
const SPAN: usize = 300;
const RUN: usize = 724;

/// The checksum of some bytes whose checksum is `before`, followed by `bytes`. That of none is 0.
pub(super) fn extend(before: u32, bytes: &[u8]) -> u32 {
    // WebAssembly has no instruction for it, and tables take a third as long as inflating does.
    if cfg!(target_arch = "wasm32") { by_folding(before, bytes) } else { by_library(before, bytes) }
}

fn by_library(before: u32, bytes: &[u8]) -> u32 {
    let mut hasher = Hasher::new_with_initial(before);
    hasher.update(bytes);
    hasher.finalize()
}

/// Folds all words into the last few, with no tables.
fn by_folding(before: u32, bytes: &[u8]) -> u32 {
    let (words, rest) = bytes.as_chunks::<16>();
    if words.len() < 2 * SPAN {
        return by_library(before, bytes);
    }
    let (body, tail) = words.split_at(words.len() - SPAN);
    // The words that were cleared last, and then those of the present run.
    let mut cleared = [u64x2::ZERO; SPAN + RUN];
    let carried = |cleared: &[u64x2; SPAN + RUN], at: usize| {
        let [a, b, c, d] = STEPS;
        cleared[at - a] ^ cleared[at - b] ^ cleared[at - c] ^ cleared[at - d]
    };
    let mut first = body[0];
    first.iter_mut().zip((!before).to_le_bytes()).for_each(|(byte, register)| *byte ^= register);
    cleared[SPAN - 1] = bytemuck::cast(first);
    for run in body[1..].chunks(RUN) {
        simd::widest(
            #[inline(always)]
            || {
                for (at, &word) in (SPAN..SPAN + RUN).zip(run) {
                    cleared[at] = carried(&cleared, at) ^ bytemuck::cast::<_, u64x2>(word);
                }
            },
        );
        cleared.copy_within(run.len()..run.len() + SPAN, 0);
    }
    cleared[SPAN..].fill(u64x2::ZERO);
    let left: [u64x2; SPAN] =
        core::array::from_fn(|at| carried(&cleared, SPAN + at) ^ bytemuck::cast::<_, u64x2>(tail[at]));
    by_library(by_library(u32::MAX, bytemuck::cast_slice(&left)), rest)
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;
    use crate::random::{Key, Random};

    #[test]
    fn folding_gives_the_checksum_of_the_library() {
        let mut random = Random::new(Key::EMPTY);
        let bytes: Vec<u8> = (0..60_000).map(|_| random.below(256) as u8).collect();
        let edges = [2 * SPAN, SPAN + RUN + 1].into_iter().flat_map(|words| 16 * words - 17..16 * words + 17);
        for len in edges.chain([0, 1, 59_000]) {
            let (before, bytes) = (random.below(1 << 32) as u32, &bytes[len % 7..][..len]);
            assert_eq!(by_folding(before, bytes), by_library(before, bytes), "{len} bytes");
        }
    }
}
