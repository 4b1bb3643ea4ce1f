//! Gives an image, whose height is its first axis, another size.

use alloc::{vec, vec::Vec};

use super::{
    byte_filtering::{self, ByteFiltering},
    frame::Frame,
    levels::Level,
    sampling::copy_elements,
    weights::{Filter, Stretch, Weights},
};
use crate::{
    Result, simd,
    tensor::{DType, Element, LazyTensor, View, with_element},
};

/// Each pixel takes the one whose area holds its centre.
pub(super) fn nearest(tensor: &mut LazyTensor<'_>, size: [usize; 2]) -> Result<()> {
    let (from, shape) = (Frame { rows: 0 }.size(tensor.shape()), Frame { rows: 0 }.resized(tensor.shape(), size));
    let pick = |axis: usize, at: usize| ((2 * at as u64 + 1) * from[axis] as u64 / (2 * size[axis] as u64)) as usize;
    tensor.remake(tensor.dtype(), shape, |source, target| {
        let pixel = target.len() / (size[0] * size[1]);
        let offsets: Vec<_> = (0..size[1]).map(|at| pick(1, at) * pixel).collect();
        for (row, target) in target.chunks_exact_mut(size[1] * pixel).enumerate() {
            copy_elements(&offsets, &source[pick(0, row) * from[1] * pixel..], &source[..pixel], target);
        }
        Ok(())
    })
}

/// Resizes a picture with antialiasing. With `may_reduce`, one that is still undecoded is first decoded at a half, a quarter or an
/// eighth of its size, as far as it then still has as many pixels as it is to get.
pub(super) fn antialiased(tensor: &mut LazyTensor<'_>, size: [usize; 2], kind: Filter, may_reduce: bool) -> Result<()> {
    let from = Frame { rows: 0 }.size(tensor.shape());
    let mut stretches = from.map(Stretch::whole);
    let fits = |reduction: &usize| may_reduce && (0..2).all(|axis| from[axis] / reduction >= size[axis]);
    if let Some(reduction) = [8, 4, 2].into_iter().find(fits)
        && let Some(margins) = tensor.decode_reduced(reduction)?
    {
        stretches = [0, 1].map(|axis| Stretch { start: margins[axis], len: from[axis] as f64 / reduction as f64 });
    }
    // The cubic filter overshoots at edges, so it matters that Pillow rounds and clips once it has changed the width.
    if kind == Filter::Cubic {
        let height = tensor.shape()[0];
        filtered(tensor, [Stretch::whole(height), stretches[1]], [height, size[1]], kind)?;
        stretches[1] = Stretch::whole(size[1]);
    }
    filtered(tensor, stretches, size, kind)
}

fn filtered(tensor: &mut LazyTensor<'_>, stretches: [Stretch; 2], size: [usize; 2], kind: Filter) -> Result<()> {
    if tensor.shape()[..2] == size {
        return Ok(());
    }
    let (source, view) = tensor.scattered()?;
    if view.at(0).within(source).is_none() {
        tensor.settle()?;
    }
    let (dtype, shape) = (tensor.dtype(), Frame { rows: 0 }.resized(tensor.shape(), size));
    tensor.replace(dtype, shape, |source, view, target| {
        let (from, (offset, steps)) = (view.shape(), view.steps());
        let (channels, row_bytes) = (from.get(2).copied().unwrap_or(1), view.bytes() / from[0]);
        let row = |at: usize| &source[offset.wrapping_add_signed(at as isize * steps[0])..][..row_bytes];
        let weights = &[0, 1].map(|axis| Weights::new(from[axis], stretches[axis], size[axis], kind));
        let ends = match dtype {
            DType::Uint8 if kind == Filter::Cubic => (add_bytes as Add, clip_bytes as Round),
            DType::Uint8 if byte_filtering::suits(row_bytes, weights) => {
                simd::run_widest(ByteFiltering { row, channels, weights, target });
                return Ok(());
            }
            DType::Uint8 => (add_bytes as Add, rounder(dtype)),
            _ => (with_element!(dtype, T => add::<T> as Add), rounder(dtype)),
        };
        filter((&row, view), weights, ends, target);
        Ok(())
    })
}

/// Adds two rows, each times its weight, to some sums; or with `true`, puts that in their place.
type Add = fn([(&[u8], f32); 2], bool, &mut [f32]);
pub(super) type Round = fn(&[f32], &mut [u8]);

/// What writes sums as `dtype`. Those for `uint8` must lie within its range.
pub(super) fn rounder(dtype: DType) -> Round {
    if dtype == DType::Uint8 { round_bytes } else { with_element!(dtype, T => round::<T> as Round) }
}

