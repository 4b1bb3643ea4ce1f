//! Samples that a host has written end to end into a few buffers. Those that only remain to be stacked go from there into
//! their batch, and never need memory of their own.

use alloc::{sync::Arc, vec::Vec};
use core::{mem, ops::Range};

use super::collate::{FieldRef, TensorRef, ValueRef};
use crate::{
    Result,
    tensor::{Buffer, DType, Field, Sample, Shape, Tensor, Value, byte_count, shape_of},
};

enum PackedValue {
    Tensor { dtype: DType, shape: Shape, buffer: usize, bytes: Range<usize> },
    Other(Value),
}

/// Where a sample goes: to the follower number `next` of a part's `row`.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Destination {
    pub row: usize,
    pub next: usize,
}

pub(super) enum PackedSample {
    /// The places of its fields among all.
    Fields(Range<usize>),
    Whole(Result<Sample>),
}

/// Some samples, in the order in which they were added. Each is made of the fields that were added since the one before.
pub struct PackedSamples {
    buffers: Vec<Buffer>,
    names: Vec<Arc<str>>,
    /// Each with the number of its name.
    fields: Vec<(usize, PackedValue)>,
    /// The place of the next sample's first field.
    first_field: usize,
    pub(super) samples: Vec<(Destination, PackedSample)>,
}

impl PackedSamples {
    /// `buffers` hold the numbers of all the tensors that will be added. It makes room for so many samples and fields.
    pub fn new(buffers: Vec<Buffer>, samples: usize, fields: usize) -> Self {
        Self {
            buffers,
            names: Vec::new(),
            fields: Vec::with_capacity(fields),
            first_field: 0,
            samples: Vec::with_capacity(samples),
        }
    }

    /// Gives the number by which any number of fields can have this name.
    pub fn add_name(&mut self, name: Arc<str>) -> usize {
        self.names.push(name);
        self.names.len() - 1
    }

    /// Adds a field whose numbers begin `start` bytes into the buffer of this number. No other field may share them.
    pub fn add_tensor(
        &mut self,
        name: usize,
        dtype: DType,
        shape: &[usize],
        buffer: usize,
        start: usize,
    ) -> Result<()> {
        let bytes = start..start + byte_count(dtype, shape)?;
        self.fields.push((name, PackedValue::Tensor { dtype, shape: shape_of(shape.iter().copied())?, buffer, bytes }));
        Ok(())
    }

    /// Adds a field that has nothing in the buffers.
    pub fn add_value(&mut self, name: usize, value: Value) {
        self.fields.push((name, PackedValue::Other(value)));
    }

    /// Ends a sample. `instead` takes the place of its fields, if it is given.
    pub fn end_sample(&mut self, destination: Destination, instead: Option<Result<Sample>>) {
        let fields = mem::replace(&mut self.first_field, self.fields.len())..self.fields.len();
        self.samples.push((destination, instead.map_or(PackedSample::Fields(fields), PackedSample::Whole)));
    }

    /// Gives each sample memory of its own.
    pub fn into_samples(mut self) -> impl Iterator<Item = Result<Sample>> {
        mem::take(&mut self.samples).into_iter().map(move |(_, sample)| self.unpack(sample))
    }

    pub(super) fn unpack(&mut self, sample: PackedSample) -> Result<Sample> {
        let places = match sample {
            PackedSample::Fields(places) => places,
            PackedSample::Whole(sample) => return sample,
        };
        let mut fields = Vec::with_capacity(places.len());
        for (name, value) in &mut self.fields[places] {
            let value = match mem::replace(value, PackedValue::Other(Value::Text(Vec::new()))) {
                PackedValue::Other(value) => value,
                PackedValue::Tensor { dtype, shape, buffer, bytes } => {
                    // A tensor that fills a buffer takes it, so that a large one is not copied.
                    let own = match bytes.len() {
                        0 => Buffer::default(),
                        len if len == self.buffers[buffer].len() => mem::take(&mut self.buffers[buffer]),
                        _ => Buffer::copied(&self.buffers[buffer][bytes])?,
                    };
                    Value::Tensor(Tensor::new(dtype, &shape, own)?)
                }
            };
            fields.push(Field { name: self.names[*name].clone(), value });
        }
        Ok(fields.into())
    }

    /// Appends all its fields to `lent`, and tells `found` the row of each sample that is still packed, and its places there.
    pub(super) fn lend<'a>(&'a mut self, lent: &mut Vec<FieldRef<'a>>, mut found: impl FnMut(usize, Range<usize>)) {
        for (destination, sample) in &self.samples {
            if let PackedSample::Fields(places) = sample {
                found(destination.row, lent.len() + places.start..lent.len() + places.end);
            }
        }
        let (buffers, names) = (&self.buffers, &self.names);
        lent.extend(self.fields.iter_mut().map(|(name, value)| FieldRef {
            name: &names[*name],
            value: match value {
                PackedValue::Other(value) => value.into(),
                PackedValue::Tensor { dtype, shape, buffer, bytes } => {
                    let bytes = if bytes.start == bytes.end { &[] } else { &buffers[*buffer][bytes.clone()] };
                    ValueRef::Tensor(TensorRef { dtype: *dtype, shape, bytes })
                }
            },
        }));
    }
}
