//! How a field gets its role, and what steps do to it by that.

use batchline_core::{
    ErrorKind::*,
    dataset::{Context, Dataset},
    file::Listing,
    random::{Key, Random},
    schema::Role::{self, *},
    tensor::{DType, Tensor},
};
use serde_json::{Value, json};

use crate::{files::nifti, support::*};

fn role(name: &str, dtype: DType, shape: &[usize]) -> Role {
    arrays([(name, Tensor::zeroed(dtype, &[&[1], shape].concat()).unwrap())]).schema().unwrap()[0].role()
}

/// Two pixels, which resizing to four either blends or keeps.
fn edge() -> Tensor {
    one(&[1, 2], |at| 100 * at as u8)
}

const BLENDED: [[[u8; 4]; 1]; 1] = [[[0, 25, 75, 100]]];
const KEPT: [[[u8; 4]; 1]; 1] = [[[0, 0, 100, 100]]];

fn widen() -> Value {
    json!([{"resize": [1, 4]}])
}

#[track_caller]
fn after(data: &Dataset, listed: &[&str], steps: Value) -> Value {
    fields(&transform(data, listed, steps).unwrap())
}

#[test]
fn a_whole_word_of_a_name_gives_the_role_if_the_shape_suits_it() {
    for (names, shape, expected) in [
        (
            "mask masks label labels labelmap seg segmentation segmentations tumour_mask gtMask boxLabels Seg.png png",
            [3, 4],
            Mask,
        ),
        ("box boxes bbox bboxes gt_boxes gtBoxes label_boxes", [3, 4], Boxes),
        ("point points keypoint keypoints", [3, 2], Points),
        ("image", [3, 4], Image),
        ("damask segment boxer endpoint depth.png images", [3, 4], Values),
        ("boxes points", [3, 5], Values),
    ] {
        for name in names.split(' ') {
            assert_eq!(role(name, DType::Uint8, &shape), expected, "{name}");
        }
    }
    assert_eq!(role("label", DType::Int32, &[]), Values);
}

#[test]
fn bool_and_wide_integers_of_two_axes_are_a_mask_unless_the_name_says_otherwise() {
    use DType::*;
    for dtype in DType::ALL {
        let expected = if matches!(dtype, Bool | Uint32 | Uint64 | Int32 | Int64) { Mask } else { Values };
        assert_eq!([role("a", dtype, &[3, 4]), role("a", dtype, &[4])], [expected, Values], "{dtype}");
    }
    assert_eq!([role("image", Int32, &[3, 4]), role("boxes", Int32, &[3, 4])], [Image, Boxes]);
}

#[test]
fn a_stated_role_outranks_the_name_which_outranks_the_reader() {
    let files = ["t1", "seg"].map(|name| (name, nifti([2; 3], |_| 0i16)));
    let grid = by_field("gridPatches", &files, json!({"patchSize": 2})).unwrap();
    let roles = |data: &Dataset| [0, 1].map(|at| data.schema().unwrap()[at].role());
    assert_eq!(roles(&grid), [Volume, Mask]);
    assert_eq!(roles(&call(&grid, "withRoles", json!({"t1": "mask", "seg": "volume"})).unwrap()), [Mask, Volume]);
}

#[test]
fn a_role_for_a_field_that_it_does_not_suit_or_that_is_not_there_is_refused() {
    let data = arrays([("a", edge())]);
    assert_error(call(&data, "withRoles", json!({"a": "boxes"})), InvalidOption, "the shape [count, 4]");
    assert_error(call(&data, "withRoles", json!({"b": "mask"})), InvalidOption, "there is no field \"b\"");
    assert_error(call(&data, "withRoles", json!({"a": "photo"})), InvalidOption, "got \"photo\"");
}

#[test]
fn the_place_of_a_field_in_a_list_never_matters() {
    let steps = json!([{"resize": [1, 4]}, {"normalize": {"scale": 2}}]);
    for stored in [["image", "mask"], ["mask", "image"]] {
        for listed in [["image", "mask"], ["mask", "image"]] {
            let data = arrays(stored.map(|name| (name, edge())));
            assert_json!(after(&data, &listed, steps.clone()), {"image": [[[0, 50, 150, 200]]], "mask": KEPT});
        }
    }
}

