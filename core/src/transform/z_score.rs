//! Standardises each sample by its own values.

use alloc::sync::Arc;

use super::line::{self, Line, STRANDS};
use crate::{
    Result,
    definition::definition,
    step::{Binding, ResultType, StepDefinition},
    tensor::{DType, widened},
};

definition! {
    /// Subtracts each sample's own mean, and divides by its deviation unless that is 0. It gives `float32`, and goes by
    /// the finite values of all channels together.
    pub struct ZScore as "zScore" () {
        /// Goes by the values that are not 0, and leaves the zeros. The deviation is then that of their population, as in MONAI.
        /// Otherwise it is that of a sample, as in TorchIO.
        nonzero: bool = false,
    }
}

impl StepDefinition for ZScore {
    const RESULT_TYPE: ResultType = ResultType::Float32;

    const IS_HEAVY: bool = true;

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        let nonzero = self.nonzero;
        line::bind(binding, Arc::new(move |bytes, from| fit(bytes, from, nonzero)))
    }
}

fn fit(bytes: &[u8], from: DType, nonzero: bool) -> Result<Line> {
    // Distances from the first number keep their digits.
    let counts = move |value: f64| value.is_finite() & !(nonzero & (value == 0.0));
    let (mut origin, mut sums) = (None, [[0.0; STRANDS]; 3]);
    widened(bytes, from, |values| {
        origin = origin.or_else(|| values.iter().copied().find(|&value| counts(value)));
        let (origin, [count, sum, squares]) = (origin.unwrap_or(0.0), &mut sums);
        line::in_strands(
            values,
            #[inline(always)]
            move |strand, value| {
                let distance = if counts(value) { value - origin } else { 0.0 };
                count[strand] += if counts(value) { 1.0 } else { 0.0 };
                sum[strand] += distance;
                squares[strand] += distance * distance;
            },
        );
    });
    let [count, sum, squares] = sums.map(|strands| strands.iter().sum::<f64>());
    let deviation = libm::sqrt((squares - sum * sum / count) / (count - f64::from(!nonzero)));
    let (centre, factor) = (origin.unwrap_or(0.0) + sum / count, if deviation > 0.0 { 1.0 / deviation } else { 1.0 });
    Ok(Line { from, limits: [f64::NEG_INFINITY, f64::INFINITY], centre, factor, offset: 0.0, keeps_zero: nonzero })
}
