//! One field's values, moments or matches, from the batches that JavaScript brings.

use batchline_core::{
    dataset::{Condition, Summary},
    definition::{Definition, Path},
};
use wasm_bindgen::prelude::*;

use crate::{batch::NativeBatch, dataset::NativeDataset, failure::Thrown, values::json_of};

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

    pub fn matches(dataset: &NativeDataset, name: &str, condition: &JsValue) -> Thrown<Self> {
        let condition = Condition::read(&json_of(condition)?, Path::Owner("filter"))?;
        Ok(Self(Summary::of_matches(&dataset.0, name, condition)?))
    }

    pub fn add(&mut self, batch: NativeBatch) -> Thrown {
        Ok(self.0.add(&batch.0)?)
    }

    pub fn finish(self) -> Thrown<NativeBatch> {
        Ok(NativeBatch(self.0.finish()?))
    }
}
