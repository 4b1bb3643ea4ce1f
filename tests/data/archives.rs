//! Zip archives in a folder's place.

use batchline_core::{
    ErrorKind::*,
    Result,
    dataset::Dataset,
    file::{Listing, Root},
    format::FromImages,
};
use batchline_tests::disk::{Disk, loader};
use serde_json::{Value, json};

use crate::{files::*, support::*};

fn members(paths: &str) -> Vec<File<'_>> {
    paths
        .split(' ')
        .zip(0..)
        .map(|(path, number)| (path, if path.ends_with('/') { Vec::new() } else { grey(&[number]) }))
        .collect()
}

fn archive(bytes: &[u8], options: Value) -> Result<Dataset> {
    open("fromImages", named(&[("a.zip", bytes)]), options)
}

fn outline(data: &Dataset) -> Value {
    json!([Vec::from_iter((0..).map_while(|at| data.name(at))), data.vocabulary().classes, fields(data)])
}

/// Where the first entry of the directory begins.
fn directory(bytes: &[u8]) -> usize {
    bytes.windows(4).position(|magic| magic == b"PK\x01\x02").unwrap()
}

#[test]
fn an_archive_gives_the_samples_and_takes_the_checkpoints_of_its_folder() {
    let folder = open("fromImages", folders(&[("", &members("dog/2.png cat/1.png"))]), json!({})).unwrap();
    for paths in [
        "dog/2.png cat/1.png",
        "pets/dog/2.png pets/cat/1.png pets/ __MACOSX/pets/cat/._1.png README",
        "./dog\\2.png /cat/1.png",
    ] {
        for (is_deflated, is_wide, preload) in
            [(false, false, false), (true, false, true), (false, true, true), (true, true, false)]
        {
            let data = archive(&zip(&members(paths), is_deflated, is_wide), json!({"preload": preload})).unwrap();
            assert_eq!(outline(&data), outline(&folder));
            loader(&data, batches_of(1))
                .unwrap()
                .restore(&loader(&folder, batches_of(1)).unwrap().save().unwrap())
                .unwrap();
        }
    }
    assert_eq!(
        archive(&zip(&members("ant/ cat/1.png"), false, false), json!({})).unwrap().vocabulary().classes,
        ["ant", "cat"]
    );
}

#[test]
fn folder_takes_a_part_of_an_archive_which_may_hold_a_table_too() {
    let mut all = members("set/train/a/1.png set/train/b/2.png set/val/a/3.png");
    all.push(("set/labels.csv", "n\n4\n".into()));
    let bytes = zip(&all, true, false);
    assert_error(archive(&bytes, json!({})), InvalidData, "in an archive, with the option folder");
    for folder in ["train", "set/train/"] {
        assert_json!(outline(&archive(&bytes, json!({"folder": folder})).unwrap())[0], ["a/1.png", "b/2.png"]);
    }
    assert_error(archive(&bytes, json!({"folder": "test"})), InvalidOption, "a has no files in a folder \"test/\"");
    assert_json!(table(&bytes, json!({"member": "labels.csv"})), {"n": [4]});
    assert_error(
        csv(&bytes, json!({"member": "other.csv"})),
        InvalidOption,
        "t.csv: the archive has no member \"other.csv\"",
    );
}

#[test]
fn opening_reads_only_the_end_and_a_batch_only_its_members() {
    let photo = stored("images/cat/baseline.jpg");
    let paths = Vec::from_iter((0..400).map(|at| format!("{at:03}.jpg")));
    let bytes = zip(&Vec::from_iter(paths.iter().map(|path| (&**path, photo.clone()))), false, false);
    let disk = Disk::of([&bytes[..]]);
    let files = disk.as_files().with_listing(Listing { roots: vec![Root::Archive], ..Listing::default() });
    let data = open("fromImages", files, json!({})).unwrap();
    assert!(disk.take_reads().iter().all(|range| range.start as usize > bytes.len() - 66_000));
    whole(&data.subset(vec![7, 8]).unwrap()).unwrap();
    let each = (30 + 7 + photo.len()) as u64;
    assert!(disk.take_reads().into_iter().flatten().eq(7 * each..9 * each));
    assert_error(
        Disk::of([&photo[..]]).open(FromImages { folder: Some("a".into()).into(), ..FromImages::new() }),
        InvalidOption,
        "a list",
    );
}

#[test]
fn a_crop_of_a_deflated_jpeg_is_that_of_the_plain_file() {
    let photo = [("1.jpg", stored("images/cat/turned.jpg"))];
    let [plain, zipped] = [open("fromImages", named(&photo), json!({})), archive(&zip(&photo, true, false), json!({}))]
        .map(|data| {
            let steps = json!([{"randomCrop": 20}, {"cast": "int16"}, {"resize": 9}]);
            values::<i16>(
                &whole(&transform(&repeated(&data.unwrap(), 20), &["image"], steps).unwrap()).unwrap(),
                "image",
            )
        });
    assert!(plain == zipped);
}

#[test]
fn a_member_that_leads_outside_comes_twice_or_is_encrypted_is_an_error_that_names_it() {
    let of = |paths| zip(&members(paths), true, false);
    assert_error(archive(&of("1.png ../x"), json!({})), Format, "a.zip: \"../x\": its path leads out of the archive");
    assert_error(archive(&of("../x.png"), json!({})), Format, "leads out");
    assert_error(archive(&of("1.png 1.png"), json!({})), Format, "a.zip: \"1.png\": the archive holds it twice");
    for (offset, byte, words) in [
        (8, 1, "it is encrypted"),
        (10, 14, "it has zip method 14"),
        (27, 0x7f, "its "),
        (23, 0x7f, "the zip archive's members overlap"),
    ] {
        let mut bytes = of("1.png 2.png");
        let at = directory(&bytes) + offset;
        bytes[at] = byte;
        assert_error(archive(&bytes, json!({})), Format, &format!("a.zip: \"1.png\": {words}"));
    }
}

#[test]
fn no_cut_and_no_changed_byte_gives_other_pixels() {
    for is_deflated in [false, true] {
        let bytes = zip(&members("1.png 2.png"), is_deflated, false);
        let pixels = |bytes: &[u8]| whole(&archive(bytes, json!({}))?).map(|batch| values::<u8>(&batch, "image"));
        for at in 0..bytes.len() {
            assert_error(pixels(&bytes[..at]), Format, "a.zip");
            let mut changed = bytes.clone();
            changed[at] ^= 0x10;
            // The directory has no checksum of its own, so a changed name may change the order.
            if let Ok(mut found) = pixels(&changed) {
                found.sort();
                assert_eq!(found, [0, 0, 0, 1, 1, 1], "{at}");
            }
        }
    }
}

#[test]
fn a_name_that_is_not_utf_8_is_in_code_page_437() {
    let bytes =
        zip(&members("cafX/1.png"), false, false).into_iter().map(|byte| if byte == b'X' { 0x82 } else { byte });
    assert_eq!(archive(&Vec::from_iter(bytes), json!({"folder": "café"})).unwrap().name(0), Some("1.png"));
}
