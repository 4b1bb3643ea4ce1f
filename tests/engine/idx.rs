use std::io::Write;

use batchline_core::{
    ErrorKind::Format,
    Result,
    format::IdxReader,
    random::{Key, Random},
    tensor::Tensor,
};
use flate2::{Compression, write::GzEncoder};

use crate::data::assert_error;

fn idx(code: u8, shape: &[u32], data: &[u8]) -> Vec<u8> {
    let axes = shape.iter().flat_map(|axis| axis.to_be_bytes());
    [0, 0, code, shape.len() as u8].into_iter().chain(axes).chain(data.iter().copied()).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn read(bytes: &[u8], piece: usize) -> Result<Tensor> {
    let mut reader = IdxReader::new("data.idx");
    bytes.chunks(piece).try_for_each(|piece| reader.push(piece))?;
    reader.finish()
}

#[test]
fn plain_and_gzipped_files_read_alike_in_pieces_of_any_size() {
    let plain = idx(0x0b, &[2, 2], &[0, 1, 1, 0, 0xff, 0xfe, 0x7f, 0xff]);
    for file in [gzip(&plain), [gzip(&plain[..7]), gzip(&plain[7..])].concat(), plain] {
        for piece in 1..=file.len() {
            let tensor = read(&file, piece).unwrap();
            assert_eq!((tensor.shape(), tensor.values::<i16>().unwrap()), (&[2, 2][..], &[1, 256, -2, 32767][..]));
        }
    }
}

#[test]
fn every_type_is_big_endian() {
    assert_eq!(read(&idx(0x08, &[1], &[200]), 9).unwrap().values::<u8>().unwrap(), [200]);
    assert_eq!(read(&idx(0x09, &[1], &[200]), 9).unwrap().values::<i8>().unwrap(), [-56]);
    assert_eq!(read(&idx(0x0c, &[1], &(-7i32).to_be_bytes()), 9).unwrap().values::<i32>().unwrap(), [-7]);
    assert_eq!(read(&idx(0x0d, &[1], &1.5f32.to_be_bytes()), 9).unwrap().values::<f32>().unwrap(), [1.5]);
    assert_eq!(read(&idx(0x0e, &[1], &0.1f64.to_be_bytes()), 9).unwrap().values::<f64>().unwrap(), [0.1]);
}

#[test]
fn a_file_cut_anywhere_is_an_error_that_names_it() {
    let plain = idx(0x08, &[10, 10], &(0..100).collect::<Vec<_>>());
    for file in [gzip(&plain), plain] {
        for end in 1..file.len() {
            assert_eq!(assert_error(read(&file[..end], 16), Format, "cut short").file(), Some("data.idx"));
        }
    }
}

#[test]
fn a_file_that_is_something_else_says_what_it_is() {
    let cases: [(&[u8], &str); 6] = [
        (b"", "the file is empty"),
        (b"<!DOCTYPE html>", "not an IDX file: it starts with \"<!DOCTYPE html>\""),
        (&gzip(b"1,2,3\n"), "not an IDX file: it starts with \"1,2,3"),
        (&idx(0x08, &[1], &[1, 2]), "goes on past the 1 bytes"),
        (&idx(0x08, &[], &[1]), "states 0 axes"),
        (&idx(0x0e, &[u32::MAX; 3], &[]), "over the limit of 64 GiB"),
    ];
    for (file, words) in cases {
        assert_error(read(file, 64), Format, words);
    }
}

#[test]
fn a_damaged_gzip_file_never_gives_other_numbers() {
    let data: Vec<u8> = (0..200).map(|at| at % 7).collect();
    let (file, mut random) = (gzip(&idx(0x08, &[200], &data)), Random::new(Key::EMPTY));
    for _ in 0..2000 {
        let mut damaged = file.clone();
        damaged[random.below(file.len() as u64) as usize] ^= 1 << random.below(8);
        assert!(read(&damaged, 13).ok().is_none_or(|tensor| tensor.bytes() == data));
    }
}
