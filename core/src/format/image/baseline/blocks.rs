//! From one component's blocks, once they have been located, to its samples.

use alloc::vec;
use core::{array, ops::Range};

use bytemuck::cast;

use super::{
    Plane,
    bits::Cursor,
    coefficients::{Block, Reader, Table},
    header::Component,
    idct,
};
use crate::simd::{self, Half, Vector, Vectorised};

/// So many blocks are read before any is transformed. A vector load would stall on coefficients that have only just been stored.
const GROUP: usize = 16;

pub(super) struct Blocks<'a> {
    /// Down and across the picture.
    pub units: [usize; 2],
    /// The samples to make along each side of a block.
    pub side: usize,
    pub data: &'a [u8],
    /// Of the blocks of all components.
    pub starts: &'a [Cursor],
    /// The units of a restart interval.
    pub interval: usize,
    pub component: &'a Component<'a>,
    /// Which blocks of each unit are this component's.
    pub own: Range<usize>,
    /// For its DC and its AC coefficients.
    pub tables: &'a [Table<'a>; 2],
}

/// A block's first coefficient, and where its others start.
#[derive(Clone, Copy)]
struct Head {
    level: i16,
    rest: Cursor,
}

impl Blocks<'_> {
    /// Makes the samples of the units that are `kept`.
    pub fn fill(&self, kept: &[Range<usize>; 2], plane: &mut Plane) -> Option<()> {
        let ([rows, columns], [down, across], side) = (self.units, self.component.blocks, self.side);
        let (in_unit, own) = (self.starts.len() / (rows * columns), self.own.len());
        let (mut heads, mut level) = (vec![Head { level: 0, rest: 0 }; columns * own], 0);
        let mut blocks = [const { Block([0; _]) }; GROUP];
        for (row, starts) in self.starts.chunks_exact(columns * in_unit).take(kept[0].end).enumerate() {
            for block in 0..own {
                let starts = starts[self.own.start + block..].iter().step_by(in_unit);
                simd::widest(
                    #[inline(always)]
                    || {
                        read_differences(
                            self.tables[0].reader(self.data),
                            starts,
                            heads[block..].iter_mut().step_by(own),
                        )
                    },
                )?;
            }
            // Each level is coded as its difference from the one before, so even the blocks that are not kept count.
            let first_restart = (row * columns).next_multiple_of(self.interval) - row * columns;
            let (before, after) = heads.split_at_mut(own * first_restart.min(columns));
            level = add_up(level, before);
            after.chunks_mut(own * self.interval).for_each(|heads| level = add_up(0, heads));
            let Some(row) = row.checked_sub(kept[0].start) else { continue };
            let kept_heads = &heads[own * kept[1].start..own * kept[1].end];
            for (line, target) in
                plane.samples.chunks_exact_mut(side * plane.stride).skip(row * down).take(down).enumerate()
            {
                let head = |at: usize| kept_heads[(at >> (across - 1)) * own + line * across + (at & (across - 1))];
                if side == 1 {
                    let step = self.component.steps[0];
                    target.iter_mut().enumerate().for_each(|(at, sample)| *sample = idct::mean(head(at).level, step));
                    continue;
                }
                for first in (0..plane.stride / side).step_by(GROUP) {
                    let count = GROUP.min(plane.stride / side - first);
                    let detailed = simd::widest(
                        #[inline(always)]
                        || read_blocks(self.tables[1].reader(self.data), (first..first + count).map(head), &mut blocks),
                    )?;
                    let (steps, target, stride) = (&self.component.steps, &mut target[side * first..], plane.stride);
                    simd::run_widest(Transform { blocks: &mut blocks, count, detailed, steps, side, target, stride });
                }
            }
        }
        Some(())
    }
}

/// Gives each of `blocks` the coefficients of one of `heads`. The result has a bit set for each that has more than its level.
#[inline(always)]
fn read_blocks(ac: Reader<'_>, heads: impl Iterator<Item = Head>, blocks: &mut [Block; GROUP]) -> Option<u32> {
    let mut detailed = 0;
    for (at, (block, Head { level, rest })) in blocks.iter_mut().zip(heads).enumerate() {
        detailed |= u32::from(ac.rest_of_block(rest, block)?) << at;
        block.0[0] = level;
    }
    Some(detailed)
}

/// Writes the samples of the first `count` of `blocks` side by side, and leaves zeros in those.
struct Transform<'a> {
    blocks: &'a mut [Block; GROUP],
    count: usize,
    /// See [`read_blocks`].
    detailed: u32,
    steps: &'a [i16; 64],
    side: usize,
    target: &'a mut [u8],
    stride: usize,
}

impl Vectorised for Transform<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let Self { blocks, count, detailed, steps, side, target, stride } = self;
        for (first, blocks) in (0..count).step_by(V::HALVES).zip(blocks.chunks_exact_mut(V::HALVES)) {
            let rows = match detailed >> first & ((1 << V::HALVES) - 1) {
                0 => {
                    [V::from_halves(
                        #[inline(always)]
                        |half| Half::splat(idct::mean(blocks[half].0[0], steps[0])),
                    ); 4]
                }
                _ => idct::samples::<V>(blocks, steps),
            };
            for half in (0..V::HALVES).filter(|half| first + half < count) {
                let samples = cast([rows[0].half(half), rows[1].half(half), rows[2].half(half), rows[3].half(half)]);
                let target = &mut target[side * (first + half)..];
                match side {
                    8 => write(&samples, target, stride),
                    4 => write_means::<2>(&samples, target, stride),
                    _ => write_means::<4>(&samples, target, stride),
                }
                blocks[half].0[..64].fill(0);
            }
        }
    }
}

#[inline(always)]
fn write(samples: &[[u8; 8]; 8], target: &mut [u8], stride: usize) {
    for (at, row) in samples.iter().enumerate() {
        target[at * stride..][..8].copy_from_slice(row);
    }
}

#[inline(always)]
fn read_differences<'a>(
    dc: Reader<'_>,
    starts: impl Iterator<Item = &'a Cursor>,
    heads: impl Iterator<Item = &'a mut Head>,
) -> Option<()> {
    for (head, &(mut at)) in heads.zip(starts) {
        *head = Head { level: dc.difference(&mut at)?, rest: at };
    }
    Some(())
}

/// Turns differences into levels, and gives the last.
fn add_up(mut level: i16, heads: &mut [Head]) -> i16 {
    for head in heads {
        level = level.wrapping_add(head.level);
        head.level = level;
    }
    level
}

/// Writes the mean of each square of samples with `SIDE` of them on a side.
#[inline(always)]
fn write_means<const SIDE: usize>(samples: &[[u8; 8]; 8], target: &mut [u8], stride: usize) {
    for (y, rows) in samples.as_chunks::<SIDE>().0.iter().enumerate() {
        let columns: [u16; 8] = array::from_fn(|x| rows.iter().map(|row| u16::from(row[x])).sum());
        for (target, sums) in target[y * stride..][..8 / SIDE].iter_mut().zip(columns.as_chunks::<SIDE>().0) {
            *target = ((usize::from(sums.iter().sum::<u16>()) + SIDE * SIDE / 2) / (SIDE * SIDE)) as u8;
        }
    }
}
