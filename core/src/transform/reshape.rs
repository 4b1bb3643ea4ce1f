//! The same elements in another shape.

use alloc::{sync::Arc, vec::Vec};

use super::Bound;
use crate::{
    Result,
    dataset::{Cell, Kernel, Layout, VARIES},
    ensure,
    random::Key,
    tensor::{Shape, byte_count, shape_of},
};

struct Reshape {
    asked: Vec<i64>,
    /// With [`VARIES`] for the open axis.
    axes: Shape,
}

impl Reshape {
    fn fit(&self, input: &Shape) -> Result<Shape> {
        let count: usize = input.iter().copied().fold(1, usize::saturating_mul);
        let stated = self.axes.iter().copied().filter(|&axis| axis != VARIES).fold(1, usize::saturating_mul);
        let fits =
            if self.axes.contains(&VARIES) { stated > 0 && count.is_multiple_of(stated) } else { stated == count };
        ensure!(fits, InvalidData, "reshape cannot turn a sample's shape {input:?} into {:?}", self.asked);
        Ok(self.axes.iter().map(|&axis| if axis == VARIES { count / stated } else { axis }).collect())
    }
}

impl Kernel for Reshape {
    fn apply<'a>(&'a self, cell: &mut Cell<'a>, _: Key) -> Result<()> {
        let shape = self.fit(cell.shape())?;
        byte_count(cell.dtype(), &shape).and_then(|_| cell.reshape(shape))
    }
}

pub(super) fn bind(input: &Layout, asked: &[i64]) -> Result<Bound> {
    let open = asked.iter().filter(|&&axis| axis < 0).count();
    let valid = open <= 1 && asked.iter().all(|axis| (-1..1 << 31).contains(axis));
    ensure!(valid, InvalidOption, "reshape takes whole numbers and at most one -1, not {asked:?}");
    let kernel = Reshape {
        asked: asked.into(),
        axes: shape_of(asked.iter().map(|&axis| usize::try_from(axis).unwrap_or(VARIES)))?,
    };
    let shape = if input.bytes().is_some() { kernel.fit(&input.shape)? } else { kernel.axes.clone() };
    Ok((Arc::new(kernel), input.dtype, shape))
}
