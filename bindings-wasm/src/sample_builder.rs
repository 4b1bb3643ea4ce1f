//! The place where one sample at a time crosses between JavaScript and the core.

use std::mem;

use batchline_core::{
    Result,
    random::Random,
    tensor::{Field, Sample, Tensor, Value},
};
use wasm_bindgen::prelude::*;

use crate::{
    failure::{Thrown, reported},
    handle::Opaque,
    values::{describe_sample, dtype_of},
};

/// A sample that is being written or read, or the error in its place.
#[wasm_bindgen]
pub struct SampleBuilder(Result<Sample>);

impl Default for SampleBuilder {
    fn default() -> Self {
        Self(Ok(Vec::new().into()))
    }
}

impl SampleBuilder {
    pub(crate) fn take(&mut self) -> Result<Sample> {
        mem::take(self).0
    }

    pub(crate) fn set(&mut self, sample: Result<Sample>) {
        self.0 = sample;
    }

    pub(crate) fn fields(&mut self) -> Option<&mut Vec<Field>> {
        if let Ok(Sample::Fields(fields)) = &mut self.0 { Some(fields) } else { None }
    }

    fn push(&mut self, field: Field) {
        if let Some(fields) = self.fields() {
            fields.push(field);
        }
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

    #[wasm_bindgen(js_name = addNumber)]
    pub fn add_number(&mut self, name: &str, value: f64) -> Thrown {
        self.push(Field::new(name, Tensor::from_slice(&[value], &[])?));
        Ok(())
    }

    /// Gives the address to write the values to.
    #[wasm_bindgen(js_name = addTensor)]
    pub fn add_tensor(&mut self, name: &str, dtype: usize, shape: &[usize]) -> Thrown<usize> {
        let mut tensor = Tensor::zeroed(dtype_of(dtype)?, shape)?;
        let address = tensor.bytes_mut().as_mut_ptr().expose_provenance();
        self.push(Field::new(name, tensor));
        Ok(address)
    }

    #[wasm_bindgen(js_name = addText)]
    pub fn add_text(&mut self, name: &str, text: String) {
        self.push(Field::text(name, text));
    }

    /// Adds a field that stays a JavaScript value, since no step looks at it.
    #[wasm_bindgen(js_name = addValue)]
    pub fn add_value(&mut self, name: &str, handle: u32, bytes: usize) {
        self.push(Field { name: name.into(), value: Value::Item(Opaque::boxed(handle, bytes)) });
    }

    /// Makes the sample a JavaScript value.
    pub fn hold(&mut self, handle: u32, bytes: usize) {
        self.0 = Ok(Sample::Item(Opaque::boxed(handle, bytes)));
    }

    /// Puts an error in the sample's place.
    pub fn fail(&mut self, code: &str, message: String, cause: Option<u32>) {
        self.0 = Err(reported(code, message, cause));
    }

    /// The fields or the handle, which last until the builder changes.
    pub fn describe(&self) -> JsValue {
        self.0.as_ref().map_or(JsValue::UNDEFINED, describe_sample)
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
