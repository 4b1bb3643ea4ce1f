//! The patch queue.

use std::collections::BTreeSet;

use batchline_core::{
    ErrorKind::*,
    Result,
    dataset::Dataset,
    file::Listing,
    format::IDENTITY,
    options::DataLoaderOptions,
    patch::QueuePlan,
    tensor::{Batch, DType},
};
use batchline_tests::disk::{gzip, loader};
use serde_json::{Value, json};

use crate::{files::*, support::*};

/// `files` holds each subject's `fields` in turn.
fn counted(fields: &[&str], files: &[Vec<u8>], counts: Vec<Option<u64>>, options: Value) -> Result<Dataset> {
    let listing = Listing { fields: fields.iter().map(|&name| name.into()).collect(), counts, ..Listing::default() };
    let files = named(&files.iter().map(|file| ("a.nii", file)).collect::<Vec<_>>()).with_listing(listing);
    open("PatchQueue", files, merged(json!({"patchSize": 2, "maxLength": 8, "samplesPerVolume": 4}), options))
}

fn queue(fields: &[&str], files: &[Vec<u8>], options: Value) -> Result<Dataset> {
    counted(fields, files, vec![None; files.len() / fields.len()], options)
}

/// Each voxel tells where it is, and whose.
fn subjects(count: usize, size: [usize; 3]) -> Vec<Vec<u8>> {
    (0..count).map(|subject| nifti(size, |[_, x, y, z]| address([subject, x, y, z]))).collect()
}

fn plain(count: usize, options: Value) -> Result<Dataset> {
    queue(&["t1"], &subjects(count, [6; 3]), options)
}

fn all(queue: Result<Dataset>) -> Result<Vec<Batch>> {
    epoch(&queue?, batches_of(1000))
}

/// `count` patches of one subject, whose field is `t1`.
fn draws(file: &[u8], count: u64, options: Value) -> Vec<Batch> {
    all(queue(&["t1"], &[file.into()], merged(options, json!({"samplesPerVolume": count, "maxLength": 1000})))).unwrap()
}

fn owners(batches: &[Batch]) -> Vec<f64> {
    rows(batches, "subject").concat()
}

fn sorted<T: PartialOrd>(mut items: Vec<T>) -> Vec<T> {
    items.sort_by(|a, b| a.partial_cmp(b).unwrap());
    items
}

#[test]
fn a_patch_holds_the_voxels_of_its_location_and_subject() {
    let mut files = subjects(3, [7, 5, 6]);
    files[1] = gzip(&files[1]);
    let batches = all(queue(&["t1"], &files, json!({"patchSize": [3, 2, 4]}))).unwrap();
    assert_eq!(batches[0].tensor("t1").unwrap().shape(), [12, 1, 3, 2, 4]);
    for ((patch, location), owner) in
        rows(&batches, "t1").into_iter().zip(rows(&batches, "location")).zip(owners(&batches))
    {
        let [x, y, z, ends @ ..] = [0, 1, 2, 3, 4, 5].map(|at| location[at] as usize);
        assert_eq!(ends, [x + 3, y + 2, z + 4]);
        assert_eq!(
            patch,
            numbers(&volume([1, 3, 2, 4], |[_, i, j, k]| address([owner as usize, x + i, y + j, z + k])))
        );
    }
}

#[test]
fn uniform_starts_reach_from_0_to_the_size_less_the_patch_all_alike() {
    let starts = rows(&draws(&nifti([5, 2, 3], address), 8000, json!({})), "location");
    for (axis, places) in [4, 1, 2].into_iter().enumerate() {
        let counts = tally(starts.iter().map(|start| start[axis]), places);
        assert!(counts.iter().all(|count| (count * places).abs_diff(8000) < 640), "{counts:?}");
    }
}

#[test]
fn labels_come_in_their_shares_however_rare_and_with_no_shares_all_labelled_voxels_are_alike() {
    let seg = nifti([12; 3], |[_, x, y, z]| if x == 5 && y == 5 && z < 8 { 1 } else { 2 * u8::from(x > 7) });
    let centres = |sampler| {
        tally(
            rows(&draws(&seg, 10_000, json!({"patchSize": 3, "sampler": sampler})), "t1").iter().map(|patch| patch[13]),
            3,
        )
    };
    let even = centres(json!({"label": "t1", "probabilities": {"0": 1, "1": 1}}));
    assert!(even[0] + even[1] == 10_000 && even[1].abs_diff(5000) < 200, "{even:?}");
    // 7 voxels of label 1 can be centres, and 300 of label 2.
    let alike = centres(json!({"label": "t1"}));
    assert!(alike[0] == 0 && alike[1].abs_diff(10_000 * 7 / 307) < 60, "{alike:?}");
}

