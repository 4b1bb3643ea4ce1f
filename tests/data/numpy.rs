use batchline_core::{ErrorKind::*, Result, dataset::Dataset, tensor::DType};
use batchline_tests::disk::{gzip, loader};
use serde_json::{Value, json};

use crate::{files::*, support::*};

fn counting(rows: i64) -> Vec<u8> {
    npy("<i4", &[rows, 3], &little(4, 0..3 * rows))
}

fn npz(file: &[u8], options: Value) -> Result<Dataset> {
    open("fromNpz", named(&[("a.npz", file)]), options)
}

#[test]
fn every_numeric_type_reads_alike_in_both_byte_orders_both_layouts_and_each_version_held_or_by_range() {
    for (code, dtype) in "b1 u1 u2 u4 u8 i1 i2 i4 i8 f2 f4 f8".split(' ').zip(DType::ALL) {
        let bytes = |numbers: [i64; 6]| little(dtype.size(), numbers.map(|n| if code == "b1" { n % 2 } else { n }));
        let swapped =
            |bytes: &[u8]| bytes.chunks(dtype.size()).flat_map(|value| value.iter().rev()).copied().collect::<Vec<_>>();
        let (data, column_major) = (bytes([1, 2, 3, 4, 5, 6]), bytes([1, 4, 2, 5, 3, 6]));
        for file in [
            npy(&format!("<{code}"), &[2, 3], &data),
            npy_of_version(2, false, &format!(">{code}"), &[2, 3], &swapped(&data)),
            npy_of_version(3, true, &format!(">{code}"), &[2, 3], &swapped(&column_major)),
        ] {
            for preload in [true, false] {
                let batch = whole(&by_field("fromNpy", &[("x", &file)], json!({"preload": preload})).unwrap()).unwrap();
                let x = batch.tensor("x").unwrap();
                assert_eq!((x.dtype(), x.shape(), x.bytes()), (dtype, &[2, 3][..], &data[..]));
            }
        }
    }
}

#[test]
fn an_array_of_strings_is_a_field_of_strings() {
    let files =
        [("x", npy("<U2", &[3], &little(4, [0x1f600, 0xe9, 97, 0, 0, 0]))), ("y", npy("|S2", &[3], b"abc\0\0\0"))];
    assert_json!(fields(&by_field("fromNpy", &files, json!({})).unwrap()), {"x": ["😀é", "a", ""], "y": ["ab", "c", ""]});
}

#[test]
fn what_cannot_be_a_dataset_is_refused_by_name() {
    for (file, words) in [
        (npy("<f8", &[], &[0; 8]), "holds a scalar"),
        (npy("<c8", &[1], &[0; 8]), "complex numbers"),
        (npy("[('a', '<i4')]", &[1], &[0; 4]), "structured array"),
        (npy("|O", &[1], b"cos\nsystem\n"), "a pickle is never run"),
        (npy("<M8[ns]", &[1], &[0; 8]), "dates"),
        (b"\x80\x04a pickle".into(), "this is a pickle"),
        (zip(&[("x.npy", counting(1))], false, false), "read it as NPZ"),
        (npy("<i4", &[2, 3], &[0; 23]), "cut short: it has 23 of the 24 bytes"),
        (counting(1).repeat(2), "goes on past"),
        (npy("<f8", &[1 << 50], &[]), "cut short"),
        (gzip(&npy("<f8", &[1 << 50], &[])), "over the limit"),
        (npy("<f8", &[-1], &[]), "header is damaged"),
    ] {
        assert_eq!(assert_error(by_field("fromNpy", &[("x", file)], json!({})), Format, words).file(), Some("x"));
    }
}

#[test]
fn an_archive_reads_alike_stored_deflated_and_with_zip64_and_fields_picks_from_it() {
    let y = npy("<f8", &[2], &[0.5, 7.0].map(f64::to_le_bytes).concat());
    let members = [("x.npy", counting(2)), ("y.npy", y), ("z.npy", counting(5))];
    for (is_deflated, is_wide) in [(false, false), (true, false), (false, true), (true, true)] {
        let file = zip(&members, is_deflated, is_wide);
        for preload in [true, false] {
            let data = npz(&file, json!({"fields": ["y", "x"], "preload": preload})).unwrap();
            assert_json!(fields(&data), {"x": [[0, 1, 2], [3, 4, 5]], "y": [0.5, 7]});
        }
        assert_error(
            npz(&file, json!({})),
            InvalidData,
            "\"y\" has 2 samples, but \"z\" has 5: the option fields picks",
        );
        assert_error(npz(&file, json!({"fields": ["w"]})), InvalidOption, r#"the arrays are ["x", "y", "z"]"#);
        assert_error(npz(&file[..file.len() - 30], json!({})), Format, "cut short");
    }
    let mut damaged = zip(&members[..1], false, false);
    damaged[30 + 5 + counting(2).len() - 1] ^= 1;
    assert_error(npz(&damaged, json!({})), Format, "array \"x\": it is damaged");
    assert_error(npz(&counting(1), json!({})), Format, "one NPY array");
}

#[test]
fn a_file_that_is_read_by_range_gives_the_batches_and_the_checkpoints_of_one_that_is_held() {
    let [held, ranged] = [true, false].map(|preload| {
        let data = by_field("fromNpy", &[("x", counting(5000))], json!({"preload": preload})).unwrap();
        let data = transform(&data, &["x"], json!([{"normalize": {"mean": [1, 2, 3]}}])).unwrap();
        Dataset::concat(&[data.split(&[0.7, 0.3], 0).unwrap().remove(0), data.subset(vec![4, 4]).unwrap()]).unwrap()
    });
    let options = || batches_of(100).shuffle(true);
    let expected = rows(&epoch(&held, options()).unwrap(), "x");
    assert_eq!(rows(&epoch(&mapped(&ranged), options()).unwrap(), "x"), expected);
    let [held, ranged] = [held, ranged].map(|data| loader(&data, options()).unwrap());
    (0..7).for_each(|_| drop(held.next_batch().unwrap()));
    ranged.restore(&held.save().unwrap()).unwrap();
    assert_eq!(rows(&ranged.iter().collect::<Result<Vec<_>>>().unwrap(), "x"), expected[700..]);
}