fn add_bytes([(a, a_weight), (b, b_weight)]: [(&[u8], f32); 2], is_first: bool, sums: &mut [f32]) {
    simd::widest(
        #[inline(always)]
        || {
            let terms =
                a.iter().zip(b).map(|(&a, &b)| a_weight * simd::float(a.into()) + b_weight * simd::float(b.into()));
            match is_first {
                true => sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum = term),
                false => sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term),
            }
        },
    );
}

fn round_bytes(sums: &[f32], target: &mut [u8]) {
    simd::widest(
        #[inline(always)]
        || target.iter_mut().zip(sums).for_each(|(target, sum)| *target = (sum + simd::TWO_TO_23).to_bits() as u8),
    );
}

/// Halves go up, as in Pillow.
fn clip_bytes(sums: &[f32], target: &mut [u8]) {
    simd::widest(
        #[inline(always)]
        || target.iter_mut().zip(sums).for_each(|(target, sum)| *target = u8::of(sum + 0.5)),
    );
}

fn add<T: Element>(rows: [(&[u8], f32); 2], is_first: bool, sums: &mut [f32]) {
    if is_first {
        sums.fill(0.0);
    }
    for (row, weight) in rows.into_iter().filter(|(_, weight)| *weight != 0.0) {
        sums.iter_mut()
            .zip(bytemuck::cast_slice::<_, T>(row))
            .for_each(|(sum, value)| *sum += weight * value.convert::<f32>());
    }
}

fn round<T: Element>(sums: &[f32], target: &mut [u8]) {
    for (target, &sum) in bytemuck::cast_slice_mut::<_, T>(target).iter_mut().zip(sums) {
        *target = T::from_f64((if T::DTYPE.is_float() { sum } else { libm::rintf(sum) }).into());
    }
}

impl Weights {
    /// Filters along a line of RGB, a pixel to a vector. Both lines have room for the fourth lane of their last pixel.
    #[inline(always)]
    fn across_rgb(&self, taps: usize, line: &[f32], sums: &mut [f32]) {
        for (at, (first, weights)) in self.firsts.iter().zip(self.weights.chunks_exact(taps)).enumerate() {
            let (pixels, mut sum) = (&line[3 * first..][..3 * taps + 1], [0.0; 4]);
            for (tap, weight) in weights.iter().enumerate() {
                sum = core::array::from_fn(|lane| sum[lane] + weight * pixels[3 * tap + lane]);
            }
            sums[3 * at..][..4].copy_from_slice(&sum);
        }
    }

    fn across(&self, channels: usize, line: &[f32], sums: &mut [f32]) {
        for ((first, weights), sums) in self.each().zip(sums.chunks_exact_mut(channels)) {
            for (channel, sum) in sums.iter_mut().enumerate() {
                let terms = weights.iter().zip(line[first * channels + channel..].iter().step_by(channels));
                // A NaN must not spread through a weight of 0.
                *sum = terms.filter(|(weight, _)| **weight != 0.0).map(|(weight, value)| weight * value).sum();
            }
        }
    }
}

/// It computes in `f32`, and rounds once.
fn filter<'a>(
    (row, view): (&dyn Fn(usize) -> &'a [u8], &View),
    [down, across]: &[Weights; 2],
    (add, round): (Add, Round),
    target: &mut [u8],
) {
    let (channels, size) = (view.shape().get(2).copied().unwrap_or(1), [down.firsts.len(), across.firsts.len()]);
    let (mut line, mut sums) = (vec![0.0; view.shape()[1] * channels + 1], vec![0.0; size[1] * channels + 1]);
    for ((first, weights), target) in down.each().zip(target.chunks_exact_mut(target.len() / size[0])) {
        let (mut terms, mut is_first) = (
            (*first..).zip(weights).filter(|(_, weight)| **weight != 0.0).map(|(at, weight)| (row(at), *weight)),
            true,
        );
        while let Some(term) = terms.next() {
            add([term, terms.next().unwrap_or((term.0, 0.0))], core::mem::take(&mut is_first), &mut line);
        }
        if across.keeps_pixels {
            round(&line, target);
            continue;
        }
        match view.dtype() == DType::Uint8 && channels == 3 {
            true => simd::widest(
                #[inline(always)]
                || match across.taps {
                    2 => across.across_rgb(2, &line, &mut sums),
                    4 => across.across_rgb(4, &line, &mut sums),
                    taps => across.across_rgb(taps, &line, &mut sums),
                },
            ),
            false => across.across(channels, &line, &mut sums),
        }
        round(&sums, target);
    }
}
