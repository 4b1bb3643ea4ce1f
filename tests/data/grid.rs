//! Patches on a grid, putting them together again, and NIfTI files.

use batchline_core::{
    ErrorKind::*,
    Result,
    dataset::Dataset,
    format::{self, Affine, Opening, Volume},
    patch::{
        Aggregation, GridAggregator,
        OverlapMode::{self, *},
        Reduction,
    },
    tensor::{Batch, DType, Tensor},
};
use batchline_tests::disk::gzip;
use serde_json::{Value, json};

use crate::{files::*, support::*};

const AFFINE: Affine = [0., 2., 0., 1., -3., 0., 0., 2., 0., 0., 4., 3., 0., 0., 0., 1.];

fn grid(file: &[u8], options: Value) -> Result<Dataset> {
    by_field("gridPatches", &[("t1", file)], options)
}

fn add(aggregator: &mut GridAggregator, output: &Tensor, batch: &Batch) {
    aggregator.add(output.dtype(), output.shape(), output.bytes(), &values(batch, "location")).unwrap();
}

/// What a model that gives its input back comes to.
fn through(grid: &Dataset, overlap_mode: OverlapMode, reduce: Option<Reduction>) -> Volume {
    let mut aggregator = GridAggregator::new(grid.about().unwrap(), Aggregation { overlap_mode, reduce });
    for batch in epoch(grid, batches_of(3).shuffle(true)).unwrap() {
        add(&mut aggregator, batch.tensor("t1").unwrap(), &batch);
    }
    aggregator.result().unwrap()
}

fn read_nifti(file: &[u8]) -> Result<Volume> {
    Opening::new(named(&[("a.nii", file)]), format::nifti).finish(|_, _, _| Ok(()))
}

fn parts(tensor: &Tensor) -> (DType, &[usize], &[u8]) {
    (tensor.dtype(), tensor.shape(), tensor.bytes())
}

#[test]
fn an_identity_model_gives_its_input_back_edges_included_in_every_mode_and_any_order() {
    for ([x, y, z], size, overlap) in [
        ([9, 8, 7], [4, 5, 7], [2, 4, 0]),
        ([5; 3], [5; 3], [4; 3]),
        ([13, 4, 6], [4; 3], [0; 3]),
        ([11, 7, 3], [3; 3], [2; 3]),
    ] {
        let bytes = volume([1, x, y, z], |[_, x, y, z]| !((x * 31 + y * 7 + z) as u8));
        for t1 in [bytes, volume([2, x, y, z], |place| (address(place) as f32).sin())] {
            for padding in [json!({}), json!({"padding": 9}), json!({"padding": "edge"}), json!({"padding": "reflect"})]
            {
                let grid =
                    grid(&nifti_at(&t1, &AFFINE), merged(padding, json!({"patchSize": size, "patchOverlap": overlap})))
                        .unwrap();
                for mode in [Crop, Average, Hann] {
                    let Volume { tensor, affine } = through(&grid, mode, None);
                    assert_eq!((numbers(&tensor), tensor.shape(), affine), (numbers(&t1), t1.shape(), AFFINE));
                }
            }
        }
    }
}

#[test]
fn padding_is_a_value_the_edge_or_the_mirror_image_and_comes_after_the_transform() {
    let line = |options| {
        let options = merged(options, json!({"patchSize": [1, 1, 7], "patchOverlap": [0, 0, 4]}));
        flat(whole(&grid(&nifti([1, 1, 3], |[.., z]| z as f32 + 1.0), options).unwrap()).unwrap().tensor("t1").unwrap())
    };
    assert_json!(line(json!({"padding": -5})), [-5, -5, 1, 2, 3, -5, -5]);
    assert_json!(line(json!({"padding": "edge"})), [1, 1, 1, 2, 3, 3, 3]);
    assert_json!(line(json!({"padding": "reflect"})), [3, 2, 1, 2, 3, 2, 1]);
    assert_json!(line(json!({"padding": 7, "transform": {"t1": [{"zScore": {}}]}})), [7, 7, -1, 0, 1, 7, 7]);
    assert_error(
        grid(&nifti([2; 3], |_| 0u8), json!({"patchSize": 2, "padding": -1000})),
        InvalidOption,
        "cannot hold",
    );
}

