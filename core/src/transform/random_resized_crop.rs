//! A part of a picture with a random area and shape, resized.

use alloc::sync::Arc;

use super::{
    geometry::{self, Interpolation, Movement, Plan},
    ranges,
};
use crate::{
    Result,
    definition::{Sides, definition},
    ensure,
    random::{Key, Random},
    step::{Binding, StepDefinition},
};

const TRIES: usize = 10;

definition! {
    /// Keeps a part of a picture with a random area and shape, and resizes it.
    pub struct RandomResizedCrop as "randomResizedCrop" (
        /// One side of a square, or `[height, width]`.
        size: Sides<2>,
    ) {
        /// The least and the most of the picture's area.
        scale: [f64; 2] = [0.08, 1.0],
        /// The least and the most for the part's width over its height.
        ratio: [f64; 2] = [3.0 / 4.0, 4.0 / 3.0],
        /// `"bilinear"` or `"bicubic"`, both with antialiasing; `"nearest"`; or `"byRole"`, which is bilinear. With `"byRole"`
        /// and `"bicubic"`, a mask goes by nearest neighbour.
        interpolation: Interpolation = Interpolation::ByRole,
        /// As for `resize`.
        scaled_decoding: bool = false,
    }
}

impl StepDefinition for RandomResizedCrop {
    const IS_RANDOM: bool = true;
    const IS_HEAVY: bool = true;

    fn check(&self) -> Result<()> {
        ranges::check_positive("randomResizedCrop", "scale", self.scale)?;
        ranges::check_positive("randomResizedCrop", "ratio", self.ratio)?;
        geometry::check_sides("randomResizedCrop", &self.size.0)
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        geometry::bind(binding, Arc::new(self.clone()), Some(self.interpolation))
    }
}

impl Movement for RandomResizedCrop {
    fn plan(&self, whole: [usize; 2], key: Key) -> Result<Plan> {
        ensure!(!whole.contains(&0), InvalidData, "an image of {whole:?} has nothing to resize");
        let (start, part) = draw_part(whole, self.scale, self.ratio, &mut Random::new(key));
        Ok(Plan { size: self.size.0, ..Plan::crop(start, part) })
    }

    fn allows_scaled_decoding(&self) -> bool {
        self.scaled_decoding
    }

    fn size(&self, _: [usize; 2]) -> [usize; 2] {
        self.size.0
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
