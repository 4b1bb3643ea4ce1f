//! Paired folders, and the form that a field's pictures get.

use batchline_core::{ErrorKind::*, Result, dataset::Dataset, schema::Role};
use serde_json::{Value, json};

use crate::{files::*, support::*};

fn numbered(paths: &str) -> Vec<File<'_>> {
    paths.split(' ').zip(0..).map(|(path, number)| (path, grey(&[number]))).collect()
}

fn paired(images: &str, masks: &str) -> Result<Dataset> {
    open("fromImages", folders(&[("image", &numbered(images)), ("mask", &numbered(masks))]), json!({}))
}

/// The role, the type and the flat values of `field` where it has these `files` beside images.
fn form(field: &str, files: &[Vec<u8>], options: Value) -> Result<(Role, &'static str, Value)> {
    let paths = Vec::from_iter((0..files.len()).map(|at| format!("{at:02}.png")));
    let own = Vec::from_iter(paths.iter().map(String::as_str).zip(files.iter().cloned()));
    let others = Vec::from_iter(paths.iter().map(|path| (&**path, grey(&[0]))));
    let all = [("image", &others[..]), (field, &own[..])];
    let data = open("fromImages", folders(&all[usize::from(field == "image")..]), options)?.select(&[field])?;
    let schema = data.schema().unwrap().remove(0);
    Ok((schema.role(), schema.dtype.name(), flat(whole(&data)?.tensor(field).unwrap())))
}

#[test]
fn files_are_paired_by_their_paths_without_the_extensions() {
    let data = paired("x/a.jpg a.b.jpg a.jpg notes.txt", "a.png Thumbs.db x/a.png a.b.png").unwrap();
    assert_json!(fields(&data), {"image": [[[[2, 2, 2]]], [[[1, 1, 1]]], [[[0, 0, 0]]]], "mask": [[[[0]]], [[[3]]], [[[2]]]]});
    assert_eq!(data.name(2), Some("x/a.jpg"));
}

#[test]
fn a_file_with_no_partner_two_with_one_stem_and_several_splits_are_errors_that_name_them() {
    assert_error(paired("a.jpg b.jpg", "a.png"), InvalidData, "image/b.jpg: no file of \"mask\" has its stem \"b\"");
    assert_error(paired("a.jpg", "a.png c.png"), InvalidData, "mask/c.png: no file of \"image\"");
    assert_error(paired("a.jpg a.png", "a.png"), InvalidData, "image/a.png: it has the same stem as \"a.jpg\"");
    assert_error(paired("train/a.jpg val/b.jpg", "train/a.png val/b.png"), InvalidData, "splits");
}

#[test]
fn channels_gives_rgb_grey_or_the_stored_form_and_spares_a_mask_that_it_does_not_name() {
    let (colour, palette, deep) =
        (png([1, 1], 8, RGB, &[200, 100, 50]), png([1, 1], 8, PALETTE, &[2]), png([1, 1], 16, GREY, &[1, 2]));
    let all = [colour, palette.clone(), deep.clone()];
    assert_eq!(
        form("image", &all, json!({})).unwrap(),
        (Role::Image, "uint8", json!([200, 100, 50, 20, 100, 200, 1, 1, 1]))
    );
    assert_eq!(form("image", &all, json!({"channels": 1})).unwrap(), (Role::Image, "uint8", json!([124, 87, 1])));
    assert_eq!(form("image", &[deep], json!({"channels": "stored"})).unwrap(), (Role::Image, "uint16", json!([258])));
    assert_eq!(
        form("parts", std::slice::from_ref(&palette), json!({"channels": 1})).unwrap(),
        (Role::Mask, "uint8", json!([2]))
    );
    assert_eq!(
        form("parts", &[palette], json!({"channels": {"parts": 3}})).unwrap(),
        (Role::Image, "uint8", json!([20, 100, 200]))
    );
    assert_error(
        form("parts", &[grey(&[1])], json!({"channels": {"mask": 1}})),
        InvalidOption,
        "channels: there is no field \"mask\"",
    );
    assert_error(form("image", &[png([1, 1], 16, GREY, &[0, 7])], json!({})), Format, "would be all black");
}

#[test]
fn one_odd_picture_is_an_error_that_names_it_and_changes_no_other() {
    let (colour, deep) = (png([1, 1], 8, RGB, &[1, 2, 3]), png([1, 1], 16, GREY, &[1, 2]));
    // The first of 20 is among those that are looked at when the folder is opened, and the second is not.
    for (field, usual, odd) in [
        ("mask", grey(&[3]), &colour),
        ("a", png([1, 1], 8, PALETTE, &[2]), &colour),
        ("a", deep.clone(), &colour),
        ("a", colour.clone(), &deep),
    ] {
        for place in [0, 1] {
            let mut files = vec![usual.clone(); 20];
            files[place] = odd.clone();
            assert_error(form(field, &files, json!({})), Format, &format!("({field}/0{place}.png): this picture has"));
        }
    }
    let mut files = vec![grey(&[3]); 20];
    files[1] = png([1, 1], 16, GREY, &[0, 200]);
    assert_eq!(form("mask", &files, json!({})).unwrap().2[1], 200);
    files[1] = deep;
    assert_error(form("mask", &files, json!({})), Format, "1 channel of uint16, unlike the others");
}

#[test]
fn a_pgm_keeps_its_values_whatever_its_greatest_level() {
    assert_eq!(form("mask", &[b"P5 3 1 20 \x00\x07\x14".into()], json!({})).unwrap().2, json!([0, 7, 20]));
    assert_eq!(
        form("depth", &[b"P2 2 1 4095 1 4094".into()], json!({})).unwrap(),
        (Role::Values, "uint16", json!([1, 4094]))
    );
}

#[test]
fn masks_whose_levels_are_on_different_scales_are_refused() {
    let masks = |first: Vec<u8>, second: Vec<u8>, options| {
        let images = [("a.png", grey(&[0, 0])), ("b.png", grey(&[0, 0]))];
        whole(&open(
            "fromImages",
            folders(&[("image", &images), ("mask", &[("a.png", first), ("b.png", second)])]),
            options,
        )?)
    };
    let one_bit = || png([2, 1], 1, GREY, &[0b0100_0000]);
    assert_error(
        masks(grey(&[0, 255]), one_bit(), json!({})),
        Format,
        "(mask/b.png): this picture has one bit, unlike others",
    );
    assert_eq!(
        values::<u8>(&masks(grey(&[0, 255]), one_bit(), json!({"channels": {"mask": 1}})).unwrap(), "mask"),
        [0, 255, 0, 255]
    );
    assert_eq!(values::<u8>(&masks(one_bit(), one_bit(), json!({})).unwrap(), "mask"), [0, 1, 0, 1]);
    assert_error(
        masks(grey(&[0, 1]), png([2, 1], 8, 4, &[0, 0, 0, 255]), json!({})),
        Format,
        "only in its alpha channel",
    );
}

#[test]
fn palette_pictures_that_are_renamed_stay_masks() {
    let stored =
        open("fromImages", folders(&[("", &[("a.gif", stored("files/palette.gif"))])]), json!({"channels": "stored"}));
    let renamed = call(&stored.unwrap(), "rename", json!({"image": "target"})).unwrap();
    assert_eq!(renamed.schema().unwrap()[0].role().name(), "mask");
}
