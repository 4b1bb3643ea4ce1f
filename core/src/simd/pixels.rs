//! Between interleaved RGB pixels and their channels, 16 pixels to each half of a vector.

use super::{Half, Vector};

const NONE: u8 = 0x80;

/// For each channel and each of the three halves that 16 pixels fill, the places that move their bytes: from the pixels to the
/// channel, and back.
const PLACES: [[[[u8; 16]; 3]; 3]; 2] = {
    let (mut places, mut byte) = ([[[[NONE; 16]; 3]; 3]; 2], 0);
    while byte < 48 {
        let (half, place, pixel, channel) = (byte / 16, byte % 16, byte / 3, byte % 3);
        (places[0][channel][half][pixel], places[1][channel][half][place]) = (place as u8, pixel as u8);
        byte += 1;
    }
    places
};

/// If the compiler knows them, its WebAssembly has shuffles whose patterns V8 builds anew in every turn of a loop.
#[inline(always)]
fn places() -> &'static [[[[u8; 16]; 3]; 3]; 2] {
    if cfg!(target_arch = "wasm32") { core::hint::black_box(&PLACES) } else { &PLACES }
}

#[inline(always)]
fn picked<V: Vector>([a, b, c]: [V; 3], places: [[u8; 16]; 3]) -> V {
    a.pick8(V::filled(places[0])).or(b.pick8(V::filled(places[1]))).or(c.pick8(V::filled(places[2])))
}

/// One channel of the pixels at the start of `pixels`.
#[inline(always)]
fn channel_of<V: Vector>(pixels: &[u8], channel: usize) -> V {
    let pixels = &pixels[..48 * V::HALVES];
    #[inline(always)]
    fn third<V: Vector>(pixels: &[u8], at: usize) -> V {
        V::from_halves(
            #[inline(always)]
            |half| Half::load(&pixels[48 * half + 16 * at..]),
        )
    }
    picked([third(pixels, 0), third(pixels, 1), third(pixels, 2)], places()[0][channel])
}

/// Writes red, green and blue as pixels at the start of `pixels`.
#[cfg(feature = "image")]
#[inline(always)]
pub(crate) fn interleave<V: Vector>(channels: [V; 3], pixels: &mut [u8]) {
    let (halves, [red, green, blue]) = (pixels[..48 * V::HALVES].as_chunks_mut::<16>().0, places()[1]);
    for at in 0..3 {
        let third = picked(channels, [red[at], green[at], blue[at]]);
        for half in 0..V::HALVES {
            halves[3 * half + at] = third.half(half);
        }
    }
}

/// Every third byte of `source`, from its first, for as many as fill whole vectors. It gives their count.
pub(crate) struct EveryThird<'a> {
    pub source: &'a [u8],
    /// Whether `target` is filled from its end.
    pub backwards: bool,
    pub target: &'a mut [u8],
}

impl super::Vectorised for EveryThird<'_> {
    type Output = usize;

    #[inline(always)]
    fn run<V: Vector>(self) -> usize {
        let Self { source, backwards, target } = self;
        let count = (source.len() / 48).min(target.len() / 16) / V::HALVES;
        let targets = if backwards { target.as_rchunks_mut::<16>().1 } else { target.as_chunks_mut::<16>().0 };
        for (at, pixels) in source.chunks_exact(48 * V::HALVES).take(count).enumerate() {
            let channel = channel_of::<V>(pixels, 0);
            for half in 0..V::HALVES {
                match (backwards, V::HALVES * at + half) {
                    (true, at) => targets[targets.len() - 1 - at] = channel.reversed8().half(half),
                    (false, at) => targets[at] = channel.half(half),
                }
            }
        }
        16 * V::HALVES * count
    }
}
