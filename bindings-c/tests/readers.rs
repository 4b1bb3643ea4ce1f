//! The readers over paths, as a Rust program calls them.

use std::path::{Path, PathBuf};

use batchline::{
    ErrorKind, format::FromImages, from_images, from_npy, from_tar, get, open, patch::PatchQueue, steps, transform::*,
};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests").join(name)
}

#[test]
fn files_are_named_by_a_path_a_pattern_a_list_or_a_field() {
    assert_eq!(from_images(fixture("images")).unwrap().len(), Some(4));
    assert_eq!(from_images(fixture("images/cat/*.jpg")).unwrap().len(), Some(2));
    let (one, two) = (from_tar(fixture("files/masks.tar")), from_tar(vec![fixture("files/masks.tar"); 2]));
    assert_eq!(two.unwrap().len(), one.unwrap().len().map(|len| 2 * len));
    assert_eq!(&*from_npy([("ids", fixture("files/tokens.npy"))]).unwrap().schema().unwrap()[0].name, "ids");
    let subjects = [[("t1", fixture("files/scan.nii.gz"))]];
    assert_eq!(open(PatchQueue::new(2, 8, 3), subjects).unwrap().len(), Some(3));
}

#[test]
fn options_take_plain_literals() {
    let dogs = open(FromImages::new().classes(["dog"]), fixture("images/dog")).unwrap();
    let steps = steps![Resize::new([6, 8]), CenterCrop::new(4), Normalize::new().mean([1.0, 2.0, 3.0]).std(2.0)];
    let batch = get(&dogs.transform(&["image"], steps).unwrap(), 0, 0, 0).unwrap();
    assert_eq!(batch.tensor("image").unwrap().shape(), [1, 4, 4, 3]);
}

#[test]
fn a_missing_file_and_files_of_the_wrong_form_are_named() {
    let missing = from_tar("nowhere.tar").err().unwrap();
    assert_eq!((missing.kind(), missing.file()), (ErrorKind::Io, Some("nowhere.tar")));
    assert!(from_npy("x.npy").err().unwrap().to_string().contains("a file for each field"));
}
