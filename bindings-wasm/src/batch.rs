//! A delivered batch, kept while JavaScript copies or borrows it.

use std::any::Any;

use batchline_core::{
    execute::transport::ExternalBatch,
    tensor::{Batch, Content, Sample},
};
use js_sys::{Float64Array, Uint8Array};
use wasm_bindgen::prelude::*;

use crate::{description::Description, failure::Failure, handle::Opaque, values::list};

#[wasm_bindgen]
pub struct NativeBatch(pub(crate) Batch);

impl NativeBatch {
    fn external_batch(&self) -> Option<&ExternalBatch> {
        if let Content::Item(item) = &self.0.content { (&**item as &dyn Any).downcast_ref() } else { None }
    }
}

#[wasm_bindgen]
impl NativeBatch {
    /// Its samples if they are not stacked, and else its fields.
    pub fn describe(&self) -> JsValue {
        match &self.0.content {
            Content::Samples(samples) => Description::of_samples(samples),
            _ => Description::of_fields(self.external_batch().map_or(self.0.fields(), |external| &external.fields)),
        }
    }

    pub fn indices(&self) -> Float64Array {
        Float64Array::new_from_slice(&self.0.indices.iter().map(|&index| index as f64).collect::<Vec<_>>())
    }

    pub fn valid(&self) -> usize {
        self.0.valid
    }

    pub fn epoch(&self) -> f64 {
        self.0.epoch as f64
    }

    /// The failures of the samples that were left out, if there are any.
    pub fn skipped(&self) -> JsValue {
        if self.0.skipped.is_empty() { JsValue::UNDEFINED } else { list(self.0.skipped.iter().cloned().map(Failure)) }
    }

    /// See `External` in delivery.ts.
    pub fn external(&self) -> JsValue {
        self.external_batch().map_or(JsValue::UNDEFINED, describe_external)
    }

    /// Frees a batch of one sample that is a JavaScript value, and gives that one's handle.
    #[wasm_bindgen(js_name = intoHandle)]
    pub fn into_handle(self) -> u32 {
        let item = if let Content::Samples(samples) = &self.0.content { samples.first() } else { None };
        let handle = if let Some(Sample::Item(item)) = item { Opaque::number(&**item) } else { None };
        handle.expect("a thread buffer's batch is one value")
    }
}

fn describe_external(ExternalBatch { schemas, parts, kept, .. }: &ExternalBatch) -> JsValue {
    let rows = schemas.iter().map(|row| list([JsValue::from_str(&row.name), list(row.shape.iter().copied())]));
    let kept = Uint8Array::new_from_slice(&kept.iter().map(|&kept| kept.into()).collect::<Vec<u8>>());
    list([list(rows), list(parts.iter().map(|part| Opaque::number(&**part))), kept.into()])
}
