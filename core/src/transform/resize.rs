//! The steps that end in an image of another size.

use alloc::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Bound, Place,
    frame::{Frame, check_size},
    geometry::crop,
    resample,
};
use crate::{
    Result,
    dataset::{Cell, Kernel, Layout, VARIES},
    ensure,
    random::{Key, Random},
};

/// How new pixels are made from old ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Interpolation {
    /// Nearest for a label map, and else bilinear.
    #[default]
    ByField,
    /// With antialiasing, as in Pillow and torchvision.
    Bilinear,
    /// The pixel under each new one's centre.
    Nearest,
}

/// What a resize takes and gives.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Resize {
    /// The whole image, to this height and width.
    To([usize; 2]),
    /// The whole image, so that its shorter side has this length.
    ShorterSide(usize),
    /// A random part of the image, to `size`.
    RandomPart {
        /// The height and the width.
        size: [usize; 2],
        /// The least and the most of the image's area.
        scale: [f64; 2],
        /// The least and the most for the part's width over its height.
        ratio: [f64; 2],
    },
}

const TRIES: usize = 10;

impl Resize {
    fn size(&self, [height, width]: [usize; 2]) -> [usize; 2] {
        match *self {
            Self::To(size) | Self::RandomPart { size, .. } => size,
            Self::ShorterSide(_) if height == VARIES || width == VARIES => [VARIES; 2],
            Self::ShorterSide(side) => {
                let shorter = height.min(width).max(1) as u64;
                [height, width].map(|old| (side as u64 * old as u64 / shorter).min(1 << 30) as usize)
            }
        }
    }

    pub(super) fn bind(self, input: &Layout, interpolation: Interpolation, place: Place) -> Result<Bound> {
        let frame = Frame::of(input, "a resize")?;
        check_size("a resize", self.size([1, 1]))?;
        if let Self::RandomPart { scale, ratio, .. } = self {
            for (name, [least, most]) in [("scale", scale), ("ratio", ratio)] {
                let is_valid = 0.0 < least && least <= most && most.is_finite();
                ensure!(
                    is_valid,
                    InvalidOption,
                    "a crop's {name} takes two positive numbers in rising order, not [{least}, {most}]"
                );
            }
        }
        let nearest =
            interpolation == Interpolation::Nearest || (interpolation == Interpolation::ByField && place.is_label_map);
        let shape = frame.resized(&input.shape, self.size(frame.size(&input.shape)));
        Ok((Arc::new(Resizing { resize: self, frame, nearest, place }), input.dtype, shape))
    }
}

/// torchvision's rule: a few tries at a part that fits, and else the largest one at the centre whose ratio is allowed.
fn draw_part(whole: [usize; 2], scale: [f64; 2], ratio: [f64; 2], random: &mut Random) -> ([isize; 2], [usize; 2]) {
    let [height, width] = whole.map(|side| side as f64);
    let rounded = |size: [f64; 2]| size.map(|side| libm::rint(side) as usize);
    for _ in 0..TRIES {
        let (area, aspect) = (height * width * random.between(scale), libm::exp(random.between(ratio.map(libm::log))));
        let size = rounded([libm::sqrt(area / aspect), libm::sqrt(area * aspect)]);
        if (0..2).all(|axis| (1..=whole[axis]).contains(&size[axis])) {
            return ([0, 1].map(|axis| random.below((whole[axis] - size[axis] + 1) as u64) as isize), size);
        }
    }
    let size = rounded([height.min(width / ratio[0]), width.min(height * ratio[1])]).map(|side| side.max(1));
    ([0, 1].map(|axis| (whole[axis] - size[axis]) as isize / 2), size)
}

struct Resizing {
    resize: Resize,
    frame: Frame,
    nearest: bool,
    place: Place,
}

impl Kernel for Resizing {
    fn apply<'a>(&'a self, cell: &mut Cell<'a>, key: Key) -> Result<()> {
        ensure!(!cell.shape().contains(&0), InvalidData, "an image of {:?} has nothing to resize", cell.shape());
        let whole = self.frame.size(cell.shape());
        if let Resize::RandomPart { scale, ratio, .. } = self.resize {
            cell.agree(self.place.key(key), &whole)?;
            let (start, size) = draw_part(whole, scale, ratio, &mut Random::new(self.place.key(key)));
            crop(cell, self.frame, start, size)?;
        }
        let (size, resample) =
            (self.resize.size(whole), if self.nearest { resample::nearest } else { resample::bilinear });
        if size == self.frame.size(cell.shape()) {
            return Ok(());
        }
        self.frame.with_channels_last(cell, |cell| resample(cell, size))
    }

    fn is_heavy(&self) -> bool {
        true
    }
}
