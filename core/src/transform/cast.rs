//! Conversion between element types.

use alloc::sync::Arc;

use crate::{
    dataset::RowKernel,
    tensor::{DType, Element, with_element},
};

struct Cast(fn(&[u8], &mut [u8]));

impl RowKernel for Cast {
    fn apply(&self, source: &[u8], target: &mut [u8]) {
        (self.0)(source, target);
    }
}

fn convert<S: Element, T: Element>(source: &[u8], target: &mut [u8]) {
    for (source, target) in bytemuck::cast_slice::<_, S>(source).iter().zip(bytemuck::cast_slice_mut::<_, T>(target)) {
        *target = source.convert();
    }
}

pub(super) fn kernel(from: DType, to: DType) -> Arc<dyn RowKernel> {
    Arc::new(Cast(with_element!(from, S => with_element!(to, T => convert::<S, T>))))
}
