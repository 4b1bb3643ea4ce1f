use batchline_core::{
    ErrorKind::InvalidOption,
    dataset::Dataset,
    definition::OneOrMore,
    step::Step,
    tensor::{DType, Element},
    transform::{Cast, Normalize},
};

use crate::support::*;

fn normalize(scale: &[f64], mean: &[f64], std: &[f64]) -> Step {
    let [scale, mean, std] = [scale, mean, std].map(|list| OneOrMore(list.into()));
    Normalize { scale, mean, std, ..Normalize::new() }.into()
}

/// The steps' result, which must be the same fused with the gather and apart from it.
fn apply<T: Element>(data: &Dataset, steps: Vec<Step>) -> Vec<T> {
    let [fused, apart] = [data.clone(), data.map(|_, _| Ok(())).unwrap()]
        .map(|data| whole(&data.transform(&["x"], steps.clone()).unwrap()).unwrap());
    assert_eq!(fused.tensor("x").unwrap().bytes(), apart.tensor("x").unwrap().bytes());
    values(&fused, "x")
}

#[test]
fn normalize_follows_its_formula() {
    let pixels: Vec<u8> = (0..=255).collect();
    let results = apply::<f32>(&array("x", &pixels, &[2, 128]), vec![normalize(&[1.0 / 255.0], &[0.1307], &[0.3081])]);
    for (pixel, result) in pixels.into_iter().zip(results) {
        assert!((f64::from(result) - (f64::from(pixel) / 255.0 - 0.1307) / 0.3081).abs() < 1e-6);
    }
}

#[test]
fn channels_lie_on_the_last_axis_or_else_the_first() {
    let step = || vec![normalize(&[1.0], &[1.0, 2.0], &[1.0, 2.0])];
    assert_eq!(apply::<f32>(&array("x", &[4i16; 200], &[1, 100, 2]), step()), [3.0, 1.0].repeat(100));
    assert_eq!(apply::<f32>(&array("x", &[4i16; 6], &[1, 2, 3]), step()), [3.0, 3.0, 3.0, 1.0, 1.0, 1.0]);
    assert_error(array("x", &[4i16; 9], &[1, 3, 3]).transform(&["x"], step()), InvalidOption, "has 2 channels");
}

#[test]
fn normalize_keeps_the_digits_of_large_values_and_can_fill_nan() {
    let step = Normalize { mean: 1.7e12.into(), fill: (-1.0).into(), ..Normalize::new() }.into();
    assert_eq!(apply::<f32>(&array("x", &[1.7e12 + 0.5, f64::NAN], &[2]), vec![step]), [0.5, -1.0]);
}

#[test]
fn cast_saturates_and_steps_run_in_turn() {
    let data = array("x", &[-1.5f32, 2.9, 300.0, f32::NAN], &[4]);
    assert_eq!(apply::<u8>(&data, vec![Cast::new(DType::Uint8).into()]), [0, 2, 255, 0]);
    let steps = vec![Cast::new(DType::Int16).into(), normalize(&[2.0], &[0.0], &[1.0]), Cast::new(DType::Int64).into()];
    assert_eq!(apply::<i64>(&data, steps), [-2, 4, 600, 0]);
    assert_eq!(
        apply::<u64>(&array("x", &[i64::MAX, -1], &[2]), vec![Cast::new(DType::Uint64).into()]),
        [(1 << 63) - 1, 0]
    );
}

#[test]
fn a_step_that_cannot_work_is_refused() {
    assert_error(normalize(&[1.0], &[0.0], &[0.0]).checked(), InvalidOption, "std is 0");
    assert_error(normalize(&[1.0], &[0.0; 3], &[1.0; 2]).checked(), InvalidOption, "2 values of std, but 3 channels");
    assert_error(array("i", &[0u64], &[1]).transform(&["x"], vec![]), InvalidOption, "the fields are [\"i\"]");
}

#[test]
fn subsets_and_concatenations_compose_with_steps() {
    let doubled = array("x", &[1u8, 2, 3], &[3]).transform(&["x"], vec![normalize(&[2.0], &[0.0], &[1.0])]).unwrap();
    let joined = Dataset::concat(&[doubled.subset(vec![2, 0]).unwrap(), array("x", &[9f32, 8.0], &[2])]).unwrap();
    assert_eq!(apply::<f32>(&joined.subset(vec![3, 0, 2, 1]).unwrap(), vec![]), [8.0, 6.0, 9.0, 2.0]);
}
