use std::collections::BTreeSet;

use batchline_core::{
    ErrorKind::*,
    Result,
    options::DataLoaderOptions,
    step::Step,
    tensor::{Batch, Tensor},
};
use serde_json::{Value, json};

use crate::support::*;

fn counting(shape: &[usize]) -> Tensor {
    one(shape, |at| at as u8)
}

/// `count` draws of the steps on one sample.
fn draws<const N: usize>(fields: [(&str, Tensor); N], steps: Value, count: usize) -> Result<Batch> {
    let names = fields.each_ref().map(|(name, _)| *name);
    whole(&transform(&repeated(&arrays(fields), count), &names, steps)?)
}

fn once(x: Tensor, step: Value) -> Value {
    shown(draws([("x", x)], json!([step]), 1).unwrap().fields())["x"][0].take()
}

#[test]
fn center_crop_rounds_and_pads_as_torchvision_does() {
    assert_json!(once(counting(&[2, 5]), json!({"centerCrop": [1, 2]})), [[2, 3]]);
    assert_json!(
        once(one(&[1, 2], |at| at as u8 + 1), json!({"centerCrop": [2, 5]})),
        [[0, 1, 2, 0, 0], [0, 0, 0, 0, 0]]
    );
}

#[test]
fn random_crop_reaches_every_place_padding_included_equally_often() {
    let steps = json!([{"randomCrop": {"size": [1, 2], "padding": [2, 0, 1, 0]}}]);
    let crops = values::<u8>(&draws([("x", one(&[1, 3], |at| at as u8 + 1))], steps, 5000).unwrap(), "x");
    let counts =
        [[0, 0], [0, 1], [1, 2], [2, 3], [3, 0]].map(|place| crops.chunks(2).filter(|crop| *crop == place).count());
    assert!(
        counts.iter().sum::<usize>() == 5000 && counts.iter().all(|count| count.abs_diff(1000) < 120),
        "{counts:?}"
    );
    assert_error(draws([("x", counting(&[2, 2]))], json!([{"randomCrop": 3}]), 1), InvalidData, "does not fit");
}

#[test]
fn random_flip_turns_the_width_by_default_and_each_listed_axis_by_its_own_draw() {
    assert_json!(once(counting(&[1, 2, 3]), json!({"randomFlip": {"p": 1}})), [[[3, 4, 5], [0, 1, 2]]]);
    assert_json!(once(counting(&[1, 1, 5]), json!({"randomFlip": {"p": 1}})), [[[4, 3, 2, 1, 0]]]);
    let flipped = draws([("x", counting(&[2, 2]))], json!([{"randomFlip": {"axes": [0, 1]}}]), 4000).unwrap();
    let corners = tally(rows(&[flipped], "x").iter().map(|row| row[0]), 4);
    assert!(corners.iter().all(|count| count.abs_diff(1000) < 120), "{corners:?}");
}

#[test]
fn resize_keeps_the_ratio_for_one_number_and_a_label_map_keeps_its_labels() {
    let resized = draws([("x", counting(&[30, 47, 3]))], json!([{"resize": 20}]), 1).unwrap();
    assert_eq!(resized.tensor("x").unwrap().shape(), [1, 20, 31, 3]);
    let edge = |shape: &[usize]| one(shape, |at| if at > 0 { 100u8 } else { 0 });
    assert_json!(once(edge(&[1, 2]), json!({"resize": [1, 4]})), [[0, 25, 75, 100]]);
    assert_json!(
        once(edge(&[1, 2]), json!({"resize": {"size": [1, 4], "interpolation": "nearest"}})),
        [[0, 0, 100, 100]]
    );
    let fields = [("a", edge(&[1, 2, 3])), ("seg", edge(&[1, 2])), ("mask", edge(&[1, 2, 3]))];
    let batch = draws(fields, json!([{"resize": [1, 4]}]), 1).unwrap();
    assert_eq!(["a", "seg", "mask"].map(|name| values::<u8>(&batch, name).contains(&25)), [true, false, false]);
}

