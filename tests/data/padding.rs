//! Rows whose lengths vary, and the option `pad`.

use batchline_core::{
    ErrorKind::*,
    Result,
    dataset::Dataset,
    definition::{OptionValue, Path},
    options::{Pad, Padding},
    schema::VARIES,
    tensor::Batch,
};
use serde_json::{Value, json};

use crate::support::*;

fn padded(shapes: &[&[usize]], options: Value) -> Result<Batch> {
    let pad = Vec::<Pad>::read(&parsed(&json!({"x": options})), Path::Root("pad"))?;
    Ok(epoch(&ragged(shapes)?, batches_of(9).pad(pad))?.remove(0))
}

fn shape(shapes: &[&[usize]], options: Value) -> Vec<usize> {
    padded(shapes, options).unwrap().tensor("x").unwrap().shape()[1..].into()
}

#[test]
fn rows_keep_the_axes_that_they_share_and_an_empty_list_takes_those_of_the_others() {
    assert_eq!(ragged(&[&[0], &[2, 4], &[1, 4]]).unwrap().schema().unwrap()[0].shape, [VARIES, 4]);
    assert_json!(fields(&ragged(&[&[2], &[2]]).unwrap()), {"x": [[1, 2], [3, 4]]});
    assert_error(ragged(&[&[1, 4], &[4]]), InvalidData, "row 1 of \"x\" has the shape [4], but row 0 has [1, 4]");
}

#[test]
fn padding_and_its_mask_lie_at_the_chosen_side() {
    let of = |side: &str| {
        shown(
            padded(
                &[&[1], &[0], &[2]],
                json!({"side": side, "length": 3, "value": -1, "mask": "m", "maskDtype": "int64"}),
            )
            .unwrap()
            .fields(),
        )
    };
    assert_json!(of("end"), {"x": [[1, -1, -1], [-1, -1, -1], [2, 3, -1]], "m": [[1, 0, 0], [0, 0, 0], [1, 1, 0]]});
    assert_json!(of("start"), {"x": [[-1, -1, 1], [-1, -1, -1], [-1, 2, 3]], "m": [[0, 0, 1], [0, 0, 0], [0, 1, 1]]});
}

#[test]
fn the_mask_runs_along_any_axes() {
    let of = |axes: Value| {
        shown(
            padded(&[&[1, 1], &[2, 2]], json!({"side": "start", "mask": "m", "maskAxis": axes, "maskDtype": "uint8"}))
                .unwrap()
                .fields(),
        )
    };
    assert_json!(of(json!(-1)), {"x": [[[0, 0], [0, 1]], [[2, 3], [4, 5]]], "m": [[0, 1], [1, 1]]});
    assert_json!(of(json!([0, 1]))["m"], [[[0, 0], [0, 1]], [[1, 1], [1, 1]]]);
    assert_error(padded(&[&[1]], json!({"maskAxis": 1})), InvalidOption, "has 1 axes");
}

#[test]
fn one_length_is_for_the_axes_of_the_mask_or_else_the_first_or_the_sides_of_a_picture() {
    assert_eq!(shape(&[&[5], &[9]], json!({"multipleOf": 8})), [16]);
    assert_eq!(shape(&[&[5, 4]], json!({"length": 7, "multipleOf": 2})), [8, 4]);
    assert_eq!(shape(&[&[80, 5]], json!({"length": 7, "maskAxis": 1})), [80, 7]);
    assert_eq!(shape(&[&[5, 9, 3]], json!({"multipleOf": 8})), [8, 16, 3]);
    assert_eq!(shape(&[&[3, 5, 9]], json!({"multipleOf": 8})), [3, 8, 16]);
    assert_eq!(shape(&[&[5, 5, 5]], json!({"length": [0, 6, 7]})), [5, 6, 7]);
    assert_error(padded(&[&[5, 5, 5]], json!({"length": 8})), InvalidOption, "a number for each of the 3 axes");
}

#[test]
fn a_sample_that_is_longer_than_the_length_is_an_error_that_names_it() {
    assert_error(
        padded(&[&[2], &[3]], json!({"length": 2})),
        InvalidData,
        "sample 1: \"x\" is [3], which is longer than pad's length of 2",
    );
    assert_error(padded(&[&[2]], json!({"length": 0})), InvalidOption, "at least 1");
    assert_error(padded(&[&[2]], json!({"multipleOf": 1u64 << 52})), Memory, "");
}

#[test]
fn a_mask_may_not_take_the_name_of_a_field_of_fixed_shape() {
    let data = Dataset::zip(&[counting("mask", 2), ragged(&[&[1], &[2]]).unwrap()]).unwrap();
    let pad = Pad { field: "x".into(), padding: Padding { mask: Some("mask".into()), ..Padding::new() } };
    assert_error(epoch(&data, batches_of(2).pad(vec![pad])), InvalidOption, "has the name of a field");
}
