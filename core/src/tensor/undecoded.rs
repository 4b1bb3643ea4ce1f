//! A picture whose decoding waits until it is known which of its pixels are needed.

use core::ops::Range;

use super::{Buffer, View};
use crate::Result;

/// What a decoder is to make, in `uint8`.
pub struct Wanted {
    /// The height, the width and the channels of the whole picture as it is to be made.
    pub shape: [usize; 3],
    /// The rows and the columns of it that must be filled.
    pub part: [Range<usize>; 2],
    /// 1, 2, 4 or 8. Each pixel stands for a square of the file's with so many on a side.
    pub reduction: usize,
}

/// How to decode a file later.
#[derive(Clone, Copy)]
pub struct Undecoded {
    /// The height, the width and the channels of the picture as it is stored.
    pub shape: [usize; 3],
    /// Gives the buffer the size of the whole picture, and fills what is wanted of it from the file.
    pub fill: fn(&[u8], &Wanted, &mut Buffer) -> Result<()>,
}

impl Undecoded {
    /// The pixels that `view` shows, of a picture of `shape`.
    pub(super) fn wanted(shape: [usize; 3], view: &View, reduction: usize) -> Wanted {
        let (span, width) = (view.span(), shape[1]);
        let [first, last] = [span.start, span.end - 1].map(|offset| offset / shape[2]);
        Wanted { shape, part: [first / width..last / width + 1, first % width..last % width + 1], reduction }
    }

    /// The view that covers the same as `view` once the picture is reduced, and that picture's shape. Its first two axes may start
    /// sooner, and by how many of its pixels is given too. It is `None` unless those are the picture's rows and columns.
    pub(super) fn reduced(&self, view: &View, reduction: usize) -> Option<(View, [usize; 3], [f64; 2])> {
        let ([height, width, channels], (offset, &[first, second, 1])) = (self.shape, view.steps()) else {
            return None;
        };
        let is_turned = match [first, second].map(isize::unsigned_abs) {
            steps if steps == [width * channels, channels] => false,
            steps if steps == [channels, width * channels] => true,
            _ => return None,
        };
        let shape = [height.div_ceil(reduction), width.div_ceil(reduction), channels];
        let (mut reduced, mut margins) = (View::dense(view.dtype(), shape.into()), [0.0; 2]);
        let mut part = Self::wanted(self.shape, view, 1).part;
        if is_turned {
            reduced.swap(0, 1);
            part.swap(0, 1);
        }
        for (axis, (Range { start, end }, step)) in part.into_iter().zip([first, second]).enumerate() {
            reduced.narrow(axis, start / reduction, end.div_ceil(reduction) - start / reduction);
            if step < 0 {
                reduced.flip(axis);
            }
            let margin = if step < 0 { end.next_multiple_of(reduction) - end } else { start % reduction };
            margins[axis] = margin as f64 / reduction as f64;
        }
        reduced.narrow(2, offset % channels, view.shape()[2]);
        Some((reduced, shape, margins))
    }
}
