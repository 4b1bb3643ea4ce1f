//! The exports, called as the package's TypeScript calls them. `wasm-pack test` runs these in Node and in Chromium.

#![cfg(target_arch = "wasm32")]

use batchline_core::{ErrorKind, tensor::DType};
use batchline_wasm::{
    arrays::NativeTensor,
    dataset::NativeDataset,
    handle::take_dropped,
    loader::NativeLoader,
    options::NativeOptions,
    readers::{NativeFiles, NativeNames, NativeReader},
    sample_builder::SampleBuilder,
};
use js_sys::{Array, JSON, Reflect};
use wasm_bindgen::{JsValue, convert::TryFromJsValue};
use wasm_bindgen_test::wasm_bindgen_test;

fn loader(dataset: &NativeDataset, options: &str) -> NativeLoader {
    let options = NativeOptions::read(&JSON::parse(options).unwrap(), Vec::new()).unwrap();
    NativeLoader::new(dataset, options, true, false, 0, 0).unwrap()
}

#[wasm_bindgen_test]
fn an_idx_file_flows_through_the_loader() {
    let mut names = NativeNames::new();
    names.push("labels", "").unwrap();
    let files = NativeFiles::new(1, names, 0);
    let reader = NativeReader::new("fromIdx", &JsValue::NULL, Vec::new(), Vec::new(), Vec::new()).unwrap();
    let mut opening =
        reader.open(files.with_listing(vec!["y".into()], &[], false, &Array::new(), &Array::new()).unwrap());
    assert_eq!(JSON::stringify(&opening.resume(None, None).unwrap()).unwrap(), "[0,true]");
    assert_eq!(JSON::stringify(&opening.resume(Some(11.0), None).unwrap()).unwrap(), "[0,0,11]");
    let opened = opening.resume(None, Some([0u8, 0, 8, 1, 0, 0, 0, 3, 7, 8, 9][..].into())).unwrap();
    let dataset = NativeDataset::try_from_js_value(opened).unwrap();
    let loader = loader(&dataset, r#"{ "batchSize": 2 }"#);
    while !loader.poll().unwrap().is_null() {
        loader.hand_over(None);
        assert!(loader.step().is_none());
    }
    assert_eq!((loader.epoch(), Reflect::get(&loader.stats(), &"samples".into()).unwrap()), (1.0, 3.into()));
}

#[wasm_bindgen_test]
fn ten_billion_samples_are_shuffled_in_a_32_bit_memory() {
    let loader = loader(&NativeDataset::indexed(1, 1e10).unwrap(), r#"{ "batchSize": 64, "shuffle": true }"#);
    assert_eq!(loader.poll().unwrap(), f64::INFINITY);
    let mut task = std::iter::repeat_with(|| loader.step()).flatten().next().unwrap();
    let rows = js_sys::Float64Array::from(Reflect::get(&task.describe(), &"rows".into()).unwrap()).to_vec();
    assert!(rows.chunks(6).any(|row| row[3] > f64::from(u32::MAX)));
    assert_eq!(loader.length(), Some(1e10 / 64.0));
}

#[wasm_bindgen_test]
fn a_shape_that_overflows_is_an_error() {
    let refusal = NativeTensor::new(DType::Float32 as usize, &[1 << 16, 1 << 16]).err().unwrap();
    assert_eq!(refusal.0.kind(), ErrorKind::Memory);
    assert_eq!(Reflect::get(&JsValue::from(refusal), &"failure".into()).unwrap(), "MEMORY");
}

#[wasm_bindgen_test]
fn a_handle_is_given_back_once() {
    let mut builder = SampleBuilder::new();
    builder.fail("CALLBACK", "it was thrown".into(), Some(41));
    assert!(take_dropped().is_empty());
    builder.clear();
    assert_eq!((take_dropped(), take_dropped()), (vec![41], vec![]));
}