#[test]
fn one_channel_of_integers_is_resized_beside_other_fields_only_once_its_role_is_known() {
    let data = arrays([("image", edge()), ("a", edge())]);
    for listed in [["image", "a"], ["a", "image"]] {
        let after_others = ["cast", "zScore"]
            .map(|name| json!([{name: if name == "cast" { json!("float32") } else { json!({}) }}, {"resize": 4}]));
        for steps in [widen(), json!([{"randomResizedCrop": 4}])].into_iter().chain(after_others) {
            let error = assert_error(transform(&data, &listed, steps), InvalidOption, "say which with with_roles");
            assert!(error.to_string().contains("\"a\""), "{error}");
        }
    }
    assert_json!(after(&data, &["a"], widen())["a"], BLENDED);
    assert_json!(after(&data, &["image", "a"], json!([{"randomFlip": {"p": 1}}]))["a"], [[[100, 0]]]);
    for (role, expected) in [("image", BLENDED), ("mask", KEPT)] {
        let stated = call(&data, "withRoles", json!({"a": role})).unwrap();
        assert_json!(after(&stated, &["image", "a"], widen())["a"], expected);
    }
}

#[test]
fn every_step_that_moves_fields_refuses_unequal_sizes() {
    let data = arrays([("image", one(&[6, 8, 3], |_| 0u8)), ("mask", one(&[8, 6], |_| 0u8))]);
    for step in [
        json!({"resize": 2}),
        json!({"centerCrop": 2}),
        json!({"randomCrop": 2}),
        json!({"randomResizedCrop": 2}),
        json!({"randomFlip": {}}),
    ] {
        assert_error(
            transform(&data, &["image", "mask"], json!([step])),
            InvalidData,
            "\"image\" is [6, 8] and \"mask\" is [8, 6]",
        );
    }
}

#[test]
fn steps_for_intensities_spare_masks_boxes_and_points_unless_one_is_listed_alone() {
    let of = |shape: &[usize]| one(shape, |at| 10 + 20 * at as u8);
    let data =
        arrays([("image", of(&[1, 2, 3])), ("mask", of(&[1, 2])), ("boxes", of(&[1, 4])), ("points", of(&[1, 2]))]);
    let (before, listed) = (fields(&data), ["mask", "boxes", "image", "points"]);
    let steps = [
        json!({"colorJitter": {"brightness": [2, 2]}}),
        json!({"normalize": {"mean": 1}}),
        json!({"zScore": {}}),
        json!({"rescale": {}}),
    ];
    for step in &steps {
        let result = after(&data, &listed, json!([step]));
        assert_eq!(listed.map(|name| result[name] != before[name]), [false, false, true, false], "{step}");
    }
    for step in &steps[1..] {
        assert_ne!(after(&data, &["mask"], json!([step]))["mask"], before["mask"], "{step}");
        assert_error(
            transform(&data, &["mask", "boxes"], json!([step])),
            InvalidOption,
            "would change none of its fields",
        );
    }
    let cast = whole(&transform(&data, &listed, json!([{"cast": "int16"}])).unwrap()).unwrap();
    assert_eq!(listed.map(|name| cast.tensor(name).unwrap().dtype()), [DType::Int16; 4]);
}

#[test]
fn z_score_changes_a_second_scan_of_integers_too() {
    let scan = || one(&[1, 1, 1, 3], |at| 5 * at as i16);
    let result = after(
        &arrays([("t1", scan()), ("t2", scan()), ("seg", scan())]),
        &["t1", "t2", "seg"],
        json!([{"zScore": {}}]),
    );
    assert_json!(["t1", "t2", "seg"].map(|name| &result[name][0][0][0][0]), [[-1, 0, 1], [-1, 0, 1], [0, 5, 10]]);
}

#[test]
fn text_is_refused_and_sound_is_not_moved_beside_other_fields() {
    let text = csv("t\nword\n", json!({})).unwrap();
    assert_eq!(text.schema().unwrap()[0].role(), Text);
    for step in [json!({"resize": 2}), json!({"zScore": {}})] {
        assert_error(transform(&text, &["t"], json!([step])), InvalidOption, "\"t\" holds text");
    }
    let data = call(&arrays([("image", edge()), ("a", edge())]), "withRoles", json!({"a": "audio"})).unwrap();
    for listed in [["image", "a"], ["a", "image"]] {
        assert_error(transform(&data, &listed, widen()), InvalidOption, "cannot move the sound \"a\"");
        assert_json!(after(&data, &listed, json!([{"rescale": {}}]))["a"], [[[0, 1]]]);
    }
}

