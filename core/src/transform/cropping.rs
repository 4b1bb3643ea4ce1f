//! Keeps a part of a picture or a volume, which may reach beyond it.

use alloc::vec::Vec;

use crate::{
    Result, ensure,
    tensor::{DType, Element, LazyTensor, with_element},
};

/// The bytes of one pixel of so many `channels`, whose levels are `fill`: one for all channels, or one for each.
pub(super) fn pixel_of(fill: &[f64], dtype: DType, channels: usize) -> Result<Vec<u8>> {
    ensure!(
        fill.len() == 1 || fill.len() == channels,
        InvalidOption,
        "there are {} values to fill with, but {channels} channels",
        fill.len()
    );
    let mut pixel = Vec::new();
    for &value in fill.iter().cycle().take(channels) {
        let stored: f64 = with_element!(dtype, T => {
            let element = <T as Element>::from_f64(value);
            pixel.extend_from_slice(bytemuck::bytes_of(&element));
            element.convert()
        });
        ensure!(dtype.is_float() || stored == value, InvalidOption, "{dtype} cannot hold {value}, to be filled with");
    }
    Ok(pixel)
}

/// Fills `target` with copies of `pixel`.
pub(super) fn repeat(pixel: &[u8], target: &mut [u8]) {
    let mut done = pixel.len().min(target.len());
    target[..done].copy_from_slice(&pixel[..done]);
    while (1..target.len()).contains(&done) {
        let more = done.min(target.len() - done);
        target.copy_within(..more, done);
        done += more;
    }
}

/// Keeps `size` from `start` on, along the axes from `first_axis`. That moves no byte, unless it reaches outside the tensor,
/// where it is `fill`. Several values of that are for the axis after those.
pub(super) fn crop(
    tensor: &mut LazyTensor<'_>,
    first_axis: usize,
    (start, size): (&[isize], &[usize]),
    fill: &[f64],
) -> Result<()> {
    let (mut shape, mut before) = (tensor.shape().clone(), [0; 4]);
    for ((axis, &start), &len) in (first_axis..).zip(start).zip(size) {
        let [from, to] = [start, start + len as isize].map(|place| place.clamp(0, shape[axis] as isize) as usize);
        tensor.along(axis)?.narrow(axis, from, to - from);
        (shape[axis], before[axis]) = (len, start.min(0).unsigned_abs());
    }
    if *tensor.shape() == shape {
        return Ok(());
    }
    let (kept, axes) = (tensor.shape().clone(), first_axis + size.len());
    let pixel = pixel_of(fill, tensor.dtype(), shape.get(axes).copied().unwrap_or(1))?;
    tensor.remake(tensor.dtype(), shape.clone(), |source, target| {
        repeat(&pixel, target);
        for (mut number, line) in source.chunks_exact((kept[axes - 1] * pixel.len()).max(1)).enumerate() {
            let (mut place, mut stride) = (before[axes - 1], shape[axes - 1]);
            for axis in (0..axes - 1).rev() {
                place += (before[axis] + number % kept[axis]) * stride;
                (number, stride) = (number / kept[axis], stride * shape[axis]);
            }
            target[place * pixel.len()..][..line.len()].copy_from_slice(line);
        }
        Ok(())
    })
}