#[test]
fn weights_draw_centres_in_proportion_and_never_one_whose_patch_would_not_fit() {
    let map = nifti([6; 3], |place| match place {
        [_, 2, 2, 2] => 1f32,
        [_, 4, 3, 2] => 3.0,
        [_, 1 | 5, 2, 2] => 99.0,
        _ => 0.0,
    });
    let starts = rows(&draws(&map, 4000, json!({"patchSize": 4, "sampler": {"weights": "t1"}})), "location");
    let [near, far] = [[0, 0, 0, 4, 4, 4], [2, 1, 0, 6, 5, 4]]
        .map(|place| starts.iter().filter(|start| **start == place.map(f64::from)).count());
    assert!(near + far == 4000 && near.abs_diff(1000) < 100, "{near} and {far}");
}

#[test]
fn a_map_that_cannot_be_drawn_from_is_an_error_that_names_the_subject_and_says_why() {
    let (corner, weights) = (nifti([6; 3], |place| f32::from(place == [0; 4])), || json!({"weights": "map"}));
    for (map, sampler, words) in [
        (corner.clone(), json!({"label": "map"}), "\"map\" has nothing to draw, or has it only so near the edge"),
        (
            corner,
            json!({"label": "map", "probabilities": {"0": 1, "1": 1}}),
            "\"map\" has the label 1 only so near the edge",
        ),
        (nifti([6; 3], |_| 0f32), weights(), "\"map\" has nothing to draw"),
        (nifti([6; 3], |[_, x, ..]| x as f32 - 3.0), weights(), "\"map\" has the weight -2"),
        (nifti([6; 3], |_| f32::NAN), weights(), "\"map\" has the weight NaN"),
    ] {
        let drawn = all(queue(&["map"], &[nifti([6; 3], |_| 1f32), map], json!({"patchSize": 3, "sampler": sampler})));
        assert!(assert_error(drawn, InvalidData, words).to_string().contains("subject 1"));
    }
}

#[test]
fn every_epoch_has_exactly_the_count_of_each_subject_also_where_the_queue_is_shorter_than_that() {
    for (counts, max_length) in [(vec![1, 0, 50], 8), (vec![30; 4], 50), (vec![8, 8], 1)] {
        let own = counts.iter().map(|&count| Some(count as u64)).collect();
        let data = counted(&["t1"], &subjects(counts.len(), [6; 3]), own, json!({"maxLength": max_length})).unwrap();
        assert_eq!(data.len(), Some(counts.iter().sum::<usize>() as u64));
        let loader = loader(&data, batches_of(7)).unwrap();
        for _ in 0..3 {
            assert_eq!(tally(owners(&Vec::from_iter(loader.iter().map(Result::unwrap))), counts.len()), counts);
        }
    }
}

#[test]
fn the_two_switches_shuffle_the_subjects_and_the_patches_within_a_filling() {
    let order = |subjects, patches| {
        owners(&all(plain(6, json!({"shuffleSubjects": subjects, "shufflePatches": patches}))).unwrap())
    };
    let (neither, patches, subjects) = (order(false, false), order(false, true), order(true, false));
    assert_eq!(neither, Vec::from_iter((0..24).map(|at| f64::from(at / 4))));
    assert_eq!(patches.chunks(8).flat_map(|filling| sorted(filling.into())).collect::<Vec<_>>(), neither);
    assert!(subjects.chunks(4).all(|run| run == [run[0]; 4]));
    assert!(patches != neither && subjects != neither);
}

