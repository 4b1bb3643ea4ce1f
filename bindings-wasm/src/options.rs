//! A loader's options as JavaScript spells them.

use std::{sync::Arc, time::Duration};

use batchline_core::{
    Result,
    error::try_collect,
    options::{Count, DataLoaderOptions, FullDataLoaderOptions, Pad, SamplerOption},
};
use js_sys::Float64Array;
use wasm_bindgen::prelude::*;

use crate::values::{entry, floats, record, whole_numbers};

/// An object whose entries have the right types, where they are set.
struct Checked(JsValue);

impl Checked {
    fn get(&self, name: &str) -> JsValue {
        entry(&self.0, name).unwrap_or_default()
    }

    fn number(&self, name: &str) -> Option<u64> {
        self.get(name).as_f64().map(|number| number as u64)
    }

    fn count(&self, name: &str) -> Option<Count> {
        if self.get(name).is_string() { Some(Count::Auto) } else { self.number(name).map(Count::Exactly) }
    }

    fn flag(&self, name: &str) -> Option<bool> {
        self.get(name).as_bool()
    }

    fn array(&self, name: &str) -> Option<Float64Array> {
        self.get(name).dyn_into().ok()
    }

    fn sampler(&self) -> Result<Option<SamplerOption>> {
        let count = self.number("count");
        Ok(if let Some(weights) = self.array("weights") {
            let replacement = self.flag("replacement").unwrap_or(true);
            Some(SamplerOption::Weighted { weights: Arc::new(floats(&weights)?), count, replacement })
        } else if let Some(labels) = self.array("balance") {
            let labels = try_collect(floats(&labels)?.into_iter().map(|label| label as i64))?;
            Some(SamplerOption::Balanced { labels: Arc::new(labels), count })
        } else if let Some(indices) = self.array("indices") {
            Some(SamplerOption::Indices(Arc::new(whole_numbers(&indices)?)))
        } else {
            None
        })
    }

    fn pad(self) -> Pad {
        let (field, value) = (self.get("field").as_string(), self.get("value").as_f64());
        Pad { field: field.unwrap_or_default(), value: value.unwrap_or(0.0), mask: self.get("mask").as_string() }
    }
}

pub fn read(options: JsValue) -> Result<DataLoaderOptions> {
    let given = Checked(options);
    let timeout = given.get("timeout").as_f64().map(|ms| Duration::from_nanos((ms * 1e6) as u64));
    if given.flag("threadBuffer") == Some(true) {
        return Ok(DataLoaderOptions::thread_buffer(given.number("bufferSize"), timeout)?.stack(false));
    }
    let pads = given.get("pad").dyn_into::<js_sys::Array>().ok();
    Ok(DataLoaderOptions {
        batch_size: given.number("batchSize"),
        workers: given.count("workers"),
        max_jobs: given.count("maxJobs"),
        timeout,
        enforce_ordering: given.flag("enforceOrdering"),
        drop_last: given.flag("dropLast"),
        buffer_size: given.number("bufferSize"),
        epoch_size: given.number("epochSize"),
        repeats: given.number("repeats"),
        shuffle: given.flag("shuffle"),
        sampler: Checked(given.get("sampler")).sampler()?,
        seed: given.number("seed"),
        rank: given.number("rank"),
        world_size: given.number("worldSize"),
        pad: pads.map(|pads| pads.iter().map(|pad| Checked(pad).pad()).collect()),
        memory_limit: given.number("memoryLimit"),
        max_skipped: given.number("maxSkipped"),
        stack: given.flag("stack"),
        isolated: given.flag("isolated"),
        sends_closures: given.flag("sendsClosures"),
    })
}

pub fn describe(full: &FullDataLoaderOptions, seed: u64) -> JsValue {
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
        ("repeats", number(full.repeats)),
        ("shuffle", full.shuffle.into()),
        ("seed", number(seed)),
        ("rank", number(full.rank)),
        ("worldSize", number(full.world_size)),
        ("memoryLimit", number(full.memory_limit)),
        ("maxSkipped", number(full.max_skipped)),
    ])
}
