//! A picture's values as its file has them, and their conversion to the form of its field.

use alloc::{format, string::String, vec::Vec};
use core::{mem, ops::Range};

use super::{DecodeImage, MAX_PIXELS};
use crate::{
    Result, ensure, error,
    tensor::{Buffer, DType, Element, Wanted, widened, with_element},
};

/// What a decoder has written: rows of pixels with no gaps, in the host's byte order.
pub(super) struct Raster {
    /// Its height and its width.
    pub size: [usize; 2],
    /// EXIF's number for how it is turned.
    pub orientation: u16,
    pub dtype: DType,
    /// The values of one pixel.
    pub stride: usize,
    /// How many of those count, from the first. The others are alpha.
    pub channels: usize,
    /// Whether its first three channels are red, green and blue.
    pub is_rgb: bool,
    /// The value of white, where its type is unsigned.
    pub white: u32,
    /// Unless it is empty, the values are places in this list.
    pub palette: Vec<[u8; 3]>,
}

/// Refuses a picture with no pixels, or too many. `size` is its height and its width.
fn check_size([height, width]: [usize; 2]) -> Result<()> {
    let count = width as u64 * height as u64;
    ensure!(count > 0, Format, "the image has no pixels");
    ensure!(
        count <= MAX_PIXELS,
        Format,
        "the image has {width} × {height} pixels, which is over the limit of {MAX_PIXELS}"
    );
    Ok(())
}

/// Such as "3 channels of uint8".
fn describe(channels: usize, dtype: DType) -> String {
    format!("{channels} channel{} of {dtype}", if channels == 1 { "" } else { "s" })
}

impl Raster {
    /// An upright picture of grey or RGB, with or without alpha, whose values have so many `bits`.
    pub fn new(size: [usize; 2], stride: usize, bits: u8) -> Result<Self> {
        check_size(size)?;
        let (dtype, is_rgb) = (if bits > 8 { DType::Uint16 } else { DType::Uint8 }, stride >= 3);
        let (channels, white) = (if is_rgb { 3 } else { 1 }, (1 << bits.min(16)) - 1);
        Ok(Self { size, orientation: 1, dtype, stride, channels, is_rgb, white, palette: Vec::new() })
    }

    fn count(&self) -> usize {
        self.size[0] * self.size[1]
    }

    /// Gives `pixels` its length.
    pub fn make_room(&self, pixels: &mut Buffer) -> Result<()> {
        pixels.resize(self.count().saturating_mul(self.stride * self.dtype.size()))
    }

    /// This picture, whose values are places in `palette`. Programs that have no other way save grey with a palette in which
    /// each level stands at its own place, and that is no palette here.
    pub fn with_palette(self, palette: Vec<[u8; 3]>, pixels: &[u8]) -> Self {
        let most = pixels.iter().copied().max().unwrap_or(0);
        let is_grey = (0..=most.max(1)).all(|level| palette.get(usize::from(level)) == Some(&[level; 3]));
        Self { palette: if is_grey { Vec::new() } else { palette }, white: 255, ..self }
    }

    /// Gives each value a byte, where they are packed from the highest bit down into lines of `line_bytes`.
    pub fn unpack(&self, bits: usize, line_bytes: usize, pixels: &mut Buffer) -> Result<()> {
        let packed = mem::take(pixels);
        self.make_room(pixels)?;
        for (line, target) in packed.chunks_exact(line_bytes).zip(pixels.chunks_exact_mut(self.size[1] * self.stride)) {
            for (at, target) in target.iter_mut().enumerate() {
                *target = line[at * bits / 8] >> (8 - bits - at * bits % 8) & ((1 << bits) - 1);
            }
        }
        Ok(())
    }

