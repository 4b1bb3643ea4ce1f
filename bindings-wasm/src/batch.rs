//! A delivered batch, kept while JavaScript copies or borrows it.

use std::any::Any;

use batchline_core::{
    execute::transport::ExternalBatch,
    tensor::{Batch, Content, Sample},
};
use js_sys::{Array, Float64Array, Uint8Array};
use wasm_bindgen::prelude::*;

use crate::{
    failure::Failure,
    handle::Opaque,
    values::{describe_fields, describe_sample, list},
};

#[wasm_bindgen]
pub struct NativeBatch(pub(crate) Batch);

#[wasm_bindgen]
impl NativeBatch {
    /// See `Description` in delivery.ts.
    pub fn describe(&self) -> Array {
        let Batch { content, indices, valid, epoch, skipped } = &self.0;
        let external = match content {
            Content::Item(item) => (&**item as &dyn Any).downcast_ref::<ExternalBatch>(),
            Content::Fields(_) | Content::Samples(_) => None,
        };
        let content = match content {
            Content::Samples(samples) => list(samples.iter().map(describe_sample)),
            _ => describe_fields(external.map_or(self.0.fields(), |external| &external.fields)),
        };
        let indices = Float64Array::new_from_slice(&indices.iter().map(|&index| index as f64).collect::<Vec<_>>());
        let skipped = list(skipped.iter().cloned().map(Failure));
        let description = Array::of5(&content, &indices, &(*valid).into(), &(*epoch as f64).into(), &skipped);
        external.into_iter().for_each(|external| _ = description.push(&describe_external(external)));
        description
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
