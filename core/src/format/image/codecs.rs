//! The decoders of JPEG, PNG and WebP.

use alloc::{borrow::Cow, string::ToString, vec::Vec};
use core::fmt::Display;
use std::io::Cursor;

use zune_jpeg::{
    JpegDecoder,
    zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions},
};

use super::{
    exif::orientation,
    raster::Raster,
    scans::{self, Extent},
};
use crate::{Error, Result, ensure, error, format::dense::swap_bytes, tensor::Buffer};

const END_OF_JPEG: &[u8] = &[0xff, 0xd9];

pub(super) fn damaged<E: Display>(format: &str, file: &[u8]) -> impl Fn(E) -> Error {
    move |cause| match cause.to_string().trim() {
        // The JPEG decoder has no kind of error for this.
        cause if cause.contains("allocate") => error!(Memory, "out of memory while decoding a {format} ({cause})"),
        cause => error!(Format, "the {format} of {} bytes is damaged or cut short ({cause})", file.len()),
    }
}

/// Some cameras leave bytes between the segments before the scan, which strict mode would refuse.
fn without_padding(file: &[u8]) -> Cow<'_, [u8]> {
    let (mut head, mut at) = (Vec::from(&file[..2]), 2);
    while let Some(gap) =
        file.get(at..).and_then(|rest| rest.windows(2).position(|pair| matches!(pair, [0xff, 0xc0..=0xfe])))
    {
        let rest = &file[at + gap..];
        let &[_, marker, high, low, ..] = rest else { break };
        if marker == 0xda {
            return if head.len() == at + gap { file.into() } else { [&head, rest].concat().into() };
        }
        let len = rest.len().min(2 + usize::from(u16::from_be_bytes([high, low])));
        head.extend_from_slice(&rest[..len]);
        at += gap + len;
    }
    file.into()
}

pub(super) fn jpeg(file: &[u8], pixels: &mut Buffer) -> Result<Raster> {
    let mut tidy = without_padding(file);
    // Without strict mode, what is missing from a file comes out grey.
    let options = DecoderOptions::default().set_strict_mode(true).jpeg_set_out_colorspace(ColorSpace::RGB);
    let options = options.set_max_width(1 << 16).set_max_height(1 << 16);
    // The TIFF decoder gives it a vector too. With any other type, all its code would be compiled a second time.
    let decoder_of = |file: Vec<u8>| JpegDecoder::new_with_options(ZCursor::new(file), options);
    let mut header = decoder_of(tidy.to_vec());
    header.decode_headers().map_err(damaged("JPEG", file))?;
    let (width, height) = header.dimensions().unwrap_or_default();
    let raster = Raster::new([height, width], 3, 8)?;
    raster.make_room(pixels)?;
    match scans::inspect(&tidy, options.jpeg_get_max_scans())? {
        Extent::Short => return Err(damaged("JPEG", file)("its coded data stops before the picture is complete")),
        Extent::EndsAt(end) if !tidy[end..].starts_with(END_OF_JPEG) => {
            tidy = [&tidy[..end], END_OF_JPEG].concat().into()
        }
        Extent::EndsAt(_) | Extent::Unknown => {}
    }
    let mut decoder = decoder_of(tidy.into_owned());
    decoder.decode_into(pixels).map_err(damaged("JPEG", file))?;
    // A grey picture has been decoded to three equal channels.
    let is_rgb = decoder.input_colorspace() != Some(ColorSpace::Luma);
    let (channels, orientation) = (if is_rgb { 3 } else { 1 }, orientation(decoder.exif().map(|exif| &**exif)));
    Ok(Raster { orientation, channels, is_rgb, ..raster })
}

/// Where the last chunk of pixels ends in a PNG, as far as its chunks are whole.
fn end_of_png_pixels(file: &[u8]) -> usize {
    let (mut at, mut end) = (8, file.len());
    while let Some([length, kind, ..]) = file.get(at..).map(|rest| rest.as_chunks::<4>().0) {
        // A chunk is its length, its kind, its data and a checksum.
        at = at.saturating_add(u32::from_be_bytes(*length) as usize).saturating_add(12);
        match kind {
            b"IDAT" => end = at.min(file.len()),
            _ if end < file.len() => break,
            _ => {}
        }
    }
    end
}

