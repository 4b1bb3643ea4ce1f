//! Datasets, and making them from each other.

use batchline_core::{
    dataset::{
        Branch, CacheOptions, Closure, Column, Condition, Dataset, HostCall, MixOptions, Mixing, Needs, Table,
        drawing_before_cache,
    },
    definition::{Definition, Path},
    error,
    pipeline::Method,
    schema::{FieldSchema, VARIES},
};
use js_sys::{Array, Float64Array};
use wasm_bindgen::prelude::*;

use crate::{
    arrays::NativeTensor,
    failure::Thrown,
    values::{collected, json_of, list, record, whole_numbers},
};

#[wasm_bindgen]
pub struct NativeColumn(Column);

#[wasm_bindgen]
impl NativeColumn {
    #[wasm_bindgen(constructor)]
    pub fn new(name: &str, tensor: &NativeTensor) -> Thrown<Self> {
        Ok(Self(Column::new(name, tensor.0.clone())?))
    }

    /// `shapes` has, for each row in turn, the number of its axes and then those.
    pub fn rows(name: &str, values: &NativeTensor, mut shapes: &[usize]) -> Thrown<Self> {
        let mut each = Vec::new();
        while let [rank, rest @ ..] = shapes {
            each.push(&rest[..*rank]);
            shapes = &rest[*rank..];
        }
        Ok(Self(Column::rows(name, values.0.clone(), &each)?))
    }

    pub fn strings(name: &str, strings: &Array) -> Thrown<Self> {
        Ok(Self(Column::strings(name, collected(strings)?)))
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

    pub fn module(closure: u32, length: f64) -> Thrown<Self> {
        Ok(Self(Dataset::indexed_module(Closure(closure), length as u64)?))
    }

    pub fn stateful(closure: u32, resumable: bool) -> Self {
        Self(Dataset::stateful_closure(Closure(closure), resumable))
    }

    pub fn chunked(closure: u32, counts: &Float64Array, window: Option<f64>) -> Thrown<Self> {
        let window = window.map(|window| window as u64);
        Ok(Self(Dataset::chunked_closure(Closure(closure), &whole_numbers(counts)?, window)?))
    }

    pub fn streamed(closure: u32, shard_count: f64, window: Option<f64>, interleave: Option<f64>) -> Thrown<Self> {
        let [window, interleave] = [window, interleave].map(|count| count.map(|count| count as u64));
        Ok(Self(Dataset::streamed_closure(Closure(closure), shard_count as u64, Mixing { window, interleave })?))
    }

    /// It consumes the handles: give it copies.
    pub fn concat(datasets: Vec<Self>) -> Thrown<Self> {
        Ok(Self(Dataset::concat(&datasets.into_iter().map(|dataset| dataset.0).collect::<Vec<_>>())?))
    }

    /// As [`concat`](Self::concat).
    pub fn zip(datasets: Vec<Self>) -> Thrown<Self> {
        Ok(Self(Dataset::zip(&datasets.into_iter().map(|dataset| dataset.0).collect::<Vec<_>>())?))
    }

    /// As [`concat`](Self::concat).
    pub fn mix(datasets: Vec<Self>, options: &JsValue) -> Thrown<Self> {
        let options = MixOptions::read(&json_of(options)?, Path::Owner("mix"))?;
        Ok(Self(Dataset::mix(&datasets.into_iter().map(|dataset| dataset.0).collect::<Vec<_>>(), &options)?))
    }

    #[wasm_bindgen(js_name = isStream)]
    pub fn is_stream(&self) -> bool {
        self.0.is_stream()
    }

    /// See [`Dataset::filter_stream`].
    #[wasm_bindgen(js_name = filterStream)]
    pub fn filter_stream(&self, tested: &Self, field: &str, condition: &JsValue) -> Thrown<Self> {
        let condition = Condition::read(&json_of(condition)?, Path::Owner("filter"))?;
        Ok(Self(self.0.filter_stream(&tested.0, field, condition)?))
    }

    pub fn indices(&self) -> Thrown<Option<Vec<f64>>> {
        Ok(self.0.indices()?.map(|indices| indices.into_iter().map(|index| index as f64).collect()))
    }

    pub fn copy(&self) -> Self {
        self.clone()
    }

    /// Calls a built-in method that reads no data.
    pub fn apply(&self, name: &str, options: &JsValue) -> Thrown<Self> {
        Ok(Self(
            Method::named(name, &json_of(options)?)?
                .apply(&self.0, &mut |_, _, _| Err(error!(State, "{name} must be awaited")))?,
        ))
    }

    /// Each field as `[name, dtype, shape, role]`, unless they are not known.
    pub fn schema(&self) -> JsValue {
        let describe = |field: FieldSchema| {
            let (dtype, shape) =
                if field.is_text { ("string", &[][..]) } else { (field.dtype.name(), &field.shape[..]) };
            let shape = shape.iter().map(|&axis| if axis == VARIES { JsValue::NULL } else { axis.into() });
            list([JsValue::from_str(&field.name), dtype.into(), list(shape), field.role().name().into()])
        };
        self.0.schema().map_or(JsValue::NULL, |fields| list(fields.into_iter().map(describe)))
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

    /// See [`Dataset::cache_through`].
    #[wasm_bindgen(js_name = cacheThrough)]
    pub fn cache_through(&self, options: &JsValue, copy: u32) -> Thrown<Self> {
        Ok(Self(
            self.0
                .cache_through(&CacheOptions::read(&json_of(options)?, Path::Owner("cache"))?, Some(Closure(copy)))?,
        ))
    }

    pub fn name(&self, index: f64) -> Option<String> {
        self.0.name(index as u64).map(Into::into)
    }

    pub fn length(&self) -> Option<f64> {
        self.0.len().map(|len| len as f64)
    }

    /// Whether any of its work could run on another thread.
    #[wasm_bindgen(js_name = hasWorkForWorkers)]
    pub fn has_work_for_workers(&self) -> bool {
        let traits = self.0.traits();
        traits.has_modules || !traits.only_closures
    }
}

/// Stands in for the draw of a closure that a cache follows.
#[wasm_bindgen(js_name = refuseDraw)]
pub fn refuse_draw() -> Thrown<f64> {
    Err(drawing_before_cache().into())
}

/// See `Branch` in branches.ts. Closures are given by their numbers. `stack` is the loader's option.
pub(crate) fn describe_branches(dataset: &Dataset, stack: bool) -> JsValue {
    let describe = |(number, branch): (usize, &Branch)| {
        let is_preview = number >= dataset.branches().len();
        let follower = |(at, call): (usize, Option<HostCall>)| match call {
            Some(HostCall { closure: Closure(number), is_source, stage_index, takes_source_index }) => {
                list([JsValue::from(number), is_source.into(), stage_index.into(), takes_source_index.into()])
            }
            None if branch.is_cache(at) => "cache".into(),
            None => if branch.is_built_in(at) { "steps" } else { "other" }.into(),
        };
        let needs = |at: usize| match branch.needs(at, stack || is_preview) {
            Needs::Nothing => "nothing".into(),
            Needs::Fields(names) => list(names),
            Needs::Everything => "everything".into(),
        };
        record([
            ("source", branch.source_closure().map(|closure| closure.0).into()),
            ("followers", list(branch.host_calls().enumerate().map(follower))),
            ("needs", list((0..=branch.host_calls().len()).map(needs))),
            ("isPreview", is_preview.into()),
        ])
    };
    list(dataset.all_branches().enumerate().map(describe))
}