#[test]
fn a_cast_within_a_transform_changes_no_role() {
    let data = arrays([("image", edge()), ("a", one(&[1, 2], |at| 100 * at as i32))]);
    let steps = json!([{"cast": "float32"}, {"resize": [1, 4]}]);
    assert_json!(after(&data, &["image", "a"], steps), {"image": BLENDED, "a": KEPT});
}

#[test]
fn boxes_and_points_land_where_their_marked_pixel_does() {
    let (x, y) = (7, 4);
    let corner = |at: usize| [x, y][at % 2] as f32;
    let data = arrays([
        ("mask", one(&[10, 12], |at| u8::from(at == 12 * y + x))),
        ("boxes", one(&[1, 4], |at| (corner(at) as usize + at / 2) as i32)),
        ("points", one(&[1, 2], corner)),
    ]);
    // Nearest neighbour puts an edge up to half a pixel from where it truly lies.
    for (steps, tolerance) in [
        (json!([{"resize": [20, 36]}]), 0.0),
        (json!([{"centerCrop": [4, 6]}]), 0.0),
        (json!([{"centerCrop": [15, 17]}]), 0.0),
        (json!([{"randomCrop": {"size": 11, "padding": [3, 1, 2, 4]}}]), 0.0),
        (json!([{"randomFlip": {}}]), 0.0),
        (json!([{"randomFlip": {"axes": [0, 1]}}]), 0.0),
        (json!([{"randomResizedCrop": {"size": [40, 50], "scale": [0.3, 1]}}]), 0.501),
        (json!([{"randomFlip": {}}, {"randomCrop": {"size": 9, "padding": 2}}, {"resize": 27}]), 0.0),
    ] {
        let batches =
            [whole(&transform(&repeated(&data, 50), &["points", "mask", "boxes"], steps.clone()).unwrap()).unwrap()];
        let (width, mut seen) = (batches[0].tensor("mask").unwrap().shape()[2], 0);
        assert_eq!(batches[0].tensor("boxes").unwrap().dtype(), DType::Float32);
        for ((mask, edges), point) in
            rows(&batches, "mask").iter().zip(rows(&batches, "boxes")).zip(rows(&batches, "points"))
        {
            let (Some(first), Some(last)) =
                (mask.iter().position(|&label| label > 0.0), mask.iter().rposition(|&label| label > 0.0))
            else {
                assert!((edges[2] - edges[0]) * (edges[3] - edges[1]) < 1e-3, "{steps}: {edges:?} should be empty");
                continue;
            };
            let marked = [first % width, first / width, last % width + 1, last / width + 1].map(|edge| edge as f64);
            // A point is a pixel's column and row, so where that pixel grows, it is the first of the new ones.
            let mut pairs = edges.iter().chain(&point).zip(marked.iter().chain(&marked[..2]));
            assert!(pairs.all(|(a, b)| (a - b).abs() <= tolerance), "{steps}: {edges:?} and {point:?}, not {marked:?}");
            seen += 1;
        }
        assert!(seen > 25, "{steps}");
    }
}

#[test]
fn boxes_and_points_are_clipped_to_their_picture_and_need_it_listed() {
    let data = arrays([
        ("image", one(&[8, 8], |_| 0u8)),
        ("boxes", one(&[1, 4], |at| [0, 3, 8, 7][at])),
        ("points", one(&[1, 2], |at| [0, 7][at])),
    ]);
    let crop = || json!([{"centerCrop": 4}]);
    let result = after(&data, &["image", "boxes", "points"], crop());
    assert_json!([&result["boxes"], &result["points"]], [[[[0, 1, 4, 4]]], [[[0, 3]]]]);
    for name in ["boxes", "points"] {
        assert_error(transform(&data, &[name], crop()), InvalidOption, "only if their image is listed too");
    }
}

#[test]
fn a_stated_role_holds_through_a_function_by_the_name_of_its_field() {
    let data =
        call(&arrays([("mask", edge()), ("a", edge())]), "withRoles", json!({"mask": "image", "a": "mask"})).unwrap();
    let reordered = data
        .map(|fields, _| {
            fields.reverse();
            Ok(())
        })
        .unwrap();
    assert!(reordered.schema().is_none());
    assert_json!(after(&mapped(&reordered), &["mask", "a"], widen()), {"mask": BLENDED, "a": KEPT});
}

