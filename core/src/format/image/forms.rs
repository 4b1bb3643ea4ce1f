//! The one form that a field's pictures are decoded to. Masks and depth maps must keep their stored values.

use super::{DecodeImage, decode};
use crate::{
    format::{Channels, channels::Asked},
    schema::{FieldSchema, Role, VARIES},
    tensor::{Buffer, DType},
};

/// What one file holds.
#[derive(Clone, Copy)]
pub(crate) struct Form {
    channels: usize,
    dtype: DType,
    has_palette: bool,
    has_one_bit: bool,
    /// It is a JPEG or a WebP, which nobody saves labels in.
    is_photograph: bool,
}

impl Form {
    /// Of a PNG, the signature and the chunk IHDR are enough. It is `None` for a damaged file.
    pub fn of(file: &[u8]) -> Option<Self> {
        let photograph = |channels| Self {
            channels,
            dtype: DType::Uint8,
            has_palette: false,
            has_one_bit: false,
            is_photograph: true,
        };
        let decoded = || decode(file, &mut Buffer::default()).ok();
        match *file {
            [0x89, b'P', b'N', b'G', ..] => {
                let [bits, colour_type] = *file.get(24..)?.first_chunk()?;
                let (channels, dtype) = (
                    if matches!(colour_type, 2 | 6) { 3 } else { 1 },
                    if bits == 16 { DType::Uint16 } else { DType::Uint8 },
                );
                Some(Self {
                    channels,
                    dtype,
                    has_palette: colour_type == 3,
                    has_one_bit: bits == 1,
                    is_photograph: false,
                })
            }
            [0xff, 0xd8, ..] => Some(photograph(decoded().map_or(3, |raster| raster.channels))),
            [b'R', b'I', b'F', b'F', ..] => Some(photograph(3)),
            _ => decoded().map(|raster| Self {
                channels: raster.channels,
                dtype: raster.dtype,
                has_palette: !raster.palette.is_empty(),
                has_one_bit: raster.white == 1,
                is_photograph: false,
            }),
        }
    }

    /// Whether it loses nothing by becoming RGB in `uint8`.
    pub fn fits_rgb(&self) -> bool {
        self.dtype == DType::Uint8 && matches!(self.channels, 1 | 3)
    }
}

/// Whether [`choose`] needs to know any forms.
pub(crate) fn depends_on_files(field: &str, asked: Asked) -> bool {
    match asked.channels {
        None => field != "image",
        Some(channels) => channels == Channels::Stored || asked.spares_mask,
    }
}

/// The channels and the type that most of `forms` have.
fn commonest<'a>(forms: impl Iterator<Item = &'a Form> + Clone) -> Option<(usize, DType)> {
    let mut counts = alloc::vec::Vec::<((usize, DType), usize)>::new();
    for kind in forms.map(|form| (form.channels, form.dtype)) {
        match counts.iter_mut().find(|(other, _)| *other == kind) {
            Some((_, count)) => *count += 1,
            None => counts.push((kind, 1)),
        }
    }
    counts.into_iter().max_by_key(|&((channels, dtype), count)| (count, dtype.size(), channels)).map(|(kind, _)| kind)
}

/// How `field` is stored and decoded, given the `forms` of its files or of some. A file that turns out not to fit is an error.
pub(crate) fn choose(field: &str, asked: Asked, forms: &[Form]) -> (FieldSchema, DecodeImage) {
    let most = |is_so: fn(&Form) -> bool| 2 * forms.iter().filter(|form| is_so(form)).count() > forms.len();
    let has_palettes = most(|form| form.has_palette)
        || (forms.iter().any(|form| form.has_palette) && forms.iter().all(|form| form.channels == 1));
    let is_mask = has_palettes || FieldSchema::new(field, DType::Uint8, [VARIES; 2]).role() == Role::Mask;
    let greys = forms.iter().filter(|form| form.channels == 1 && !form.has_palette);
    let has_one_bit = greys.map(|form| form.has_one_bit).reduce(|all, own| all && own);
    let with = |read_role, channels, stored_as| {
        (FieldSchema { read_role, ..FieldSchema::raw(field) }, DecodeImage { channels, stored_as, has_one_bit })
    };
    match asked.channels.filter(|&channels| channels == Channels::Stored || !(asked.spares_mask && is_mask)) {
        Some(Channels::Grey) => return with(Some(Role::Image), 1, None),
        Some(Channels::Stored) if !forms.is_empty() => {}
        None if field != "image" && !forms.is_empty() && !most(|form| form.is_photograph) => {}
        _ => return with(Some(Role::Image), 3, None),
    }
    let (single, others) =
        (forms.iter().filter(|form| form.channels == 1), forms.iter().filter(|form| form.channels > 1));
    // Grey pictures among coloured ones are given colours too, unless they are the many and would lose labels or bits by it.
    let would_lose = is_mask || single.clone().any(|form| form.dtype != DType::Uint8);
    match commonest(others).filter(|_| !would_lose || 2 * single.clone().count() < forms.len()) {
        Some((channels, dtype)) => with(None, channels, Some(dtype)),
        None => {
            let widest = single.map(|form| form.dtype).max_by_key(|dtype| (dtype.size(), dtype.is_float()));
            with(has_palettes.then_some(Role::Mask), 1, widest)
        }
    }
}
