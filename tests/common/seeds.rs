//! Small valid files of each format, for the fuzzer to start from.

use batchline_core::{
    format::{IDENTITY, write_nifti},
    tensor::DType,
};

use crate::disk::{gzip, zstd};

fn counting(len: u8) -> Vec<u8> {
    (0..len).collect()
}

fn also_compressed(mut files: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    files.extend([gzip(&files[0]), zstd(&files[0])]);
    files
}

pub fn text() -> Vec<Vec<u8>> {
    also_compressed(vec!["\u{feff}één\r\ntwo 字\n\n \nthree\rfour".into()])
}

pub fn jsonl() -> Vec<Vec<u8>> {
    let records = [r#"{"a": 1, "b": {"c": "x\"}"}, "d": [[1, 2.5]], "e": true}"#, r#"{"a": null, "d": [], "b": null}"#];
    also_compressed(vec![records.join("\n").into(), format!("[{}]", records.join(",\n")).into()])
}

pub fn parquet() -> Vec<Vec<u8>> {
    vec![include_bytes!("../files/notes.parquet").into(), include_bytes!("../files/plain.parquet").into()]
}

pub fn pipeline() -> Vec<Vec<u8>> {
    let [table, nifti, tar, zip] = [
        include_str!("../pipelines/table.json"),
        include_str!("../pipelines/nifti.json"),
        include_str!("../pipelines/tar.json"),
        include_str!("../pipelines/zip.json"),
    ];
    [table, nifti, tar, zip].map(Into::into).into()
}

pub fn idx() -> Vec<Vec<u8>> {
    let file = |code, bytes| [&[0, 0, code, 2, 0, 0, 0, 3, 0, 0, 0, 2][..], &counting(bytes)].concat();
    also_compressed(vec![file(0x08, 6), file(0x0b, 12), file(0x0e, 48)])
}

fn array(descr: &str, fortran: &str, shape: &str, bytes: u8) -> Vec<u8> {
    let text = format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': ({shape}), }}\n");
    [&b"\x93NUMPY\x01\0"[..], &(text.len() as u16).to_le_bytes(), text.as_bytes(), &counting(bytes)].concat()
}

/// `name` has five bytes.
fn archive(name: &[u8], member: &[u8], deflated: bool) -> Vec<u8> {
    let packed = gzip(member);
    let stored = if deflated { &packed[10..packed.len() - 8] } else { member };
    let words = |words: &[usize]| words.iter().flat_map(|&word| (word as u32).to_le_bytes()).collect::<Vec<_>>();
    let sizes = words(&[crc32fast::hash(member) as usize, stored.len(), member.len(), 5]);
    let common = [&[20, 0, 0, 0, 8 * u8::from(deflated), 0, 0, 0, 0, 0], &*sizes].concat();
    let body = [b"PK\x03\x04", &*common, name, stored].concat();
    let directory = [b"PK\x01\x02\x14\0", &*common, &[0; 14], name].concat();
    [&*body, &directory, b"PK\x05\x06\0\0\0\0\x01\0\x01\0", &words(&[directory.len(), body.len()]), &[0, 0]].concat()
}

pub fn npy() -> Vec<Vec<u8>> {
    let plain = array("<i2", "False", "3, 2", 12);
    let others = [
        array(">f4", "True", "2, 3, 2", 48),
        array("|S3", "False", "2,", 6),
        archive(b"x.npy", &plain, false),
        archive(b"x.npy", &plain, true),
    ];
    also_compressed([plain].into_iter().chain(others).collect())
}

pub fn tokens() -> Vec<Vec<u8>> {
    let shard = |magic: u32, version: u32, count: u32| {
        [[magic, version, count].map(u32::to_le_bytes).concat(), vec![0; 1012], counting(24)].concat()
    };
    also_compressed(vec![shard(20240520, 1, 12), shard(20240801, 7, 6), array("<u2", "False", "9,", 18), counting(20)])
}

pub fn table() -> Vec<Vec<u8>> {
    let utf16 = "\u{feff}a\ty\n1\té\n2\tz\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        "a,b,y\n1,2.5,\"x\"\"\n\"\n3,4e1,z\n",
        "Title\r\n\r\na;b;y\r\n1,5;1.000,25;u\r\n;;\r\n2;NA;v\r\n",
        "sep=|\na|y\n-1|0\n",
    ];
    also_compressed(texts.into_iter().map(Vec::from).chain([utf16]).collect())
}