#[test]
fn where_patches_disagree_crop_takes_the_nearer_average_their_mean_and_hann_leans_to_the_nearer() {
    let grid = grid(&nifti([6, 1, 1], address), json!({"patchSize": [4, 1, 1], "patchOverlap": [2, 0, 0]})).unwrap();
    let line = |overlap_mode| {
        let mut aggregator = GridAggregator::new(grid.about().unwrap(), Aggregation { overlap_mode, reduce: None });
        for batch in epoch(&grid, batches_of(1)).unwrap() {
            add(&mut aggregator, &one(&[1, 4, 1, 1], |_| values::<i32>(&batch, "location")[0] as f32), &batch);
        }
        format!("{:.3?}", numbers(&aggregator.result().unwrap().tensor))
    };
    assert_eq!(line(Crop), "[0.000, 0.000, 0.000, 2.000, 2.000, 2.000]");
    assert_eq!(line(Average), "[0.000, 0.000, 1.000, 1.000, 2.000, 2.000]");
    // The window is 0.345, 0.905, 0.905, 0.345.
    assert_eq!(line(Hann), "[0.000, 0.000, 0.553, 1.447, 2.000, 2.000]");
}

#[test]
fn argmax_keeps_only_the_labels() {
    let label = |[_, x, y, z]: [usize; 4]| ((x + y * z) % 3) as i32;
    let t1 = volume([3, 7, 7, 7], |place| if place[0] as i32 == label(place) { -1f32 } else { -2.0 });
    let grid = grid(&nifti_at(&t1, &AFFINE), json!({"patchSize": 4, "patchOverlap": 2})).unwrap();
    for mode in [Crop, Average, Hann] {
        assert_eq!(parts(&through(&grid, mode, Some(Reduction::Argmax)).tensor), parts(&volume([1, 7, 7, 7], label)));
    }
}

#[test]
fn a_patch_that_was_never_added_an_output_of_another_size_and_a_foreign_location_are_errors() {
    let grid = grid(&nifti([4; 3], address), json!({"patchSize": 2})).unwrap();
    let (mut aggregator, batches) =
        (GridAggregator::new(grid.about().unwrap(), Aggregation::new()), epoch(&grid, batches_of(1)).unwrap());
    batches[1..].iter().for_each(|batch| add(&mut aggregator, batch.tensor("t1").unwrap(), batch));
    assert_error(aggregator.result(), State, "1 of the 8 patches were never added, such as that at [0, 0, 0]");
    let first = batches[0].tensor("t1").unwrap();
    let (dtype, shape, bytes) = parts(first);
    assert_error(aggregator.add(dtype, &[1, 1, 2, 4, 1], bytes, &[0, 0, 0, 2, 2, 2]), InvalidData, "then [2, 2, 2]");
    assert_error(
        aggregator.add(dtype, shape, bytes, &[1, 0, 0, 3, 2, 2]),
        InvalidData,
        "no patch at [1, 0, 0, 3, 2, 2]",
    );
    aggregator.add(dtype, &[0, 1, 2, 2, 2], &[], &[]).unwrap();
    add(&mut aggregator, first, &batches[0]);
    assert_eq!(parts(&aggregator.result().unwrap().tensor), parts(&volume([1, 4, 4, 4], address)));
}

#[test]
fn a_volume_of_any_type_and_several_channels_survives_nifti_plain_and_gzipped() {
    for (at, dtype) in DType::ALL
        .into_iter()
        .filter(|dtype| !matches!(dtype, DType::Bool | DType::Float16 | DType::Bfloat16))
        .enumerate()
    {
        let mut given = Tensor::zeroed(dtype, &[1 + at % 3, 2, 3, 4]).unwrap();
        given.bytes_mut().iter_mut().enumerate().for_each(|(at, byte)| *byte = (at % 113) as u8);
        let file = nifti_at(&given, &AFFINE);
        for file in [gzip(&file), file] {
            let read = read_nifti(&file).unwrap();
            assert_eq!((parts(&read.tensor), read.affine), (parts(&given), AFFINE));
        }
    }
}

#[test]
fn a_nifti_file_that_is_cut_anywhere_is_an_error() {
    let file = nifti([3; 3], address);
    for file in [gzip(&file), file] {
        for end in 0..file.len() {
            assert_error(read_nifti(&file[..end]), Format, "a.nii: ");
        }
    }
}

#[test]
fn infinities_stay_what_they_are_and_spoil_no_other_voxel() {
    let file = nifti([1, 1, 6], |[.., z]| [-f32::INFINITY, 1.0, -f32::INFINITY, 2.0, 3.0, f32::NAN][z]);
    let grid =
        grid(&file, json!({"patchSize": [1, 1, 4], "patchOverlap": [0, 0, 2], "transform": {"t1": [{"zScore": {}}]}}));
    assert_json!(flat(&through(&grid.unwrap(), Average, None).tensor), ["-inf", -1, "-inf", 0, 1, "NaN"]);
}
