//! Decoding images, and the classes that their folders give.

use batchline_core::{
    ErrorKind::*,
    Result,
    dataset::Dataset,
    options::{Pad, Padding},
};
use batchline_tests::disk::loader;
use serde_json::{Value, json};

use crate::{files::*, support::*};

const PHOTOS: [&str; 4] = ["cat/baseline.jpg", "cat/turned.jpg", "dog/lossy.webp", "dog/palette.png"];

fn photo(path: &str) -> Vec<u8> {
    stored(&format!("images/{path}"))
}

fn images(files: &[(impl AsRef<str>, Vec<u8>)]) -> Dataset {
    open("fromImages", named(files), json!({})).unwrap()
}

fn listed(paths: &[&str]) -> Result<Dataset> {
    open("fromImages", named(&paths.iter().map(|path| (path, grey(&[9]))).collect::<Vec<_>>()), json!({}))
}

/// Images at these paths, which spaces divide, below the folder `root`.
fn in_folder(paths: &str, options: Value) -> Result<Dataset> {
    open("fromImages", folders(&[("", &Vec::from_iter(paths.split(' ').map(|path| (path, grey(&[9])))))]), options)
}

#[test]
fn an_image_is_upright_rgb_and_unequal_sizes_are_an_error_unless_they_are_padded() {
    let data = images(&[&PHOTOS.map(|path| (path, photo(path)))[..], &[("dog/grey.png", grey(&[5, 7]))]].concat());
    let batches = epoch(&data, batches_of(1)).unwrap();
    let shapes: Vec<_> = batches.iter().map(|batch| &batch.tensor("image").unwrap().shape()[1..]).collect();
    assert_eq!(shapes, [[61, 83, 3], [70, 50, 3], [75, 64, 3], [52, 45, 3], [1, 2, 3]]);
    assert_eq!(values::<u8>(&batches[4], "image"), [5, 5, 5, 7, 7, 7]);
    assert_error(whole(&data), InvalidData, "pad evens out shapes");
    let pad = Pad { field: "image".into(), padding: Padding { mask: Some("rows".into()), ..Padding::new() } };
    let padded = &epoch(&data, batches_of(5).pad(vec![pad])).unwrap()[0];
    let shapes: Vec<_> = names(padded).into_iter().map(|name| (name, padded.tensor(name).unwrap().shape())).collect();
    assert_json!(shapes, [["image", [5, 75, 83, 3]], ["rows", [5, 75]], ["label", [5]]]);
}

#[test]
fn a_file_that_is_cut_anywhere_in_its_pixels_is_an_error_that_names_it_whatever_the_crop() {
    for (path, file) in PHOTOS.map(|path| (path, photo(path))) {
        // A PNG's last 12 bytes are its end chunk, and a JPEG's last 2 its end marker.
        let last_end = file.len() - if path.ends_with(".png") { 13 } else { 3 };
        let cut: Vec<_> = (0..40).map(|at| (format!("{at}/{path}"), file[..last_end * at / 39].to_vec())).collect();
        let data = transform(&images(&cut), &["image"], json!([{"randomCrop": 1}])).unwrap();
        let batch = &epoch(&data, batches_of(40).max_skipped(40)).unwrap()[0];
        assert_eq!(batch.size(), 0);
        assert_eq!(
            batch.skipped.iter().map(|error| (error.kind(), error.file().unwrap())).collect::<Vec<_>>(),
            cut.iter().map(|(name, _)| (Format, &**name)).collect::<Vec<_>>()
        );
    }
}

#[test]
fn a_crop_of_a_jpeg_is_that_part_of_the_whole_and_bytes_between_its_segments_do_no_harm() {
    let file = photo(PHOTOS[0]);
    let data = [[&file[..20], &[0, 7, 0xff], &file[20..]].concat(), file]
        .map(|file| repeated(&images(&[("a.jpg", file)]), 60));
    for size in [[1, 1], [16, 17], [33, 2], [60, 60]] {
        let crops = |data: &Dataset| {
            let cropped = transform(data, &["image"], json!([{"randomCrop": {"size": size, "padding": 2}}]));
            values::<u8>(&whole(&cropped.unwrap()).unwrap(), "image")
        };
        assert!(crops(&data[0]) == crops(&data[1]), "{size:?}");
    }
}

#[test]
fn three_damaged_files_in_100_are_skipped_and_reported_and_one_more_than_allowed_is_an_error() {
    let file = |at: u8| (format!("{at}.jpg"), if at % 40 == 7 { photo(PHOTOS[0])[..900].into() } else { grey(&[at]) });
    let data =
        transform(&images(&Vec::from_iter((0..100).map(file))), &["image"], json!([{"resize": [2, 2]}])).unwrap();
    let batches = epoch(&data, batches_of(16).max_skipped(3)).unwrap();
    assert_eq!(
        rows(&batches, "image"),
        Vec::from_iter((0..100).filter(|at| at % 40 != 7).map(|at| [f64::from(at); 12]))
    );
    let skipped = batches.iter().flat_map(|batch| &batch.skipped).map(|error| error.file().unwrap());
    assert_eq!(Vec::from_iter(skipped), ["7.jpg", "47.jpg", "87.jpg"]);
    assert_error(
        epoch(&data, batches_of(16).max_skipped(2)),
        Format,
        "sample 87 (87.jpg): the JPEG of 900 bytes is damaged or cut short",
    );
}

