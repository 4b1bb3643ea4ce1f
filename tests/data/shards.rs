//! The samples of tar archives, and the form of their pictures.

use batchline_core::{ErrorKind::*, Result, dataset::Dataset, schema::Role};
use serde_json::{Value, json};

use crate::{files::*, support::*};

/// Each sample's name, and the fields, of shards whose members' names are divided by commas.
fn samples(shards: &[&str]) -> Result<String> {
    let member = |name| (name, if str::ends_with(name, "cls") { b"1".into() } else { grey(&[9]) });
    let files: Vec<_> =
        shards.iter().map(|names| ("a.tar", tar(&Vec::from_iter(names.split(',').map(member))))).collect();
    let data = open("fromTar", named(&files), json!({}))?;
    let batch = whole(&data)?;
    let (stems, mut fields) = (Vec::from_iter((0..).map_while(|at| data.name(at))), names(&batch));
    fields.sort();
    Ok(format!("{} | {}", stems.join(","), fields.join(",")))
}

#[test]
fn a_dot_in_the_stem_of_a_member_spoils_no_sample_and_a_dotted_field_stays_a_field() {
    let pairs = |stems: &str| Vec::from_iter(stems.split(',').map(|stem| format!("{stem}.png,{stem}.cls"))).join(",");
    assert_eq!(samples(&[&pairs("a,b"), &pairs("my.photo")]).unwrap(), "a,b,my.photo | image,label");
    for (members, expected) in [
        (&*pairs("a,b v2.0,c,c.1"), "a,b v2.0,c,c.1 | image,label"),
        ("cat.0.png,cat.1.png,dog.0.png,dog.1.png", "cat.0,cat.1,dog.0,dog.1 | image"),
        ("a.rf.x.png,a.rf.x.mask.png,b.rf.y.png,b.rf.y.mask.png", "a.rf.x,b.rf.y | image,mask.png"),
        ("a.l.png,a.r.png,b.l.png,b.r.png,c.1.l.png,c.1.r.png", "a,b,c.1 | l.png,r.png"),
        ("a.0.png,a.1.png,a.cls,b.0.png,b.1.png,b.cls", "a,b | 0.png,1.png,label"),
    ] {
        assert_eq!(samples(&[members]).unwrap(), expected);
    }
    let words =
        "no member for the field \"mask.png\", which select can leave out (a field is all that follows the first dot";
    assert_error(samples(&[&(pairs("a,b,c") + ",c.mask.png")]), Format, words);
}

/// A sample for each of `files`, which is its member `extension` beside an image.
fn beside_image(extension: &str, files: &[Vec<u8>]) -> Dataset {
    let names = Vec::from_iter((0..files.len()).map(|at| [format!("{at}.jpg"), format!("{at}.{extension}")]));
    let members =
        names.iter().zip(files).flat_map(|([image, other], file)| [(&**image, grey(&[0, 100])), (other, file.clone())]);
    open("fromTar", named(&[("a.tar", tar(&Vec::from_iter(members)))]), json!({})).unwrap()
}

/// The role, the type and the flat values that such members get.
fn form(extension: &str, files: &[Vec<u8>]) -> (Role, &'static str, Value) {
    let data = beside_image(extension, files).select(&[extension]).unwrap();
    let (schema, batch) = (data.schema().unwrap().remove(0), whole(&data).unwrap());
    assert_eq!(batch.tensor(extension).unwrap().dtype(), schema.dtype);
    (schema.role(), schema.dtype.name(), flat(batch.tensor(extension).unwrap()))
}

#[test]
fn a_png_with_a_palette_is_a_mask_of_its_indices_at_every_depth() {
    for (bits, line, indices) in
        [(1, &[0x40][..], [0, 1]), (2, &[0xd0], [3, 1]), (4, &[0x2f], [2, 15]), (8, &[7, 12], [7, 12])]
    {
        assert_eq!(form("parts.png", &[png([2, 1], bits, PALETTE, line)]), (Role::Mask, "uint8", json!(indices)));
    }
}

#[test]
fn a_grey_png_keeps_its_stored_values_in_one_channel_at_every_depth() {
    for (bits, line, stored) in
        [(1, &[0x40][..], [0, 1]), (2, &[0xd0], [3, 1]), (4, &[0x2f], [2, 15]), (8, &[7, 200], [7, 200])]
    {
        assert_eq!(form("depth.png", &[png([2, 1], bits, GREY, line)]), (Role::Values, "uint8", json!(stored)));
    }
    let deep = png([2, 1], 16, GREY, &[1, 2, 255, 254]);
    assert_eq!(form("depth.png", std::slice::from_ref(&deep)), (Role::Values, "uint16", json!([258, 65534])));
    assert_eq!(form("depth.png", &[grey(&[3, 4]), deep]), (Role::Values, "uint16", json!([3, 4, 258, 65534])));
}

#[test]
fn where_some_pngs_of_a_field_have_colours_all_get_theirs() {
    let files = [png([1, 1], 8, RGB, &[1, 2, 3]), png([1, 1], 8, PALETTE, &[2]), grey(&[7])];
    assert_eq!(form("view.png", &files), (Role::Values, "uint8", json!([1, 2, 3, 20, 100, 200, 7, 7, 7])));
}

#[test]
fn the_image_of_a_sample_is_rgb_even_if_it_has_a_palette() {
    let data =
        open("fromTar", named(&[("a.tar", tar(&[("a.png", png([1, 1], 8, PALETTE, &[2]))]))]), json!({})).unwrap();
    assert_eq!(data.schema().unwrap()[0].role(), Role::Image);
    assert_json!(fields(&data), {"image": [[[[20, 100, 200]]]]});
}