    /// Keeps the first `channels` of each pixel.
    pub fn keep(&mut self, channels: usize, pixels: &mut Buffer) -> Result<()> {
        let (kept, stride, bytes) = (channels * self.dtype.size(), self.stride * self.dtype.size(), &mut **pixels);
        match (kept, stride) {
            _ if kept == stride => {}
            (3, 4) => (0..self.count()).for_each(|at| bytes.copy_within(4 * at..4 * at + 3, 3 * at)),
            (1, _) => (0..self.count()).for_each(|at| bytes[at] = bytes[stride * at]),
            _ => (0..self.count()).for_each(|at| bytes.copy_within(stride * at..stride * at + kept, kept * at)),
        }
        (self.stride, self.channels) = (channels, channels);
        pixels.resize(self.count() * kept)
    }

    /// Keeps only what is `wanted` of a picture of bytes. Where that is reduced, each pixel is the mean of its square.
    pub fn keep_wanted(&self, wanted: &Wanted, pixels: &mut Buffer) -> Result<()> {
        let (Wanted { reduction, part: [rows, columns], channels }, mut done) = (wanted, 0);
        let covered = |axis: usize, at: usize| at * reduction..self.size[axis].min((at + 1) * reduction);
        for (row, column) in rows.clone().flat_map(|row| columns.clone().map(move |column| (row, column))) {
            let square =
                covered(0, row).flat_map(|y| covered(1, column).map(move |x| (y * self.size[1] + x) * self.stride));
            let count = covered(0, row).len() * covered(1, column).len();
            for channel in 0..*channels {
                let sum = square.clone().map(|at| usize::from(pixels[at + channel])).sum::<usize>();
                pixels[done] = ((sum + count / 2) / count) as u8;
                done += 1;
            }
        }
        pixels.resize(done)
    }

    /// Brings `pixels` to the form that `decode` asks for.
    pub fn convert(&mut self, decode: &DecodeImage, pixels: &mut Buffer) -> Result<()> {
        let own = (self.channels, self.dtype);
        let Some(dtype) = decode.stored_as else { return self.convert_colours(decode.channels, pixels) };
        self.refuse_drawing_in_alpha(pixels)?;
        self.keep(self.channels, pixels)?;
        if let (1, 1, Some(has_one_bit)) = (self.channels, decode.channels, decode.has_one_bit) {
            self.refuse_other_scale(has_one_bit, pixels)?;
        }
        let fits = match (own, (decode.channels, dtype)) {
            (own, wanted) if own == wanted => true,
            ((1, DType::Uint8), (3, DType::Uint8)) => self.convert_colours(3, pixels).map(|()| true)?,
            ((1, _), (1, _)) => cast_exactly(self.dtype, dtype, pixels)?,
            _ => false,
        };
        ensure!(
            fits,
            Format,
            "this picture has {}, unlike the others of its field with {}: convert it, or see channels",
            describe(own.0, own.1),
            describe(decode.channels, dtype)
        );
        Ok(())
    }

    /// Refuses a picture of one colour whose alpha varies, as drawing programs save masks. Without alpha it would be blank.
    fn refuse_drawing_in_alpha(&self, pixels: &[u8]) -> Result<()> {
        let (colour, stride) = (self.channels * self.dtype.size(), self.stride * self.dtype.size());
        let is_even =
            |part: Range<usize>| pixels.chunks_exact(stride).all(|pixel| pixel[part.clone()] == pixels[part.clone()]);
        ensure!(
            colour == stride || !is_even(0..colour) || is_even(colour..stride),
            Format,
            "this picture is drawn only in its alpha channel, which is not read: save that channel as a grey picture"
        );
        Ok(())
    }

    /// Refuses a grey picture in which a level has another number than in the others of its field. White is 1 in one bit, 255
    /// in eight, and anything in a palette.
    fn refuse_other_scale(&self, others_have_one_bit: bool, pixels: &[u8]) -> Result<()> {
        let is_grey = |&index: &u8| {
            self.palette.get(usize::from(index)).is_some_and(|[red, green, blue]| red == green && green == blue)
        };
        let how = match (self.palette.is_empty(), others_have_one_bit) {
            _ if pixels.iter().all(|&value| value == 0) => return Ok(()),
            (true, false) if self.white == 1 => "one bit",
            (true, true) if self.white != 1 && pixels.iter().any(|&value| value > 1) => "more than one bit",
            (false, false) if pixels.iter().all(is_grey) => "a palette of greys",
            _ => return Ok(()),
        };
        Err(error!(
            Format,
            "this picture has {how}, unlike others of its field, so that its values are on another scale: save them alike, or \
             set channels to 1 for the field"
        ))
    }

