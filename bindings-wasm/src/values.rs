//! Plain JavaScript values, to and from the core's.

use batchline_core::{
    Result,
    definition::Json,
    error,
    error::{try_collect, try_vec},
    tensor::{DType, Strings},
};
use js_sys::{Array, Float64Array, Object, Reflect};
use wasm_bindgen::prelude::*;

pub fn record<const N: usize>(entries: [(&str, JsValue); N]) -> JsValue {
    let object = Object::new();
    for (key, value) in entries {
        Reflect::set(&object, &key.into(), &value).unwrap_throw();
    }
    object.into()
}

pub fn list(items: impl IntoIterator<Item = impl Into<JsValue>>) -> JsValue {
    items.into_iter().map(Into::into).collect::<Array>().into()
}

#[wasm_bindgen]
extern "C" {
    type Symbol;

    #[wasm_bindgen(method, getter)]
    fn description(this: &Symbol) -> String;
}

/// Reads what `toPlain` in plain.ts gives. A symbol stands for a value that JSON has no form for, and describes it.
pub fn json_of(value: &JsValue) -> Result<Json> {
    Ok(if value.is_null() || value.is_undefined() {
        Json::Null
    } else if let Some(flag) = value.as_bool() {
        Json::Bool(flag)
    } else if let Some(number) = value.as_f64() {
        Json::Number(number)
    } else if let Some(text) = value.as_string() {
        Json::String(text)
    } else if value.is_symbol() {
        Json::Foreign(value.unchecked_ref::<Symbol>().description(), None)
    } else if let Some(numbers) = value.dyn_ref() {
        Json::Numbers(floats(numbers)?)
    } else if let Some(items) = value.dyn_ref::<Array>() {
        Json::List(items.iter().map(|item| json_of(&item)).collect::<Result<_>>()?)
    } else {
        let entry = |pair: Array| Ok((pair.get(0).as_string().unwrap_or_default(), json_of(&pair.get(1))?));
        Json::Object(
            Object::entries(value.unchecked_ref())
                .iter()
                .map(|pair| entry(pair.unchecked_into()))
                .collect::<Result<_>>()?,
        )
    })
}

/// Copies an array whose size the user decides.
fn floats(array: &Float64Array) -> Result<Vec<f64>> {
    let mut values = try_vec(array.length() as usize)?;
    values.resize(array.length() as usize, 0.0);
    array.copy_to(&mut values);
    Ok(values)
}

pub fn whole_numbers(array: &Float64Array) -> Result<Vec<u64>> {
    try_collect(floats(array)?.into_iter().map(|number| number as u64))
}

pub fn collected(strings: &Array) -> Result<Strings> {
    Strings::collect(strings.iter().filter_map(|string| string.as_string()))
}

pub fn dtype_of(number: usize) -> Result<DType> {
    DType::ALL.get(number).copied().ok_or_else(|| error!(InvalidOption, "there is no dtype {number}"))
}
