//! Labels as vectors.

use alloc::sync::Arc;

use super::Bound;
use crate::{
    Result,
    dataset::{Cell, Kernel, Layout},
    ensure,
    random::Key,
    tensor::{DType, Element, Shape, shape_of, with_element},
};

struct OneHot(usize);

impl OneHot {
    fn shape(&self, input: &[usize]) -> Result<Shape> {
        shape_of(input.iter().copied().chain([self.0]))
    }

    fn write<T: Element>(&self, labels: &[T], target: &mut [f32]) -> Result<()> {
        target.fill(0.0);
        for (label, places) in labels.iter().map(|label| label.convert::<f64>()).zip(target.chunks_exact_mut(self.0)) {
            let (place, last) = (label as usize, self.0 - 1);
            ensure!(
                place as f64 == label && place <= last,
                InvalidData,
                "a label is {label}, but one-hot takes 0 to {last}"
            );
            places[place] = 1.0;
        }
        Ok(())
    }
}

impl Kernel for OneHot {
    fn apply<'a>(&'a self, cell: &mut Cell<'a>, _: Key) -> Result<()> {
        let dtype = cell.dtype();
        cell.remake(DType::Float32, self.shape(cell.shape())?, |source, target| {
            with_element!(dtype, T => self.write::<T>(bytemuck::cast_slice(source), bytemuck::cast_slice_mut(target)))
        })
    }
}

pub(super) fn bind(input: &Layout, classes: usize) -> Result<Bound> {
    ensure!((1..=1 << 24).contains(&classes), InvalidOption, "one-hot takes 1 to 2^24 classes, not {classes}");
    let kernel = OneHot(classes);
    let shape = kernel.shape(&input.shape)?;
    Ok((Arc::new(kernel), DType::Float32, shape))
}
