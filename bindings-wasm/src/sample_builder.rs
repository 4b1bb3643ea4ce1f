//! Holds one sample, or an error, that is on its way between JavaScript and the core outside a task's rows.

use std::mem;

use batchline_core::{
    Result,
    random::Random,
    tensor::{Field, Sample},
};
use js_sys::Array;
use wasm_bindgen::prelude::*;

use crate::{
    description::Description,
    failure::{Thrown, reported},
    written::Written,
};

/// A sample that is being written or read, or the error in its place.
#[wasm_bindgen]
pub struct SampleBuilder {
    sample: Result<Sample>,
    written: Written,
}

impl Default for SampleBuilder {
    fn default() -> Self {
        Self { sample: Ok(Vec::new().into()), written: Written::default() }
    }
}

impl SampleBuilder {
    pub(crate) fn take(&mut self) -> Result<Sample> {
        mem::take(self).sample
    }

    pub(crate) fn fields(&mut self) -> Option<&mut Vec<Field>> {
        if let Ok(Sample::Fields(fields)) = &mut self.sample { Some(fields) } else { None }
    }
}

#[wasm_bindgen]
impl SampleBuilder {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }

    /// Gives the address of a new buffer for the sample's numbers.
    pub fn room(&mut self, bytes: usize) -> Thrown<usize> {
        Ok(self.written.room(bytes)?)
    }

    /// Takes in the sample that has been written.
    pub fn put(&mut self, words: &[usize], strings: &Array) -> Thrown {
        for sample in self.written.take(words, strings).into_samples() {
            self.sample = Ok(sample?);
        }
        Ok(())
    }

    /// Puts an error in the sample's place.
    pub fn fail(&mut self, code: &str, message: String, cause: Option<u32>) {
        self.sample = Err(reported(code, message, cause));
    }

    /// The sample, whose values last until the builder changes.
    pub fn describe(&self) -> JsValue {
        Description::of_samples(&self.sample)
    }
}

/// A stream is `[seed, epoch, position, stage index]`, or `[seed, epoch, chunk]`.
fn random(stream: &[f64]) -> Random {
    let [seed, epoch, position] = [0, 1, 2].map(|at| stream[at] as u64);
    match stream.get(3) {
        Some(&stage_index) => Random::for_sample(seed, epoch, position, stage_index as u32),
        None => Random::for_chunk(seed, epoch, position),
    }
}

/// The number that follows `draws` others in a stream.
#[wasm_bindgen]
pub fn draw(stream: &[f64], draws: f64) -> f64 {
    random(stream).skip(draws as u64).fraction()
}
