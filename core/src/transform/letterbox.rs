//! A whole picture within a size of another shape.

use alloc::sync::Arc;
use core::slice;

use super::geometry::{self, Interpolation, Movement, Plan};
use crate::{
    Result,
    definition::{OneOrMore, Sides, definition},
    ensure,
    random::Key,
    schema::Role,
    step::{Binding, StepDefinition},
};

definition! {
    /// Resizes a picture so that it just fits a size, and pads it to that size on both sides, as Pillow's `ImageOps.pad` does.
    pub struct Letterbox as "letterbox" (
        /// One side of a square, or `[height, width]`.
        size: Sides<2>,
    ) {
        /// The padding's level, or one for each channel. YOLO's is 114.
        fill: OneOrMore<f64> = 0.0.into(),
        /// The padding of a mask.
        mask_fill: f64 = 0.0,
        /// As for `resize`.
        interpolation: Interpolation = Interpolation::ByRole,
        /// As for `resize`.
        scaled_decoding: bool = false,
    }
}

impl StepDefinition for Letterbox {
    const IS_HEAVY: bool = true;

    fn check(&self) -> Result<()> {
        geometry::check_sides("letterbox", &self.size.0)
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        geometry::bind(binding, Arc::new(self.clone()), Some(self.interpolation))
    }
}

impl Movement for Letterbox {
    fn plan(&self, whole: [usize; 2], _: Key) -> Result<Plan> {
        ensure!(!whole.contains(&0), InvalidData, "an image of {whole:?} has nothing to resize");
        let room = self.size.0;
        let fitted =
            |axis: usize| libm::rint(whole[axis] as f64 / whole[1 - axis] as f64 * room[1 - axis] as f64) as usize;
        let size = [0, 1].map(|axis| fitted(axis).clamp(1, room[axis]));
        let before = [0, 1].map(|axis| libm::rint((room[axis] - size[axis]) as f64 / 2.0) as usize);
        let after = [0, 1].map(|axis| room[axis] - size[axis] - before[axis]);
        Ok(Plan { size, margins: [before, after], ..Plan::crop([0, 0], whole) })
    }

    fn allows_scaled_decoding(&self) -> bool {
        self.scaled_decoding
    }

    fn size(&self, _: [usize; 2]) -> [usize; 2] {
        self.size.0
    }

    fn fill(&self, role: Role) -> &[f64] {
        if role == Role::Mask { slice::from_ref(&self.mask_fill) } else { &self.fill.0 }
    }
}
