//! One field over all samples: its values, or its mean and deviation. A loader of the host's feeds these.

use alloc::{string::String, vec, vec::Vec};

use super::Dataset;
use crate::{
    Result, ensure, error,
    options::{Count, DataKind, DataLoaderOptions},
    schema::FieldSchema,
    tensor::{Batch, Buffer, BufferPool, Content, DType, Element, Field, Tensor, Value, shape_of, with_element},
};

/// Summing this much takes the caller's thread about a millisecond.
const SCAN_BATCH_BYTES: usize = 1 << 18;
const MOST_SCAN_ROWS: usize = 4096;

impl Dataset {
    /// The options of a loader that goes through every sample once, in the same batches on every host.
    pub fn scan_options(&self) -> Result<DataLoaderOptions> {
        let traits = self.traits();
        ensure!(traits.kind != DataKind::Stateful, InvalidOption, "column and moments need data that has a length");
        let is_text = self.table_schema().is_some_and(|fields| fields.iter().all(|field| field.is_text));
        let rows = traits.sample_bytes.map_or(if is_text { 256 } else { 1 }, |bytes| SCAN_BATCH_BYTES / bytes.max(1));
        let (batch_size, auto) = (Some(rows.clamp(1, MOST_SCAN_ROWS) as u64), Some(Count::Auto));
        Ok(DataLoaderOptions { batch_size, seed: Some(0), workers: auto, max_jobs: auto, ..Default::default() })
    }
}

/// Takes in the batches of a dataset that has one field.
pub struct Summary(Kept);

enum Kept {
    Values(Values),
    Moments(Moments),
}

impl Summary {
    /// It ends as one batch of all the samples of `dataset`, whose field is `name`.
    pub fn of_values(dataset: &Dataset, name: &str) -> Self {
        let known = dataset
            .schema()
            .and_then(|mut fields| fields.pop())
            .filter(|field| field.is_text || field.bytes().is_some());
        let (schema, numbers, strings, indices) =
            (known.unwrap_or(FieldSchema::new(name, DType::Float64, [])), Buffer::default(), Vec::new(), Vec::new());
        Self(Kept::Values(Values { schema, numbers, strings, indices }))
    }

    /// It ends as a batch with the `float64` fields `mean` and `std`, and a row for each column or channel.
    ///
    /// A vector has a row for each place. An image has one for each channel, whether those come last or first, and a
    /// volume for each place of its first axis. Anything else has one row. NaN is left out.
    pub fn of_moments(dataset: &Dataset) -> Self {
        let known_channel_axis = dataset.schema().and_then(|fields| fields.first()?.known_channel_axis);
        Self(Kept::Moments(Moments { known_channel_axis, channels: Vec::new() }))
    }

    /// Takes in the next batch.
    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        let Some(field) = batch.fields().first() else { return Ok(()) };
        match &mut self.0 {
            Kept::Values(values) => values.add(field, &batch.indices),
            Kept::Moments(moments) => moments.add(field, &batch.indices),
        }
    }

    /// The result.
    pub fn finish(self) -> Result<Batch> {
        let (fields, indices) = match self.0 {
            Kept::Values(values) => values.finish()?,
            Kept::Moments(moments) => moments.finish()?,
        };
        Ok(Batch { content: Content::Fields(fields), valid: indices.len(), indices, epoch: 0, skipped: Vec::new() })
    }
}

/// A copy that is aligned as a batch's tensors are.
fn aligned(dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<Tensor> {
    let mut buffer = BufferPool::new(0, 0).take(bytes.len(), 0, 0)?;
    buffer.copy_from_slice(bytes);
    Tensor::new(dtype, shape, buffer)
}

struct Values {
    schema: FieldSchema,
    numbers: Buffer,
    strings: Vec<String>,
    indices: Vec<u64>,
}

impl Values {
    fn add(&mut self, field: &Field, indices: &[u64]) -> Result<()> {
        let mut schema = FieldSchema::of(field);
        match &field.value {
            Value::Text(strings) => self.strings.extend_from_slice(strings),
            Value::Item(_) => {}
            Value::Tensor(tensor) => {
                schema.shape.remove(0);
                self.numbers.extend(tensor.bytes())?;
            }
        }
        if !self.indices.is_empty()
            && (schema.dtype, &schema.shape, schema.is_text)
                != (self.schema.dtype, &self.schema.shape, self.schema.is_text)
        {
            let (name, this, first) = (&field.name, schema.shown_shape(), self.schema.shown_shape());
            let error = error!(
                InvalidData,
                "\"{name}\" is {} {this}, unlike the samples before with {} {first}", schema.dtype, self.schema.dtype
            );
            return Err(error.at_sample(indices[0]));
        }
        self.schema = schema;
        self.indices.extend_from_slice(indices);
        Ok(())
    }

    fn finish(self) -> Result<(Vec<Field>, Vec<u64>)> {
        let FieldSchema { name, dtype, shape, is_text, .. } = self.schema;
        let value = match is_text {
            true => Value::Text(self.strings),
            false => {
                Value::Tensor(aligned(dtype, &shape_of([self.indices.len()].into_iter().chain(shape))?, &self.numbers)?)
            }
        };
        Ok((vec![Field { name, value }], self.indices))
    }
}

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

struct Moments {
    known_channel_axis: Option<usize>,
    channels: Vec<Sums>,
}

impl Moments {
    fn add(&mut self, field: &Field, indices: &[u64]) -> Result<()> {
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
    fn finish(self) -> Result<(Vec<Field>, Vec<u64>)> {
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
