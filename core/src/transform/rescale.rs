//! Maps each sample's own percentiles onto a range.

use alloc::sync::Arc;

use super::line::{self, Line, STRANDS};
use crate::{
    Result,
    definition::definition,
    ensure,
    error::try_vec,
    simd,
    step::{Binding, ResultType, StepDefinition},
    tensor::{DType, widened},
};

/// These percentiles are the least and the most, which are found without sorting.
const EXTREMES: [f64; 2] = [0.0, 100.0];

definition! {
    /// Clips each sample to two of its own percentiles, and maps those onto a range. It gives `float32`, and goes by the
    /// finite values of all channels together.
    pub struct Rescale as "rescale" () {
        /// The lower and the upper.
        percentiles: [f64; 2] = EXTREMES,
        /// What those become.
        range: [f64; 2] = [0.0, 1.0],
        /// Two fixed values in the place of the percentiles, such as a window of Hounsfield units.
        from: Option<[f64; 2]> = None,
        /// Whether values beyond those two are held to the range.
        clip: bool = true,
    }
}

impl StepDefinition for Rescale {
    const RESULT_TYPE: ResultType = ResultType::Float32;

    const IS_HEAVY: bool = true;

    fn check(&self) -> Result<()> {
        let Self { percentiles: [low, high], range, from, .. } = *self;
        if let Some([least, most]) = from {
            ensure!(self.percentiles == EXTREMES, InvalidOption, "rescale takes from or percentiles, not both");
            ensure!(
                least < most && (most - least).is_finite(),
                InvalidOption,
                "rescale's from must rise, and be finite, not [{least}, {most}]"
            );
        }
        ensure!(
            0.0 <= low && low < high && high <= 100.0,
            InvalidOption,
            "percentiles must rise within 0 to 100, not [{low}, {high}]"
        );
        ensure!(range.iter().all(|end| end.is_finite()), InvalidOption, "the range {range:?} is not finite");
        Ok(())
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        let options = self.clone();
        line::bind(binding, Arc::new(move |bytes, from| options.fit(bytes, from)))
    }

    fn scratch_bytes(&self) -> u64 {
        if self.percentiles == EXTREMES { 0 } else { size_of::<f32>() as u64 }
    }
}

impl Rescale {
    fn fit(&self, bytes: &[u8], from: DType) -> Result<Line> {
        let Self { percentiles, range, .. } = *self;
        let mut limits = [f64::INFINITY, f64::NEG_INFINITY];
        if let Some(fixed) = self.from {
            limits = fixed;
        } else if percentiles == EXTREMES {
            let [mut lows, mut highs] = limits.map(|limit| [limit; STRANDS]);
            widened(bytes, from, |values| {
                line::in_strands(
                    values,
                    #[inline(always)]
                    |strand, value| {
                        lows[strand] = if value.is_finite() & (value < lows[strand]) { value } else { lows[strand] };
                        highs[strand] = if value.is_finite() & (value > highs[strand]) { value } else { highs[strand] };
                    },
                );
            });
            limits = [lows.into_iter().fold(limits[0], f64::min), highs.into_iter().fold(limits[1], f64::max)];
        } else {
            let mut all = try_vec(bytes.len() / from.size())?;
            widened(bytes, from, |values| {
                let finite = values.iter().filter(|value| value.is_finite());
                all.extend(finite.map(|&value| in_order((value as f32).to_bits().cast_signed())));
            });
            if !all.is_empty() {
                limits = percentiles.map(|percent| percentile(&mut all, percent));
            }
        }
        let factor = if limits[1] > limits[0] { (range[1] - range[0]) / (limits[1] - limits[0]) } else { 0.0 };
        let (centre, limits) = (limits[0], if self.clip { limits } else { [f64::NEG_INFINITY, f64::INFINITY] });
        Ok(Line { from, limits, centre, factor, offset: range[0], keeps_zero: false })
    }
}

/// Turns the bits of a float into a number that sorts as the float does, and back.
fn in_order(bits: i32) -> i32 {
    bits ^ (bits >> 31 & i32::MAX)
}

/// As NumPy's, between the two nearest values. Those have been through [`in_order`].
fn percentile(values: &mut [i32], percent: f64) -> f64 {
    let place = (values.len() - 1) as f64 * percent / 100.0;
    let (_, &mut below, above) = values.select_nth_unstable(place as usize);
    let next = simd::widest(
        #[inline(always)]
        || above.iter().copied().min().unwrap_or(below),
    );
    let [below, next] = [below, next].map(|value| f64::from(f32::from_bits(in_order(value).cast_unsigned())));
    below + (next - below) * (place - (place as usize) as f64)
}
