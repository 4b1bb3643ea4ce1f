//! The same elements in another shape.

use alloc::{sync::Arc, vec::Vec};

use crate::{
    Result,
    definition::definition,
    ensure,
    random::Key,
    schema::VARIES,
    step::{Binding, Kernel, Listed, StepDefinition},
    tensor::{LazyTensor, Shape, byte_count, shape_of},
};

definition! {
    /// Gives each sample another shape.
    pub struct Reshape as "reshape" (
        /// One axis may be -1, for whatever is left.
        shape: Vec<i64>,
    ) {}
}

impl StepDefinition for Reshape {
    const TAKES_BOX_VALUES: bool = true;

    fn check(&self) -> Result<()> {
        let (asked, open) = (&self.shape, self.shape.iter().filter(|&&axis| axis < 0).count());
        let is_valid = open <= 1 && asked.iter().all(|axis| (-1..1 << 31).contains(axis));
        ensure!(is_valid, InvalidOption, "reshape takes whole numbers and at most one -1, not {asked:?}");
        Ok(())
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        binding.each(&mut |Listed { schema, .. }| {
            let axes = shape_of(self.shape.iter().map(|&axis| usize::try_from(axis).unwrap_or(VARIES)))?;
            let kernel = NewShape { asked: self.shape.clone(), axes };
            schema.shape = if schema.bytes().is_some() { kernel.fit(&schema.shape)? } else { kernel.axes.clone() };
            schema.known_channel_axis = None;
            Ok(Some(Arc::new(kernel)))
        })
    }
}

struct NewShape {
    asked: Vec<i64>,
    /// With [`VARIES`] for the open axis.
    axes: Shape,
}

impl NewShape {
    fn fit(&self, input: &Shape) -> Result<Shape> {
        let count: usize = input.iter().copied().fold(1, usize::saturating_mul);
        let stated = self.axes.iter().copied().filter(|&axis| axis != VARIES).fold(1, usize::saturating_mul);
        let fits =
            if self.axes.contains(&VARIES) { stated > 0 && count.is_multiple_of(stated) } else { stated == count };
        ensure!(fits, InvalidData, "reshape cannot turn a sample's shape {input:?} into {:?}", self.asked);
        Ok(self.axes.iter().map(|&axis| if axis == VARIES { count / stated } else { axis }).collect())
    }
}

impl Kernel for NewShape {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, _: Key) -> Result<()> {
        let shape = self.fit(tensor.shape())?;
        byte_count(tensor.dtype(), &shape).and_then(|_| tensor.reshape(shape))
    }
}
