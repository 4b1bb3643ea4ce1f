//! A tokenizer, for use outside a pipeline.

use batchline_core::{
    definition::{OptionValue, Path},
    format::{self, Opening},
    transform::{Tokenize, Tokenizer},
};
use wasm_bindgen::prelude::*;

use crate::{
    failure::Thrown,
    readers::{NativeFiles, NativeOpening},
    values::json_of,
};

#[wasm_bindgen]
pub struct NativeTokenizer(Tokenizer);

#[wasm_bindgen]
impl NativeOpening {
    pub fn tokenizer(files: NativeFiles) -> Self {
        Self(Opening::new(files.0, async |io| Ok(NativeTokenizer(format::tokenizer(io).await?).into())))
    }
}

#[wasm_bindgen]
impl NativeTokenizer {
    #[wasm_bindgen(constructor)]
    pub fn new(text: &str) -> Thrown<Self> {
        Ok(Self(Tokenizer::parse(text)?))
    }

    pub fn text(&self) -> String {
        self.0.text().into()
    }

    /// `options` are those of the step.
    pub fn encode(&self, text: &str, options: &JsValue) -> Thrown<Vec<i32>> {
        Ok(Tokenize::with_options(&self.0, &json_of(options)?)?.encoder()?.encode(text)?)
    }

    pub fn decode(&self, ids: &JsValue, special_tokens: bool) -> Thrown<String> {
        let ids = Vec::<i64>::read(&json_of(ids)?, Path::Owner("decode's ids"))?;
        Ok(self.0.decode(ids.into_iter(), special_tokens)?)
    }

    pub fn id(&self, token: &str) -> Option<u32> {
        self.0.id(token)
    }
}
