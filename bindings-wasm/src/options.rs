//! A loader's options as JavaScript spells them.

use std::time::Duration;

use batchline_core::{
    definition::Path,
    options::{Count, DataLoaderOptions, FullDataLoaderOptions},
};
use wasm_bindgen::prelude::*;

use crate::{
    dataset::NativeDataset,
    failure::Thrown,
    values::{json_of, record},
};

#[wasm_bindgen]
pub struct NativeOptions(pub(crate) DataLoaderOptions);

#[wasm_bindgen]
impl NativeOptions {
    /// The user's. `host_options` are the names that JavaScript has taken for itself.
    pub fn read(options: &JsValue, host_options: Vec<String>) -> Thrown<Self> {
        let (options, spec) = (json_of(options)?, DataLoaderOptions::SPEC);
        let mut options =
            DataLoaderOptions::from_given(&spec.given(&options, Path::Root(spec.name), &host_options)?)?;
        // Loading on the caller's thread would hold up a page, so here it is not the default.
        options.workers.get_or_insert(Count::Auto);
        Ok(Self(options))
    }

    #[wasm_bindgen(js_name = ofThreadBuffer)]
    pub fn of_thread_buffer(buffer_size: Option<f64>, timeout_ms: Option<f64>) -> Thrown<Self> {
        let timeout = timeout_ms.map(|ms| Duration::from_nanos((ms * 1e6) as u64));
        Ok(Self(DataLoaderOptions::thread_buffer(buffer_size.map(|size| size as u64), timeout)?))
    }

    /// Those of a loader that feeds a summary.
    #[wasm_bindgen(js_name = ofScan)]
    pub fn of_scan(dataset: &NativeDataset) -> Thrown<Self> {
        Ok(Self(dataset.0.scan_options()?))
    }

    #[wasm_bindgen(js_name = ofFilter)]
    pub fn of_filter(dataset: &NativeDataset) -> Thrown<Self> {
        Ok(Self(dataset.0.filter_options()?))
    }

    /// Those of a loader that gives only the sample `index`.
    #[wasm_bindgen(js_name = ofOne)]
    pub fn of_one(dataset: &NativeDataset, index: f64, seed: f64) -> Thrown<Self> {
        Ok(Self(dataset.0.options_for_one(index as u64, seed as u64)?))
    }

    /// The number of workers, if the user has set one.
    pub fn workers(&self) -> Option<f64> {
        if let Some(Count::Exactly(workers)) = self.0.workers { Some(workers as f64) } else { None }
    }
}

pub(crate) fn describe(full: &FullDataLoaderOptions, seed: u64) -> JsValue {
    let number = |number: u64| JsValue::from(number as f64);
    record([
        ("batchSize", full.batch_size.into()),
        ("workers", full.workers.into()),
        ("maxJobs", full.max_jobs.into()),
        ("timeout", full.timeout.map(|timeout| timeout.as_nanos() as f64 / 1e6).into()),
        ("enforceOrdering", full.enforce_ordering.into()),
        ("dropLast", full.drop_last.into()),
        ("bufferSize", full.buffer_size.into()),
        ("epochSize", full.epoch_size.map(number).into()),
        ("unevenRanks", full.uneven_ranks.into()),
        ("repeats", number(full.repeats)),
        ("shuffle", full.shuffle.into()),
        ("seed", number(seed)),
        ("rank", number(full.rank)),
        ("worldSize", number(full.world_size)),
        ("allowDuplicates", full.allow_duplicates.into()),
        ("memoryLimit", number(full.memory_limit)),
        ("maxSkipped", number(full.max_skipped)),
    ])
}
