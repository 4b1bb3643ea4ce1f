//! Gives an image, whose height is its first axis, another size.

use alloc::{vec, vec::Vec};

use fast_image_resize::{
    FilterType, ResizeAlg, ResizeOptions, Resizer,
    images::{TypedCroppedImage, TypedImage, TypedImageRef},
    pixels::U8x3,
};

use super::frame::Frame;
use crate::{
    Result,
    dataset::Cell,
    error,
    error::try_vec,
    tensor::{DType, Element, View, with_element},
};

/// Each pixel takes the one whose area holds its centre.
pub(super) fn nearest(cell: &mut Cell<'_>, size: [usize; 2]) -> Result<()> {
    let (from, shape) = (Frame { rows: 0 }.size(cell.shape()), Frame { rows: 0 }.resized(cell.shape(), size));
    let pick = |axis: usize, at: usize| ((2 * at as u64 + 1) * from[axis] as u64 / (2 * size[axis] as u64)) as usize;
    let columns: Vec<_> = (0..size[1]).map(|at| pick(1, at)).collect();
    cell.remake(cell.dtype(), shape, |source, target| {
        let pixel = target.len() / (size[0] * size[1]);
        for (row, target) in target.chunks_exact_mut(size[1] * pixel).enumerate() {
            let source = &source[pick(0, row) * from[1] * pixel..];
            for (column, target) in columns.iter().zip(target.chunks_exact_mut(pixel)) {
                target.copy_from_slice(&source[column * pixel..][..pixel]);
            }
        }
        Ok(())
    })
}

/// Pillow's bilinear filter, which widens when it shrinks an image.
pub(super) fn bilinear(cell: &mut Cell<'_>, size: [usize; 2]) -> Result<()> {
    let (dtype, from, shape) = (cell.dtype(), cell.shape().clone(), Frame { rows: 0 }.resized(cell.shape(), size));
    if dtype != DType::Uint8 || from.get(2) != Some(&3) {
        return cell.remake(dtype, shape, |source, target| {
            let row_bytes = source.len() / from[0];
            let read = |row: usize, values: &mut [f64]| with_element!(dtype, T => widen::<T>(&source[row * row_bytes..][..row_bytes], values));
            let write = with_element!(dtype, T => narrow::<T> as fn(&[f64], &mut [u8]));
            filter([from[0], from[1]], size, from.get(2).copied().unwrap_or(1), &read, write, target)
        });
    }
    if window(cell.scattered()?.1).is_none() {
        cell.settle()?;
    }
    cell.replace(dtype, shape, |source, view, target| {
        let mut resize = || {
            let [left, top, whole_width] = window(view)?;
            let whole = TypedImageRef::<U8x3>::from_buffer(whole_width, top + from[0] as u32, source).ok()?;
            let source = TypedCroppedImage::from_ref(&whole, left, top, from[1] as u32, from[0] as u32).ok()?;
            let mut target = TypedImage::<U8x3>::from_buffer(size[1] as u32, size[0] as u32, target).ok()?;
            let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear));
            Resizer::new().resize_typed(&source, &mut target, &options).ok()
        };
        resize().ok_or_else(|| error!(InvalidData, "an image of {from:?} cannot be resized to {size:?}"))
    })
}

/// Where a view lies in a row-major RGB image, if it is a plain crop of one: its left, its top, and that one's width.
fn window(view: &View) -> Option<[u32; 3]> {
    let (offset, &[row @ (1..), 3, 1]) = view.steps() else { return None };
    let (row, left) = (row as usize, offset % row as usize);
    (left % 3 == 0 && left + 3 * view.shape()[1] <= row)
        .then_some([left / 3, offset / row, row / 3].map(|number| number as u32))
}

fn widen<T: Element>(source: &[u8], target: &mut [f64]) {
    bytemuck::cast_slice::<_, T>(source).iter().zip(target).for_each(|(source, target)| *target = source.convert());
}

fn narrow<T: Element>(source: &[f64], target: &mut [u8]) {
    for (&source, target) in source.iter().zip(bytemuck::cast_slice_mut::<_, T>(target)) {
        *target = T::from_f64(if T::DTYPE.is_float() { source } else { libm::floor(source + 0.5) });
    }
}

/// For each place of the output: the first place of the input that counts, and the weights from there on.
fn weights(from: usize, to: usize) -> Vec<(usize, Vec<f64>)> {
    let scale = from as f64 / to as f64;
    let reach = scale.max(1.0);
    let of = |at: usize| {
        let centre = (at as f64 + 0.5) * scale;
        let places = (centre - reach + 0.5) as usize..from.min((centre + reach + 0.5) as usize);
        let raw = places.clone().map(|place| (1.0 - ((place as f64 + 0.5 - centre) / reach).abs()).max(0.0));
        let total: f64 = raw.clone().sum();
        (places.start, raw.map(|weight| weight / total).collect())
    };
    (0..to).map(of).collect()
}

fn filter(
    from: [usize; 2],
    to: [usize; 2],
    channels: usize,
    read: &dyn Fn(usize, &mut [f64]),
    write: fn(&[f64], &mut [u8]),
    target: &mut [u8],
) -> Result<()> {
    let (across, width) = (weights(from[1], to[1]), to[1] * channels);
    let (mut line, mut narrowed) = (vec![0.0; from[1] * channels], try_vec::<f64>(from[0].saturating_mul(width))?);
    for row in 0..from[0] {
        read(row, &mut line);
        for (first, weights) in &across {
            let sum = |channel| {
                weights
                    .iter()
                    .zip(line[first * channels + channel..].iter().step_by(channels))
                    .map(|(a, b)| a * b)
                    .sum::<f64>()
            };
            narrowed.extend((0..channels).map(sum));
        }
    }
    for ((first, weights), target) in
        weights(from[0], to[0]).into_iter().zip(target.chunks_exact_mut(target.len() / to[0]))
    {
        line.clear();
        line.resize(width, 0.0);
        for (weight, row) in weights.iter().zip(narrowed[first * width..].chunks_exact(width)) {
            line.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
        }
        write(&line, target);
    }
    Ok(())
}
