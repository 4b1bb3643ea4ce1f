//! The middle of a picture.

use alloc::sync::Arc;

use super::geometry::{self, Movement, Plan};
use crate::{
    Result,
    definition::{Sides, choice, definition},
    random::Key,
    step::{Binding, StepDefinition},
};

/// Where a crop starts if the middle lies between two pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// At the even one, as in torchvision.
    Even,
    /// At the earlier one, as in Hugging Face's processors.
    Down,
}

choice!(Rounding { Even: "even", Down: "down" });

definition! {
    /// Keeps the middle of a picture. Where the picture is smaller, it is padded with zeros.
    pub struct CenterCrop as "centerCrop" (
        /// One side of a square, or `[height, width]`.
        size: Sides<2>,
    ) {
        /// Where the start lies between two pixels, torchvision takes the `"even"` one, and Hugging Face rounds `"down"`.
        rounding: Rounding = Rounding::Even,
    }
}

impl StepDefinition for CenterCrop {
    fn check(&self) -> Result<()> {
        geometry::check_sides("centerCrop", &self.size.0)
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        geometry::bind(binding, Arc::new(self.clone()), None)
    }
}

impl Movement for CenterCrop {
    fn plan(&self, whole: [usize; 2], _: Key) -> Result<Plan> {
        // A padding's half pixel is always rounded down.
        let centred = |spare: isize| {
            if spare >= 0 && self.rounding == Rounding::Even {
                libm::rint(spare as f64 / 2.0) as isize
            } else {
                spare / 2
            }
        };
        Ok(Plan::crop([0, 1].map(|axis| centred(whole[axis] as isize - self.size.0[axis] as isize)), self.size.0))
    }

    fn size(&self, _: [usize; 2]) -> [usize; 2] {
        self.size.0
    }
}
