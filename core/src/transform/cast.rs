//! Conversion between element types.

use alloc::sync::Arc;

use crate::{
    Result,
    definition::definition,
    simd,
    step::{Binding, Listed, ResultType, StepDefinition},
    tensor::{DType, Element, Pointwise, with_element},
};

definition! {
    /// Converts to another type. Into an integer it drops the fraction and stops at the type's limits, and NaN gives 0.
    pub struct Cast as "cast" (
        /// The type.
        dtype: DType,
    ) {}
}

impl StepDefinition for Cast {
    const TAKES_BOX_VALUES: bool = true;
    const RESULT_TYPE: ResultType = ResultType::Chosen;

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        binding.each(&mut |Listed { schema, .. }| {
            let conversion = Conversion::new(schema.dtype, self.dtype);
            schema.dtype = self.dtype;
            Ok(Some(Arc::new(conversion)))
        })
    }
}

type Convert = fn(&[u8], &mut [u8]);

pub(super) struct Conversion {
    convert: Convert,
    to: DType,
}

impl Conversion {
    pub fn new(from: DType, to: DType) -> Self {
        Self { convert: with_element!(from, S => with_element!(to, T => convert::<S, T> as Convert)), to }
    }
}

impl Pointwise for Conversion {
    fn dtype(&self) -> DType {
        self.to
    }

    fn map(&self, source: &[u8], target: &mut [u8], _: Option<usize>) {
        (self.convert)(source, target);
    }
}

fn convert<S: Element, T: Element>(source: &[u8], target: &mut [u8]) {
    let done = match (S::DTYPE, T::DTYPE) {
        (DType::Uint8, DType::Float32) => simd::widest(
            #[inline(always)]
            || simd::scale_bytes(source, bytemuck::cast_slice_mut(target), 0.0, 1.0),
        ),
        _ => 0,
    };
    let (source, target) = (bytemuck::cast_slice::<_, S>(source), bytemuck::cast_slice_mut::<_, T>(target));
    let pairs = source[done..].iter().zip(&mut target[done..]);
    // Only the casts that models ask for are worth the size of vector code.
    if const {
        (matches!(T::DTYPE, DType::Float32 | DType::Int64) && size_of::<S>() <= size_of::<T>())
            || matches!((S::DTYPE, T::DTYPE), (DType::Float32, DType::Bfloat16))
    } {
        return simd::widest(
            #[inline(always)]
            || pairs.for_each(|(source, target)| *target = source.convert()),
        );
    }
    pairs.for_each(|(source, target)| *target = source.convert());
}
