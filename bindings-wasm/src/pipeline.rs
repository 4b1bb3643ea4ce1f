//! Steps and pipelines, as the core reads and writes them.

use batchline_core::{pipeline::Pipeline, step::Step};
use wasm_bindgen::prelude::*;

use crate::{failure::Thrown, values::json_of};

/// Refuses a step's options if they could suit no data.
#[wasm_bindgen(js_name = checkStep)]
pub fn check_step(name: &str, options: &JsValue) -> Thrown {
    Ok(Step::named(name, &json_of(options)?).map(drop)?)
}

/// The text of a pipeline that is given as plain data, which need not state its version.
#[wasm_bindgen(js_name = writePipeline)]
pub fn write_pipeline(pipeline: &JsValue) -> Thrown<String> {
    Ok(format!("{:#}\n", Pipeline::from_current(&json_of(pipeline)?)?.to_json()))
}

/// Checks a pipeline's text, and gives it back with each reader's options in one object.
#[wasm_bindgen(js_name = readPipeline)]
pub fn read_pipeline(text: &str) -> Thrown<String> {
    Ok(Pipeline::parse(text)?.to_json().to_string())
}
