//! The decoders of BMP, GIF and PNM.

use alloc::vec::Vec;
use std::io::Cursor;

use image::{
    ImageDecoder,
    codecs::{bmp::BmpDecoder, pnm::PnmDecoder},
};

use super::{codecs::damaged, raster::Raster};
use crate::{
    Result,
    error::try_collect,
    tensor::{Buffer, DType},
};

/// A BMP begins with this many bytes, which the header that states its own length follows.
const BMP_FILE_HEADER_BYTES: usize = 14;
/// The length of the oldest such header, whose palette has three bytes for each colour in place of four.
const BMP_CORE_HEADER_BYTES: usize = 12;

fn read(decoder: impl ImageDecoder, format: &str, file: &[u8], pixels: &mut Buffer) -> Result<Raster> {
    let ((width, height), colours) = (decoder.dimensions(), decoder.color_type());
    let bits = 8 * colours.bytes_per_pixel() / colours.channel_count();
    let raster = Raster::new([height as usize, width as usize], colours.channel_count().into(), bits)?;
    raster.make_room(pixels)?;
    decoder.read_image(pixels).map_err(damaged(format, file)).map(|()| raster)
}

pub(super) fn bmp(file: &[u8], pixels: &mut Buffer) -> Result<Raster> {
    let open = |bytes| BmpDecoder::new(Cursor::new(bytes)).map_err(damaged("BMP", file));
    let decoder = open(file)?;
    let Some(palette) = decoder.get_palette().map(Vec::from) else { return read(decoder, "BMP", file, pixels) };
    // The decoder gives indices only for plain 8-bit files. With a palette in which colour i is grey i, it gives them for all.
    let number = |at: usize| u32::from_le_bytes([0, 1, 2, 3].map(|byte| file[at + byte])) as usize;
    let (mut copy, pixels_start, header_bytes) =
        (try_collect(file.iter().copied())?, number(10), number(BMP_FILE_HEADER_BYTES));
    let entries = copy.get_mut(BMP_FILE_HEADER_BYTES + header_bytes..pixels_start).unwrap_or_default();
    let entries = entries.chunks_exact_mut(if header_bytes == BMP_CORE_HEADER_BYTES { 3 } else { 4 });
    entries.zip(0..=255).for_each(|(entry, level)| entry.fill(level));
    let mut raster = read(open(&copy)?, "BMP", file, pixels)?;
    raster.keep(1, pixels)?;
    Ok(Raster { is_rgb: false, ..raster }.with_palette(palette, pixels))
}

/// Of an animation, the first frame.
pub(super) fn gif(file: &[u8], pixels: &mut Buffer) -> Result<Raster> {
    let mut options = gif::DecodeOptions::new();
    options.allow_unknown_blocks(true);
    let mut decoder = options.read_info(file).map_err(damaged("GIF", file))?;
    let frame = decoder
        .next_frame_info()
        .map_err(damaged("GIF", file))?
        .ok_or_else(|| damaged("GIF", file)("it has no frame"))?;
    let ([top, left, height, width], background) =
        ([frame.top, frame.left, frame.height, frame.width].map(usize::from), frame.transparent);
    let size = [(top + height).max(decoder.height().into()), (left + width).max(decoder.width().into())];
    let (raster, frame) = (Raster::new(size, 1, 8)?, Raster::new([height, width], 1, 8)?);
    let mut own = Buffer::default();
    let target = if frame.size == size { &mut *pixels } else { &mut own };
    frame.make_room(target)?;
    decoder.read_into_buffer(target).map_err(damaged("GIF", file))?;
    if frame.size != size {
        raster.make_room(pixels)?;
        pixels.fill(background.unwrap_or(0));
        let lines = pixels.chunks_exact_mut(size[1]).skip(top).zip(own.chunks_exact(width));
        lines.for_each(|(line, own)| line[left..][..width].copy_from_slice(own));
    }
    Ok(raster.with_palette(decoder.palette().map_err(damaged("GIF", file))?.as_chunks().0.into(), pixels))
}

pub(super) fn pnm(file: &[u8], pixels: &mut Buffer) -> Result<Raster> {
    let decoder = PnmDecoder::new(file).map_err(damaged("PNM", file))?;
    let white = decoder.header().maximal_sample();
    let raster = read(decoder, "PNM", file, pixels)?;
    // The decoder has stretched the values to fill their type, which would change a mask's labels. This undoes that exactly.
    let stored = |value: u32| {
        ((u64::from(value) * u64::from(white) + u64::from(raster.white / 2)) / u64::from(raster.white)) as u16
    };
    match raster.dtype {
        _ if white == raster.white => {}
        DType::Uint8 => pixels.iter_mut().for_each(|value| *value = stored((*value).into()) as u8),
        _ => bytemuck::cast_slice_mut::<_, u16>(pixels).iter_mut().for_each(|value| *value = stored((*value).into())),
    }
    Ok(Raster { white, ..raster })
}