#[test]
fn a_name_outranks_the_reader_and_a_member_called_png_is_a_mask() {
    let role = |extension, file| form(extension, &[file]).0;
    assert_eq!(role("left.jpg", stored("images/cat/baseline.jpg")), Role::Image);
    assert_eq!(role("left.webp", stored("images/dog/lossy.webp")), Role::Image);
    assert_eq!(role("mask.jpg", stored("images/cat/baseline.jpg")), Role::Mask);
    assert_eq!(role("png", grey(&[1, 2])), Role::Mask);
}

#[test]
fn the_role_from_a_reader_holds_through_a_function() {
    let data = beside_image("parts.png", &[png([2, 1], 8, PALETTE, &[0, 12])]);
    for data in [mapped(&data), data] {
        let batch = whole(&transform(&data, &["parts.png", "image"], json!([{"resize": [1, 4]}])).unwrap()).unwrap();
        assert_eq!(values::<u8>(&batch, "parts.png"), [0, 0, 12, 12]);
        assert_eq!(values::<u8>(&batch, "image"), [0, 25, 75, 100].map(|level| [level; 3]).concat());
    }
}

#[test]
fn pictures_whose_sizes_only_their_files_show_must_be_of_one_size_in_each_sample() {
    let data = beside_image("mask.png", &[grey(&[1, 2]), grey(&[1, 2, 3])]);
    let moved = transform(&data, &["image", "mask.png"], json!([{"resize": [2, 2]}])).unwrap();
    let error = assert_error(whole(&moved), InvalidData, "\"image\" is [1, 2] and \"mask.png\" is [1, 3]");
    assert_eq!(error.index(), Some(1));
}

fn shard(members: &[File<'_>], options: Value) -> Result<Dataset> {
    open("fromTar", named(&[("a.tar", tar(members))]), options)
}

#[test]
fn one_coloured_png_among_masks_is_an_error_and_changes_no_other() {
    let deep = png([2, 1], 16, GREY, &[0, 3, 0, 7]);
    let data = beside_image("mask.png", &[deep.clone(), png([2, 1], 8, RGB, &[0; 6]), deep]);
    let batch = &epoch(&data, batches_of(3).max_skipped(1)).unwrap()[0];
    assert_eq!(values::<u16>(batch, "mask.png"), [3, 7, 3, 7]);
    assert!(batch.skipped[0].to_string().contains("\"1\": this picture has 3 channels of uint8"));
}

#[test]
fn arrays_are_decoded_in_any_order_and_one_of_another_type_is_an_error() {
    let square = |is_fortran| npy_of_version(2, is_fortran, ">i2", &[2, 2], &[0, 1, 0, 2, 0, 3, 0, 4]);
    let scalar = || npy("<f4", &[], &0.5f32.to_le_bytes());
    let members = [("a.npy", square(false)), ("a.w.npy", scalar()), ("b.npy", square(true)), ("b.w.npy", scalar())];
    for preload in [true, false] {
        let data = shard(&members, json!({"preload": preload})).unwrap();
        assert_json!(fields(&data), {"npy": [[[1, 2], [3, 4]], [[1, 3], [2, 4]]], "w.npy": [0.5, 0.5]});
    }
    let second = |file| epoch(&shard(&[("a.npy", npy("|u1", &[1], &[7])), ("b.npy", file)], json!({}))?, batches_of(1));
    assert_eq!(rows(&second(npy("|u1", &[2], &[8, 9])).unwrap(), "npy"), [&[7.0][..], &[8.0, 9.0]]);
    assert_error(second(npy("|i1", &[1], &[8])), Format, "\"b\": the array is int8 [1], unlike the first");
    assert_error(second(npy("|u1", &[2], &[8])), Format, "cut short");
    assert_error(second(npy("|O", &[1], &[8])), Format, "pickled");
}

#[test]
fn every_cls_member_is_a_number() {
    let data = |text: &str| shard(&[("a.cls", "1".into()), ("a.output.cls", text.into())], json!({})).unwrap();
    assert_json!(fields(&data("7\n")), {"label": [1], "output.cls": [7]});
    assert_error(whole(&data("x")), Format, "\"a.output.cls\" in a.tar holds \"x\"");
}

#[test]
fn a_pnm_is_the_image_only_where_there_is_no_other_and_it_has_8_bits() {
    let (narrow, deep) = (|| b"P5 1 1 255 \x09".to_vec(), b"P5 1 1 65535 \x01\x02".to_vec());
    let of = |members: &[File<'_>], options| fields(&shard(members, options).unwrap());
    assert_json!(of(&[("a.pgm", narrow()), ("b.png", grey(&[1]))], json!({"channels": 1})), {"image": [[[[9]]], [[[1]]]]});
    assert_json!(of(&[("a.pgm", narrow()), ("a.png", grey(&[1]))], json!({"preload": false})), {"image": [[[[1, 1, 1]]]], "pgm": [[[[9]]]]});
    assert_json!(of(&[("a.pgm", deep)], json!({})), {"pgm": [[[[258]]]]});
}

#[test]
fn a_key_that_comes_again_later_is_a_sample_of_its_own() {
    assert_eq!(
        samples(&["a.png,a.cls,b.png,b.cls,a.cls,a.png,b.png,b.cls,a.png,a.cls"]).unwrap(),
        "a,b,a,b,a | image,label"
    );
    assert_eq!(samples(&["a.png,b.png,a.cls,b.cls"]).unwrap(), "a,b | image,label");
    assert_error(samples(&["a.png,a.cls,a.png"]), Format, "it holds \"a.png\" twice");
    assert_error(samples(&["a.png,a.cls,b.png,b.cls,a.cls"]), Format, "no member for the field \"image\"");
}
