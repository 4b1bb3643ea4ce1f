//! From planes of YCbCr to RGB, with libjpeg's triangle filter for chroma and its rounding.

use alloc::vec;
use core::ops::Range;

use super::{Layout, Plane, SLACK};
use crate::simd::{self, Vector, Vectorised};

impl Plane {
    /// Its samples from a place on.
    #[inline(always)]
    fn starting_at(&self, row: usize, column: usize) -> &[u8] {
        &self.samples[(row - self.origin[0]) * self.stride + column - self.origin[1]..]
    }

    /// Two samples for each of `columns`, at the image's row `y`. `sums` has two places more than that.
    #[inline(always)]
    fn upsample(&self, layout: Layout, y: usize, columns: &Range<usize>, sums: &mut [u16], pairs: &mut [u16]) {
        let [height, width] = [0, 1].map(|axis| layout.size[axis].div_ceil(layout.sampling[axis]));
        let (near, far, [left_bias, right_bias]) = match layout.sampling[0] {
            1 => (y, y, [4, 8]),
            _ => (
                y / 2,
                if y.is_multiple_of(2) { (y / 2).saturating_sub(1) } else { (y / 2 + 1).min(height - 1) },
                [8, 7],
            ),
        };
        let sum = |near: u8, far: u8| 3 * u16::from(near) + u16::from(far);
        for ((total, &near), &far) in sums[1..=columns.len()]
            .iter_mut()
            .zip(self.starting_at(near, columns.start))
            .zip(self.starting_at(far, columns.start))
        {
            *total = sum(near, far);
        }
        // A neighbour that was not kept counts only towards a sample outside the part.
        let last = width.min(self.origin[1] + self.stride) - 1;
        for (at, column) in
            [(0, columns.start.saturating_sub(1).max(self.origin[1])), (columns.len() + 1, columns.end.min(last))]
        {
            sums[at] = sum(self.starting_at(near, column)[0], self.starting_at(far, column)[0]);
        }
        for (((pair, left), own), right) in pairs.iter_mut().zip(&*sums).zip(&sums[1..]).zip(&sums[2..]) {
            *pair = ((3 * own + left + left_bias) >> 4 | (3 * own + right + right_bias) >> 4 << 8).to_le();
        }
    }
}

/// Red, green and blue in 16 bits. libjpeg's factors are 1.402, 0.34414, 0.71414 and 1.772, times 2^16. Each is taken here as a whole
/// number, and a fraction that fits 16 bits.
#[inline(always)]
fn colours<V: Vector>(luma: V, blue: V, red: V) -> [V; 3] {
    #[inline(always)]
    fn green<V: Vector>(pairs: V) -> V {
        pairs.dot16(V::filled([-22_554i16, 18_734])).add32(V::filled(0x8000)).shift_right32::<16>()
    }
    let (blue, red) = (blue.sub16(V::filled(128i16)), red.sub16(V::filled(128i16)));
    [
        luma.add16(red).add16(red.scale16(V::filled(13_173i16))),
        luma.sub16(red).add16(green(blue.low16(red)).narrow32(green(blue.high16(red)))),
        luma.add16(blue).add16(blue).add16(blue.scale16(V::filled(-7471i16))),
    ]
}

/// As many pixels as a vector has bytes, from the starts of lines of Y, Cb and Cr, or of grey alone.
#[inline(always)]
fn write_pixels<V: Vector>(luma: &[u8], chroma: Option<[&[u8]; 2]>, at: usize, pixels: &mut [u8]) {
    let (luma, zero) = (V::load(&luma[at..]), V::zeroed());
    let Some([blue, red]) = chroma else { return simd::interleave([luma; 3], pixels) };
    let (blue, red) = (V::load(&blue[at..]), V::load(&red[at..]));
    let low = colours(luma.low8(zero), blue.low8(zero), red.low8(zero));
    let high = colours(luma.high8(zero), blue.high8(zero), red.high8(zero));
    simd::interleave([low[0].narrow16(high[0]), low[1].narrow16(high[1]), low[2].narrow16(high[2])], pixels);
}

/// Writes `part` of the picture into `pixels`.
pub(super) struct Conversion<'a> {
    pub layout: Layout,
    pub planes: &'a [Plane],
    pub part: &'a [Range<usize>; 2],
    /// 3, or 1 if there is one plane.
    pub channels: usize,
    pub pixels: &'a mut [u8],
}

impl Vectorised for Conversion<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let Self { layout, planes, part: [rows, columns], channels, pixels } = self;
        let (halves, width) = (columns.start / 2..columns.end.div_ceil(2), size_of::<V>());
        let (mut sums, mut pairs) = (vec![0; halves.len() + 2], [0, 1].map(|_| vec![0; halves.len() + SLACK]));
        for (y, target) in rows.clone().zip(pixels.chunks_exact_mut(channels * columns.len())) {
            let luma = planes[0].starting_at(y, columns.start);
            let chroma = match planes {
                _ if channels == 1 => {
                    target.copy_from_slice(&luma[..columns.len()]);
                    continue;
                }
                [_, blue, red] if layout.sampling[1] == 1 => {
                    Some([blue.starting_at(y, columns.start), red.starting_at(y, columns.start)])
                }
                [_, blue, red] => {
                    blue.upsample(layout, y, &halves, &mut sums, &mut pairs[0]);
                    red.upsample(layout, y, &halves, &mut sums, &mut pairs[1]);
                    Some([0, 1].map(|at| &bytemuck::cast_slice(&pairs[at])[columns.start % 2..]))
                }
                _ => None,
            };
            let mut last = [0; 3 * SLACK];
            for (at, target) in target.chunks_mut(3 * width).enumerate() {
                let is_whole = target.len() == 3 * width;
                write_pixels::<V>(luma, chroma, at * width, if is_whole { target } else { &mut last });
                if !is_whole {
                    target.copy_from_slice(&last[..target.len()]);
                }
            }
        }
    }
}
