//! The segments that come before a JPEG's scan.

use alloc::vec::Vec;

use super::huffman::{NATURAL_ORDER, Table};

pub(super) struct Component {
    /// The quantisation steps, row by row.
    pub steps: [i16; 64],
    /// Which of the header's tables code its DC and its AC coefficients.
    pub tables: [usize; 2],
}

pub struct Header<'a> {
    /// The height and the width.
    pub size: [usize; 2],
    pub exif: Option<&'a [u8]>,
    /// How many luma samples share a chroma sample, down and across.
    pub(super) sampling: [usize; 2],
    pub(super) components: [Component; 3],
    pub(super) tables: Vec<Table<'a>>,
    pub(super) restart_interval: usize,
    /// The rest of the file.
    pub(super) scan: &'a [u8],
}

fn number(high: u8, low: u8) -> usize {
    u16::from_be_bytes([high, low]).into()
}

impl<'a> Header<'a> {
    /// `None` for a file of another kind, or a damaged one.
    pub fn parse(file: &'a [u8]) -> Option<Self> {
        let (mut rest, mut frame, mut exif, mut restart_interval) = (file.get(2..)?, None, None, 0);
        let (mut steps, mut codes) = ([None; 4], [[None; 4]; 2]);
        let scan = loop {
            let &[0xff, marker, high, low, ..] = rest else { return None };
            let (segment, after) = rest[2..].split_at_checked(number(high, low))?;
            let mut body = segment.get(2..)?;
            rest = after;
            match (marker, body) {
                (0xc0 | 0xc1, _) if frame.is_none() => frame = Some(body),
                (0xc4, _) => {
                    while let [name, table @ ..] = body {
                        let len = 16 + table.get(..16)?.iter().map(|&count| usize::from(count)).sum::<usize>();
                        *codes.get_mut(usize::from(name >> 4))?.get_mut(usize::from(name & 15))? =
                            Some(table.get(..len)?);
                        body = &table[len..];
                    }
                }
                (0xdb, _) => {
                    while let [name, table @ ..] = body {
                        *steps.get_mut(usize::from(*name))? = Some(table.get(..64)?);
                        body = &table[64..];
                    }
                }
                (0xdd, &[high, low]) => restart_interval = number(high, low),
                (0xda, _) => break body,
                (0xe1, _) if body.starts_with(b"Exif\0\0") => exif = exif.or(Some(body)),
                // Adobe's segment may say that the components are not YCbCr.
                (0xee, _) if body.get(11) != Some(&1) => return None,
                (0xe0..=0xef | 0xfe, _) => {}
                _ => return None,
            }
        };
        let &[8, h1, h0, w1, w0, 3, y, factors, y_steps, b, 0x11, b_steps, r, 0x11, r_steps] = frame? else {
            return None;
        };
        let &[3, scan_y, y_codes, scan_b, b_codes, scan_r, r_codes, 0, 63, 0] = scan else { return None };
        let size = [number(h1, h0), number(w1, w0)];
        // libjpeg upsamples the narrowest images in another way.
        let is_usual = [0x11, 0x21, 0x22].contains(&factors) && size[0] > 0 && size[1] > 4;
        (is_usual && [y, b, r] == [scan_y, scan_b, scan_r] && [y, b, r] != *b"RGB").then_some(())?;
        let (mut tables, mut names) = (Vec::new(), Vec::new());
        let mut component = |which_steps: u8, which_codes: u8| {
            let mut natural = [0; 64];
            for (&place, &step) in NATURAL_ORDER.iter().zip((*steps.get(usize::from(which_steps))?)?) {
                natural[usize::from(place)] = step.into();
            }
            let mut table = |name: (usize, u8)| {
                if !names.contains(&name) {
                    tables.push(Table::new((*codes[name.0].get(usize::from(name.1))?)?, name.0 == 1)?);
                    names.push(name);
                }
                names.iter().position(|&other| other == name)
            };
            Some(Component { steps: natural, tables: [table((0, which_codes >> 4))?, table((1, which_codes & 15))?] })
        };
        let components = [component(y_steps, y_codes)?, component(b_steps, b_codes)?, component(r_steps, r_codes)?];
        let sampling = [factors & 15, factors >> 4].map(usize::from);
        Some(Self { size, exif, sampling, components, tables, restart_interval, scan: rest })
    }
}
