//! An isolated worker's copy of a dataset's built-in stages.

use batchline_core::{execute::transport::Replica, random::Key};
use wasm_bindgen::prelude::*;

use crate::{failure::Thrown, sample_builder::SampleBuilder};

#[wasm_bindgen]
extern "C" {
    /// Takes the rows of external fields.
    #[wasm_bindgen(typescript_type = "{ put(field: number, row: number, bytes: Uint8Array): void }")]
    pub type Sink;

    #[wasm_bindgen(method)]
    fn put(this: &Sink, field: usize, row: usize, bytes: &[u8]);
}

#[wasm_bindgen]
pub struct NativeReplica(Replica);

#[wasm_bindgen]
impl NativeReplica {
    #[wasm_bindgen(constructor)]
    pub fn new(description: &[u8]) -> Thrown<Self> {
        Ok(Self(Replica::new(description)?))
    }

    pub fn answer(&self, request: &[u8], sink: &Sink) -> Thrown<Vec<u8>> {
        Ok(self.0.answer(request, &mut |field, row, bytes| sink.put(field, row, bytes))?)
    }

    /// Takes the builder's sample through the built-in stages that are the follower `at` of `branch`.
    pub fn apply(
        &self,
        branch: usize,
        at: usize,
        builder: &mut SampleBuilder,
        seed: f64,
        pass: f64,
        position: f64,
    ) -> Thrown {
        let key = Key::of_sample(seed as u64, pass as u64, position as u64);
        Ok(builder.fields().map_or(Ok(()), |fields| self.0.apply(branch, at, fields, key))?)
    }
}
