//! What the steps share that scale each sample by its own values.

use alloc::sync::Arc;

use crate::{
    Result,
    random::Key,
    simd,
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
        let Self { from, limits: [low, high], centre, factor, offset, keeps_zero } = *self;
        let mut targets = bytemuck::cast_slice_mut::<_, f32>(target).chunks_mut(WIDENED_RUN);
        widened(source, from, |values| {
            let pairs = targets.next().unwrap_or_default().iter_mut().zip(values);
            simd::widest(
                #[inline(always)]
                || {
                    for (target, &value) in pairs {
                        let value = if value > high { high } else { value };
                        let value = if value < low { low } else { value };
                        let result: f32 = ((value - centre) * factor + offset).convert();
                        *target = if keeps_zero && value == 0.0 { 0.0 } else { result };
                    }
                },
            );
        });
    }
}

/// Sums and extremes are taken in so many strands, which a vector can hold side by side.
pub(super) const STRANDS: usize = 8;

/// Calls `take` with each of `values` and the number of its strand.
#[inline(always)]
pub(super) fn in_strands(values: &[f64], mut take: impl FnMut(usize, f64)) {
    let (runs, rest) = values.as_chunks::<STRANDS>();
    simd::widest(
        #[inline(always)]
        || {
            for run in runs {
                for (strand, &value) in run.iter().enumerate() {
                    take(strand, value);
                }
            }
            rest.iter().enumerate().for_each(|(strand, &value)| take(strand, value));
        },
    );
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