#[test]
fn fields_that_are_listed_together_share_each_draw_and_must_then_be_of_one_size() {
    let image = || ("image", one(&[40, 50, 3], |at| [at / 150, at / 3 % 50, 0][at % 3] as u8));
    let steps = json!([
        {"randomResizedCrop": {"size": 8, "scale": [0.1, 0.5]}},
        {"randomFlip": {}},
        {"randomCrop": 6},
        {"colorJitter": {"brightness": [1, 1.001]}},
    ]);
    let batch = draws([image(), ("place", one(&[40, 50], |at| at as i32))], steps.clone(), 200).unwrap();
    let places = values::<i32>(&batch, "place");
    for (place, pixel) in places.iter().zip(values::<u8>(&batch, "image").chunks(3)) {
        assert!((place / 50).abs_diff(pixel[0].into()) <= 1 && (place % 50).abs_diff(pixel[1].into()) <= 1);
    }
    assert!(BTreeSet::from_iter(places).len() > 1000);
    let unequal = draws([image(), ("place", counting(&[20, 25]))], steps, 1);
    assert_error(unequal, InvalidData, "\"image\" is [40, 50] and \"place\" is [20, 25]");
}

#[test]
fn random_resized_crop_keeps_to_its_scale_and_ratio_and_falls_back_on_the_centre() {
    // Each part's first place, height and width.
    let parts = |shape: [usize; 2], options| {
        let steps = json!([{"randomResizedCrop": merged(options, json!({"size": shape}))}]);
        let places = values::<i32>(&draws([("x", one(&shape, |at| at as i32))], steps, 200).unwrap(), "x");
        let part = |crop: &[i32]| {
            let (column, row) =
                (BTreeSet::from_iter(crop.iter().step_by(shape[1])), BTreeSet::from_iter(&crop[..shape[1]]));
            [crop[0].into(), column.len() as f64, row.len() as f64]
        };
        places.chunks(shape[0] * shape[1]).map(part).collect::<Vec<_>>()
    };
    let drawn = parts([50, 50], json!({"scale": [0.2, 0.4], "ratio": [1, 2]}));
    let ends = |of: fn(&[f64; 3]) -> f64| {
        [f64::min, f64::max].map(|end| (10.0 * drawn.iter().map(of).reduce(end).unwrap()).round() / 10.0)
    };
    assert_eq!([ends(|[_, h, w]| h * w / 2500.0), ends(|[_, h, w]| w / h)], [[0.2, 0.4], [1.0, 2.0]]);
    assert_eq!(parts([3, 100], json!({"scale": [0.9, 1]}))[0], [48.0, 3.0, 4.0]);
}

#[test]
fn color_jitter_changes_each_of_its_four_things() {
    let jittered = |name: &str, amount: f64| {
        once(one(&[1, 2, 3], |at| [200u8, 100, 0, 0, 0, 0][at]), json!({"colorJitter": {name: [amount, amount]}}))
    };
    assert_json!(jittered("brightness", 1.5), [[[255, 150, 0], [0, 0, 0]]]);
    assert_json!(jittered("contrast", 0.0), [[[59, 59, 59], [59, 59, 59]]]);
    assert_json!(jittered("saturation", 0.0), [[[118, 118, 118], [0, 0, 0]]]);
    assert_json!(jittered("hue", 1.0 / 3.0), [[[0, 200, 100], [0, 0, 0]]]);
    assert_error(Step::named("colorJitter", &parsed(&json!({"hue": 0.6}))), InvalidOption, "from -0.5 to 0.5");
}

