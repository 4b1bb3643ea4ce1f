//! A part of a picture at a random place.

use alloc::sync::Arc;

use super::geometry::{self, Movement, Plan};
use crate::{
    Result,
    definition::{Sides, definition},
    ensure,
    random::{Key, Random},
    step::{Binding, StepDefinition},
};

const MAX_PADDING: usize = 1 << 16;

definition! {
    /// Keeps a part of a picture, at a random place.
    pub struct RandomCrop as "randomCrop" (
        /// One side of a square, or `[height, width]`.
        size: Sides<2>,
    ) {
        /// Zeros to add first: one number, `[sides, top and bottom]`, or `[left, top, right, bottom]`.
        padding: Sides<4> = Sides([0; 4]),
    }
}

impl StepDefinition for RandomCrop {
    const IS_RANDOM: bool = true;

    fn check(&self) -> Result<()> {
        let fits = self.padding.0.iter().all(|&side| side <= MAX_PADDING);
        ensure!(fits, InvalidOption, "randomCrop's padding is at most {MAX_PADDING}");
        geometry::check_sides("randomCrop", &self.size.0)
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        geometry::bind(binding, Arc::new(self.clone()), None)
    }
}

impl Movement for RandomCrop {
    fn plan(&self, whole: [usize; 2], key: Key) -> Result<Plan> {
        let (size, [left, top, right, bottom]) = (self.size.0, self.padding.0);
        let (before, padded) = ([top, left], [top + whole[0] + bottom, left + whole[1] + right]);
        ensure!(
            padded[0] >= size[0] && padded[1] >= size[1],
            InvalidData,
            "a crop of {size:?} does not fit in an image of {padded:?}: resize it first"
        );
        let mut random = Random::new(key);
        let start = |axis: usize| random.below((padded[axis] - size[axis] + 1) as u64) as isize - before[axis] as isize;
        Ok(Plan::crop([0, 1].map(start), size))
    }

    fn size(&self, _: [usize; 2]) -> [usize; 2] {
        self.size.0
    }
}
