//! The segments that come before a JPEG's scan.

use alloc::vec::Vec;

use super::coefficients::NATURAL_ORDER;

pub(super) struct Component<'a> {
    /// The quantisation steps, row by row.
    pub steps: [i16; 64],
    /// The definitions of the Huffman tables for its DC and its AC coefficients.
    pub tables: [&'a [u8]; 2],
    /// Its blocks in each unit, down and across.
    pub blocks: [usize; 2],
}

pub struct Header<'a> {
    /// The height and the width.
    pub size: [usize; 2],
    pub exif: Option<&'a [u8]>,
    /// How many luma samples share a chroma sample, down and across.
    pub(super) sampling: [usize; 2],
    /// Y, Cb and Cr, or grey alone.
    pub(super) components: Vec<Component<'a>>,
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
        let &[8, h1, h0, w1, w0, count, ref framed @ ..] = frame? else { return None };
        let &[scan_count, ref scanned @ .., 0, 63, 0] = scan else { return None };
        let size = [number(h1, h0), number(w1, w0)];
        let sampling = match (count, framed) {
            // A lone component is coded block by block, whatever its factors say.
            (1, [_, 0x11 | 0x12 | 0x21 | 0x22, _]) => [1, 1],
            // libjpeg upsamples the narrowest images in another way.
            (3, &[y, factors @ (0x11 | 0x21 | 0x22), _, b, 0x11, _, r, 0x11, _])
                if [y, b, r] != *b"RGB" && size[1] > 4 =>
            {
                [factors & 15, factors >> 4].map(usize::from)
            }
            _ => return None,
        };
        (scan_count == count && scanned.len() == 2 * usize::from(count) && !size.contains(&0)).then_some(())?;
        let mut components = Vec::new();
        for (&[id, _, which_steps], &[scan_id, which_codes]) in framed.as_chunks().0.iter().zip(scanned.as_chunks().0) {
            (id == scan_id).then_some(())?;
            let mut natural = [0; 64];
            for (&place, &step) in NATURAL_ORDER.iter().zip((*steps.get(usize::from(which_steps))?)?) {
                natural[usize::from(place)] = step.into();
            }
            let table = |kind: usize, name: u8| *codes[kind].get(usize::from(name))?;
            let tables = [table(0, which_codes >> 4)?, table(1, which_codes & 15)?];
            components.push(Component {
                steps: natural,
                tables,
                blocks: if components.is_empty() { sampling } else { [1, 1] },
            });
        }
        Some(Self { size, exif, sampling, components, restart_interval, scan: rest })
    }

    pub fn is_grey(&self) -> bool {
        self.components.len() == 1
    }
}
