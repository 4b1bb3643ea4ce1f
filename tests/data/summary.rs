//! `column` and `moments`, and the steps that prepare a table.

use batchline_core::{
    ErrorKind::*,
    Result,
    dataset::{Dataset, Summary},
    tensor::{Batch, DType, Field, Tensor},
};
use serde_json::{Value, json};

use crate::support::*;

fn scan(data: &Dataset, name: &str, start: fn(&Dataset, &str) -> Summary) -> Result<Batch> {
    let data = data.select(&[name])?;
    let mut summary = start(&data, name);
    epoch(&data, data.scan_options()?)?.iter().try_for_each(|batch| summary.add(batch))?;
    summary.finish()
}

fn column(data: &Dataset, name: &str) -> Result<Value> {
    Ok(shown(scan(data, name, Summary::of_values)?.fields())[name].take())
}

fn moments(data: &Dataset) -> Value {
    let batch = scan(data, "x", |data, _| Summary::of_moments(data)).unwrap();
    batch.fields().iter().map(|field| (field.name.to_string(), flat(field.tensor().unwrap()))).collect()
}

#[test]
fn column_gives_one_field_for_all_samples_of_built_in_data_and_after_a_function() {
    let data =
        csv(format!("n,t\n{}", (0..9000).map(|n| format!("{n},t{n}\n")).collect::<String>()), json!({})).unwrap();
    assert_eq!(
        values::<f64>(&scan(&data, "n", Summary::of_values).unwrap(), "n"),
        Vec::from_iter((0..9000).map(f64::from))
    );
    assert_json!(column(&data.subset(vec![7, 2]).unwrap(), "t").unwrap(), ["t7", "t2"]);
    assert_json!(column(&data.subset(vec![]).unwrap(), "t").unwrap(), []);
    let own = array("i", &[0u8, 1, 2], &[3])
        .map(|fields, _| {
            let len = fields[0].tensor().unwrap().bytes()[0].into();
            fields.push(Field::new("ragged", Tensor::zeroed(DType::Uint8, &[len])?));
            Ok(())
        })
        .unwrap();
    assert_json!(column(&own, "i").unwrap(), [0, 1, 2]);
    assert_error(column(&own, "ragged"), InvalidData, "sample 1: \"ragged\" is uint8 [1], unlike");
    for data in [data, own] {
        assert_error(column(&data, "z"), InvalidOption, "there is no field \"z\"");
    }
}

#[test]
fn moments_leaves_out_nan_keeps_its_digits_far_from_zero_and_feeds_normalize() {
    let row = |row: i32| [1e9 + f64::from(row % 2), if row < 2 { f64::from(4 * row) } else { f64::NAN }, 5.0];
    let data = array("x", &(0..20_000).flat_map(row).collect::<Vec<_>>(), &[20_000, 3]);
    assert_json!(moments(&data), {"mean": [1e9 + 0.5, 2, 5], "std": [0.5, 2, 0]});
    let normal = transform(&data, &["x"], json!([{"normalize": merged(moments(&data), json!({"fill": 0}))}])).unwrap();
    assert_json!(fields(&normal.subset(vec![1, 2]).unwrap()), {"x": [[1, 1, 0], [-1, 0, 0]]});
}

#[test]
fn moments_finds_the_channels_of_images_and_volumes() {
    let means = |shape: &[usize], value: fn(usize) -> usize| {
        moments(&arrays([("x", one(shape, |at| value(at) as f64))]))["mean"].take()
    };
    assert_json!(means(&[5, 6, 3], |at| at % 3), [0, 1, 2]);
    assert_json!(means(&[2, 5, 6], |at| at / 30), [0, 1]);
    assert_json!(means(&[2, 1, 2, 2], |at| at / 4), [0, 1]);
    assert_json!(means(&[2, 2], |at| at), [1.5]);
}

#[test]
fn one_hot_and_reshape_change_each_sample_before_and_after_a_function() {
    let (x, y) = (Tensor::from_slice(&Vec::from_iter(0..12u8), &[2, 6]), Tensor::from_slice(&[2u8, 0], &[2]));
    let data = arrays([("x", x.unwrap()), ("y", y.unwrap())]);
    assert_error(
        transform(&data, &["x"], json!([{"reshape": [4, -1]}])),
        InvalidData,
        "cannot turn a sample's shape [6] into [4, -1]",
    );
    for data in [mapped(&data), data] {
        let reshaped = transform(&data, &["x"], json!([{"reshape": [-1, 2, 1]}])).unwrap();
        let batch = whole(&transform(&reshaped, &["y"], json!([{"oneHot": ["a", "b", "c"]}])).unwrap()).unwrap();
        assert_eq!(["x", "y"].map(|name| batch.tensor(name).unwrap().shape()), [&[2, 3, 2, 1][..], &[2, 3]]);
        assert_eq!(values::<u8>(&batch, "x"), Vec::from_iter(0..12));
        assert_eq!(values::<f32>(&batch, "y"), [0.0, 0.0, 1.0, 1.0, 0.0, 0.0]);
        let too_few = transform(&data, &["y"], json!([{"oneHot": 2}])).unwrap();
        assert_error(whole(&too_few), InvalidData, "sample 0: a label is 2, but one-hot takes 0 to 1");
    }
}
