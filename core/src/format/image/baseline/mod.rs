//! Decodes only a part of the commonest kinds of JPEG: sequential, Huffman-coded YCbCr or grey in one scan.
//!
//! It gives the bytes that libjpeg does. All the coded data is still gone through, so that damage shows whatever the
//! part. Any other kind, and any file that it finds fault with, is left to the general decoder.

mod bits;
mod blocks;
mod codes;
mod coefficients;
mod colour;
mod header;
mod idct;
mod locate;

use alloc::vec::Vec;
use core::{iter::repeat_n, ops::Range};

use bits::Bits;
use blocks::Blocks;
use codes::Codes;
use coefficients::Table;
pub(super) use header::Header;
use locate::Locator;

use crate::{error::try_vec, simd, tensor::Wanted};

/// The bytes after a line of samples that a vector may read.
const SLACK: usize = 32;

/// The picture that is made.
#[derive(Clone, Copy)]
struct Layout {
    /// The height and the width.
    size: [usize; 2],
    /// How many luma samples share a chroma sample, down and across.
    sampling: [usize; 2],
    /// The luma samples along each side of a block: 8, or fewer where the picture is reduced.
    side: usize,
}

impl Layout {
    /// A unit holds the blocks of all components for one patch of the picture.
    fn units(self) -> [usize; 2] {
        [0, 1].map(|axis| self.size[axis].div_ceil(self.side * self.sampling[axis]))
    }

    /// The samples along each side of a block of this component. As in libjpeg, chroma that has half the resolution is reduced only
    /// half as much, and so needs no upsampling.
    fn side_of(self, component: usize) -> usize {
        if component > 0 && self.sampling == [2, 2] { (2 * self.side).min(8) } else { self.side }
    }

    /// The units that `part` is made from. Upsampling looks one sample to each side.
    fn units_for(self, part: &[Range<usize>; 2]) -> [Range<usize>; 2] {
        [0, 1].map(|axis| {
            let (side, margin) = (self.side * self.sampling[axis], 2 * (self.sampling[axis] - 1));
            part[axis].start.saturating_sub(margin) / side
                ..self.units()[axis].min((part[axis].end + margin).div_ceil(side))
        })
    }
}

/// The samples of one component, for the units that are kept.
struct Plane {
    samples: Vec<u8>,
    stride: usize,
    /// The place of its first sample in the whole component: row, column.
    origin: [usize; 2],
}

/// Writes what is `wanted` into `pixels`, which has just the room. Only a grey one may be wanted in one channel.
pub(super) fn decode(header: &Header<'_>, wanted: &Wanted, pixels: &mut [u8]) -> Option<()> {
    let Wanted { reduction, ref part, channels } = *wanted;
    let size = header.size.map(|side| side.div_ceil(reduction));
    let layout = Layout { size, sampling: header.sampling, side: 8 / reduction };
    let (bits, kept) = (Bits::new(header.scan)?, layout.units_for(part));
    let (mut codes, mut planes, mut tables) = (Vec::new(), Vec::new(), Vec::<[usize; 2]>::new());
    for (at, component) in header.components.iter().enumerate() {
        if at == 0 || header.components[at - 1].tables != component.tables {
            codes.extend([Codes::new(component.tables[0], false)?, Codes::new(component.tables[1], true)?]);
        }
        tables.push([codes.len() - 2, codes.len() - 1]);
        let sides = component.blocks.map(|blocks| blocks * layout.side_of(at));
        let [rows, stride] = [0, 1].map(|axis| sides[axis] * kept[axis].len());
        let mut samples = try_vec(rows * stride + SLACK).ok()?;
        samples.resize(rows * stride + SLACK, 0);
        planes.push(Plane { samples, stride, origin: [0, 1].map(|axis| sides[axis] * kept[axis].start) });
    }
    let blocks = header.components.iter().zip(&tables);
    let blocks = Vec::from_iter(
        blocks.flat_map(|(component, &tables)| repeat_n(tables, component.blocks[0] * component.blocks[1])),
    );
    let units = layout.units()[0] * layout.units()[1];
    let interval = if header.restart_interval == 0 { units } else { header.restart_interval };
    // Wider tables take fewer look-ups, but only much data repays their making.
    let width = bits.reversed.len().ilog2().clamp(9, 12);
    let locator = simd::widest(
        #[inline(always)]
        || Locator::new(&bits, &codes, &blocks, width),
    );
    let starts = simd::widest(
        #[inline(always)]
        || locator.starts(units * blocks.len(), interval * blocks.len()),
    )?;
    let (mut first_block, mut made) = (0, None);
    for (at, (component, plane)) in header.components.iter().zip(&mut planes).enumerate() {
        let ([dc, ac], side) = (tables[at], layout.side_of(at));
        // A block of one sample needs only its level.
        let ac_width = if side == 1 { 1 } else { width - 1 };
        made.take_if(|(made_for, _)| *made_for != (ac, ac_width));
        let make = || ((ac, ac_width), [Table::single(&codes[dc], 8), Table::paired(&codes[ac], ac_width)]);
        let tables = &made.get_or_insert_with(make).1;
        let own = first_block..first_block + component.blocks[0] * component.blocks[1];
        first_block = own.end;
        Blocks { units: layout.units(), side, data: &bits.reversed, starts: &starts, interval, component, own, tables }
            .fill(&kept, plane)?;
    }
    let layout = if layout.side_of(1) == layout.side { layout } else { Layout { sampling: [1, 1], ..layout } };
    simd::run_widest(colour::Conversion { layout, planes: &planes, part, channels, pixels });
    Some(())
}
