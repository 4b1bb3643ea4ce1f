//! A PNG's values as they are stored, for masks and depth maps. Alpha is dropped.

use super::{
    DecodeImage,
    codecs::{Picture, png_frame},
};
use crate::{Result, ensure, tensor::Buffer};

/// Decodes `file` into the `form` that all the files of its field were found to fit.
pub(super) fn png(file: &[u8], form: &DecodeImage, pixels: &mut Buffer) -> Result<Picture> {
    let mut rows = Buffer::default();
    let (picture, frame) = png_frame(file, png::Transformations::IDENTITY, &mut rows)?;
    let (bits, stored_channels) = (frame.bit_depth as usize, frame.color_type.samples());
    let (channels, size) = (if form.is_one_channel { 1 } else { 3 }, 1 + usize::from(form.is_16_bit));
    let fits = (stored_channels < 3) == form.is_one_channel && bits <= 8 * size;
    ensure!(fits, Format, "the PNG has other channels or bits than it had when its shard was opened");
    let line_bytes = picture.width * channels * size;
    pixels.resize(picture.height * line_bytes)?;
    for (row, target) in rows.chunks_exact(frame.line_size).zip(pixels.chunks_exact_mut(line_bytes)) {
        if bits == 8 && row.len() == target.len() && size == 1 {
            target.copy_from_slice(row);
            continue;
        }
        for (at, target) in target.chunks_exact_mut(size).enumerate() {
            // Values are big-endian, and those of under 8 bits are packed from a byte's highest bit down.
            let bit = (at / channels * stored_channels + at % channels) * bits;
            let value = match bits {
                16 => u16::from_be_bytes([row[bit / 8], row[bit / 8 + 1]]),
                _ => u16::from(row[bit / 8] >> (8 - bits - bit % 8)) & ((1 << bits) - 1),
            };
            match target {
                [byte] => *byte = value as u8,
                _ => target.copy_from_slice(&value.to_ne_bytes()),
            }
        }
    }
    Ok(picture)
}
