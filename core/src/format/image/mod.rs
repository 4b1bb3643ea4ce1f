//! Photographs: JPEG, PNG and WebP, known by their content, as upright RGB.

mod baseline;
mod classes;
mod codecs;
mod exif;
mod folder;
mod scans;

use alloc::sync::Arc;
use core::ops::Range;

pub use folder::{ImageOptions, images};

use super::stream::{glimpse, refuse_impostor};
use crate::{
    Result,
    dataset::{Cell, Column, Kernel, Layout, VARIES},
    error,
    random::Key,
    tensor::{Buffer, DType, View},
    transform::Recipe,
};

/// The most pixels in an image: 268 million.
pub const MAX_PIXELS: u64 = 1 << 28;

/// Turns a file's bytes into `uint8` of the shape [height, width, 3].
pub(crate) struct Decode;

impl Decode {
    /// Adds it to a column of bytes.
    pub(super) fn onto(mut column: Column) -> Result<Column> {
        let layout = Layout::new(column.layout().name.clone(), DType::Uint8, [VARIES, VARIES, 3]);
        column.push_portable(0, Arc::new(Self), layout, &Recipe::Image)?;
        Ok(column)
    }
}

impl Kernel for Decode {
    fn apply<'a>(&'a self, cell: &mut Cell<'a>, _: Key) -> Result<()> {
        cell.decode(|file, pixels| {
            let upright = |[height, width]: [usize; 2], orientation| {
                let mut view = View::dense(DType::Uint8, [height, width, 3].into());
                exif::set_upright(&mut view, orientation);
                view
            };
            let decode = match file {
                [0xff, 0xd8, ..] if let Some(baseline::Header { size, exif, .. }) = baseline::Header::parse(file) => {
                    codecs::prepare(pixels, size[1], size[0], 3)?;
                    return Ok((upright(size, exif::orientation(exif)), Some(decode_part)));
                }
                [0xff, 0xd8, ..] => codecs::jpeg,
                [0x89, b'P', b'N', b'G', ..] => codecs::png,
                [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => codecs::webp,
                _ => return refuse_impostor(file).and_then(|()| Err(foreign(file))),
            };
            let codecs::Picture { height, width, orientation } = decode(file, pixels)?;
            Ok((upright([height, width], orientation), None))
        })
    }

    fn is_heavy(&self) -> bool {
        true
    }
}

/// Decodes the pixels between two corners, which are given by their offsets.
fn decode_part(file: &[u8], corners: Range<usize>, pixels: &mut Buffer) -> Result<()> {
    let quickly = baseline::Header::parse(file).and_then(|header| {
        let [first, last] = [corners.start, corners.end.saturating_sub(1)].map(|offset| offset / 3);
        let width = header.size[1];
        baseline::decode(&header, &[first / width..last / width + 1, first % width..last % width + 1], pixels)
    });
    quickly.map_or_else(|| codecs::jpeg(file, pixels).map(drop), Ok)
}

fn foreign(file: &[u8]) -> crate::Error {
    let format = match file {
        [] => return error!(Format, "the file is empty"),
        [_, _, _, _, b'f', b't', b'y', b'p', b'a', b'v', b'i', ..] => "AVIF",
        [_, _, _, _, b'f', b't', b'y', b'p', b'h', b'e', ..]
        | [_, _, _, _, b'f', b't', b'y', b'p', b'm', b'i', b'f', ..] => "HEIC",
        [b'G', b'I', b'F', b'8', ..] => "GIF",
        [b'B', b'M', ..] => "BMP",
        [b'I', b'I', b'*', 0, ..] | [b'M', b'M', 0, b'*', ..] => "TIFF or camera raw",
        [0xff, 0x0a, ..] | [0, 0, 0, 12, b'J', b'X', b'L', ..] => "JPEG XL",
        _ => return error!(Format, "this is no JPEG, PNG or WebP image: it starts with {}", glimpse(file)),
    };
    error!(Format, "this image is {format}, which is not read: convert it to JPEG, PNG or WebP")
}
