//! The samples that meet a condition.

use batchline_core::{ErrorKind::*, Result, dataset::Dataset};
use serde_json::{Value, json};

use crate::support::*;

fn kept(data: &Dataset, field: &str, condition: Value) -> Result<Vec<u64>> {
    let [plain, behind_function] = [data.clone(), mapped(data)]
        .map(|data| call(&data, "filter", merged(json!({"field": field}), condition.clone()))?.indices());
    assert_eq!(plain.as_ref().ok(), behind_function.as_ref().ok());
    Ok(plain?.unwrap())
}

#[test]
fn bounds_hold_for_every_number_in_the_type_of_their_field_and_nan_never_passes() {
    let data = array("x", &[0.1f32, 0.2, f32::NAN, 0.2, 0.3, -0.0], &[3, 2]);
    assert_json!(kept(&data, "x", json!({"min": 0.1, "max": 0.2})).unwrap(), [0]);
    assert_json!(kept(&data, "x", json!({"max": 0.3})).unwrap(), [0, 2]);
    assert_json!(kept(&data, "x", json!({"oneOf": [0.3, 0]})).unwrap(), [2]);
    assert_json!(kept(&data, "x", json!({"min": 1})).unwrap(), []);
    assert_json!(kept(&counting("i", 10_000), "i", json!({"min": 4095, "max": 4097})).unwrap(), [4095, 4096, 4097]);
}

#[test]
fn a_length_is_that_of_the_first_axis_or_a_count_of_characters() {
    assert_json!(
        kept(&ragged(&[&[3, 2], &[0], &[1, 2], &[2, 2]]).unwrap(), "x", json!({"minLength": 1, "maxLength": 2}))
            .unwrap(),
        [2, 3]
    );
    assert_json!(kept(&csv("t\nab\néèê\nabcd\n", json!({})).unwrap(), "t", json!({"maxLength": 3})).unwrap(), [0, 1]);
}

#[test]
fn one_of_takes_strings_and_the_names_of_classes() {
    let text = "x,kind\n1,dog\n2,cat\n3,owl\n";
    assert_json!(kept(&csv(text, json!({})).unwrap(), "kind", json!({"oneOf": ["owl", "dog"]})).unwrap(), [0, 2]);
    let labelled = csv(text, json!({"label": "kind"})).unwrap().rename(&[("y", "label")]).unwrap();
    assert_json!(kept(&labelled, "label", json!({"oneOf": ["owl", "dog"]})).unwrap(), [0, 2]);
    assert_error(kept(&labelled, "label", json!({"oneOf": ["Dog"]})), InvalidOption, "no class has that name");
    assert_error(kept(&labelled, "x", json!({"oneOf": ["dog"]})), InvalidOption, "no class has that name");
}

#[test]
fn a_condition_that_cannot_suit_its_field_is_refused() {
    let data = csv("n,t\n1,a\n", json!({})).unwrap();
    assert_error(kept(&data, "n", json!({})), InvalidOption, "filter needs min, max");
    assert_error(kept(&data, "n", json!({"minLength": 1})), InvalidOption, "that is one number");
    assert_error(kept(&data, "t", json!({"min": 1})), InvalidOption, "it holds text");
    assert_error(kept(&data, "t", json!({"oneOf": [1]})), InvalidOption, "it holds text");
}

#[test]
fn only_the_tested_field_is_read() {
    let damaged =
        open("fromImages", folders(&[("", &[("a/1.png", vec![0]), ("b/2.png", vec![0])])]), json!({})).unwrap();
    assert_eq!(call(&damaged, "filter", json!({"field": "label", "min": 1})).unwrap().name(0), Some("b/2.png"));
}
