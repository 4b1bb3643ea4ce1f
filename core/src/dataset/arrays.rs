//! Dense arrays in memory, and the gather that copies their rows into a batch.

use alloc::{sync::Arc, vec::Vec};
use core::mem;

use crate::{
    Result, ensure,
    random::Key,
    simd,
    tensor::{Buffer, DType, Field, Shape, Tensor, shape_of},
};

/// How many bytes ahead of its use a row is asked for. A shuffled gather is bound by cache misses.
const PREFETCH_BYTES: usize = 3072;
const MOST_PREFETCHED_ROWS: usize = 16;

/// The name, type and shape of one field of a sample.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Layout {
    pub name: Arc<str>,
    pub dtype: DType,
    pub shape: Shape,
}

impl Layout {
    /// The field's bytes in one sample.
    pub fn bytes(&self) -> usize {
        self.shape.iter().fold(self.dtype.size(), |bytes, &axis| bytes.saturating_mul(axis))
    }
}

/// Turns one sample's field into another, in the course of the gather.
pub trait RowKernel: Send + Sync {
    /// Fills all of `target`. Both slices are aligned for their elements.
    fn apply(&self, source: &[u8], target: &mut [u8]);
}

/// One array, and the kernels that each of its rows passes through.
#[derive(Clone)]
pub struct Column {
    data: Arc<Tensor>,
    row_bytes: usize,
    /// Each with the bytes that it writes.
    kernels: Vec<(Arc<dyn RowKernel>, usize)>,
    layout: Layout,
}

impl Column {
    /// An array whose first axis is the sample.
    pub fn new(name: impl Into<Arc<str>>, data: impl Into<Arc<Tensor>>) -> Result<Self> {
        let (name, data) = (name.into(), data.into());
        ensure!(!data.shape().is_empty(), InvalidData, "\"{name}\" is a scalar, but its first axis must count samples");
        let layout = Layout { name, dtype: data.dtype(), shape: shape_of(data.shape()[1..].iter().copied())? };
        Ok(Self { row_bytes: layout.bytes(), data, kernels: Vec::new(), layout })
    }

    /// A row as it leaves the last kernel.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Adds a kernel, whose output is `layout`.
    pub fn push(&mut self, kernel: Arc<dyn RowKernel>, layout: Layout) {
        self.kernels.push((kernel, layout.bytes()));
        self.layout = layout;
    }

    fn len(&self) -> usize {
        self.data.shape()[0]
    }

    /// Writes the rows at `indices` one after another into `target`.
    pub(crate) fn gather(&self, indices: &[u64], target: &mut [u8]) -> Result<()> {
        let (data, target_bytes) = (self.data.bytes(), self.layout.bytes());
        if target_bytes == 0 {
            return Ok(());
        }
        let row = |index: u64| &data[index as usize * self.row_bytes..][..self.row_bytes];
        let ahead = (PREFETCH_BYTES / self.row_bytes.max(1)).clamp(1, MOST_PREFETCHED_ROWS);
        let prefetch = |index: &u64| simd::prefetch(&row(*index)[..self.row_bytes.min(PREFETCH_BYTES)]);
        let (last, earlier) = self.kernels.split_last().map_or((None, &[][..]), |(last, rest)| (Some(&last.0), rest));
        let (mut held, mut spare) = (Buffer::default(), Buffer::default());
        indices.iter().take(ahead).for_each(prefetch);
        for (at, (&index, target)) in indices.iter().zip(target.chunks_exact_mut(target_bytes)).enumerate() {
            indices.get(at + ahead).into_iter().for_each(prefetch);
            let mut source = row(index);
            for (kernel, bytes) in earlier {
                spare.resize(*bytes)?;
                kernel.apply(source, &mut spare);
                mem::swap(&mut held, &mut spare);
                source = &held;
            }
            match last {
                Some(kernel) => kernel.apply(source, target),
                None => target.copy_from_slice(source),
            }
        }
        Ok(())
    }
}

/// Named arrays with one number of samples.
#[derive(Clone)]
pub struct Arrays {
    columns: Vec<Column>,
}

impl Arrays {
    /// Refuses no arrays, a name used twice, and unequal counts.
    pub fn new(columns: Vec<Column>) -> Result<Self> {
        ensure!(!columns.is_empty(), InvalidData, "a dataset needs at least one field");
        for (at, column) in columns.iter().enumerate() {
            let (name, first) = (&column.layout.name, &columns[0]);
            let repeated = columns[..at].iter().any(|other| other.layout.name == *name);
            ensure!(!repeated, InvalidData, "two fields are called \"{name}\"");
            ensure!(
                column.len() == first.len(),
                InvalidData,
                "\"{}\" has {} samples, but \"{name}\" has {}",
                first.layout.name,
                first.len(),
                column.len()
            );
        }
        Ok(Self { columns })
    }

    /// The number of samples.
    pub fn len(&self) -> u64 {
        self.columns[0].len() as u64
    }

    /// The arrays.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The array called `name`, to add a kernel to.
    pub fn column_mut(&mut self, name: &str) -> Option<&mut Column> {
        self.columns.iter_mut().find(|column| &*column.layout.name == name)
    }

    pub(crate) fn layout(&self) -> Vec<Layout> {
        self.columns.iter().map(|column| column.layout.clone()).collect()
    }

    /// A hash of the stored shapes that does not depend on the fields' order.
    pub(crate) fn fingerprint(&self) -> u64 {
        let hash = |column: &Column| Key::EMPTY.with_all(column.data.shape().iter().map(|&axis| axis as u64)).bits();
        self.columns.iter().map(hash).fold(0, u64::wrapping_add)
    }

    /// One sample on its own, for stages that could not be fused.
    pub(crate) fn sample(&self, index: u64) -> Result<Vec<Field>> {
        let field = |column: &Column| {
            let mut tensor = Tensor::zeroed(column.layout.dtype, &column.layout.shape)?;
            column.gather(&[index], tensor.bytes_mut())?;
            Ok(Field::new(column.layout.name.clone(), tensor))
        };
        self.columns.iter().map(field).collect()
    }
}
