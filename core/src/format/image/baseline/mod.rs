//! Decodes only a part of the commonest kind of JPEG: sequential, Huffman-coded YCbCr in one scan.
//!
//! It gives the bytes that libjpeg does. All the coded data is still gone through, so that damage shows whatever the
//! part. Any other kind, and any file that it finds fault with, is left to the general decoder.

mod colour;
mod header;
mod huffman;
mod idct;

use core::ops::Range;

pub(super) use header::Header;
use huffman::{Bits, Block, unstuffed};

use crate::{error::try_vec, simd};

/// The samples of one component, for the units that are kept.
struct Plane {
    samples: alloc::vec::Vec<u8>,
    stride: usize,
    /// The place of its first sample in the whole component: row, column.
    origin: [usize; 2],
}

/// Writes the rows and columns of `part` into `pixels`, which has room for the whole image.
pub(super) fn decode(header: &Header<'_>, part: &[Range<usize>; 2], pixels: &mut [u8]) -> Option<()> {
    let Header { size, sampling, .. } = *header;
    // A unit holds the blocks of all components for one patch of the image. Upsampling looks one sample to each side.
    let units = [0, 1].map(|axis| size[axis].div_ceil(8 * sampling[axis]));
    let kept = [0, 1].map(|axis| {
        let (side, margin) = (8 * sampling[axis], 2 * (sampling[axis] - 1));
        part[axis].start.saturating_sub(margin) / side..units[axis].min((part[axis].end + margin).div_ceil(side))
    });
    let plane = |blocks: [usize; 2]| {
        let [rows, stride] = [0, 1].map(|axis| 8 * blocks[axis] * kept[axis].len());
        let mut samples = try_vec(rows * stride).ok()?;
        samples.resize(rows * stride, 0);
        Some(Plane { samples, stride, origin: [0, 1].map(|axis| 8 * blocks[axis] * kept[axis].start) })
    };
    let mut planes = [plane(sampling)?, plane([1, 1])?, plane([1, 1])?];
    let (data, ends) = unstuffed(header.scan)?;
    simd::widest(
        #[inline(always)]
        || scan(header, (&data, &ends), units, &kept, &mut planes),
    )?;
    colour::convert(header, &planes, part, pixels);
    Some(())
}

#[inline(always)]
fn scan(
    header: &Header<'_>,
    (data, ends): (&[u8], &[usize]),
    units: [usize; 2],
    kept: &[Range<usize>; 2],
    planes: &mut [Plane; 3],
) -> Option<()> {
    let count = units[0] * units[1];
    let interval = if header.restart_interval == 0 { count } else { header.restart_interval };
    (ends.len() == count.div_ceil(interval)).then_some(())?;
    let (mut start, mut row, mut column) = (0, 0, 0);
    for (first, &end) in (0..count).step_by(interval).zip(ends) {
        let (mut bits, mut levels) = (Bits::new(&data[start..])?, [0i16; 3]);
        for _ in first..count.min(first + interval) {
            let is_kept = kept[0].contains(&row) && kept[1].contains(&column);
            for (at, component) in header.components.iter().enumerate() {
                let ([down, across], plane) = (if at == 0 { header.sampling } else { [1, 1] }, &mut planes[at]);
                let [dc, ac] = component.tables.map(|table| &header.tables[table]);
                for number in 0..down * across {
                    levels[at] = levels[at].wrapping_add(bits.difference(dc)?);
                    if !is_kept {
                        bits.rest_of_block(ac, |_, _| {})?;
                        continue;
                    }
                    let (mut block, mut others) = (Block::starting_with(levels[at]), 0);
                    bits.rest_of_block(ac, |place, value| {
                        block.set(place, value);
                        others |= value;
                    })?;
                    let y = 8 * (row * down + (number >> (across - 1))) - plane.origin[0];
                    let x = 8 * (column * across + (number & (across - 1))) - plane.origin[1];
                    let target = &mut plane.samples[y * plane.stride + x..];
                    idct::write(block.rows(), &component.steps, others == 0, target, plane.stride);
                }
            }
            (row, column) = if column + 1 == units[1] { (row + 1, 0) } else { (row, column + 1) };
        }
        (start + bits.bytes_used() == end).then_some(())?;
        start = end;
    }
    Some(())
}
