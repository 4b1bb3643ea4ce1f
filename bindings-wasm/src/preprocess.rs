//! A model's `preprocessor_config.json`.

use batchline_core::{
    definition::OptionValue,
    format::{self, Opening},
};
use wasm_bindgen::prelude::*;

use crate::readers::{NativeFiles, NativeOpening};

#[wasm_bindgen]
impl NativeOpening {
    /// It ends as the JSON text of a list of steps.
    pub fn preprocess(files: NativeFiles) -> Self {
        Self(Opening::new(files.0, async |io| Ok(format::preprocess(io).await?.write().to_string().into())))
    }
}
