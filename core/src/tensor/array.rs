//! A dense array, and the named field that holds one.

use alloc::{boxed::Box, string::String, sync::Arc, vec::Vec};
use core::fmt;

use super::{Buffer, DType, Element, Item};
use crate::{Result, ensure, error};

/// The most axes that a tensor may have, the batch axis among them.
pub const MAX_RANK: usize = 8;

/// The length of each axis.
pub type Shape = heapless::Vec<usize, MAX_RANK>;

/// Collects axes into a shape, or refuses too many.
pub fn shape_of(axes: impl IntoIterator<Item = usize>) -> Result<Shape> {
    let mut shape = Shape::new();
    for axis in axes {
        ensure!(shape.push(axis).is_ok(), InvalidData, "a tensor has at most {MAX_RANK} axes, counting the batch axis");
    }
    Ok(shape)
}

/// The bytes of a tensor. Empty axes are left out when it checks for overflow, so any part of a valid shape is valid.
pub fn byte_count(dtype: DType, shape: &[usize]) -> Result<usize> {
    let bytes = shape
        .iter()
        .try_fold(dtype.size(), |bytes, &axis| bytes.checked_mul(axis.max(1)))
        .filter(|&bytes| isize::try_from(bytes).is_ok())
        .ok_or_else(|| error!(Memory, "a {dtype} tensor of shape {shape:?} is larger than this host can address"))?;
    Ok(if shape.contains(&0) { 0 } else { bytes })
}

/// A row-major array whose bytes always match its shape.
pub struct Tensor {
    dtype: DType,
    shape: Shape,
    buffer: Buffer,
}

impl Tensor {
    /// Wraps bytes in the host's byte order.
    pub fn new(dtype: DType, shape: &[usize], buffer: Buffer) -> Result<Self> {
        let (needed, given) = (byte_count(dtype, shape)? / dtype.size(), buffer.len() / dtype.size());
        ensure!(
            needed * dtype.size() == buffer.len(),
            InvalidData,
            "the shape {shape:?} needs {needed} values, but the data has {given}"
        );
        Ok(Self { dtype, shape: shape_of(shape.iter().copied())?, buffer })
    }

    /// A tensor of zeros.
    pub fn zeroed(dtype: DType, shape: &[usize]) -> Result<Self> {
        Self::new(dtype, shape, Buffer::zeroed(byte_count(dtype, shape)?)?)
    }

    /// Copies `values`.
    pub fn from_slice<T: Element>(values: &[T], shape: &[usize]) -> Result<Self> {
        Self::new(T::DTYPE, shape, Buffer::copied(bytemuck::cast_slice(values))?)
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The elements' bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.buffer
    }

    /// The elements' bytes, to write.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.buffer
    }

    /// Removes the rows whose flag in `kept` is false.
    pub(crate) fn keep_rows(&mut self, kept: &[bool]) -> Result<()> {
        let row_bytes = self.buffer.len() / kept.len();
        self.shape[0] = 0;
        for row in (0..kept.len()).filter(|&row| kept[row]) {
            self.buffer.copy_within(row * row_bytes..(row + 1) * row_bytes, self.shape[0] * row_bytes);
            self.shape[0] += 1;
        }
        self.buffer.resize(self.shape[0] * row_bytes)
    }

    pub(super) fn buffer(&self) -> &Buffer {
        &self.buffer
    }

    /// The elements, if they are of type `T`.
    pub fn values<T: Element>(&self) -> Option<&[T]> {
        (self.dtype == T::DTYPE).then(|| bytemuck::cast_slice(&self.buffer))
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.dtype, self.shape())
    }
}

/// What a field holds.
#[derive(Debug)]
pub enum Value {
    /// Numbers. In a batch, the first axis is the sample.
    Tensor(Tensor),
    /// One string for each sample.
    Text(Vec<String>),
    /// A sample's value of the host's own type, on its way from one of the user's functions to the next.
    Item(Box<dyn Item>),
}

/// A named part of a sample or a batch.
#[derive(Debug)]
pub struct Field {
    /// Unique within its sample or batch.
    pub name: Arc<str>,
    /// The content.
    pub value: Value,
}

impl Field {
    /// A field of numbers.
    pub fn new(name: impl Into<Arc<str>>, tensor: Tensor) -> Self {
        Self { name: name.into(), value: Value::Tensor(tensor) }
    }

    /// A sample's field that holds one string.
    pub fn text(name: impl Into<Arc<str>>, text: impl Into<String>) -> Self {
        Self { name: name.into(), value: Value::Text(alloc::vec![text.into()]) }
    }

    /// The numbers, unless it holds text.
    pub fn tensor(&self) -> Option<&Tensor> {
        match &self.value {
            Value::Tensor(tensor) => Some(tensor),
            Value::Text(_) | Value::Item(_) => None,
        }
    }

    /// The memory that the content takes.
    pub fn bytes(&self) -> usize {
        match &self.value {
            Value::Tensor(tensor) => tensor.bytes().len(),
            Value::Text(strings) => strings.iter().map(String::len).sum(),
            Value::Item(item) => item.bytes(),
        }
    }
}
