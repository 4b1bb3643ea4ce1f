//! Datasets, and making them from each other.

use batchline_core::dataset::{Branch, Closure, Column, Dataset, Table};
use js_sys::Float64Array;
use wasm_bindgen::prelude::*;

use crate::{
    arrays::NativeTensor,
    failure::Thrown,
    steps::NativeTransform,
    values::{list, record, whole_numbers},
};

#[wasm_bindgen]
pub struct NativeColumn(Column);

#[wasm_bindgen]
impl NativeColumn {
    #[wasm_bindgen(constructor)]
    pub fn new(name: &str, tensor: &NativeTensor) -> Thrown<Self> {
        Ok(Self(Column::new(name, tensor.0.clone())?))
    }
}

#[wasm_bindgen]
#[derive(Clone)]
pub struct NativeDataset(pub(crate) Dataset);

#[wasm_bindgen]
impl NativeDataset {
    pub fn arrays(columns: Vec<NativeColumn>) -> Thrown<Self> {
        Ok(Self(Dataset::from_table(Table::new(columns.into_iter().map(|column| column.0).collect())?)?))
    }

    pub fn indexed(closure: u32, length: f64) -> Thrown<Self> {
        Ok(Self(Dataset::indexed_closure(Closure(closure), length as u64)?))
    }

    pub fn stateful(closure: u32, resumable: bool) -> Self {
        Self(Dataset::stateful_closure(Closure(closure), resumable))
    }

    pub fn chunked(closure: u32, counts: &Float64Array, window: Option<f64>) -> Thrown<Self> {
        let window = window.map(|window| window as u64);
        Ok(Self(Dataset::chunked_closure(Closure(closure), &whole_numbers(counts)?, window)?))
    }

    /// It consumes the handles: give it copies.
    pub fn concat(datasets: Vec<Self>) -> Thrown<Self> {
        Ok(Self(Dataset::concat(&datasets.into_iter().map(|dataset| dataset.0).collect::<Vec<_>>())?))
    }

    pub fn copy(&self) -> Self {
        self.clone()
    }

    pub fn transform(&self, transform: &NativeTransform) -> Thrown<Self> {
        Ok(Self(self.0.then(transform.0.clone())?))
    }

    pub fn select(&self, fields: Vec<String>) -> Thrown<Self> {
        Ok(Self(self.0.select(&fields.iter().map(String::as_str).collect::<Vec<_>>())?))
    }

    /// The batch size of a loader that feeds a summary.
    #[wasm_bindgen(js_name = surveyRows)]
    pub fn survey_rows(&self) -> Thrown<Option<f64>> {
        Ok(self.0.survey_options()?.batch_size.map(|rows| rows as f64))
    }

    /// `[classes, features, categories]`, the last as pairs of a column and its names.
    pub fn vocabulary(&self) -> JsValue {
        let names = self.0.vocabulary();
        let categories = names.categories.iter().map(|(column, names)| list([column.into(), list(names)]));
        list([list(&names.classes), list(&names.features), list(categories)])
    }

    pub fn map(&self, closure: u32) -> Thrown<Self> {
        Ok(Self(self.0.then_closure(Closure(closure))?))
    }

    pub fn subset(&self, indices: &Float64Array) -> Thrown<Self> {
        Ok(Self(self.0.subset(whole_numbers(indices)?)?))
    }

    /// One part of a split.
    pub fn split(&self, fractions: &[f64], seed: f64, part: usize) -> Thrown<Self> {
        Ok(Self(self.0.split(fractions, seed as u64)?.swap_remove(part)))
    }

    pub fn name(&self, index: f64) -> Option<String> {
        self.0.name(index as u64).map(Into::into)
    }

    pub fn length(&self) -> Option<f64> {
        self.0.len().map(|len| len as f64)
    }

    /// For each branch, the closure that is its source, if any, and the `[place, closure]` of its later ones.
    pub fn branches(&self) -> JsValue {
        let describe = |branch: &Branch| {
            let stages = branch.closures().iter().map(|&(place, Closure(number))| list([place, number]));
            record([("source", branch.source_closure().map(|closure| closure.0).into()), ("stages", list(stages))])
        };
        list(self.0.branches().iter().map(describe))
    }
}
