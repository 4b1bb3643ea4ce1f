//! Samples, and the batch that the consumer receives.

use alloc::{boxed::Box, vec::Vec};
use core::{any::Any, fmt};

use super::{Buffer, BufferPool, Field, Tensor, Value};
use crate::{Error, Result, error};

/// A value of the host's that the loader carries without looking inside.
pub trait Item: Any + Send + Sync {
    /// The memory that it holds, for `memory_limit`.
    fn bytes(&self) -> usize;

    /// A copy, for `repeats`.
    fn duplicate(&self) -> Result<Box<dyn Item>> {
        Err(error!(InvalidOption, "repeats needs batches that can be copied"))
    }
}

impl fmt::Debug for dyn Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "item of {} bytes", self.bytes())
    }
}

/// One sample.
#[derive(Debug)]
pub enum Sample {
    /// Named tensors and strings, which the loader can stack.
    Fields(Vec<Field>),
    /// The host's own value.
    Item(Box<dyn Item>),
}

impl From<Vec<Field>> for Sample {
    fn from(fields: Vec<Field>) -> Self {
        Self::Fields(fields)
    }
}

impl Sample {
    /// The memory that the content takes.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Fields(fields) => fields.iter().map(Field::bytes).sum(),
            Self::Item(item) => item.bytes(),
        }
    }

    /// A copy that shares no memory with this sample.
    pub(crate) fn duplicate(&self) -> Result<Self> {
        match self {
            Self::Fields(fields) => Field::copies(fields).map(Self::Fields),
            Self::Item(item) => item.duplicate().map(Self::Item),
        }
    }
}

/// The data of a batch.
#[derive(Debug)]
pub enum Content {
    /// The samples, stacked along a new first axis. There are no fields if every sample was skipped.
    Fields(Vec<Field>),
    /// The samples one by one, for a consumer that collates them itself.
    Samples(Vec<Sample>),
    /// A whole batch that the dataset made.
    Item(Box<dyn Item>),
}

/// One step's data. It belongs to the consumer, and outlives its loader.
#[derive(Debug)]
pub struct Batch {
    /// The data.
    pub content: Content,
    /// Each row's index in the dataset, or its position in stateful data.
    pub indices: Vec<u64>,
    /// The rows that come before the padding that evens out the ranks.
    pub valid: usize,
    /// The epoch that it belongs to.
    pub epoch: u64,
    /// Why each sample that is missing from the batch was left out.
    pub skipped: Vec<Error>,
}

impl Batch {
    /// The number of rows.
    pub fn size(&self) -> usize {
        self.indices.len()
    }

    /// The stacked fields.
    pub fn fields(&self) -> &[Field] {
        match &self.content {
            Content::Fields(fields) => fields,
            Content::Samples(_) | Content::Item(_) => &[],
        }
    }

    /// The tensor of the field called `name`.
    pub fn tensor(&self, name: &str) -> Option<&Tensor> {
        self.fields().iter().find(|field| &*field.name == name)?.tensor()
    }

    /// The memory that the content takes.
    pub fn bytes(&self) -> usize {
        match &self.content {
            Content::Fields(fields) => fields.iter().map(Field::bytes).sum(),
            Content::Samples(samples) => samples.iter().map(Sample::bytes).sum(),
            Content::Item(item) => item.bytes(),
        }
    }

    /// A copy that shares no memory with this batch.
    pub(crate) fn duplicate(&self, pool: &BufferPool) -> Result<Self> {
        let content = match &self.content {
            Content::Fields(fields) => Content::Fields(copy_fields(fields, |len| pool.take(len, len, fields.len()))?),
            Content::Samples(samples) => {
                Content::Samples(samples.iter().map(Sample::duplicate).collect::<Result<_>>()?)
            }
            Content::Item(item) => Content::Item(item.duplicate()?),
        };
        Ok(Self { content, indices: self.indices.clone(), skipped: Vec::new(), ..*self })
    }
}

impl Field {
    /// Copies that share no memory with `fields`.
    pub(crate) fn copies(fields: &[Self]) -> Result<Vec<Self>> {
        copy_fields(fields, Buffer::zeroed)
    }
}

fn copy_fields(fields: &[Field], allocate: impl Fn(usize) -> Result<Buffer>) -> Result<Vec<Field>> {
    let copy = |field: &Field| {
        let value = match &field.value {
            Value::Text(strings) => Value::Text(strings.clone()),
            Value::Item(item) => Value::Item(item.duplicate()?),
            Value::Tensor(tensor) => {
                let mut buffer = allocate(tensor.bytes().len())?;
                buffer.copy_from_slice(tensor.bytes());
                Value::Tensor(Tensor::new(tensor.dtype(), tensor.shape(), buffer)?)
            }
        };
        Ok(Field { name: field.name.clone(), value })
    };
    fields.iter().map(copy).collect()
}
