//! One field's values or moments, from the batches that JavaScript brings.

use batchline_core::dataset::Summary;
use wasm_bindgen::prelude::*;

use crate::{batch::NativeBatch, dataset::NativeDataset, failure::Thrown};

#[wasm_bindgen]
pub struct NativeSummary(Summary);

#[wasm_bindgen]
impl NativeSummary {
    pub fn values(dataset: &NativeDataset, name: &str) -> Self {
        Self(Summary::of_values(&dataset.0, name))
    }

    pub fn moments(dataset: &NativeDataset) -> Self {
        Self(Summary::of_moments(&dataset.0))
    }

    pub fn add(&mut self, batch: NativeBatch) -> Thrown {
        Ok(self.0.add(&batch.0)?)
    }

    pub fn finish(self) -> Thrown<NativeBatch> {
        Ok(NativeBatch(self.0.finish()?))
    }
}
