//! Random changes of brightness, contrast, saturation and hue.

use alloc::sync::Arc;

use super::{
    colours::{self, Adjustment},
    frame::Frame,
    levels,
};
use crate::{
    Result,
    definition::{OneOrMore, definition},
    ensure,
    random::{Key, Random},
    schema::Role,
    step::{Binding, Kernel, StepDefinition},
    tensor::LazyTensor,
};

definition! {
    /// Changes the colours of `uint8`, or of `float32` from 0 to 1, in a random order. Each option is the furthest that
    /// it may stray from no change, or `[least, most]`.
    pub struct ColorJitter as "colorJitter" () {
        /// A factor, of which 0 gives black.
        brightness: OneOrMore<f64> = 0.0.into(),
        /// A factor, of which 0 gives one grey.
        contrast: OneOrMore<f64> = 0.0.into(),
        /// A factor, of which 0 gives greys.
        saturation: OneOrMore<f64> = 0.0.into(),
        /// In whole turns, from -0.5 to 0.5.
        hue: OneOrMore<f64> = 0.0.into(),
    }
}

const NAMES: [&str; 4] = ["brightness", "contrast", "saturation", "hue"];
const ADJUSTMENTS: [Adjustment; 4] =
    [Adjustment::Brightness, Adjustment::Contrast, Adjustment::Saturation, Adjustment::Hue];
/// The amounts that change nothing.
const NEUTRAL: [f64; 4] = [1.0, 1.0, 1.0, 0.0];

impl ColorJitter {
    /// The range that each amount is drawn from.
    fn ranges(&self) -> Result<[[f64; 2]; 4]> {
        let amounts = [&self.brightness, &self.contrast, &self.saturation, &self.hue].map(|amount| &amount.0[..]);
        let mut ranges = NEUTRAL.map(|neutral| [neutral; 2]);
        for (at, (amount, range)) in amounts.into_iter().zip(&mut ranges).enumerate() {
            let (floor, ceiling) = if NAMES[at] == "hue" { (-0.5, 0.5) } else { (0.0, f64::MAX) };
            match *amount {
                [stray] => *range = [(NEUTRAL[at] - stray).max(floor), NEUTRAL[at] + stray],
                [least, most] => *range = [least, most],
                _ => {}
            }
            let is_valid =
                matches!(amount.len(), 1 | 2) && floor <= range[0] && range[0] <= range[1] && range[1] <= ceiling;
            let bounds = if NAMES[at] == "hue" { "from -0.5 to 0.5" } else { "from 0 up" };
            ensure!(
                is_valid,
                InvalidOption,
                "colorJitter's {}: expected a distance or a range {bounds}, got {amount:?}",
                NAMES[at]
            );
        }
        Ok(ranges)
    }
}

impl StepDefinition for ColorJitter {
    const IS_RANDOM: bool = true;
    const IS_HEAVY: bool = true;

    fn check(&self) -> Result<()> {
        self.ranges().map(drop)
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        let ranges = self.ranges()?;
        colours::refuse_doubtful(binding)?;
        binding.each_intensity(&mut |field| {
            // Even alone, a mask has no colours to change.
            if field.role == Role::Mask {
                return Ok(None);
            }
            Ok(Some(Arc::new(Jittering { ranges, frame: levels::frame_of(&field.schema, "colorJitter")? })))
        })
    }
}

struct Jittering {
    ranges: [[f64; 2]; 4],
    frame: Frame,
}

impl Kernel for Jittering {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, key: Key) -> Result<()> {
        let mut random = Random::new(key);
        let mut changes = [0, 1, 2, 3].map(|at| (at, random.between(self.ranges[at])));
        (1..4).rev().for_each(|last| changes.swap(last, random.below(last as u64 + 1) as usize));
        self.frame.with_channels_last(tensor, |tensor| {
            let mut wanted = changes.into_iter().filter(|&(at, amount)| amount != NEUTRAL[at]);
            wanted.try_for_each(|(at, amount)| colours::adjust(tensor, ADJUSTMENTS[at], amount as f32))
        })
    }
}