#[test]
fn channels_are_last_unless_only_the_first_axis_is_short_or_a_step_has_put_them_elsewhere() {
    let shape = |shape: &[usize], steps| {
        let data = transform(&arrays([("x", one(shape, |_| 0u8))]), &["x"], steps).unwrap();
        whole(&data).unwrap().tensor("x").unwrap().shape()[1..].to_vec()
    };
    for (given, cropped) in
        [([8, 9, 3], [6, 7, 3]), ([4, 8, 9], [4, 6, 7]), ([3, 8, 4], [6, 7, 4]), ([5, 8, 9], [6, 7, 9])]
    {
        assert_eq!(shape(&given, json!([{"centerCrop": [6, 7]}])), cropped);
    }
    assert_eq!(shape(&[8, 2, 3], json!([{"channelsFirst": {}}, {"centerCrop": [6, 7]}])), [3, 6, 7]);
    assert_eq!(shape(&[3, 8, 9], json!([{"centerCrop": 2}, {"resize": [6, 7]}])), [3, 6, 7]);
    let volume = arrays([("x", one(&[2, 1, 1, 2], |_| 0u8))]);
    assert_json!(after(&volume, &["x"], json!([{"normalize": {"mean": [1, 2]}}]))["x"], [[[[[-1, -1]]], [[[-2, -2]]]]]);
}

#[test]
fn random_steps_in_separate_transforms_draw_different_numbers_for_one_sample() {
    let data = arrays([("a", one(&[1, 200], |at| at as u8)), ("b", one(&[1, 200], |at| at as u8))]);
    let crop = |data: &Dataset, listed: &[&str]| transform(data, listed, json!([{"randomCrop": 1}])).unwrap();
    let agreements = |data: Dataset| {
        let draw = |seed| shown(&data.sample(0, &Context::new(0, Random::new(Key::EMPTY.with(seed)))).unwrap());
        (0..100).map(draw).filter(|sample| sample["a"] == sample["b"]).count()
    };
    assert_eq!(agreements(crop(&data, &["a", "b"])), 100);
    assert!(agreements(crop(&crop(&data, &["a"]), &["b"])) < 5);
    assert!(agreements(crop(&mapped(&crop(&data, &["a"])), &["b"])) < 5);
}

#[test]
fn color_jitter_takes_one_channel_of_integers_beside_colours_only_once_its_role_is_known() {
    let data = arrays([("image", one(&[1, 2, 3], |_| 8u8)), ("gt", edge())]);
    let halve = || json!([{"colorJitter": {"brightness": [0.5, 0.5]}}]);
    assert_error(transform(&data, &["image", "gt"], halve()), InvalidOption, "say which with with_roles");
    for (role, expected) in [("mask", 100), ("image", 50)] {
        let stated = call(&data, "withRoles", json!({"gt": role})).unwrap();
        assert_json!(after(&stated, &["image", "gt"], halve())["gt"], [[[0, expected]]]);
    }
}

#[test]
fn a_role_in_one_part_of_a_concatenation_holds_in_all_and_two_roles_are_refused() {
    let plain = arrays([("image", edge()), ("a", edge())]);
    let stated = |role: &str| call(&plain, "withRoles", json!({"a": role})).unwrap();
    for parts in
        [[stated("mask"), plain.clone()], [mapped(&plain), stated("mask")], [mapped(&stated("mask")), plain.clone()]]
    {
        let joined = Dataset::concat(&parts).unwrap();
        assert_json!(after(&joined, &["image", "a"], widen())["a"], [KEPT[0], KEPT[0]]);
    }
    assert_error(
        Dataset::concat(&[stated("mask"), stated("image")]),
        InvalidData,
        "\"a\" has the role \"mask\" in one",
    );
}

#[test]
fn a_queue_takes_the_field_of_its_label_sampler_for_a_mask_and_scans_of_mixed_types_for_volumes() {
    let files = [nifti([2; 3], |_| 1i16), nifti([2; 3], |_| 1u8), nifti([2; 3], |_| 1u8), nifti([2; 3], |_| 1u8)];
    let listing = Listing { fields: vec!["t1".into(), "gt".into()], counts: vec![None; 2], ..Listing::default() };
    let files = named(&files.map(|file| ("a.nii", file))).with_listing(listing);
    let options = json!({"patchSize": 2, "maxLength": 2, "samplesPerVolume": 1, "sampler": {"label": "gt"}});
    let schema = open("PatchQueue", files, options).unwrap().schema().unwrap();
    assert_eq!([0, 1].map(|at| (schema[at].dtype, schema[at].role())), [(DType::Int32, Volume), (DType::Uint8, Mask)]);
}
