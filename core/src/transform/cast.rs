//! Conversion between element types.

use alloc::sync::Arc;

use crate::{
    Result,
    definition::definition,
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
            let convert = with_element!(schema.dtype, S => with_element!(self.dtype, T => convert::<S, T> as Convert));
            schema.dtype = self.dtype;
            Ok(Some(Arc::new(Conversion { convert, to: self.dtype })))
        })
    }
}

type Convert = fn(&[u8], &mut [u8]);

struct Conversion {
    convert: Convert,
    to: DType,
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
    for (source, target) in bytemuck::cast_slice::<_, S>(source).iter().zip(bytemuck::cast_slice_mut::<_, T>(target)) {
        *target = source.convert();
    }
}
