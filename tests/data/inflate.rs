//! Gzipped files, whole and damaged, as a stream reads them.

use std::io::Write;

use batchline_core::{
    ErrorKind::Format,
    Result, format,
    random::{Key, Random},
};
use batchline_tests::disk::{Disk, gzip};
use flate2::{Compression, write::GzEncoder};

use crate::support::{assert_error, values, whole};

/// An IDX file of these bytes.
fn idx(data: &[u8]) -> Vec<u8> {
    [&[0, 0, 8, 1], &(data.len() as u32).to_be_bytes(), data].concat()
}

fn read(file: &[u8]) -> Result<Vec<u8>> {
    whole(&Disk::of([file]).open(format::FromIdx::new())?).map(|batch| values(&batch, "x"))
}

/// Stretches of noise, of bytes so skewed that codes grow long, and of matches at every distance.
fn mixture(len: usize, random: &mut Random) -> Vec<u8> {
    let (mut below, mut data) = (|bound: usize| random.below(bound as u64) as usize, vec![7]);
    while data.len() < len {
        let (kind, reach, count) = (below(4), 1 << below(16), 1 << below(13));
        let distance = data.len().min(reach - below(reach) / 2);
        for _ in 0..1 + below(count) {
            data.push(match kind {
                0 => below(256) as u8,
                1 => below(1 << 20).leading_zeros() as u8,
                _ => data[data.len() - distance],
            });
        }
    }
    data
}

/// Its blocks end at random places too.
fn packed(bytes: &[u8], level: u32, random: &mut Random) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(level));
    for piece in bytes.chunks(50 << random.below(14)) {
        encoder.write_all(piece).and_then(|()| encoder.flush()).unwrap();
    }
    encoder.finish().unwrap()
}

#[test]
fn every_level_inflates_to_what_was_packed_in_one_member_or_two() {
    let mut random = Random::new(Key::EMPTY);
    for case in 0..60 {
        let data = mixture(if case < 20 { 400_000 } else { 1 << (case % 16) }, &mut random);
        let file = idx(&data);
        let (first, second) = file.split_at(random.below(file.len() as u64) as usize);
        let members = if case % 3 == 0 { vec![first, second] } else { vec![&file[..]] };
        let file: Vec<u8> = members.iter().flat_map(|member| packed(member, case % 10, &mut random)).collect();
        assert!(read(&file).unwrap() == data, "case {case}");
    }
}

#[test]
fn a_large_file_that_is_cut_or_damaged_is_an_error() {
    let mut random = Random::new(Key::EMPTY);
    let data = mixture(200_000, &mut random);
    for level in [0, 1, 6] {
        let file = packed(&idx(&data), level, &mut random);
        for _ in 0..60 {
            let (at, mut damaged) = (10 + random.below(file.len() as u64 - 10) as usize, file.clone());
            assert_error(read(&file[..at]), Format, "cut short");
            damaged[at] ^= 1 << random.below(8);
            assert!(read(&damaged).ok().is_none_or(|read| read == data), "byte {at}");
        }
    }
}

#[test]
fn the_optional_fields_of_a_header_are_passed_over() {
    let (file, text) = (gzip(&idx(b"abc")), [&[b'n'; 70_000][..], &[0]].concat());
    let fields: [(u8, &[u8]); 3] = [(4, &[&[0xff; 2], &[0; 0xffff][..]].concat()), (8, &text), (16, b"\0")];
    const HAS_CHECKSUM: u8 = 2;
    for flags in 0..32 {
        let fields = fields.iter().filter(|(flag, _)| flags & flag != 0).flat_map(|(_, bytes)| *bytes);
        let mut header: Vec<u8> = file[..3].iter().chain([&flags]).chain(&file[4..10]).chain(fields).copied().collect();
        if flags & HAS_CHECKSUM != 0 {
            header.extend(&crc32fast::hash(&header).to_le_bytes()[..2]);
        }
        assert_eq!(read(&[&header, &file[10..]].concat()).unwrap(), b"abc");
        assert_error(read(&header[..header.len() - 1]), Format, "cut short");
    }
}

#[test]
fn each_fault_of_the_format_is_named() {
    let file = gzip(&idx(b"abc"));
    let (header, size_at) = (&file[..10], file.len() - 4);
    let blocks = |bytes: &[u8]| [header, bytes, &[0; 64]].concat();
    let cases = [
        ([&file[..3], &[0x20], &file[4..]].concat(), "unknown header flags"),
        ([&file[..], b"junk"].concat(), "what follows a gzip member is not another"),
        ([&file[..size_at], &[1, 0, 0, 0]].concat(), "incorrect length check"),
        ([&file[..size_at - 1], &[!file[size_at - 1]], &file[size_at..]].concat(), "incorrect data check"),
        (blocks(&[0x07]), "the compressed data is damaged (invalid block type)"),
    ];
    for (file, words) in cases {
        assert_error(read(&file), Format, words);
    }
}
