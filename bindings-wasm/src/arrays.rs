//! Arrays that are held in this instance's memory.

use std::sync::Arc;

use batchline_core::tensor::{Tensor, shape_of};
use wasm_bindgen::prelude::*;

use crate::{failure::Thrown, values::dtype_of};

#[wasm_bindgen]
pub struct NativeTensor(pub(crate) Arc<Tensor>);

#[wasm_bindgen]
impl NativeTensor {
    /// Zeros, for JavaScript to overwrite at `address` before any dataset uses them.
    #[wasm_bindgen(constructor)]
    pub fn new(dtype: usize, shape: &[usize]) -> Thrown<Self> {
        Ok(Self(Arc::new(Tensor::zeroed(dtype_of(dtype)?, &shape_of(shape.iter().copied())?)?)))
    }

    pub fn address(&self) -> usize {
        self.0.bytes().as_ptr().expose_provenance()
    }

    pub fn dtype(&self) -> usize {
        self.0.dtype() as usize
    }

    pub fn shape(&self) -> Vec<usize> {
        self.0.shape().to_vec()
    }
}
