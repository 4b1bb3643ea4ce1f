//! Writes the files that the tests read.

use std::io::Write;

use batchline_core::{
    format::{Affine, IDENTITY, write_nifti},
    tensor::{Element, Tensor},
};
use batchline_tests::disk::gzip;
use flate2::{Compression, write::ZlibEncoder};

/// Each number in `width` bytes, the lowest first.
pub fn little(width: usize, numbers: impl IntoIterator<Item = i64>) -> Vec<u8> {
    numbers.into_iter().flat_map(|number| number.to_le_bytes().into_iter().take(width)).collect()
}

pub fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

pub fn npy(descr: &str, shape: &[i64], values: &[u8]) -> Vec<u8> {
    npy_of_version(1, false, descr, shape, values)
}

pub fn npy_of_version(version: u8, is_fortran: bool, descr: &str, shape: &[i64], values: &[u8]) -> Vec<u8> {
    let descr = if descr.starts_with('[') { descr.into() } else { format!("'{descr}'") };
    let (order, shape) =
        (if is_fortran { "True" } else { "False" }, shape.iter().map(|axis| format!("{axis}, ")).collect::<String>());
    let text = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': ({shape}), }}\n");
    [
        &b"\x93NUMPY"[..],
        &[version, 0],
        &little(if version == 1 { 2 } else { 4 }, [text.len() as i64]),
        text.as_bytes(),
        values,
    ]
    .concat()
}

/// With `is_wide`, every size and offset goes through zip64's fields.
pub fn zip(members: &[(&str, Vec<u8>)], is_deflated: bool, is_wide: bool) -> Vec<u8> {
    let len = |bytes: &[u8]| bytes.len() as i64;
    let narrow = |numbers: &[i64]| little(4, numbers.iter().map(|&number| if is_wide { -1 } else { number }));
    let (mut body, mut directory) = (Vec::new(), Vec::new());
    for (name, content) in members {
        // A gzip file is a header, the deflated data, its checksum and its size.
        let (name, zipped) = (name.as_bytes(), gzip(content));
        let stored = if is_deflated { &zipped[10..zipped.len() - 8] } else { content };
        let extra =
            [little(2, [9, 1]), vec![0], little(2, [1, 24]), little(8, [len(content), len(stored), len(&body)])]
                .concat();
        let extra = if is_wide { &extra[..] } else { &[] };
        let common = [
            little(2, [45, 0, if is_deflated { 8 } else { 0 }, 0, 0]),
            little(4, [crc32fast::hash(content).into()]),
            narrow(&[len(stored), len(content)]),
            little(2, [len(name), len(extra)]),
        ]
        .concat();
        directory.extend([&b"PK\x01\x02\x2d\0"[..], &common, &[0; 10], &narrow(&[len(&body)]), name, extra].concat());
        body.extend([b"PK\x03\x04", &common[..], name, extra, stored].concat());
    }
    let (count, size, start) = (members.len() as i64, len(&directory), len(&body));
    let end64 = [
        b"PK\x06\x06".into(),
        little(8, [44]),
        little(2, [45, 45, 0, 0, 0, 0]),
        little(8, [count, count, size, start]),
    ];
    let locator = [b"PK\x06\x07\0\0\0\0".into(), little(8, [start + size]), little(4, [1])];
    let end = [b"PK\x05\x06".into(), little(2, [0, 0, count, count]), narrow(&[size, start]), vec![0; 2]];
    [body, directory, if is_wide { [end64.concat(), locator.concat()].concat() } else { Vec::new() }, end.concat()]
        .concat()
}

/// Tokens of `width` bytes behind llm.c's header.
pub fn token_shard(width: usize, tokens: std::ops::Range<i64>) -> Vec<u8> {
    let (magic, version) = if width == 2 { (20240520, 1) } else { (20240801, 7) };
    [little(4, [magic, version, tokens.end - tokens.start]), vec![0; 253 * 4], little(width, tokens)].concat()
}

/// A ustar archive.
pub fn tar(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = Vec::new();
    for (name, content) in members {
        let mut header = [0; 512];
        for (at, text) in
            [(0, *name), (124, &format!("{:011o}", content.len())), (148, "        0"), (257, "ustar\x0000")]
        {
            header[at..][..text.len()].copy_from_slice(text.as_bytes());
        }
        let sum = format!("{:06o}\0", header.iter().map(|&byte| u32::from(byte)).sum::<u32>());
        header[148..155].copy_from_slice(sum.as_bytes());
        archive.extend(header.iter().chain(content));
        archive.resize(archive.len().next_multiple_of(512), 0);
    }
    [archive, vec![0; 1024]].concat()
}

/// PNG's colour types.
pub const GREY: u8 = 0;
pub const RGB: u8 = 2;
pub const PALETTE: u8 = 3;

/// A PNG that holds one packed `line`, whatever size it claims. Colour i of a palette is 10 × i, 100 and 200.
pub fn png([width, height]: [u32; 2], bits: u8, colour_type: u8, line: &[u8]) -> Vec<u8> {
    let chunk = |kind: &[u8], data: &[u8]| {
        let body = [kind, data].concat();
        [&(data.len() as u32).to_be_bytes(), &body[..], &crc32fast::hash(&body).to_be_bytes()].concat()
    };
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&[&[0], line].concat()).unwrap();
    let colours: Vec<u8> = (0..1 << bits.min(4)).flat_map(|at| [10 * at, 100, 200]).collect();
    [
        b"\x89PNG\r\n\x1a\n".into(),
        chunk(b"IHDR", &[&width.to_be_bytes()[..], &height.to_be_bytes(), &[bits, colour_type, 0, 0, 0]].concat()),
        if colour_type == PALETTE { chunk(b"PLTE", &colours) } else { Vec::new() },
        chunk(b"IDAT", &encoder.finish().unwrap()),
        chunk(b"IEND", &[]),
    ]
    .concat()
}

/// One row of grey pixels.
pub fn grey(pixels: &[u8]) -> Vec<u8> {
    png([pixels.len() as u32, 1], 8, GREY, pixels)
}

/// `value` gets the channel, x, y and z.
pub fn volume<T: Element>(shape: [usize; 4], value: impl Fn([usize; 4]) -> T) -> Tensor {
    let [_, nx, ny, nz] = shape;
    let voxel = |at: usize| value([at / nz / ny / nx, at / nz / ny % nx, at / nz % ny, at % nz]);
    Tensor::from_slice(&(0..shape.iter().product()).map(voxel).collect::<Vec<_>>(), &shape).unwrap()
}

/// A value that tells where its voxel is.
pub fn address(place: [usize; 4]) -> i32 {
    place.into_iter().fold(0, |sum, at| 100 * sum + at as i32)
}

pub fn nifti_at(volume: &Tensor, affine: &Affine) -> Vec<u8> {
    write_nifti(volume.dtype(), volume.shape(), volume.bytes(), affine).unwrap().to_vec()
}

/// A file of one channel. `value` gets 0, x, y and z.
pub fn nifti<T: Element>([x, y, z]: [usize; 3], value: impl Fn([usize; 4]) -> T) -> Vec<u8> {
    nifti_at(&volume([1, x, y, z], value), &IDENTITY)
}

/// A file of the checkout's `tests` folder.
pub fn stored(path: &str) -> Vec<u8> {
    std::fs::read(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}
