//! A picture whose decoding waits until it is known which of its pixels are needed.

use core::ops::Range;

use super::{Buffer, View};
use crate::Result;

/// What a decoder is to make: rows of `uint8` pixels, with no gaps.
pub struct Wanted {
    /// 1, 2, 4 or 8. Each pixel stands for a square of the file's with so many on a side.
    pub reduction: usize,
    /// The rows and the columns of the picture at that size.
    pub part: [Range<usize>; 2],
    /// Of each pixel.
    pub channels: usize,
}

/// How to decode a file later.
#[derive(Clone, Copy)]
pub struct Undecoded {
    /// The height, the width and the channels of the picture as it is stored.
    pub shape: [usize; 3],
    /// Puts what is wanted of the file into the buffer.
    pub fill: fn(&[u8], &Wanted, &mut Buffer) -> Result<()>,
}

impl Undecoded {
    /// Which of the stored picture's axes an axis of a view runs along, given its step. That is sure only if it has several places.
    fn stored_axis(&self, step: isize) -> usize {
        let [_, width, channels] = self.shape;
        [width * channels, channels].iter().position(|&own| own == step.unsigned_abs()).unwrap_or(2)
    }

    /// Whether the first two axes of `view` are the picture's sides.
    pub(super) fn has_sides_first(&self, view: &View) -> bool {
        (0..2).all(|axis| view.shape()[axis] > 1 && self.stored_axis(view.steps().1[axis]) < 2)
    }

    /// Decodes what `view` shows of the stored picture into `pixels`, and makes it show the same there. With a `reduction`, it is
    /// rounded out to whole pixels, and the result says by how much of one at the start of each axis.
    pub(super) fn decode(
        &self,
        file: &[u8],
        view: &mut View,
        reduction: usize,
        pixels: &mut Buffer,
    ) -> Result<[f64; 3]> {
        let ([_, width, channels], span) = (self.shape, view.span());
        let [first, last] = [span.start, span.end - 1].map(|offset| offset / channels);
        let shown = [first / width..last / width + 1, first % width..last % width + 1];
        let part = shown.clone().map(|Range { start, end }| start / reduction..end.div_ceil(reduction));
        let (mut shape, mut offset, mut steps, mut margins) =
            (view.shape().clone(), view.steps().0 % channels, [0; 3], [0.0; 3]);
        for (axis, &step) in view.steps().1.iter().enumerate() {
            steps[axis] = step;
            let (side @ (0 | 1), 2..) = (self.stored_axis(step), shape[axis]) else { continue };
            let (Range { start, end }, stride) = (shown[side].clone(), channels * [part[1].len(), 1][side]);
            (shape[axis], steps[axis]) = (part[side].len(), step.signum() * stride as isize);
            offset += if step < 0 { (shape[axis] - 1) * stride } else { 0 };
            let margin = if step < 0 { end.next_multiple_of(reduction) - end } else { start % reduction };
            margins[axis] = margin as f64 / reduction as f64;
        }
        (self.fill)(file, &Wanted { reduction, part, channels }, pixels)?;
        if view.bytes() > 0 {
            *view = View::strided(view.dtype(), shape, offset, &steps);
        }
        Ok(margins)
    }
}
