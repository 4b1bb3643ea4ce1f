//! Plain JavaScript values, to and from the core's.

use batchline_core::{
    Result, error,
    error::{try_collect, try_vec},
    tensor::{DType, Field, Sample, Value},
};
use js_sys::{Array, Float64Array, Object, Reflect};
use wasm_bindgen::prelude::*;

use crate::handle::Opaque;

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

/// An object's property, unless it is `undefined`.
pub fn entry(object: &JsValue, name: &str) -> Option<JsValue> {
    Reflect::get(object, &name.into()).ok().filter(|value| !value.is_undefined())
}

pub fn strings(array: &JsValue) -> Vec<String> {
    Array::from(array).iter().filter_map(|item| item.as_string()).collect()
}

/// Copies an array whose size the user decides.
pub fn floats(array: &Float64Array) -> Result<Vec<f64>> {
    let mut values = try_vec(array.length() as usize)?;
    values.resize(array.length() as usize, 0.0);
    array.copy_to(&mut values);
    Ok(values)
}

pub fn whole_numbers(array: &Float64Array) -> Result<Vec<u64>> {
    try_collect(floats(array)?.into_iter().map(|number| number as u64))
}

/// Whole numbers, repeated until there are enough.
pub fn sides<const N: usize>(numbers: &[f64]) -> [usize; N] {
    std::array::from_fn(|at| numbers[at % numbers.len()] as usize)
}

pub fn dtype_of(number: usize) -> Result<DType> {
    DType::ALL.get(number).copied().ok_or_else(|| error!(InvalidOption, "there is no dtype {number}"))
}

/// Each field as `[name, strings]` or `[name, dtype, address, ...shape]`.
pub fn describe_fields(fields: &[Field]) -> JsValue {
    list(fields.iter().map(|Field { name, value }| match value {
        Value::Text(strings) => Array::of2(&JsValue::from_str(name), &list(strings)),
        Value::Tensor(tensor) => {
            let (dtype, address) = (tensor.dtype() as usize, tensor.bytes().as_ptr().addr());
            let field = Array::of3(&JsValue::from_str(name), &dtype.into(), &address.into());
            tensor.shape().iter().for_each(|&axis| _ = field.push(&axis.into()));
            field
        }
    }))
}

/// The sample's fields, or its handle.
pub fn describe_sample(sample: &Sample) -> JsValue {
    match sample {
        Sample::Fields(fields) => describe_fields(fields),
        Sample::Item(item) => Opaque::number(&**item).into(),
    }
}
