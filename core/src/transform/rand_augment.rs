//! RandAugment (Cubuk and others, 2020).

use super::{augmenting::Policy, sampling::Sampling};
use crate::{
    Result,
    definition::{OneOrMore, definition},
    ensure,
    step::{Binding, StepDefinition},
};

definition! {
    /// Applies a few of fourteen operations, all at one strength, to `uint8` or to `float32` from 0 to 1. They shear, shift or
    /// turn the picture, change its colours, or do nothing. Masks, boxes and points move with it.
    pub struct RandAugment as "randAugment" () {
        /// How many operations are drawn.
        num_ops: usize = 2,
        /// Their strength, counted from 0.
        magnitude: u64 = 9,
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

impl RandAugment {
    fn policy(&self) -> Policy {
        Policy {
            count: self.num_ops,
            bins: self.num_magnitude_bins,
            bin: Some(self.magnitude),
            shear: 0.3,
            shift: |len| 150.0 / 331.0 * len as f64,
            degrees: 30.0,
            colour: 0.9,
            dropped_bits: 4.0,
            sampling: self.interpolation,
            fill: self.fill.clone().map(|fill| fill.0),
            mask_fill: self.mask_fill,
        }
    }
}

impl StepDefinition for RandAugment {
    const IS_RANDOM: bool = true;
    const IS_HEAVY: bool = true;

    fn check(&self) -> Result<()> {
        let Self { num_ops: count, magnitude, num_magnitude_bins: bins, .. } = *self;
        ensure!(count <= 1024, InvalidOption, [num_ops], "randAugment's {num_ops}: expected at most 1024, got {count}");
        ensure!(
            magnitude < bins,
            InvalidOption,
            "randAugment's magnitude is {magnitude}, but there are {bins} strengths, counted from 0"
        );
        self.policy().check("randAugment")
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        self.policy().bind(binding)
    }
}
