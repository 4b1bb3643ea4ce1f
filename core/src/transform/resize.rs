//! A whole picture at another size.

use alloc::sync::Arc;

use super::geometry::{self, Interpolation, Movement, Plan};
use crate::{
    Result,
    definition::{OneOrMore, definition},
    ensure,
    random::Key,
    schema::VARIES,
    step::{Binding, StepDefinition},
};

definition! {
    /// Gives a picture another size. It is within 1 level of Pillow.
    pub struct Resize as "resize" (
        /// The length of the shorter side, or `[height, width]`.
        size: OneOrMore<usize>,
    ) {
        /// `"bilinear"` or `"bicubic"`, both with antialiasing; `"nearest"`; or `"byRole"`, which is bilinear. With `"byRole"`
        /// and `"bicubic"`, a mask goes by nearest neighbour.
        interpolation: Interpolation = Interpolation::ByRole,
        /// Lets a baseline JPEG be decoded at a half, a quarter or an eighth of its size, as far as it then still has as many pixels as
        /// it is to get. That is much faster for large photographs, and gives slightly softer pixels.
        scaled_decoding: bool = false,
    }
}

impl StepDefinition for Resize {
    const IS_HEAVY: bool = true;

    fn check(&self) -> Result<()> {
        let size = &self.size.0;
        ensure!(
            matches!(size.len(), 1 | 2),
            InvalidOption,
            "resize's size: expected a side, or [height, width], got {size:?}"
        );
        geometry::check_sides("resize", size)
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        geometry::bind(binding, Arc::new(self.clone()), Some(self.interpolation))
    }
}

impl Movement for Resize {
    fn plan(&self, whole: [usize; 2], _: Key) -> Result<Plan> {
        ensure!(!whole.contains(&0), InvalidData, "an image of {whole:?} has nothing to resize");
        Ok(Plan { size: self.size(whole), ..Plan::crop([0, 0], whole) })
    }

    fn allows_scaled_decoding(&self) -> bool {
        self.scaled_decoding
    }

    fn size(&self, whole: [usize; 2]) -> [usize; 2] {
        match self.size.0[..] {
            [height, width] => [height, width],
            _ if whole.contains(&VARIES) => [VARIES; 2],
            _ => {
                let (side, shorter) = (self.size.0[0] as u64, whole[0].min(whole[1]).max(1) as u64);
                whole.map(|old| (side * old as u64 / shorter).min(1 << 30) as usize)
            }
        }
    }
}
