use batchline_core::{
    ErrorKind::{Format, InvalidData},
    Result,
    format::FromIdx,
    random::{Key, Random},
    tensor::Batch,
};
use batchline_tests::disk::{Disk, gzip};
use serde_json::json;

use crate::support::{assert_error, by_field, values, whole};

fn idx(code: u8, shape: &[u32], data: &[u8]) -> Vec<u8> {
    let axes = shape.iter().flat_map(|axis| axis.to_be_bytes());
    [0, 0, code, shape.len() as u8].into_iter().chain(axes).chain(data.iter().copied()).collect()
}

fn read(bytes: &[u8], preload: bool) -> Result<Batch> {
    whole(&Disk::of([bytes]).open(FromIdx { preload: Some(preload) })?)
}

#[test]
fn plain_and_gzipped_files_read_alike_held_or_by_range() {
    let plain = idx(0x0b, &[2, 2], &[0, 1, 1, 0, 0xff, 0xfe, 0x7f, 0xff]);
    for file in [gzip(&plain), [gzip(&plain[..7]), gzip(&plain[7..]), vec![0; 9]].concat(), plain] {
        for preload in [true, false] {
            let batch = read(&file, preload).unwrap();
            assert_eq!(
                (batch.tensor("x").unwrap().shape(), values::<i16>(&batch, "x")),
                (&[2, 2][..], vec![1, 256, -2, 32767])
            );
        }
    }
}

#[test]
fn every_type_is_big_endian() {
    for preload in [true, false] {
        let one = |code, bytes: &[u8]| read(&idx(code, &[1], bytes), preload).unwrap();
        assert_eq!(values::<u8>(&one(0x08, &[200]), "x"), [200]);
        assert_eq!(values::<i8>(&one(0x09, &[200]), "x"), [-56]);
        assert_eq!(values::<i32>(&one(0x0c, &(-7i32).to_be_bytes()), "x"), [-7]);
        assert_eq!(values::<f32>(&one(0x0d, &1.5f32.to_be_bytes()), "x"), [1.5]);
        assert_eq!(values::<f64>(&one(0x0e, &0.1f64.to_be_bytes()), "x"), [0.1]);
    }
}

#[test]
fn a_file_cut_anywhere_is_an_error_that_names_it() {
    let plain = idx(0x08, &[10, 10], &(0..100).collect::<Vec<_>>());
    for file in [gzip(&plain), plain] {
        for end in 3..file.len() {
            assert_eq!(assert_error(read(&file[..end], false), Format, "cut short").file(), Some("file 0"));
        }
    }
}

#[test]
fn a_file_that_is_something_else_says_what_it_is() {
    let cases: [(&[u8], &str); 6] = [
        (b"", "the file is empty"),
        (b"<!DOCTYPE html>", "this is a web page"),
        (&gzip(b"1,2,3\n"), "not an IDX file: it starts with \"1,2,3"),
        (&idx(0x08, &[1], &[1, 2]), "goes on past the 1 bytes"),
        (&idx(0x08, &[], &[1]), "holds a scalar"),
        (&gzip(&idx(0x0e, &[u32::MAX, 1 << 20], &[])), "over the limit of 64 GiB"),
    ];
    for (file, words) in cases {
        assert_error(read(file, true), Format, words);
    }
}

#[test]
fn a_damaged_gzip_file_never_gives_other_numbers() {
    let data: Vec<u8> = (0..200).map(|at| at % 7).collect();
    let (file, mut random) = (gzip(&idx(0x08, &[200], &data)), Random::new(Key::EMPTY));
    for _ in 0..2000 {
        let mut damaged = file.clone();
        damaged[random.below(file.len() as u64) as usize] ^= 1 << random.below(8);
        assert!(read(&damaged, true).ok().is_none_or(|batch| values::<u8>(&batch, "x") == data));
    }
}

#[test]
fn a_short_file_says_how_much_it_has_and_a_foreign_one_how_it_starts() {
    assert_error(
        read(&idx(0x08, &[10_000], &[0; 100]), true),
        Format,
        "file 0: the file is cut short: it has 100 of the 10000 bytes",
    );
    assert_error(read(b"1,2,3", true), Format, "file 0: this is not an IDX file: it starts with \"1,2,3\"");
}

#[test]
fn images_and_labels_of_unequal_count_are_refused() {
    let files = [("x", idx(0x08, &[2, 1], &[0; 2])), ("y", idx(0x08, &[3], &[0; 3]))];
    assert_error(by_field("fromIdx", &files, json!({})), InvalidData, "x has 2 samples, but \"y\" has 3");
}
