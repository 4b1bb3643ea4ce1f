//! Which axes of a field are a picture's height and width.

use crate::{
    Result, ensure,
    schema::FieldSchema,
    tensor::{LazyTensor, Shape},
};

/// A picture is [height, width], with any channels before or after those.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    /// The axis of the height. The width's follows it.
    pub rows: usize,
}

impl Frame {
    /// Refuses a field that cannot be a picture, in the name of `step`.
    pub fn of(field: &FieldSchema, step: &str) -> Result<Self> {
        let rank = field.shape.len();
        ensure!(
            matches!(rank, 2 | 3),
            InvalidOption,
            "{step} needs an image of 2 or 3 axes, not {}",
            field.shown_shape()
        );
        Ok(Self { rows: usize::from(rank == 3 && field.channel_axis(None) == Some(0)) })
    }

    pub fn size(self, shape: &Shape) -> [usize; 2] {
        [shape[self.rows], shape[self.rows + 1]]
    }

    pub fn channels(self, shape: &Shape) -> usize {
        shape.get(2 - 2 * self.rows).copied().unwrap_or(1)
    }

    pub fn resized(self, shape: &Shape, size: [usize; 2]) -> Shape {
        let mut shape = shape.clone();
        shape[self.rows..][..2].copy_from_slice(&size);
        shape
    }

    /// Runs `change` with the height as the first axis.
    pub fn with_channels_last<'a>(
        self,
        tensor: &mut LazyTensor<'a>,
        change: impl FnOnce(&mut LazyTensor<'a>) -> Result<()>,
    ) -> Result<()> {
        (0..2 * self.rows).for_each(|_| tensor.rotate());
        change(tensor)?;
        (0..self.rows).for_each(|_| tensor.rotate());
        Ok(())
    }
}