#[test]
fn a_format_that_is_not_read_and_an_image_over_the_pixel_limit_are_reported() {
    let mut huge = photo(PHOTOS[0]);
    let frame = huge.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    huge[frame + 5..frame + 9].fill(0xfe);
    for (file, words) in [
        (b"\0\0\0\x18ftypheic".into(), "this image is HEIC, which is not read"),
        (b"<html>Not found".into(), "a web page"),
        (png([60_000; 2], 8, GREY, &[0]), "60000 × 60000 pixels, which is over the limit"),
        (huge, "65278 × 65278 pixels, which is over the limit"),
    ] {
        assert_error(whole(&images(&[("a.heic", file)])), Format, words);
    }
}

#[test]
fn classes_come_from_the_folders_however_those_are_nested() {
    let labelled = |data: Result<Dataset>| {
        let data = data.unwrap();
        let show = |(at, label): (u64, i32)| {
            format!("{}: {}", data.name(at).unwrap(), data.vocabulary().classes[label as usize])
        };
        (0..).zip(values(&whole(&data).unwrap(), "label")).map(show).collect::<Vec<_>>()
    };
    let plain = |paths| in_folder(paths, json!({}));
    assert_eq!(
        labelled(plain("b/1.png a/old/2.png B/3.png a/.hidden/4.png notes.TXT")),
        ["B/3.png: B", "a/old/2.png: a", "b/1.png: b"]
    );
    assert_eq!(labelled(plain("a/images/1.png b/images/2.png")), ["a/images/1.png: a", "b/images/2.png: b"]);
    for flat in [plain("2.png 1.png"), listed(&["x/2.png", "x/1.png"])].map(Result::unwrap) {
        assert_json!((names(&whole(&flat).unwrap()), &flat.vocabulary().classes), [["image"], []]);
    }
    assert_eq!(labelled(in_folder("1.png", json!({"classes": ["a", "root"]}))), ["1.png: root"]);
    assert_eq!(labelled(listed(&["z/b/1", "a/2"])), ["z/b/1: b", "a/2: a"]);
    let data = in_folder("a/x/1.png b/y/2.png", json!({"classes": ["c", "b", "a"]})).unwrap();
    assert_json!((&fields(&data)["label"], &data.vocabulary().classes), [[2, 1], ["c", "b", "a"]]);
    assert_error(
        in_folder("a/1.png", json!({"classes": ["b"]})),
        InvalidData,
        "root/a/1.png: none of its folders is among classes",
    );
    assert_error(plain("a/1.png 2.png"), InvalidData, "root/2.png: it lies beside");
    assert_eq!(plain("license/1.png id/2.png LICENSE").unwrap().vocabulary().classes, ["id", "license"]);
    for paths in ["a/2023/1.png b/2024/2.png", "train/a/1.png test/2.png"] {
        assert_error(plain(paths), InvalidData, "give classes");
    }
    assert_error(plain("a/Thumbs.db"), InvalidData, "root has no images");
}

#[test]
fn a_checkpoint_follows_the_relative_names_of_the_images() {
    let start = |paths: [&str; 2]| loader(&listed(&paths).unwrap(), batches_of(1)).unwrap();
    let saved = start(["x/a/1.png", "x/b/2.png"]).save().unwrap();
    start(["y/z/a/1.png", "y/z/b/2.png"]).restore(&saved).unwrap();
    assert_error(start(["x/a/1.png", "x/b/3.png"]).restore(&saved), Checkpoint, "other data");
}

#[test]
fn the_folders_of_splits_are_neither_merged_nor_taken_for_classes_unless_classes_is_given() {
    let in_folders = |folders: &str, options| in_folder(&(folders.replace(' ', "/1.png ") + "/1.png"), options);
    for (folders, named) in [
        ("train/a val/b", r#""train/", "val/""#),
        ("trainval test", r#""test/", "trainval/""#),
        ("train holdout", r#""holdout/", "train/""#),
        ("Train Test", r#""Test/", "Train/""#),
        ("data/seg_train/a data/seg_test/a data/seg_pred", r#""data/seg_test/", "data/seg_train/""#),
        ("training_set/a test1/a", r#""test1/", "training_set/""#),
        ("train2017 val2017", r#""train2017/", "val2017/""#),
        ("a/train a/valid b/train", r#""a/train/", "a/valid/""#),
        ("train/a train/b unlabelled", r#""train/""#),
    ] {
        assert_error(
            in_folders(folders, json!({})),
            InvalidData,
            &format!("open each of {named} on its own (in an archive, with the option folder), or give classes"),
        );
    }
    assert_error(listed(&["train/1.png", "test/1.png"]), InvalidData, "splits");
    assert_eq!(in_folders("train/a val/b", json!({"classes": ["a", "b"]})).unwrap().len(), Some(2));
    for classes in ["bus train truck", "bullet_train test_tube valley", "invalid valid"] {
        assert_eq!(in_folders(classes, json!({})).unwrap().vocabulary().classes.join(" "), classes);
    }
}
