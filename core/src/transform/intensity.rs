//! Steps that scale each sample by its own values.

use alloc::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Bound, Place};
use crate::{
    Result,
    dataset::{Cell, Kernel, Layout, Pointwise},
    ensure,
    error::try_vec,
    random::Key,
    tensor::{DType, Element, with_element},
};

/// Both give `float32`, look at all of a sample's channels together, and go by the finite values alone.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Intensity {
    /// Subtracts the mean, and divides by the deviation of the sample unless that is 0.
    ZScore,
    /// Clips to two percentiles, and maps those onto a range.
    #[allow(missing_docs)]
    Rescale { percentiles: [f64; 2], range: [f64; 2] },
}

/// Values are widened this many at a time.
const RUN: usize = 512;

/// Calls `each` with runs of the values as `f64`.
pub(crate) fn widened(bytes: &[u8], dtype: DType, mut each: impl FnMut(&[f64])) {
    fn widen<T: Element>(bytes: &[u8], target: &mut [f64]) {
        target
            .iter_mut()
            .zip(bytemuck::cast_slice::<_, T>(bytes))
            .for_each(|(target, value)| *target = value.convert());
    }
    let mut run = [0.0; RUN];
    for bytes in bytes.chunks(RUN * dtype.size()) {
        with_element!(dtype, T => widen::<T>(bytes, &mut run));
        each(&run[..bytes.len() / dtype.size()]);
    }
}

/// (x − centre) × factor + offset, for x held within `limits`.
struct Line {
    from: DType,
    limits: [f64; 2],
    centre: f64,
    factor: f64,
    offset: f64,
}

impl Pointwise for Line {
    fn dtype(&self) -> DType {
        DType::Float32
    }

    fn map(&self, source: &[u8], target: &mut [u8], _: Option<usize>) {
        let (mut targets, [low, high]) = (bytemuck::cast_slice_mut::<_, f32>(target).chunks_mut(RUN), self.limits);
        widened(source, self.from, |values| {
            for (target, &value) in targets.next().into_iter().flatten().zip(values) {
                let value = if value < low {
                    low
                } else if value > high {
                    high
                } else {
                    value
                };
                *target = ((value - self.centre) * self.factor + self.offset).convert();
            }
        });
    }
}

/// As NumPy's, between the two nearest values.
fn percentile(values: &mut [f32], percent: f64) -> f64 {
    let place = (values.len() - 1) as f64 * percent / 100.0;
    let (_, &mut below, above) = values.select_nth_unstable_by(place as usize, f32::total_cmp);
    let next = above.iter().copied().reduce(f32::min).unwrap_or(below);
    f64::from(below) + (f64::from(next) - f64::from(below)) * (place - (place as usize) as f64)
}

impl Intensity {
    /// The memory that it takes for each value, beside the sample.
    pub(crate) fn scratch_bytes(&self) -> u64 {
        if matches!(self, Self::Rescale { percentiles, .. } if *percentiles != [0.0, 100.0]) { 4 } else { 0 }
    }

    fn fit(&self, bytes: &[u8], from: DType) -> Result<Line> {
        let each = |visit: &mut dyn FnMut(&[f64])| widened(bytes, from, visit);
        let is_number = |value: &&f64| value.is_finite();
        let Self::Rescale { percentiles, range } = *self else {
            let (mut origin, mut sums) = (None, [0.0; 3]);
            each(&mut |values| {
                origin = origin.or(values.iter().find(is_number).copied());
                let distances = values.iter().filter(is_number).map(|value| value - origin.unwrap_or(0.0));
                sums = distances.fold(sums, |[count, sum, squares], distance| {
                    [count + 1.0, sum + distance, squares + distance * distance]
                });
            });
            let [count, sum, squares] = sums;
            let deviation = libm::sqrt((squares - sum * sum / count) / (count - 1.0));
            let (centre, factor) =
                (origin.unwrap_or(0.0) + sum / count, if deviation > 0.0 { 1.0 / deviation } else { 1.0 });
            return Ok(Line { from, limits: [f64::NEG_INFINITY, f64::INFINITY], centre, factor, offset: 0.0 });
        };
        let mut limits = [f64::INFINITY, f64::NEG_INFINITY];
        if self.scratch_bytes() == 0 {
            each(&mut |values| {
                limits = values
                    .iter()
                    .filter(is_number)
                    .fold(limits, |[low, high], &value| [low.min(value), high.max(value)])
            });
        } else {
            let mut all = try_vec(bytes.len() / from.size())?;
            each(&mut |values| all.extend(values.iter().filter(is_number).map(|&value| value as f32)));
            if !all.is_empty() {
                limits = percentiles.map(|percent| percentile(&mut all, percent));
            }
        }
        let factor = if limits[1] > limits[0] { (range[1] - range[0]) / (limits[1] - limits[0]) } else { 0.0 };
        Ok(Line { from, limits, centre: limits[0], factor, offset: range[0] })
    }

    pub(super) fn bind(self, input: &Layout, place: Place) -> Result<Bound> {
        if let Self::Rescale { percentiles: [low, high], range } = self {
            ensure!(
                0.0 <= low && low < high && high <= 100.0,
                InvalidOption,
                "percentiles must rise within 0 to 100, not [{low}, {high}]"
            );
            ensure!(range.iter().all(|end| end.is_finite()), InvalidOption, "the range {range:?} is not finite");
        }
        let is_spared = place.is_label_map && !place.is_alone;
        Ok((
            Arc::new(Scaling((!is_spared).then_some(self))),
            if is_spared { input.dtype } else { DType::Float32 },
            input.shape.clone(),
        ))
    }
}

struct Scaling(Option<Intensity>);

impl Kernel for Scaling {
    fn apply<'a>(&'a self, cell: &mut Cell<'a>, _: Key) -> Result<()> {
        let Some(intensity) = self.0 else { return Ok(()) };
        let (dtype, (source, view)) = (cell.dtype(), cell.scattered()?);
        // The order of the values does not matter, so a whole volume is neither transposed nor copied.
        let values = if view.span().len() == view.bytes() { &source[view.span()] } else { cell.dense()? };
        let line = intensity.fit(values, dtype)?;
        cell.defer_own(Arc::new(line))
    }

    fn is_heavy(&self) -> bool {
        self.0.is_some()
    }
}
