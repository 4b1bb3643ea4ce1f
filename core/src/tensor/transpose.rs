//! Transposes a plane in square tiles of vectors. Volumes are stored with x varying fastest, and delivered with z.

use bytemuck::Pod;
use wide::{u8x16, u16x8, u32x4};

use super::view::Axis;
use crate::simd;

const VECTOR: usize = 16;

/// Copies the plane of `rows` and `columns`, whose elements have `size` bytes, if the source runs along the former and
/// the plane holds a tile. Says whether it did.
pub(super) fn plane(axes: [Axis; 2], size: usize, source: &[u8], offset: usize, target: &mut [u8]) -> bool {
    if axes[0].from.unsigned_abs() != size || axes.iter().any(|axis| axis.len * size < VECTOR) {
        return false;
    }
    match size {
        1 => tiles::<u8x16, 16>(axes, source, offset, target, |a, b| [a.interleave_low(b), a.interleave_high(b)]),
        2 => tiles::<u16x8, 8>(axes, source, offset, target, |a, b| [a.interleave_low(b), a.interleave_high(b)]),
        4 => tiles::<u32x4, 4>(axes, source, offset, target, |a, b| [a.interleave_low(b), a.interleave_high(b)]),
        _ => return false,
    }
    true
}

/// A vector has `N` elements. The last tile along each axis overlaps the one before it.
fn tiles<V: Pod, const N: usize>(
    [rows, columns]: [Axis; 2],
    source: &[u8],
    offset: usize,
    target: &mut [u8],
    interleave: impl Fn(V, V) -> [V; 2],
) {
    let starts = |len: usize| (0..len.div_ceil(N)).map(move |tile| (tile * N).min(len - N));
    // Where the rows are flipped, a vector starts with the tile's last one.
    let last = if rows.from < 0 { N - 1 } else { 0 };
    simd::widest(
        #[inline(always)]
        || {
            for column in starts(columns.len) {
                for row in starts(rows.len) {
                    let corner = (row + last) as isize * rows.from + column as isize * columns.from;
                    let mut tile = [V::zeroed(); N];
                    for (at, vector) in tile.iter_mut().enumerate() {
                        let start = offset.wrapping_add_signed(corner + at as isize * columns.from);
                        *vector = bytemuck::pod_read_unaligned(&source[start..start + VECTOR]);
                    }
                    // Each round moves one bit of an element's place from its vector's number to its lane's.
                    for _ in 0..N.ilog2() {
                        let before = tile;
                        for at in 0..N / 2 {
                            [tile[2 * at], tile[2 * at + 1]] = interleave(before[at], before[at + N / 2]);
                        }
                    }
                    for (at, vector) in tile.iter().enumerate() {
                        let start = (row + (at ^ last)) * rows.to + column * columns.to;
                        target[start..start + VECTOR].copy_from_slice(bytemuck::bytes_of(vector));
                    }
                }
            }
        },
    );
}
