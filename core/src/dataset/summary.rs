//! One field over all samples: its values, its mean and deviation, or where it meets a condition. A loader of the host's feeds these.

use alloc::{string::String, vec, vec::Vec};

use super::{Condition, Dataset, filter::Matches, moments::Moments};
use crate::{
    Result, ensure, error,
    options::{Count, DataKind, DataLoaderOptions},
    schema::FieldSchema,
    tensor::{Batch, Buffer, BufferPool, Content, DType, Field, Tensor, Value, shape_of},
};

/// Summing this much takes the caller's thread about a millisecond.
const SCAN_BATCH_BYTES: usize = 1 << 18;
const MOST_SCAN_ROWS: usize = 4096;

/// Gives a summary every batch of a loader with these options, as only a host can.
pub type Scan<'a> = &'a mut dyn FnMut(&Dataset, DataLoaderOptions, &mut Summary) -> Result<()>;

impl Dataset {
    /// The options of a loader that goes through every sample once, in the same batches on every host.
    pub fn scan_options(&self) -> Result<DataLoaderOptions> {
        let traits = self.traits();
        ensure!(traits.kind != DataKind::Stateful, InvalidOption, "column and moments need data that has a length");
        let is_text = self.table_schema().is_some_and(|fields| fields.iter().all(|field| field.is_text));
        let rows = traits.sample_bytes.map_or(if is_text { 256 } else { 1 }, |bytes| SCAN_BATCH_BYTES / bytes.max(1));
        let (batch_size, auto) = (Some(rows.clamp(1, MOST_SCAN_ROWS) as u64), Some(Count::Auto));
        Ok(DataLoaderOptions { batch_size, seed: Some(0), workers: auto, max_jobs: auto, ..Default::default() }
            .batch_steps(false))
    }

    /// The same for a filter, which takes samples of any shapes.
    pub fn filter_options(&self) -> Result<DataLoaderOptions> {
        self.index_map_for("filter")?;
        let (options, traits) = (self.scan_options()?, self.traits());
        let is_stacked = traits.sample_bytes.is_some() || options.batch_size > Some(1);
        Ok(if is_stacked {
            options
        } else {
            options.stack(false).batch_size(if traits.has_heavy_work { 4 } else { 256 })
        })
    }

    /// The samples whose `field` meets `condition`. Of a built-in dataset, only that field is read. A stream is
    /// tested as it is read, and needs no `scan`.
    pub fn filter(&self, field: &str, condition: Condition, scan: Scan<'_>) -> Result<Self> {
        if self.is_stream() {
            return self.filter_stream(self, field, condition);
        }
        let only = self.select(&[field])?;
        let mut matches = Summary::of_matches(&only, field, condition)?;
        scan(&only, only.filter_options()?, &mut matches)?;
        self.subset(matches.finish()?.indices)
    }
}

/// Takes in the batches of a dataset that has one field.
pub struct Summary(Kept);

enum Kept {
    Values(Values),
    Moments(Moments),
    Matches(Matches),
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
        Self(Kept::Moments(Moments::new(known_channel_axis)))
    }

    /// It ends as a batch with no fields, whose indices are those of the samples whose field `name` meets `condition`.
    pub fn of_matches(dataset: &Dataset, name: &str, condition: Condition) -> Result<Self> {
        Ok(Self(Kept::Matches(Matches::of(dataset, name, condition)?)))
    }

    /// Takes in the next batch.
    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        match (&mut self.0, batch.fields().first()) {
            (Kept::Matches(matches), _) => matches.add(batch),
            (Kept::Values(values), Some(field)) => values.add(field, &batch.indices),
            (Kept::Moments(moments), Some(field)) => moments.add(field, &batch.indices),
            (_, None) => Ok(()),
        }
    }

    /// The result.
    pub fn finish(self) -> Result<Batch> {
        let (fields, indices) = match self.0 {
            Kept::Values(values) => values.finish()?,
            Kept::Moments(moments) => moments.finish()?,
            Kept::Matches(matches) => (Vec::new(), matches.indices),
        };
        Ok(Batch { content: Content::Fields(fields), valid: indices.len(), indices, epoch: 0, skipped: Vec::new() })
    }
}

/// A copy that is aligned as a batch's tensors are.
pub(super) fn aligned(dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<Tensor> {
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
