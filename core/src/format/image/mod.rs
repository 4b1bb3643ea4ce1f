//! Pictures, known by their content: upright, and as RGB, as grey or as they are stored.

mod baseline;
mod bitmaps;
mod codecs;
mod exif;
pub(super) mod forms;
mod raster;
mod reader;
mod scans;
mod tiff;

use alloc::sync::Arc;

use raster::Raster;
pub use reader::FromImages;

use super::impostors::{glimpse, refuse_impostor};
use crate::{
    Result,
    definition::definition,
    ensure, error,
    random::Key,
    schema::VARIES,
    step::{Binding, Kernel, Listed, StepDefinition},
    tensor::{Buffer, DType, LazyTensor, Undecoded, View, Wanted},
};

/// The most pixels in an image: 268 million.
pub const MAX_PIXELS: u64 = 1 << 28;

definition! {
    /// Turns a file's bytes into an upright picture of the shape [height, width, channels]. By default that is RGB in `uint8`.
    pub(crate) struct DecodeImage as "decodeImage" () {
        /// Without `stored_as`, 3 for RGB or 1 for grey.
        channels: usize = 3,
        /// The type of the values as the files have them, with a palette's indices in place of its colours.
        stored_as: Option<DType> = None,
        /// Whether the field's grey pictures have one bit, where it has any with no palette.
        has_one_bit: Option<bool> = None,
    }
}

impl DecodeImage {
    fn view(&self, [height, width]: [usize; 2]) -> View {
        View::dense(self.stored_as.unwrap_or(DType::Uint8), [height, width, self.channels].into())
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
            if self.stored_as.is_none_or(|dtype| dtype == DType::Uint8)
                && file.starts_with(&[0xff, 0xd8])
                && let Some(header @ baseline::Header { size, exif, .. }) = &baseline::Header::parse(file)
                && (self.channels == 3 || (self.channels == 1 && header.is_grey() && self.has_one_bit != Some(true)))
            {
                Raster::new(*size, 3, 8)?;
                let undecoded = Undecoded { shape: [size[0], size[1], self.channels], fill: decode_part };
                return Ok((upright(*size, exif::orientation(*exif)), Some(undecoded)));
            }
            let mut raster = decode(file, pixels)?;
            ensure!(
                self.stored_as.is_none() || !is_tiff(file) || !tiff::is_stack(file),
                Format,
                "this TIFF is a stack of pages, of which only the first would be read: save them as channels, or as files"
            );
            raster.convert(self, pixels).map(|()| (upright(raster.size, raster.orientation), None))
        })
    }
}

fn is_tiff(file: &[u8]) -> bool {
    // 42 marks TIFF, and 43 BigTIFF.
    matches!(file, [b'I', b'I', 42 | 43, 0, _, _, _, _, ..] | [b'M', b'M', 0, 42 | 43, _, _, _, _, ..])
}

fn decode(file: &[u8], pixels: &mut Buffer) -> Result<Raster> {
    let decode = match file {
        [0xff, 0xd8, ..] => codecs::jpeg,
        [0x89, b'P', b'N', b'G', ..] => codecs::png,
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => codecs::webp,
        [b'B', b'M', ..] => bitmaps::bmp,
        [b'G', b'I', b'F', b'8', ..] => bitmaps::gif,
        [b'P', b'1'..=b'7', space, ..] if space.is_ascii_whitespace() => bitmaps::pnm,
        _ if is_tiff(file) => tiff::tiff,
        _ => return refuse_impostor(file).and_then(|()| Err(foreign(file))),
    };
    decode(file, pixels)
}

/// Decodes what is `wanted` of a baseline JPEG. The general decoder has the last word on one that seems damaged.
fn decode_part(file: &[u8], wanted: &Wanted, pixels: &mut Buffer) -> Result<()> {
    pixels.resize(wanted.part[0].len() * wanted.part[1].len() * wanted.channels)?;
    if baseline::Header::parse(file).and_then(|header| baseline::decode(&header, wanted, pixels)).is_some() {
        return Ok(());
    }
    codecs::jpeg(file, pixels)?.keep_wanted(wanted, pixels)
}

fn foreign(file: &[u8]) -> crate::Error {
    let format = match file {
        [] => return error!(Format, "the file is empty"),
        [_, _, _, _, b'f', b't', b'y', b'p', b'a', b'v', b'i', ..] => "AVIF",
        [_, _, _, _, b'f', b't', b'y', b'p', b'h', b'e', ..]
        | [_, _, _, _, b'f', b't', b'y', b'p', b'm', b'i', b'f', ..] => "HEIC",
        [0xff, 0x0a, ..] | [0, 0, 0, 12, b'J', b'X', b'L', ..] => "JPEG XL",
        _ => {
            return error!(
                Format,
                "this is no JPEG, PNG, WebP, BMP, GIF, TIFF or PNM image: it starts with {}",
                glimpse(file)
            );
        }
    };
    error!(Format, "this image is {format}, which is not read: convert it to JPEG, PNG or WebP")
}
