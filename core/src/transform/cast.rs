//! Conversion between element types.

use alloc::sync::Arc;

use super::Bound;
use crate::{
    dataset::{Layout, Pointwise},
    tensor::{DType, Element, with_element},
};

struct Cast(fn(&[u8], &mut [u8]), DType);

impl Pointwise for Cast {
    fn dtype(&self) -> DType {
        self.1
    }

    fn map(&self, source: &[u8], target: &mut [u8], _: Option<usize>) {
        (self.0)(source, target);
    }
}

fn convert<S: Element, T: Element>(source: &[u8], target: &mut [u8]) {
    for (source, target) in bytemuck::cast_slice::<_, S>(source).iter().zip(bytemuck::cast_slice_mut::<_, T>(target)) {
        *target = source.convert();
    }
}

pub(super) fn bind(input: &Layout, to: DType) -> Bound {
    (
        Arc::new(Cast(with_element!(input.dtype, S => with_element!(to, T => convert::<S, T>)), to)),
        to,
        input.shape.clone(),
    )
}
