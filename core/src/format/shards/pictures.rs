//! The form that a shard's pictures are decoded to. Masks and depth maps must keep their stored values.

use alloc::sync::Arc;

use crate::{
    dataset::{Column, Index},
    schema::FieldSchema,
};

/// The signature, and the chunk IHDR up to its colour type.
pub(super) const PNG_HEADER_BYTES: u64 = 26;

/// What the headers of one or more PNGs say.
#[derive(Clone, Copy, Default)]
pub(super) struct PngForm {
    any_has_colour: bool,
    any_has_palette: bool,
    any_has_16_bits: bool,
    /// Some file has fewer than 16 bits, or no colours.
    any_is_narrower: bool,
}

impl PngForm {
    /// A damaged file has no say in the form, and fails when it is decoded.
    pub fn of(header: &[u8]) -> Self {
        match *header {
            [0x89, b'P', b'N', b'G', .., bits, colour_type] if header.len() as u64 == PNG_HEADER_BYTES => Self {
                any_has_colour: matches!(colour_type, 2 | 6),
                any_has_palette: colour_type == 3,
                any_has_16_bits: bits == 16,
                any_is_narrower: bits < 16 || !matches!(colour_type, 2 | 6),
            },
            // A JPEG or a WebP under this name is a photograph.
            [0xff, 0xd8, ..] | [b'R', b'I', b'F', b'F', ..] => {
                Self { any_has_colour: true, any_is_narrower: true, ..Self::default() }
            }
            _ => Self::default(),
        }
    }

    /// What the files of both say together.
    pub fn common(self, other: Self) -> Self {
        Self {
            any_has_colour: self.any_has_colour || other.any_has_colour,
            any_has_palette: self.any_has_palette || other.any_has_palette,
            any_has_16_bits: self.any_has_16_bits || other.any_has_16_bits,
            any_is_narrower: self.any_is_narrower || other.any_is_narrower,
        }
    }
}

/// A column of pictures. `form` is that of all of them, if all are PNGs.
#[cfg(feature = "image")]
pub(super) fn column(stored: FieldSchema, len: u64, index: Arc<dyn Index>, form: Option<PngForm>) -> Column {
    use crate::{format::image::DecodeImage, schema::Role};

    let (read_role, decode) = match form.filter(|_| &*stored.name != "image") {
        None => (Some(Role::Image), DecodeImage::new()),
        // A batch has one form, so where some have colours, the others are given theirs too.
        Some(form) if form.any_has_colour => {
            (None, DecodeImage { is_one_channel: false, is_16_bit: !form.any_is_narrower })
        }
        Some(form) => (
            form.any_has_palette.then_some(Role::Mask),
            DecodeImage { is_one_channel: true, is_16_bit: form.any_has_16_bits },
        ),
    };
    Column::in_files(FieldSchema { read_role, ..stored }, len, index).decoded_by(decode)
}

/// With no decoders, a picture stays the bytes of its file.
#[cfg(not(feature = "image"))]
pub(super) fn column(stored: FieldSchema, len: u64, index: Arc<dyn Index>, _: Option<PngForm>) -> Column {
    Column::in_files(stored, len, index)
}
