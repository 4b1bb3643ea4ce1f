//! Arrays whose shapes differ, one after another in one allocation.

use alloc::{sync::Arc, vec::Vec};

use crate::{
    Result, ensure, error,
    error::try_vec,
    schema::{FieldSchema, VARIES},
    step::Computed,
    tensor::{Shape, Tensor, View, byte_count, shape_of},
};

pub(super) struct Ragged {
    values: Arc<Tensor>,
    /// Where each row's bytes start, and where the last one's end.
    starts: Vec<usize>,
    /// Each row's axes in turn.
    axes: Vec<usize>,
    rank: usize,
}

impl Ragged {
    /// See [`Column::rows`](super::Column::rows). It also gives the shape that the rows have in common.
    pub fn new(name: &str, values: Arc<Tensor>, shapes: &[&[usize]]) -> Result<(Self, Shape)> {
        let is_bare = |shape: &[usize]| shape == [0];
        let (model_row, model) =
            shapes.iter().copied().enumerate().find(|(_, shape)| !is_bare(shape)).unwrap_or((0, &[0]));
        let (mut common, rank) = (shape_of(model.iter().copied())?, model.len());
        let (mut starts, mut axes, mut end) = (try_vec(shapes.len() + 1)?, try_vec(shapes.len() * rank)?, 0usize);
        for (row, &shape) in shapes.iter().enumerate() {
            // An empty list beside lists of boxes has no boxes, and so the shape [0, 4].
            let inner = if is_bare(shape) { model.get(1..).unwrap_or_default() } else { &[] };
            axes.extend(shape.iter().chain(inner));
            let own = &axes[row * rank..];
            ensure!(
                own.len() == rank,
                InvalidData,
                "row {row} of \"{name}\" has the shape {shape:?}, but row {model_row} has {model:?}, with another number of axes"
            );
            common.iter_mut().zip(own).filter(|(common, own)| common != own).for_each(|(common, _)| *common = VARIES);
            starts.push(end);
            end = end.saturating_add(byte_count(values.dtype(), own)?);
        }
        starts.push(end);
        if end != values.bytes().len() {
            return Err(error!(
                InvalidData,
                "the rows of \"{name}\" need {end} bytes, but it has {}",
                values.bytes().len()
            ));
        }
        Ok((Self { values, starts, axes, rank }, common))
    }

    pub fn get(&self, row: usize, schema: &FieldSchema) -> Computed<'_> {
        let shape = self.axes[row * self.rank..][..self.rank].iter().copied().collect();
        (&self.values.bytes()[self.starts[row]..self.starts[row + 1]], View::dense(schema.dtype, shape))
    }
}
