//! What the steps share that scale each sample by its own values.

use alloc::sync::Arc;

use crate::{
    Result,
    random::Key,
    step::{Binding, Kernel, Listed},
    tensor::{DType, Element, LazyTensor, Pointwise, WIDENED_RUN, widened},
};

/// (x − centre) × factor + offset, for x held within `limits`.
pub(super) struct Line {
    pub from: DType,
    pub limits: [f64; 2],
    pub centre: f64,
    pub factor: f64,
    pub offset: f64,
    /// Whether 0 stays 0.
    pub keeps_zero: bool,
}

impl Pointwise for Line {
    fn dtype(&self) -> DType {
        DType::Float32
    }

    fn map(&self, source: &[u8], target: &mut [u8], _: Option<usize>) {
        let (mut targets, [low, high]) =
            (bytemuck::cast_slice_mut::<_, f32>(target).chunks_mut(WIDENED_RUN), self.limits);
        widened(source, self.from, |values| {
            for (target, &value) in targets.next().into_iter().flatten().zip(values) {
                let value = if value < low {
                    low
                } else if value > high {
                    high
                } else {
                    value
                };
                let result = (value - self.centre) * self.factor + self.offset;
                *target = if self.keeps_zero && value == 0.0 { 0.0 } else { result.convert() };
            }
        });
    }
}

/// Gives the line for one sample, from all its values in any order.
pub(super) type Fit = dyn Fn(&[u8], DType) -> Result<Line> + Send + Sync;

pub(super) fn bind(binding: &mut Binding<'_>, fit: Arc<Fit>) -> Result<()> {
    binding.each_intensity(&mut |Listed { schema, .. }| {
        schema.dtype = DType::Float32;
        Ok(Some(Arc::new(Fitting(fit.clone()))))
    })
}

struct Fitting(Arc<Fit>);

impl Kernel for Fitting {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, _: Key) -> Result<()> {
        let (dtype, (source, view)) = (tensor.dtype(), tensor.scattered()?);
        // The order of the values does not matter, so a whole volume is neither transposed nor copied.
        let values = if view.span().len() == view.bytes() { &source[view.span()] } else { tensor.dense()? };
        let line = (self.0)(values, dtype)?;
        tensor.defer_own(Arc::new(line))
    }
}
