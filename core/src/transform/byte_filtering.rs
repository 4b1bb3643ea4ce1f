//! Resizes bytes in 16-bit integers, of which a vector holds twice as many as it does floats.
//!
//! A band of the output's rows is filtered down the picture first, and transposed, so that each vector has one value from each of
//! those rows. Filtering across is then the same work as filtering down, whatever the channels.

use alloc::{vec, vec::Vec};

use super::weights::Weights;
use crate::simd::{Half, Vector, Vectorised, transposed16};

/// Sums keep so many bits of their fractions.
const FRACTION_BITS: i32 = 7;
/// Each product is rounded. With no more than these on each side, the errors add up to less than half a level.
const MOST_TAPS: usize = 32;
/// The vectors that are filtered down at once.
const UNROLLED: usize = 4;
/// The values in so many of the widest vectors.
const LEAST_ROW_BYTES: usize = 16 * UNROLLED;

pub(super) struct ByteFiltering<'a, Row> {
    /// Gives a row of the source by its number.
    pub row: Row,
    pub channels: usize,
    /// Down the picture, and across it. None is negative.
    pub weights: &'a [Weights; 2],
    pub target: &'a mut [u8],
}

/// Whether it can do the work. That must not depend on the host, since floats give slightly other bytes.
pub(super) fn suits(row_bytes: usize, weights: &[Weights; 2]) -> bool {
    row_bytes >= LEAST_ROW_BYTES && weights.iter().all(|weights| weights.taps <= MOST_TAPS)
}

/// Each weight in units of 2^-15, twice over. Their running sums are rounded, so that each pixel's add up to one.
fn quantised(weights: &Weights) -> Vec<[i16; 2]> {
    let mut all = Vec::with_capacity(weights.weights.len());
    for (_, own) in weights.each() {
        let (mut sum, mut given) = (0.0, 0);
        all.extend(own.iter().map(|weight| {
            sum += weight;
            let share = ((sum * 32768.0 + 0.5) as i32 - given).min(i16::MAX.into());
            given += share;
            [share as i16; 2]
        }));
    }
    all
}

impl<'a, Row: Fn(usize) -> &'a [u8]> Vectorised for ByteFiltering<'a, Row> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let Self { row, channels, weights: [down, across], target } = self;
        let (band, row_len, target_len) = (8 * V::HALVES, row(0).len(), channels * across.firsts.len());
        let (down_weights, across_weights, line_len) =
            (quantised(down), quantised(across), row_len.next_multiple_of(8));
        let (mut lines, mut rows) = (vec![0i16; band * line_len], Vec::with_capacity(down.taps));
        let (mut columns, mut sums) = (vec![V::zeroed(); line_len], vec![V::zeroed(); target_len.next_multiple_of(16)]);
        let mut each_down = down.firsts.iter().zip(down_weights.chunks_exact(down.taps));
        for target in target.chunks_mut(band * target_len) {
            for (line, (&first, weights)) in lines.chunks_exact_mut(line_len).zip(&mut each_down) {
                rows.clear();
                rows.extend(
                    (first..).zip(weights).filter(|(_, weight)| weight[0] != 0).map(|(at, &weight)| (row(at), weight)),
                );
                filter_down::<V>(&rows, &mut line[..row_len]);
            }
            transpose_in(&lines, &mut columns);
            match channels {
                1 => filter_across::<V, 1>(across, &across_weights, 1, &columns, &mut sums),
                3 => filter_across::<V, 3>(across, &across_weights, 3, &columns, &mut sums),
                _ => (0..channels).for_each(
                    #[inline(always)]
                    |at| filter_across::<V, 1>(across, &across_weights, channels, &columns[at..], &mut sums[at..]),
                ),
            }
            transpose_out(&sums, target_len, target);
        }
    }
}

#[inline(always)]
fn filter_down<V: Vector>(rows: &[(&[u8], [i16; 2])], line: &mut [i16]) {
    let (lanes, len) = (8 * V::HALVES, 8 * V::HALVES * UNROLLED);
    for start in (0..line.len()).step_by(len) {
        // The last stretch overlaps the one before it.
        let (start, mut sums) = (start.min(line.len() - len), [V::zeroed(); UNROLLED]);
        for &(row, weight) in rows {
            let (values, weight) = (&row[start..start + len], V::filled(weight));
            for (at, sum) in sums.iter_mut().enumerate() {
                *sum = sum.add16(V::widened(&values[at * lanes..]).shift_left16::<FRACTION_BITS>().scale16(weight));
            }
        }
        line[start..start + len].copy_from_slice(bytemuck::cast_slice(&sums));
    }
}

#[inline(always)]
fn transpose_in<V: Vector>(lines: &[i16], columns: &mut [V]) {
    let (lines, count) = (bytemuck::cast_slice::<_, [u8; 16]>(lines), columns.len() / 8);
    for (at, columns) in columns.as_chunks_mut::<8>().0.iter_mut().enumerate() {
        let mut rows = [V::zeroed(); 8];
        for (number, row) in rows.iter_mut().enumerate() {
            *row = V::from_halves(
                #[inline(always)]
                |half| Half::load(&lines[(8 * half + number) * count + at]),
            );
        }
        *columns = transposed16(rows);
    }
}

/// Makes the first `CHANNELS` of each pixel, where a pixel has `stride` of them.
#[inline(always)]
fn filter_across<V: Vector, const CHANNELS: usize>(
    across: &Weights,
    weights: &[[i16; 2]],
    stride: usize,
    columns: &[V],
    target: &mut [V],
) {
    for (at, (&first, weights)) in across.firsts.iter().zip(weights.chunks_exact(across.taps)).enumerate() {
        let mut sums = [V::filled(1i16 << (FRACTION_BITS - 1)); CHANNELS];
        for (place, &weight) in (first..).zip(weights) {
            let (pixel, weight) = (&columns[stride * place..stride * place + CHANNELS], V::filled(weight));
            for (sum, value) in sums.iter_mut().zip(pixel) {
                *sum = sum.add16(value.scale16(weight));
            }
        }
        for (target, sum) in target[stride * at..][..CHANNELS].iter_mut().zip(sums) {
            *target = sum.shift_right16::<FRACTION_BITS>();
        }
    }
}

/// Writes the band's rows, of `len` bytes each, as far as `target` has room for them.
#[inline(always)]
fn transpose_out<V: Vector>(columns: &[V], len: usize, target: &mut [u8]) {
    let count = target.len() / len;
    for (start, columns) in (0..len).step_by(16).zip(columns.as_chunks::<16>().0) {
        let mut pairs = [V::zeroed(); 8];
        for (at, pair) in pairs.iter_mut().enumerate() {
            *pair = columns[2 * at].or(columns[2 * at + 1].shift_left16::<8>());
        }
        let rows = transposed16(pairs);
        if count == 8 * V::HALVES && start + 16 <= len {
            for number in 0..8 * V::HALVES {
                target[number * len + start..][..16].copy_from_slice(&rows[number % 8].half(number / 8));
            }
            continue;
        }
        for (number, target) in target.chunks_exact_mut(len).enumerate() {
            target[start..].iter_mut().zip(rows[number % 8].half(number / 8)).for_each(|(target, byte)| *target = byte);
        }
    }
}
