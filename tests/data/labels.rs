//! Labels that the user gives for image files.

use batchline_core::{ErrorKind::*, Result, dataset::Dataset, tensor::DType};
use serde_json::{Value, json};

use crate::{files::grey, support::*};

fn files(paths: &str) -> Vec<File<'_>> {
    paths.split(' ').map(|path| (path, grey(&[9]))).collect()
}

fn keyed(paths: &str, labels: Value) -> Result<Dataset> {
    open("fromImages", folders(&[("", &files(paths))]), json!({"labels": labels}))
}

fn listed(paths: &str, options: Value) -> Result<Dataset> {
    open("fromImages", named(&files(paths)), options)
}

fn labels(data: Result<Dataset>) -> Value {
    let data = data.unwrap();
    json!([fields(&data)["label"], data.vocabulary().classes])
}

#[test]
fn a_key_is_a_path_a_name_or_a_stem_with_more_or_fewer_folders() {
    let given = json!({"a.png": "x", "b": "y", "sub/c": "x", "./train/d.png": "z", "sub\\e.png": "y", "f.1": "x", "e\u{301}": "z"});
    assert_json!(
        labels(keyed("a.png sub/b.png sub/c.png d.png sub/e.png f.1.png é.png", given)),
        [[0, 2, 0, 1, 0, 1, 2], ["x", "y", "z"]]
    );
    assert_json!(labels(keyed("1.png a/1.png b/1.png", json!({"b/1": 7, "1": 5, "a/1.png": 6}))), [[5, 6, 7], []]);
}

#[test]
fn a_label_with_no_file_a_file_with_no_label_and_a_key_that_fits_two_are_errors_that_name_them() {
    assert_error(keyed("a.png", json!({"a": 1, "b": 2})), InvalidData, "labels has \"b\", but there is no such image");
    assert_error(keyed("cat/a.png", json!({"dog/a": 1})), InvalidData, "labels has \"dog/a\", but");
    assert_error(keyed("a.png b.png", json!({"a": 1})), InvalidData, "root/b.png: labels has no entry for it");
    assert_error(keyed("a.png a.jpg", json!({"a": 1})), InvalidData, "could be \"a.jpg\" or \"a.png\"");
    assert_error(keyed("a.png", json!({"a": 1, "a.png": 1})), InvalidData, "root/a.png: labels has it twice");
    assert_error(keyed("a.png", json!({"a": ""})), InvalidData, "root/a.png: its label is empty");
}

#[test]
fn a_list_of_labels_goes_with_a_list_of_files_even_past_those_that_are_no_images() {
    assert_json!(labels(listed("z.png notes.txt a.png", json!({"labels": ["10", "", "9"]}))), [[1, 0], ["9", "10"]]);
    assert_error(
        listed("a.png b.png", json!({"labels": [1]})),
        InvalidOption,
        "labels has 1 values, but there are 2 files",
    );
    assert_error(keyed("a.png", json!([1])), InvalidOption, "key the labels by file name");
}

#[test]
fn classes_give_the_order_and_numbers_with_fractions_are_float32() {
    let two = |labels: Value| listed("a.png b.png", json!({"labels": labels, "classes": ["y", "x"]}));
    assert_json!(labels(two(json!(["x", "y"]))), [[1, 0], ["y", "x"]]);
    assert_error(two(json!(["x", "z"])), InvalidData, "b.png: its label \"z\" is not among classes");
    assert_error(two(json!([0, 2])), InvalidData, "b.png: labels has 2 for it");
    assert_error(listed("a.png", json!({"labels": ["NaN"]})), InvalidData, "a.png: labels has NaN");
    assert_eq!(listed("a.png b.png", json!({"labels": [1, 0.5]})).unwrap().schema().unwrap()[1].dtype, DType::Float32);
}

#[test]
fn labels_that_would_be_lost_or_mistaken_are_refused() {
    let files = [("pics/a.png", grey(&[0])), ("pics/b.png", grey(&[0])), ("labels.csv", Vec::new())];
    let read = |options| open("fromImages", folders(&[("", &files)]), options);
    assert_eq!(names(&whole(&read(json!({})).unwrap()).unwrap()), ["image"]);
    assert_error(
        read(json!({"labels": [["a", "cat"], ["b", "dog"], ["a", "owl"]]})),
        InvalidData,
        "labels has it twice",
    );
    assert_error(read(json!({"labels": {"a": 3_000_000_001u64, "b": 1}})), InvalidData, "does not fit int32");
    let grades = read(json!({"labels": [["a", "1"], ["b", "2"]]})).unwrap();
    assert_error(
        call(&grades, "filter", json!({"field": "label", "oneOf": [1]})),
        InvalidOption,
        "name the classes by strings",
    );
    assert_eq!(
        call(&grades, "filter", json!({"field": "label", "oneOf": ["1"]})).unwrap().indices().unwrap(),
        Some(vec![0])
    );
}
