//! torchvision's changes to a picture's colours.

use super::{
    frame::Frame,
    levels::{Level, grey},
};
use crate::{
    Result, ensure,
    error::try_collect,
    schema::Role,
    simd,
    step::{Binding, Listed},
    tensor::{DType, LazyTensor},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Adjustment {
    /// For these four, the amount is a factor, of which 1 changes nothing.
    Brightness,
    Contrast,
    Saturation,
    Sharpness,
    /// The amount is in whole turns.
    Hue,
    /// The amount is the bits that are kept.
    Posterize,
    /// Levels from this share of white up are inverted.
    Solarize,
    AutoContrast,
    Equalize,
}

/// Refuses a listed field that may be a mask as well as a picture whose colours the step is to change.
pub(super) fn refuse_doubtful(binding: &Binding<'_>) -> Result<()> {
    let channels = |field: &Listed| Frame::of(&field.schema, "").map_or(0, |frame| frame.channels(&field.schema.shape));
    let any_has_colours = binding.fields.iter().any(|field| channels(field) == 3 && field.role != Role::Mask);
    for field in binding.fields.iter().filter(|_| any_has_colours) {
        ensure!(
            !field.may_hold_labels(channels(field)),
            InvalidOption,
            [with_roles],
            "\"{}\": one channel of integers beside a colour picture may be an image, which {} changes, or a mask, which it \
             must leave: say which with {with_roles}",
            field.schema.name,
            binding.name()
        );
    }
    Ok(())
}

/// Changes a picture whose channels are last, and that [`frame_of`](super::levels::frame_of) has let pass.
pub(super) fn adjust(tensor: &mut LazyTensor<'_>, adjustment: Adjustment, amount: f32) -> Result<()> {
    let (channels, width) = (Frame { rows: 0 }.channels(tensor.shape()), tensor.shape()[1]);
    let (is_bytes, values) = (tensor.dtype() == DType::Uint8, tensor.in_place()?);
    simd::widest(
        #[inline(always)]
        || match is_bytes {
            true => change::<u8>(values, [width, channels], adjustment, amount),
            false => change::<f32>(bytemuck::cast_slice_mut(values), [width, channels], adjustment, amount),
        },
    )
}

#[inline(always)]
fn change<T: Level>(
    values: &mut [T],
    [width, channels]: [usize; 2],
    adjustment: Adjustment,
    amount: f32,
) -> Result<()> {
    let blend = |value: f32, other: f32| amount * value + (1.0 - amount) * other;
    match adjustment {
        Adjustment::Brightness | Adjustment::Contrast => {
            let other = if adjustment == Adjustment::Contrast { mean_grey(values, channels) } else { 0.0 };
            T::change_each(values, channels, |_, value| blend(value, other));
        }
        Adjustment::Saturation | Adjustment::Hue if channels == 1 => {}
        Adjustment::Saturation => {
            for pixel in values.as_chunks_mut().0 {
                let grey = grey(pixel);
                pixel.iter_mut().for_each(|value| *value = T::of(blend((*value).into(), grey)));
            }
        }
        Adjustment::Hue => values.as_chunks_mut().0.iter_mut().for_each(|pixel| *pixel = turn_hue(*pixel, amount)),
        Adjustment::Sharpness => sharpen(values, width * channels, channels, amount)?,
        Adjustment::Posterize => {
            let count = libm::exp2f(amount);
            let step = if T::WHITE > 1.0 { 256.0 } else { 1.0 } / count;
            T::change_each(values, channels, |_, value| libm::floorf(value / step).min(count - 1.0) * step);
        }
        Adjustment::Solarize => {
            let threshold = (f64::from(T::WHITE) * f64::from(amount)) as f32;
            T::change_each(values, channels, |_, value| if value >= threshold { T::WHITE - value } else { value });
        }
        Adjustment::AutoContrast => {
            let ranges = [0, 1, 2].map(|channel| {
                let own = values.iter().skip(channel).step_by(channels).map(|&value| value.into());
                let widen = |[low, high]: [f32; 2], value: f32| {
                    [if value < low { value } else { low }, if value > high { value } else { high }]
                };
                let [low, high] = own.fold([f32::INFINITY, f32::NEG_INFINITY], widen);
                if high > low { [low, (high - low) * (1.0 / T::WHITE)] } else { [0.0, 1.0] }
            });
            T::change_each(values, channels, |channel, value| (value - ranges[channel][0]) / ranges[channel][1]);
        }
        Adjustment::Equalize => equalize(values, channels),
    }
    Ok(())
}

#[inline(always)]
fn mean_grey<T: Level>(values: &[T], channels: usize) -> f32 {
    let sum = match channels {
        3 => 3.0 * values.as_chunks().0.iter().map(|pixel| f64::from(grey(pixel))).sum::<f64>(),
        _ => values.iter().map(|&value| f64::from(value.into())).sum(),
    };
    (sum / values.len() as f64) as f32
}

/// Blends each inner pixel with a mean of itself and its eight neighbours. A row has `row_len` values.
#[inline(always)]
fn sharpen<T: Level>(values: &mut [T], row_len: usize, channels: usize, factor: f32) -> Result<()> {
    if row_len <= 2 * channels {
        return Ok(());
    }
    let (source, len) = (try_collect(values.iter().copied())?, row_len - 2 * channels);
    let mut columns = try_collect((0..row_len).map(|_| 0.0f32))?;
    for (rows, target) in source.windows(3 * row_len).step_by(row_len).zip(values.chunks_exact_mut(row_len).skip(1)) {
        let (above, own, below) = (&rows[..row_len], &rows[row_len..][..row_len], &rows[2 * row_len..][..row_len]);
        for (((sum, &a), &b), &c) in columns.iter_mut().zip(above).zip(own).zip(below) {
            *sum = a.into() + b.into() + c.into();
        }
        let sums = columns[..len].iter().zip(&columns[channels..]).zip(&columns[2 * channels..]);
        for (target, ((left, middle), right)) in target[channels..][..len].iter_mut().zip(sums) {
            let value = (*target).into();
            let mean = (left + middle + right + 4.0 * value) / 13.0;
            let mean = if T::WHITE > 1.0 { mean + simd::TWO_TO_23 - simd::TWO_TO_23 } else { mean };
            *target = T::of(value + (mean - value) * (1.0 - factor));
        }
    }
    Ok(())
}

/// Spreads each channel's 256 levels evenly, as Pillow does.
fn equalize<T: Level>(values: &mut [T], channels: usize) {
    let level = |value: f32| usize::from(u8::of(if T::WHITE > 1.0 { value } else { value * 255.999 }));
    let mut tables = [[0usize; 256]; 3];
    for pixel in values.chunks_exact(channels) {
        pixel.iter().zip(&mut tables).for_each(|(&value, counts)| counts[level(value.into())] += 1);
    }
    for table in &mut tables {
        let step = (values.len() / channels - table.iter().rfind(|&&count| count > 0).unwrap_or(&0)) / 255;
        let mut below = step / 2;
        for (old, entry) in table.iter_mut().enumerate() {
            let new = below.checked_div(step).unwrap_or(old).min(255);
            below += core::mem::replace(entry, new);
        }
    }
    T::change_each(values, channels, |channel, value| tables[channel][level(value)] as f32 * (T::WHITE / 255.0));
}

/// Turns a colour by a share of the hue circle, and keeps its highest and lowest level.
#[inline(always)]
fn turn_hue<T: Level>(pixel: [T; 3], share: f32) -> [T; 3] {
    let [red, green, blue] = pixel.map(Into::<f32>::into);
    let (higher, lower) = (|a: f32, b: f32| if a > b { a } else { b }, |a: f32, b: f32| if a < b { a } else { b });
    let high = higher(red, higher(green, blue));
    let chroma = high - lower(red, lower(green, blue));
    let (sector, rise) = match () {
        () if high == red => (0.0, green - blue),
        () if high == green => (2.0, blue - red),
        () => (4.0, red - green),
    };
    let hue = sector + rise / higher(chroma, f32::MIN_POSITIVE) + 6.0 * share;
    [5.0, 3.0, 1.0].map(|phase: f32| {
        let place = phase + hue + 6.0;
        let place = place - 6.0 * ((place / 6.0) as i32) as f32;
        let level = high - chroma * higher(0.0, lower(1.0, lower(place, 4.0 - place)));
        T::of(level + if T::WHITE > 1.0 { 0.5 } else { 0.0 })
    })
}
