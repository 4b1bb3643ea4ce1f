//! Photographs: JPEG, PNG and WebP, known by their content, as upright RGB or as they are stored.

mod baseline;
mod classes;
mod codecs;
mod exif;
mod folder;
mod scans;
mod stored;

use alloc::sync::Arc;
use core::ops::Range;

pub use folder::FromImages;

use super::stream::{glimpse, refuse_impostor};
use crate::{
    Result,
    definition::definition,
    error,
    random::Key,
    schema::VARIES,
    step::{Binding, Kernel, Listed, StepDefinition},
    tensor::{Buffer, DType, LazyTensor, View},
};

/// The most pixels in an image: 268 million.
pub const MAX_PIXELS: u64 = 1 << 28;

definition! {
    /// Turns a file's bytes into an upright picture of the shape [height, width, channels]. By default that is RGB in `uint8`.
    pub(crate) struct DecodeImage as "decodeImage" () {
        /// One channel, with a PNG's greys or its palette's indices as they are stored.
        is_one_channel: bool = false,
        /// `uint16`, with a PNG's values as they are stored.
        is_16_bit: bool = false,
    }
}

impl DecodeImage {
    fn view(&self, [height, width]: [usize; 2]) -> View {
        let dtype = if self.is_16_bit { DType::Uint16 } else { DType::Uint8 };
        View::dense(dtype, [height, width, if self.is_one_channel { 1 } else { 3 }].into())
    }
}

impl StepDefinition for DecodeImage {
    const IS_HEAVY: bool = true;

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        binding.each(&mut |Listed { schema, .. }| {
            let pixel = self.view([1, 1]);
            (schema.dtype, schema.shape) = (pixel.dtype(), [VARIES, VARIES, pixel.shape()[2]].into());
            schema.known_channel_axis = Some(2);
            Ok(Some(Arc::new(self.clone())))
        })
    }
}

impl Kernel for DecodeImage {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, _: Key) -> Result<()> {
        tensor.decode(|file, pixels| {
            let upright = |size: [usize; 2], orientation| {
                let mut view = self.view(size);
                exif::set_upright(&mut view, orientation);
                view
            };
            if self.is_one_channel || self.is_16_bit {
                let codecs::Picture { height, width, orientation } = stored::png(file, self, pixels)?;
                return Ok((upright([height, width], orientation), None));
            }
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