/// Of an animation, the first frame.
pub(super) fn png(file: &[u8], pixels: &mut Buffer) -> Result<Raster> {
    // The decoder looks at the chunk after the pixels, so a file whose trailer is damaged or missing gets a sound one.
    const END_CHUNK: &[u8] = b"\0\0\0\0IEND\xae\x42\x60\x82";
    let end = end_of_png_pixels(file);
    png_as_it_is(file, pixels).or_else(|error| match file[end..].starts_with(END_CHUNK) {
        true => Err(error),
        false => png_as_it_is(&[&file[..end], END_CHUNK].concat(), pixels).map_err(|_| error),
    })
}

fn png_as_it_is(file: &[u8], pixels: &mut Buffer) -> Result<Raster> {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let header = decoder.read_header_info().map_err(damaged("PNG", file))?;
    let bits = header.bit_depth as u8;
    let mut raster = Raster::new([header.height as usize, header.width as usize], header.color_type.samples(), bits)?;
    let mut reader = decoder.read_info().map_err(damaged("PNG", file))?;
    pixels.resize(reader.output_buffer_size().unwrap_or(usize::MAX))?;
    let frame = reader.next_frame(pixels).map_err(damaged("PNG", file))?;
    ensure!(frame.buffer_size() == pixels.len(), Format, "the PNG's first frame does not fill it");
    // EXIF may follow the pixels. A fault after them spoils no pixel.
    _ = reader.finish();
    match bits {
        ..8 => raster.unpack(bits.into(), frame.line_size, pixels)?,
        16 if cfg!(target_endian = "little") => swap_bytes(pixels, raster.dtype),
        _ => {}
    }
    if frame.color_type == png::ColorType::Indexed {
        raster.palette = reader.info().palette.as_deref().unwrap_or_default().as_chunks().0.into();
        ensure!(!raster.palette.is_empty(), Format, "the PNG lacks its palette");
    }
    Ok(Raster { orientation: orientation(reader.info().exif_metadata.as_deref()), ..raster })
}

/// A WebP that is shorter than it states, cut back to its whole chunks. `None` unless its pixels are among those.
fn without_broken_trailer(file: &[u8]) -> Option<Vec<u8>> {
    const METADATA_FLAGS: u8 = 0b1100;
    let (mut end, mut has_pixels, mut kept_flags) = (12, false, !METADATA_FLAGS);
    while let Some([kind, length, ..]) = file.get(end..).map(|rest| rest.as_chunks::<4>().0) {
        let after = (end + 8).saturating_add(u32::from_le_bytes(*length) as usize);
        if after > file.len() {
            break;
        }
        has_pixels |= matches!(kind, b"VP8 " | b"VP8L" | b"ANMF");
        kept_flags |= if kind == b"EXIF" { 0b1000 } else { 0 };
        end = after.next_multiple_of(2);
    }
    let mut whole = has_pixels.then(|| file[..end.min(file.len())].to_vec())?;
    whole.resize(end, 0);
    whole[4..8].copy_from_slice(&(end as u32 - 8).to_le_bytes());
    // The extended header says which metadata follows, and the decoder insists on finding it.
    if let [b'V', b'P', b'8', b'X', _, _, _, _, flags, ..] = &mut whole[12..] {
        *flags &= kept_flags;
    }
    Some(whole)
}

/// Of an animation, the first frame.
pub(super) fn webp(file: &[u8], pixels: &mut Buffer) -> Result<Raster> {
    let stated = 8 + u64::from(u32::from_le_bytes(file.as_chunks().0[1]));
    let cut_short = || error!(Format, "the WebP is cut short: it has {} of its {stated} bytes", file.len());
    let mended =
        ((file.len() as u64) < stated).then(|| without_broken_trailer(file).ok_or_else(cut_short)).transpose()?;
    let whole = mended.as_deref().unwrap_or(file);
    let mut decoder = image_webp::WebPDecoder::new(Cursor::new(whole)).map_err(damaged("WebP", file))?;
    let (width, height) = (decoder.dimensions().0 as usize, decoder.dimensions().1 as usize);
    let raster = Raster::new([height, width], 3 + usize::from(decoder.has_alpha()), 8)?;
    raster.make_room(pixels)?;
    decoder.read_image(pixels).map_err(damaged("WebP", file))?;
    decoder.set_memory_limit(file.len());
    let exif = decoder.exif_metadata().map_err(damaged("WebP", file))?;
    Ok(Raster { orientation: orientation(exif.as_deref()), ..raster })
}