    /// Gives `uint8` in 3 channels or 1, as Pillow's `convert("RGB")` and `convert("L")` do.
    fn convert_colours(&mut self, channels: usize, pixels: &mut Buffer) -> Result<()> {
        ensure!(
            matches!(self.dtype, DType::Uint8 | DType::Uint16) && (self.is_rgb || self.channels == 1),
            Format,
            "this picture has {}, which are no colours: set channels to \"stored\"",
            describe(self.channels, self.dtype)
        );
        self.keep(self.channels.min(3), pixels)?;
        self.make_levels(pixels)?;
        let count = self.count();
        if self.channels == 1 && (channels == 3 || !self.palette.is_empty()) {
            let mut colours: [[u8; 3]; 256] =
                core::array::from_fn(|level| [if self.palette.is_empty() { level as u8 } else { 0 }; 3]);
            colours.iter_mut().zip(&self.palette).for_each(|(colour, own)| *colour = *own);
            pixels.resize(3 * count)?;
            let bytes = &mut **pixels;
            for at in (0..count).rev() {
                let colour = colours[usize::from(bytes[at])];
                bytes[3 * at..][..3].copy_from_slice(&colour);
            }
        }
        if channels == 1 && pixels.len() > count {
            let bytes = &mut **pixels;
            for at in 0..count {
                // The weights of ITU-R 601, in units of 2^-16.
                let [red, green, blue] = [0, 1, 2].map(|channel| u32::from(bytes[3 * at + channel]));
                bytes[at] = ((19595 * red + 38470 * green + 7471 * blue + 0x8000) >> 16) as u8;
            }
        }
        pixels.resize(count * channels)
    }

    /// Brings each value to one byte, in which white is 255.
    fn make_levels(&self, pixels: &mut Buffer) -> Result<()> {
        let (white, count, bytes) = (self.white, self.count() * self.channels, &mut **pixels);
        if white == 255 || !self.palette.is_empty() {
            return Ok(());
        }
        let (is_wide, mut most) = (self.dtype == DType::Uint16, 0);
        for at in 0..count {
            let value = u32::from(if is_wide {
                u16::from_ne_bytes([bytes[2 * at], bytes[2 * at + 1]])
            } else {
                bytes[at].into()
            });
            bytes[at] = if white == 0xffff { value >> 8 } else { (255 * value + white / 2) / white } as u8;
            most = most.max(value);
        }
        ensure!(
            white != 0xffff || !(1..256).contains(&most),
            Format,
            "this picture has 16 bits but no value above {most}, so it would be all black in 8: set channels to \"stored\""
        );
        pixels.resize(count)
    }
}

/// Gives the values another type, and says whether that holds them all.
fn cast_exactly(from: DType, to: DType, pixels: &mut Buffer) -> Result<bool> {
    fn narrow<T: Element>(values: &[f64], target: &mut [u8]) -> bool {
        let target: &mut [T] = bytemuck::cast_slice_mut(target);
        values.iter().zip(target).fold(true, |is_exact, (&value, target)| {
            *target = T::from_f64(value);
            is_exact && target.convert::<f64>() == value
        })
    }
    let (source, mut is_exact, mut at) = (mem::take(pixels), true, 0);
    pixels.resize(source.len() / from.size() * to.size())?;
    widened(&source, from, |values| {
        let target = &mut pixels[at..][..values.len() * to.size()];
        at += target.len();
        is_exact &= with_element!(to, T => narrow::<T>(values, target));
    });
    Ok(is_exact)
}