#[test]
fn patches_follow_the_seed_whatever_the_factor_differ_by_epoch_and_resume_from_every_place() {
    let data = plain(5, json!({})).unwrap();
    let start = |options| loader(&data, options).unwrap();
    let patches =
        |batches: &mut dyn Iterator<Item = Result<Batch>>| rows(&Vec::from_iter(batches.map(Result::unwrap)), "t1");
    let unbroken = start(batches_of(3));
    let (first, second) = (patches(&mut unbroken.iter()), patches(&mut unbroken.iter()));
    assert_ne!(sorted(first.concat()), sorted(second.concat()));
    for factor in [0.1, 4.0] {
        assert_eq!(rows(&all(plain(5, json!({"prefetchFillingSubjectFactor": factor}))).unwrap(), "t1"), first);
    }
    for taken in 1..7 {
        let (broken, resumed) = (start(batches_of(3)), start(3.into()));
        (0..taken).for_each(|_| drop(broken.next_batch().unwrap()));
        resumed.restore(&broken.save().unwrap()).unwrap();
        assert_eq!(patches(&mut resumed.iter()), first[3 * taken..]);
        assert_eq!(patches(&mut resumed.iter()), second);
    }
}

#[test]
fn ranks_take_equal_steps_and_between_them_each_patch_once() {
    let (data, mut seen) = (plain(5, json!({})).unwrap(), Vec::new());
    assert_error(epoch(&data, DataLoaderOptions::default().rank(0).world_size(3)), InvalidOption, "seed");
    for rank in 0..3 {
        let batches = epoch(&data, batches_of(2).rank(rank).world_size(3)).unwrap();
        assert_eq!(batches.len(), 4);
        seen.extend(batches.chunks(1).flat_map(|batch| rows(batch, "t1").into_iter().take(batch[0].valid)));
    }
    assert_eq!(sorted(seen), sorted(rows(&all(Ok(data)).unwrap(), "t1")));
}

#[test]
fn an_image_and_its_label_map_are_flipped_together() {
    let subject = [nifti([3; 3], |place| address(place) as f32), nifti([3; 3], address)];
    let steps = json!([{"randomFlip": {"axes": [1, 2, 3]}}, {"cast": "int32"}]);
    let files: Vec<_> = subject.into_iter().cycle().take(2 * 64).collect();
    let batches =
        all(queue(&["t1", "seg"], &files, json!({"patchSize": 3, "samplesPerVolume": 1, "transform": {"t1": steps}})))
            .unwrap();
    assert_eq!(rows(&batches, "t1"), rows(&batches, "seg"));
    assert_eq!(BTreeSet::from_iter(values::<i32>(&batches[0], "seg").chunks(27)).len(), 8);
}

#[test]
fn z_score_and_rescale_go_by_the_whole_volume_not_by_the_patch() {
    let check = |step: Value, expected: fn(f64) -> f64| {
        let batches =
            draws(&nifti([101, 1, 1], |[_, x, ..]| x as u8), 300, json!({"patchSize": 1, "transform": {"t1": [step]}}));
        for (patch, start) in rows(&batches, "t1").iter().zip(rows(&batches, "location")) {
            assert!((patch[0] - expected(start[0])).abs() < 1e-6, "{step}");
        }
    };
    check(json!({"zScore": {}}), |x| (x - 50.0) / f64::sqrt(101.0 * 102.0 / 12.0));
    check(json!({"rescale": {}}), |x| x / 100.0);
    check(json!({"rescale": {"percentiles": [10, 60.5], "range": [-1, 1]}}), |x| {
        2.0 * (x.clamp(10.0, 60.5) - 10.0) / 50.5 - 1.0
    });
}

#[test]
fn a_subject_that_cannot_work_is_named_whether_its_header_or_its_voxels_show_it() {
    let (good, dot, mut moved) = (nifti([6; 3], address), nifti([1; 3], address), IDENTITY);
    moved[3] = 5.0;
    let cut = |file: &[u8], by| file[..file.len() - by].to_vec();
    for (seg, t1, kind, words) in [
        (nifti([6, 6, 5], address), &good, InvalidData, "\"seg\" has the size [6, 6, 5], but \"t1\" has [6, 6, 6]"),
        (nifti_at(&volume([1, 6, 6, 6], address), &moved), &good, InvalidData, "different affines"),
        (dot.clone(), &dot, InvalidData, "a patch of [2, 2, 2] does not fit in its volume of [1, 1, 1]"),
        (cut(&good, 1), &good, Format, "cut short"),
        (cut(&gzip(&good), 3), &good, Format, "cut short"),
    ] {
        let files = [&good, &good, t1, &seg].map(|file| ("a.nii", file));
        // On demand, only the first subject's headers are read beforehand.
        for is_on_demand in [false, true] {
            let listing = Listing {
                fields: vec!["t1".into(), "seg".into()],
                counts: vec![None; 2],
                is_on_demand,
                ..Listing::default()
            };
            let options = json!({"patchSize": 2, "maxLength": 8, "samplesPerVolume": 4});
            let error =
                assert_error(all(open("PatchQueue", named(&files).with_listing(listing), options)), kind, words);
            assert!(error.to_string().contains("subject 1"), "{error}");
        }
    }
}

