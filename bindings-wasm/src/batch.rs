//! A delivered batch, kept while JavaScript copies or borrows it.

use batchline_core::tensor::{Batch, Content};
use js_sys::{Array, Float64Array};
use wasm_bindgen::prelude::*;

use crate::{
    failure::Failure,
    values::{describe_fields, describe_sample, list},
};

#[wasm_bindgen]
pub struct NativeBatch(pub(crate) Batch);

#[wasm_bindgen]
impl NativeBatch {
    /// `[content, indices, valid, epoch, skipped]`. The content lists the fields, or the samples if they are not stacked.
    pub fn describe(&self) -> Array {
        let Batch { content, indices, valid, epoch, skipped } = &self.0;
        let content = match content {
            Content::Samples(samples) => list(samples.iter().map(describe_sample)),
            Content::Fields(_) | Content::Item(_) => describe_fields(self.0.fields()),
        };
        let indices = Float64Array::new_from_slice(&indices.iter().map(|&index| index as f64).collect::<Vec<_>>());
        let skipped = list(skipped.iter().cloned().map(Failure));
        Array::of5(&content, &indices, &(*valid).into(), &(*epoch as f64).into(), &skipped)
    }
}