#[test]
fn fused_steps_give_what_they_give_one_at_a_time() {
    let data = arrays([("x", one(&[60, 70, 3], |at| (at * at % 251) as u8))]);
    let mut steps = vec![
        json!({"normalize": {"mean": [1, 2, 3], "std": [2, 4, 8]}}),
        json!({"channelsFirst": {}}),
        json!({"randomFlip": {"axes": [0, 1, 2], "p": 1}}),
        json!({"centerCrop": [64, 50]}),
        json!({"cast": "int16"}),
        json!({"resize": [33, 41]}),
    ];
    for _ in 0..steps.len() {
        steps.rotate_left(1);
        for chain in [steps.clone(), steps.iter().rev().cloned().collect()] {
            for chain in [[&chain[..], &[json!({"reshape": [-1]})]].concat(), chain] {
                let apart =
                    chain.iter().fold(mapped(&data), |data, step| transform(&data, &["x"], json!([step])).unwrap());
                let [fused, apart] =
                    [transform(&data, &["x"], json!(chain)).unwrap(), apart].map(|data| whole(&data).unwrap());
                let [fused, apart] =
                    [&fused, &apart].map(|batch| batch.tensor("x").map(|x| (x.dtype(), x.shape(), x.bytes())).unwrap());
                assert!(fused == apart, "{chain:?}");
            }
        }
    }
}

#[test]
fn ranks_need_a_seed_for_random_steps_and_a_step_refuses_what_it_cannot_take() {
    let data = arrays([("x", counting(&[4, 4])), ("y", one(&[], |_| 1.0))]);
    let with = |field, step| transform(&data, &[field], json!([step]));
    let ranks = DataLoaderOptions::default().rank(0).world_size(2);
    assert_error(epoch(&with("x", json!({"randomFlip": {}})).unwrap(), ranks), InvalidOption, "seed is required");
    assert_error(with("y", json!({"resize": 3})), InvalidOption, "\"y\": resize needs an image of 2 or 3 axes");
    assert_error(with("x", json!({"resize": 0})), InvalidOption, "sides from 1");
    assert_error(with("x", json!({"resize": [1, 2, 3]})), InvalidOption, "a side, or [height, width]");
    assert_error(with("x", json!({"randomFlip": {"axes": [2]}})), InvalidOption, "axes of [4, 4]");
}

#[test]
fn grayscale_weighs_the_colours_and_gives_one_channel_or_three_that_are_equal() {
    // A field called `png` counts as a mask, which is changed all the same where it is listed alone.
    let data = array("png", &[255u8, 0, 0, 0, 255, 0, 0, 0, 255, 10, 20, 30], &[1, 1, 4, 3]);
    let grey =
        |channels: usize| fields(&transform(&data, &["png"], json!([{"grayscale": {"channels": channels}}])).unwrap());
    assert_json!(grey(1)["png"], [[[[76], [149], [29], [18]]]]);
    assert_json!(grey(3)["png"][0][0][3], [18, 18, 18]);
}

#[test]
fn gaussian_noise_has_its_mean_and_deviation_and_clips_only_floats_from_0_to_1() {
    let noisy = |level: f32, options| {
        whole(&transform(&array("x", &[level; 40_000], &[1, 200, 200]), &["x"], json!([{"gaussianNoise": options}]))?)
    };
    let all = values::<f32>(&noisy(5.0, json!({"mean": 1, "sigma": 2, "clip": false})).unwrap(), "x");
    let share_below = |limit: f32| all.iter().filter(|&&value| value < limit).count() as f64 / all.len() as f64;
    for (limit, share) in [(2.0, 0.0228), (4.0, 0.1587), (6.0, 0.5), (8.0, 0.8413), (10.0, 0.9772)] {
        assert!((share_below(limit) - share).abs() < 0.01, "{} of the values lie below {limit}", share_below(limit));
    }
    let clipped = values::<f32>(&noisy(0.5, json!({"sigma": 2})).unwrap(), "x");
    assert!(
        clipped.iter().all(|value| (0.0..=1.0).contains(value)) && clipped.contains(&0.0) && clipped.contains(&1.0)
    );
    assert!(noisy(5.0, json!({})).unwrap_err().to_string().contains("clip"));
}
