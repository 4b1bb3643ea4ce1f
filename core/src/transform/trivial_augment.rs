//! TrivialAugment (Müller and Hutter, 2021).

use super::{augmenting::Policy, sampling::Sampling};
use crate::{
    Result,
    definition::{OneOrMore, definition},
    step::{Binding, StepDefinition},
};

definition! {
    /// Applies one of `randAugment`'s operations, at a random strength, as torchvision's `TrivialAugmentWide` does.
    pub struct TrivialAugment as "trivialAugment" () {
        /// How many strengths there are, from none to the most.
        num_magnitude_bins: u64 = 31,
        /// For the operations that move pixels. A mask always goes by nearest neighbour.
        interpolation: Sampling = Sampling::Nearest,
        /// What those bring in from outside: a level, or one for each channel. Unset, it is 0.
        fill: Option<OneOrMore<f64>> = None,
        /// The same for a mask.
        mask_fill: f64 = 0.0,
    }
}

impl TrivialAugment {
    fn policy(&self) -> Policy {
        Policy {
            count: 1,
            bins: self.num_magnitude_bins,
            bin: None,
            shear: 0.99,
            shift: |_| 32.0,
            degrees: 135.0,
            colour: 0.99,
            dropped_bits: 6.0,
            sampling: self.interpolation,
            fill: self.fill.clone().map(|fill| fill.0),
            mask_fill: self.mask_fill,
        }
    }
}

impl StepDefinition for TrivialAugment {
    const IS_RANDOM: bool = true;
    const IS_HEAVY: bool = true;

    fn check(&self) -> Result<()> {
        self.policy().check("trivialAugment")
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        self.policy().bind(binding)
    }
}
