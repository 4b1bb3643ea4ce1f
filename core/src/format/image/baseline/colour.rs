//! From planes of YCbCr to RGB, with libjpeg's triangle filter for chroma and its rounding.

use alloc::vec;
use core::ops::Range;

use super::{Header, Plane};
use crate::simd;

impl Plane {
    fn line(&self, row: usize, columns: Range<usize>) -> &[u8] {
        &self.samples[(row - self.origin[0]) * self.stride + columns.start - self.origin[1]..][..columns.len()]
    }

    /// Two samples for each of `columns`, at the image's row `y`. `sums` has two places more than that.
    #[inline(always)]
    fn upsample(&self, header: &Header<'_>, y: usize, columns: &Range<usize>, sums: &mut [u16], pairs: &mut [u16]) {
        let [height, width] = [0, 1].map(|axis| header.size[axis].div_ceil(header.sampling[axis]));
        let (near, far, [left_bias, right_bias]) = match header.sampling[0] {
            1 => (y, y, [4, 8]),
            _ => (
                y / 2,
                if y.is_multiple_of(2) { (y / 2).saturating_sub(1) } else { (y / 2 + 1).min(height - 1) },
                [8, 7],
            ),
        };
        let sum = |near: u8, far: u8| 3 * u16::from(near) + u16::from(far);
        for ((total, &near), &far) in
            sums[1..].iter_mut().zip(self.line(near, columns.clone())).zip(self.line(far, columns.clone()))
        {
            *total = sum(near, far);
        }
        // A neighbour that was not kept counts only towards a sample outside the part.
        let last = width.min(self.origin[1] + self.stride) - 1;
        for (at, column) in
            [(0, columns.start.saturating_sub(1).max(self.origin[1])), (columns.len() + 1, columns.end.min(last))]
        {
            sums[at] = sum(self.line(near, column..column + 1)[0], self.line(far, column..column + 1)[0]);
        }
        for (((pair, left), own), right) in pairs.iter_mut().zip(&*sums).zip(&sums[1..]).zip(&sums[2..]) {
            *pair = ((3 * own + left + left_bias) >> 4 | (3 * own + right + right_bias) >> 4 << 8).to_le();
        }
    }
}

/// Red in the lowest byte. The factors are 1.402, 0.34414, 0.71414 and 1.772, times 2^16.
#[inline(always)]
fn pixel(luma: u8, blue: u8, red: u8) -> u32 {
    let (blue, red) = (i32::from(blue) - 128, i32::from(red) - 128);
    let level = |shift: i32| (i32::from(luma) + ((shift + 0x8000) >> 16)).clamp(0, 255) as u32;
    level(91_881 * red) | level(-22_554 * blue - 46_802 * red) << 8 | level(116_130 * blue) << 16
}

pub(super) fn convert(
    header: &Header<'_>,
    [luma, blue, red]: &[Plane; 3],
    [rows, columns]: &[Range<usize>; 2],
    pixels: &mut [u8],
) {
    let halves = columns.start / 2..columns.end.div_ceil(2);
    let (mut sums, mut pairs) = (vec![0; halves.len() + 2], [vec![0; halves.len()], vec![0; halves.len()]]);
    let mut line = vec![0u32; columns.len()];
    for y in rows.clone() {
        simd::widest(
            #[inline(always)]
            || {
                let [blue, red] = if header.sampling[1] == 1 {
                    [blue, red].map(|plane| plane.line(y, columns.clone()))
                } else {
                    blue.upsample(header, y, &halves, &mut sums, &mut pairs[0]);
                    red.upsample(header, y, &halves, &mut sums, &mut pairs[1]);
                    [0, 1].map(|at| &bytemuck::cast_slice(&pairs[at])[columns.start % 2..])
                };
                let luma = luma.line(y, columns.clone());
                let target = &mut pixels[3 * (y * header.size[1] + columns.start)..][..3 * line.len()];
                let done = simd::to_rgb([luma, blue, red], target);
                let (line, target) = (&mut line[done..], &mut target[3 * done..]);
                for (((target, &luma), &blue), &red) in
                    line.iter_mut().zip(&luma[done..]).zip(&blue[done..]).zip(&red[done..])
                {
                    *target = pixel(luma, blue, red);
                }
                let ((fours, others), (twelves, rest)) = (line.as_chunks::<4>(), target.as_chunks_mut::<12>());
                for (&[a, b, c, d], target) in fours.iter().zip(twelves) {
                    target[..8]
                        .copy_from_slice(&(u64::from(a) | u64::from(b) << 24 | u64::from(c) << 48).to_le_bytes());
                    target[8..].copy_from_slice(&(c >> 16 | d << 8).to_le_bytes());
                }
                others
                    .iter()
                    .zip(rest.as_chunks_mut::<3>().0)
                    .for_each(|(pixel, target)| target.copy_from_slice(&pixel.to_le_bytes()[..3]));
            },
        );
    }
}