/// Gives each header the checksum that it should have, so that a mutation is not refused for that alone.
pub fn seal_tar(archive: &mut [u8]) {
    for block in archive.as_chunks_mut::<512>().0.iter_mut().filter(|block| block[257..262] == *b"ustar") {
        block[148..156].fill(b' ');
        let sum = format!("{:06o}\0", block.iter().map(|&byte| u32::from(byte)).sum::<u32>());
        block[148..155].copy_from_slice(sum.as_bytes());
    }
}

/// A header of this `kind`, and the blocks of its content.
pub fn tar_member(name: &str, kind: &str, content: &str) -> Vec<u8> {
    let mut blocks = vec![0; 512 + content.len().next_multiple_of(512)];
    for (at, text) in
        [(0, name), (124, &format!("{:011o}", content.len())), (156, kind), (257, "ustar\x0000"), (512, content)]
    {
        blocks[at..][..text.len()].copy_from_slice(text.as_bytes());
    }
    seal_tar(&mut blocks);
    blocks
}

pub fn tar() -> Vec<Vec<u8>> {
    let member = tar_member;
    let (text, end) = (member("a.txt", "0", "one"), vec![0; 1024]);
    also_compressed(vec![
        [text.clone(), member("a.cls", "0", "7"), end.clone()].concat(),
        [member("x", "x", "14 path=b.txt\n10 size=3\n"), text.clone(), member("c.txt", "1b.txt", ""), end.clone()]
            .concat(),
        [member("long", "L", "folder/c.bin"), text, end].concat(),
    ])
}

pub fn nifti() -> Vec<Vec<u8>> {
    let plain = write_nifti(DType::Int16, &[2, 3, 2, 4], &counting(96), &IDENTITY).unwrap().to_vec();
    let (mut scaled, mut wide) = (plain.clone(), vec![0; 544 + 8]);
    scaled[112..116].copy_from_slice(&2.5f32.to_ne_bytes());
    scaled[252..256].copy_from_slice(&[1, 0, 0, 0]);
    wide[..14].copy_from_slice(b"\x1c\x02\0\0n+2\0\r\n\x1a\n\x02\0");
    wide[16..48].copy_from_slice(&[3u64, 2, 2, 2].map(u64::to_le_bytes).concat());
    also_compressed(vec![plain, scaled, wide])
}

pub fn jpeg() -> Vec<Vec<u8>> {
    vec![include_bytes!("../images/cat/baseline.jpg").into(), include_bytes!("../images/cat/turned.jpg").into()]
}

const GREY_MAP: &[u8] = b"P5 3 2 20 \x01\x02\x03\x04\x05\x14";

pub fn zip() -> Vec<Vec<u8>> {
    [false, true].map(|deflated| archive(b"x.pgm", GREY_MAP, deflated)).into()
}

pub fn picture() -> Vec<Vec<u8>> {
    let files: [&[u8]; 5] = [
        GREY_MAP,
        include_bytes!("../files/palette.bmp"),
        include_bytes!("../files/palette.gif"),
        include_bytes!("../files/palette.tif"),
        include_bytes!("../files/colours.tif"),
    ];
    files.map(Into::into).into()
}

pub fn sound() -> Vec<Vec<u8>> {
    let mut wav = include_bytes!("../files/sounds/second.wav")[..84].to_vec();
    wav[40..44].copy_from_slice(&40u32.to_le_bytes());
    let others: [&[u8]; 3] = [
        include_bytes!("../files/sounds/short.flac"),
        include_bytes!("../files/sounds/stereo.mp3"),
        include_bytes!("../files/sounds/stereo.ogg"),
    ];
    others.map(Vec::from).into_iter().chain([wav]).collect()
}

/// Gives each page of an Ogg file the checksum that it should have, so that a mutation reaches the codec.
pub fn seal_ogg(mut file: &mut [u8]) {
    while let Some(lengths) = file.get(26).and_then(|&count| file[27..].get(..count.into()))
        && file.starts_with(b"OggS")
    {
        let len = lengths.iter().fold(27, |sum, &len| sum + 1 + usize::from(len)).min(file.len());
        let (page, rest) = file.split_at_mut(len);
        page[22..26].fill(0);
        let shift = |sum: u32, _| sum << 1 ^ if sum >> 31 == 1 { 0x04c1_1db7 } else { 0 };
        let sum = page.iter().fold(0, |sum, &byte| (0..8).fold(sum ^ u32::from(byte) << 24, shift));
        page[22..26].copy_from_slice(&sum.to_le_bytes());
        file = rest;
    }
}
