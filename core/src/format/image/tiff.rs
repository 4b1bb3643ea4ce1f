//! The decoder of TIFF, for its first page.

use alloc::{borrow::Cow, vec::Vec};
use core::mem;
use std::io::Cursor;

use tiff::{
    ColorType, TiffError,
    decoder::{Decoder, Limits},
    tags::{SampleFormat, Tag},
};

use super::{MAX_PIXELS, codecs::damaged, raster::Raster};
use crate::{
    Error, Result, ensure, error,
    error::try_collect,
    tensor::{Buffer, DType},
};

/// Values of the tag PhotometricInterpretation.
const BLACK_IS_ZERO: u32 = 1;
const RGB: u32 = 2;
const PALETTE: u32 = 3;
/// The values of the tag ExtraSamples that mean alpha.
const ALPHA: [u32; 2] = [1, 2];
const DNG_VERSION: Tag = Tag::Unknown(50706);

type Reader<'a> = Decoder<Cursor<&'a [u8]>>;

fn failure(file: &[u8]) -> impl Fn(TiffError) -> Error {
    move |cause| match cause {
        TiffError::UnsupportedError(what) => error!(Format, "this kind of TIFF is not read ({what}): convert it"),
        cause => damaged("TIFF", file)(cause),
    }
}

fn open(file: &[u8]) -> Result<Reader<'_>> {
    let mut limits = Limits::default();
    (limits.intermediate_buffer_size, limits.ifd_value_size) = (usize::MAX, file.len());
    Ok(Decoder::new(Cursor::new(file)).map_err(failure(file))?.with_limits(limits))
}

/// A tag's numbers. It has none if it is absent.
fn numbers(reader: &mut Reader<'_>, tag: Tag) -> Vec<u32> {
    reader.find_tag_unsigned_vec(tag).ok().flatten().unwrap_or_default()
}

/// A copy of `file` that calls its values grey. The decoder then gives all of them as they are, where it would refuse a
/// palette and drop the bands beyond RGB.
fn as_plain_values(file: &[u8], reader: &mut Reader<'_>) -> Result<Vec<u8>> {
    let (is_big_endian, is_big_tiff) = (file[0] == b'M', file[2..4].contains(&43));
    let bytes = |number: u64, len: usize| match is_big_endian {
        true => number.to_be_bytes()[8 - len..].to_vec(),
        false => number.to_le_bytes()[..len].to_vec(),
    };
    // An entry is its tag, its type (here a short), its count and its value.
    let entry = [
        bytes(Tag::PhotometricInterpretation.to_u16().into(), 2),
        bytes(3, 2),
        bytes(1, if is_big_tiff { 8 } else { 4 }),
    ]
    .concat();
    let (mut copy, start) =
        (try_collect(file.iter().copied())?, reader.ifd_pointer().map_or(0, |pointer| pointer.0 as usize));
    if let Some(at) =
        file.get(start..).and_then(|rest| rest.windows(entry.len() + 2).position(|own| own.starts_with(&entry)))
    {
        copy[start + at + entry.len()..][..2].copy_from_slice(&bytes(BLACK_IS_ZERO.into(), 2));
    }
    Ok(copy)
}

/// Refuses a file whose first page is not its picture, or lacks some of its data.
fn check(file: &[u8], reader: &mut Reader<'_>) -> Result<()> {
    let is_preview = numbers(reader, Tag::NewSubfileType).first().is_some_and(|flags| flags & 1 == 1);
    let is_raw = is_preview || file[8..].starts_with(b"CR") || reader.image_ifd().find_entry(DNG_VERSION).is_some();
    ensure!(!is_raw, Format, "this image is camera raw, or begins with a preview, and is not read: convert it");
    for tags in [[Tag::StripOffsets, Tag::StripByteCounts], [Tag::TileOffsets, Tag::TileByteCounts]] {
        let [starts, lengths] = tags.map(|tag| numbers(reader, tag));
        if starts.into_iter().zip(lengths).any(|(start, len)| u64::from(start) + u64::from(len) > file.len() as u64) {
            return Err(damaged("TIFF", file)("some of its pixels lie beyond its end"));
        }
    }
    Ok(())
}

/// Whether a page of the first one's size follows it, as in a stack of slices.
pub(super) fn is_stack(file: &[u8]) -> bool {
    let compare = |mut reader: Reader<'_>| {
        let first = reader.dimensions().ok();
        reader.more_images() && reader.next_image().is_ok() && reader.dimensions().ok() == first
    };
    open(file).is_ok_and(compare)
}

