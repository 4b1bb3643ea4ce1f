//! The built-in transforms.

use std::sync::Arc;

use batchline_core::transform::{Normalize, Step, Transform};
use wasm_bindgen::prelude::*;

use crate::{failure::Thrown, values::dtype_of};

#[wasm_bindgen]
pub struct NativeStep(Step);

#[wasm_bindgen]
impl NativeStep {
    pub fn normalize(scale: &[f64], mean: &[f64], std: &[f64], fill: &[f64]) -> Thrown<Self> {
        Ok(Self(Step::Normalize(Normalize::new(scale, mean, std, fill)?)))
    }

    pub fn cast(dtype: usize) -> Thrown<Self> {
        Ok(Self(Step::Cast(dtype_of(dtype)?)))
    }

    pub fn reshape(shape: &[f64]) -> Self {
        Self(Step::Reshape(shape.iter().map(|&axis| axis as i64).collect()))
    }

    #[wasm_bindgen(js_name = oneHot)]
    pub fn one_hot(classes: f64) -> Self {
        Self(Step::OneHot(classes as usize))
    }
}

#[wasm_bindgen]
pub struct NativeTransform(pub(crate) Arc<Transform>);

#[wasm_bindgen]
impl NativeTransform {
    #[wasm_bindgen(constructor)]
    pub fn new(fields: Vec<String>, steps: Vec<NativeStep>) -> Thrown<Self> {
        Ok(Self(Arc::new(Transform::new(fields, steps.into_iter().map(|step| step.0).collect())?)))
    }
}
