//! The mean and the deviation of each column or channel of a field.

use alloc::{vec, vec::Vec};

use super::summary::aligned;
use crate::{
    Result, error,
    schema::FieldSchema,
    tensor::{DType, Element, Field, shape_of, with_element},
};

#[derive(Clone, Copy, Default)]
struct Sums {
    count: f64,
    mean: f64,
    /// Of the squared distances from the mean.
    spread: f64,
}

impl Sums {
    fn merge(&mut self, other: Self) {
        if other.count > 0.0 {
            let (count, shift) = (self.count + other.count, other.mean - self.mean);
            self.spread += other.spread + shift * shift * (self.count * other.count / count);
            self.mean += shift * (other.count / count);
            self.count = count;
        }
    }
}

pub(super) struct Moments {
    known_channel_axis: Option<usize>,
    channels: Vec<Sums>,
}

impl Moments {
    pub fn new(known_channel_axis: Option<usize>) -> Self {
        Self { known_channel_axis, channels: Vec::new() }
    }

    pub fn add(&mut self, field: &Field, indices: &[u64]) -> Result<()> {
        let name = &field.name;
        let tensor =
            field.tensor().ok_or_else(|| error!(InvalidOption, "moments needs numbers, but \"{name}\" holds text"))?;
        let sample = FieldSchema {
            known_channel_axis: self.known_channel_axis,
            ..FieldSchema::new("", tensor.dtype(), shape_of(tensor.shape()[1..].iter().copied())?)
        };
        let (count, run) = match sample.channel_axis(None) {
            Some(axis) => (sample.shape[axis], sample.shape[axis + 1..].iter().product()),
            None => (1, usize::MAX),
        };
        if self.channels.is_empty() {
            self.channels = vec![Sums::default(); count];
        }
        let before = self.channels.len();
        if count != before {
            let error =
                error!(InvalidData, "\"{name}\" has {count} columns or channels, but the samples before had {before}");
            return Err(error.at_sample(indices[0]));
        }
        let sums =
            with_element!(tensor.dtype(), T => sums_of::<T>(bytemuck::cast_slice(tensor.bytes()), count, run.max(1)));
        self.channels.iter_mut().zip(sums).for_each(|(total, sums)| total.merge(sums));
        Ok(())
    }

    /// The means, and the deviations of the population. A column with no numbers has NaN for both.
    pub fn finish(self) -> Result<(Vec<Field>, Vec<u64>)> {
        let pair = |sums: &Sums| match sums.count {
            0.0 => (f64::NAN, f64::NAN),
            count => (sums.mean, libm::sqrt(sums.spread / count)),
        };
        let (means, deviations): (Vec<_>, Vec<_>) = self.channels.iter().map(pair).unzip();
        let field = |name: &str, values: &[f64]| {
            aligned(DType::Float64, &[values.len()], bytemuck::cast_slice(values))
                .map(|tensor| Field::new(name, tensor))
        };
        Ok((vec![field("mean", &means)?, field("std", &deviations)?], (0..means.len() as u64).collect()))
    }
}

/// `values` are runs of `run` elements, which belong to each of `count` channels in turn.
fn sums_of<T: Element>(values: &[T], count: usize, run: usize) -> Vec<Sums> {
    // Distances from a channel's first number keep their digits, and are exactly 0 where it is constant.
    let mut totals = vec![(0.0, f64::NAN, 0.0, 0.0); count];
    for (values, channel) in values.chunks(run).zip((0..count).cycle()) {
        let (count, origin, sum, squares) = &mut totals[channel];
        for value in values.iter().map(|value| value.convert::<f64>()).filter(|value| !value.is_nan()) {
            if *count == 0.0 {
                *origin = value;
            }
            let distance = value - *origin;
            (*count, *sum, *squares) = (*count + 1.0, *sum + distance, *squares + distance * distance);
        }
    }
    let sums = |(count, origin, sum, squares): (f64, f64, f64, f64)| Sums {
        count,
        mean: origin + sum / count,
        spread: (squares - sum * sum / count).max(0.0),
    };
    totals.into_iter().map(sums).collect()
}