pub(super) fn tiff(given: &[u8], pixels: &mut Buffer) -> Result<Raster> {
    let mut reader = open(given)?;
    check(given, &mut reader)?;
    let [kind, extras, colour_map, orientation] =
        [Tag::PhotometricInterpretation, Tag::ExtraSamples, Tag::ColorMap, Tag::Orientation]
            .map(|tag| numbers(&mut reader, tag));
    let is_plain = kind == [PALETTE] || (kind == [RGB] && !extras.is_empty());
    let file: Cow<'_, [u8]> = if is_plain { as_plain_values(given, &mut reader)?.into() } else { given.into() };
    let mut reader = open(&file)?;
    let (width, height) = reader.dimensions().map_err(failure(given))?;
    let colours = reader.colortype().map_err(failure(given))?;
    let (stride, bits) = (usize::from(colours.num_samples()), colours.bit_depth());
    let mut raster = Raster::new([height as usize, width as usize], stride, bits)?;
    let count = u64::from(width) * u64::from(height) * stride as u64;
    ensure!(
        count <= 4 * MAX_PIXELS,
        Format,
        "the image has {count} values, which is over the limit of {}",
        4 * MAX_PIXELS
    );
    let layout = reader.image_buffer_layout().map_err(failure(given))?;
    let dtype = match (layout.sample_format, bits) {
        (SampleFormat::Uint, 1 | 2 | 4) if layout.planes == 1 => Some(DType::Uint8),
        (SampleFormat::Uint, _) => of_size(&[DType::Uint8, DType::Uint16, DType::Uint32, DType::Uint64], bits),
        (SampleFormat::Int, _) => of_size(&[DType::Int8, DType::Int16, DType::Int32, DType::Int64], bits),
        (SampleFormat::IEEEFP, _) => of_size(&[DType::Float16, DType::Float32, DType::Float64], bits),
        _ => None,
    };
    raster.dtype = dtype.ok_or_else(|| error!(Format, "a TIFF with values of {bits} bits is not read: convert it"))?;
    pixels.resize(layout.complete_len)?;
    reader.read_image_bytes(pixels).map_err(failure(given))?;
    if let (..8, Some(line_bytes)) = (bits, layout.row_stride) {
        raster.unpack(bits.into(), line_bytes.get(), pixels)?;
    }
    ensure!(
        pixels.len() as u64 == count * raster.dtype.size() as u64,
        Format,
        "this layout of a TIFF's channels is not read: convert it"
    );
    if layout.planes > 1 {
        interleave(stride, raster.dtype.size(), pixels)?;
    }
    raster.orientation =
        orientation.first().filter(|number| (1..=8).contains(*number)).map_or(1, |&number| number as u16);
    match colours {
        ColorType::CMYK(8) | ColorType::CMYKA(8) => pixels.chunks_exact_mut(stride).for_each(from_cmyk),
        ColorType::YCbCr(8) => pixels.chunks_exact_mut(stride).for_each(from_ycbcr),
        ColorType::RGB(_) | ColorType::RGBA(_) => {}
        ColorType::Gray(_) | ColorType::Multiband { .. } => {
            let has_alpha = extras.last().is_some_and(|extra| ALPHA.contains(extra));
            (raster.channels, raster.is_rgb) = ((stride - usize::from(has_alpha)).max(1), kind == [RGB] && stride >= 3);
        }
        _ => return Err(error!(Format, "a TIFF with the colours {colours:?} is not read: convert it")),
    }
    if kind == [PALETTE] {
        // All the reds come first, then the greens and the blues, in 16 bits each.
        let len = colour_map.len() / 3;
        ensure!(len > 0 && bits <= 8, Format, "the TIFF has no palette of up to 256 colours");
        raster.palette =
            (0..len).map(|at| [0, 1, 2].map(|channel| (colour_map[channel * len + at] >> 8) as u8)).collect();
    }
    Ok(raster)
}

fn of_size(dtypes: &[DType], bits: u8) -> Option<DType> {
    dtypes.iter().copied().find(|dtype| 8 * dtype.size() == usize::from(bits))
}

/// Turns a plane for each channel into pixels, whose values have `size` bytes.
fn interleave(channels: usize, size: usize, pixels: &mut Buffer) -> Result<()> {
    let planes = mem::take(pixels);
    pixels.resize(planes.len())?;
    for (channel, plane) in planes.chunks_exact(planes.len() / channels).enumerate() {
        for (value, pixel) in plane.chunks_exact(size).zip(pixels.chunks_exact_mut(channels * size)) {
            pixel[channel * size..][..size].copy_from_slice(value);
        }
    }
    Ok(())
}

/// With no colour profile, as Pillow converts it.
fn from_cmyk(pixel: &mut [u8]) {
    let white = 255 - u32::from(pixel[3]);
    pixel[..3].iter_mut().for_each(|ink| *ink = (white - (u32::from(*ink) * white + 127) / 255) as u8);
}

/// By JFIF's formula, in units of 2^-16.
fn from_ycbcr(pixel: &mut [u8]) {
    let [luma, blue, red] = [i32::from(pixel[0]), i32::from(pixel[1]) - 128, i32::from(pixel[2]) - 128];
    for (level, shift) in pixel.iter_mut().zip([91881 * red, -22554 * blue - 46802 * red, 116130 * blue]) {
        *level = (luma + ((shift + 0x8000) >> 16)).clamp(0, 255) as u8;
    }
}