#[test]
fn options_that_cannot_work_are_refused_at_once() {
    for (options, words) in [
        (json!({"maxLength": 0}), "max_length: expected a whole number"),
        (json!({"patchSize": [2, 2]}), "one whole number, or 3"),
        (json!({"prefetchFillingSubjectFactor": 0}), "prefetch_filling_subject_factor: expected a number above 0"),
        (json!({"sampler": {"label": "seg"}}), "sampler names \"seg\""),
        (json!({"sampler": {"label": "t1", "probabilities": {"1": -1}}}), "negative"),
        (json!({"transform": {"t1": [{"randomFlip": {"axes": [0]}}]}}), "axis 0 is its channels"),
    ] {
        assert_error(plain(1, options), InvalidOption, words);
    }
    let no_count = open("PatchQueue", named(&[("a.nii", "")]), json!({"patchSize": 2, "maxLength": 8}));
    assert_error(no_count, InvalidOption, "needs samplesPerVolume");
    assert_error(plain(0, json!({})), InvalidOption, "at least one subject");
    assert_error(epoch(&plain(4, json!({})).unwrap(), batches_of(1).memory_limit(500)), Memory, "memory_limit is 500");
}

#[test]
fn subjects_that_were_saved_in_different_types_give_one_that_holds_them_all_but_must_have_equal_channels() {
    let [uint8, int16, int32, float32] =
        [nifti([2; 3], |_| 7u8), nifti([2; 3], |_| 7i16), nifti([2; 3], |_| 7i32), nifti([2; 3], |_| 7f32)];
    for (files, dtype) in
        [([&uint8, &int16], DType::Int32), ([&int16, &float32], DType::Float32), ([&int32, &float32], DType::Float64)]
    {
        let batches = all(queue(&["t1"], &files.map(Vec::clone), json!({}))).unwrap();
        let t1 = batches[0].tensor("t1").unwrap();
        assert_eq!((t1.dtype(), numbers(t1)), (dtype, vec![7.0; 64]));
    }
    let files = [uint8, nifti_at(&volume([3, 2, 2, 2], address), &IDENTITY)];
    assert_error(queue(&["t1"], &files, json!({})), InvalidData, "subject 1: \"t1\" has 3 channels");
}

#[test]
fn prefetch_subjects_is_not_rounded_up_by_the_error_of_a_float() {
    let data =
        plain(1, json!({"prefetchFillingSubjectFactor": 1.1, "maxLength": 100, "samplesPerVolume": 10})).unwrap();
    assert_eq!(data.about::<QueuePlan>().unwrap().prefetch_subjects, 11);
}

#[test]
fn plain_values_go_into_each_patch_of_their_subject_and_must_be_alike_in_all() {
    let queue = |values: [Value; 2]| {
        let listing = Listing {
            fields: vec!["t1".into()],
            counts: vec![None; 2],
            values: values.iter().map(parsed).collect(),
            ..Listing::default()
        };
        let files = named(&[0, 1].map(|_| ("a.nii", nifti([1; 3], |_| 0u8)))).with_listing(listing);
        open(
            "PatchQueue",
            files,
            json!({"patchSize": 1, "maxLength": 4, "samplesPerVolume": 2, "shuffleSubjects": false, "shufflePatches": false}),
        )
    };
    let data = queue([json!({"id": "a", "age": 40}), json!({"age": 51.5, "id": {"value": "b.c"}})]).unwrap();
    assert_json!(fields(&data.select(&["id", "age"]).unwrap()), {"id": ["a", "a", "b.c", "b.c"], "age": [40, 40, 51.5, 51.5]});
    assert_error(
        queue([json!({"id": "a"}), json!({"id": 1})]),
        InvalidData,
        "subject 1: \"id\" is missing here or in subject 0, or is of another kind",
    );
    assert_error(queue([json!({"subject": 1}), json!({"subject": 2})]), InvalidData, "the name of another field");
}
