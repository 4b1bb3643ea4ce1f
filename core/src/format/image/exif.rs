//! The one thing that is read from EXIF: which way is up.

use crate::tensor::View;

const ORIENTATION_TAG: u32 = 0x0112;
const ENTRY_BYTES: usize = 12;

/// From 1 to 8. Data that is absent or unreadable gives 1, which is upright.
pub(super) fn orientation(exif: Option<&[u8]>) -> u16 {
    let find = || {
        let tiff = exif.map(|exif| exif.strip_prefix(b"Exif\0\0").unwrap_or(exif))?;
        let number = |at: usize, len: usize| {
            let (bytes, shift) =
                (tiff.get(at..)?.get(..len)?.iter(), |number: u32, &byte: &u8| number << 8 | u32::from(byte));
            Some(if tiff.starts_with(b"MM") { bytes.fold(0, shift) } else { bytes.rfold(0, shift) })
        };
        let directory = number(4, 4)? as usize;
        let mut entries = (0..number(directory, 2)? as usize).map(|entry| directory + 2 + entry * ENTRY_BYTES);
        let entry = entries.find(|&entry| number(entry, 2) == Some(ORIENTATION_TAG))?;
        // It should be a short, which is type 3, but some writers make it a long.
        number(entry + 8, if number(entry + 2, 2)? == 3 { 2 } else { 4 })
    };
    find().filter(|number| (1..=8).contains(number)).unwrap_or(1) as u16
}

pub(super) fn set_upright(view: &mut View, orientation: u16) {
    if orientation >= 5 {
        view.swap(0, 1);
    }
    if matches!(orientation, 3 | 4 | 7 | 8) {
        view.flip(0);
    }
    if matches!(orientation, 2 | 3 | 6 | 7) {
        view.flip(1);
    }
}
