//! The levels of a picture's colours, as torchvision's colour steps take them.

use super::frame::Frame;
use crate::{
    Result, ensure,
    schema::FieldSchema,
    simd::TWO_TO_23,
    tensor::{DType, Element},
};

/// `uint8`, or `float32` from 0 to 1.
pub(super) trait Level: Element + Into<f32> {
    const WHITE: f32;
    /// Bytes lose their fraction after each change, as in torchvision.
    fn of(value: f32) -> Self;
    /// Passes each of `values`, which are pixels of so many `channels`, through `change`. That gets the channel too.
    fn change_each(values: &mut [Self], channels: usize, change: impl Fn(usize, f32) -> f32);
}

impl Level for u8 {
    const WHITE: f32 = 255.0;

    #[inline(always)]
    fn of(value: f32) -> Self {
        // This is `value as u8`, in a form that the compiler turns into vector instructions.
        let value = if value > 0.0 { value } else { 0.0 };
        let value = if value < 255.0 { value } else { 255.0 };
        let nearest = value + TWO_TO_23;
        (nearest.to_bits() - u32::from(nearest - TWO_TO_23 > value)) as Self
    }

    fn change_each(values: &mut [Self], channels: usize, change: impl Fn(usize, f32) -> f32) {
        look_up(values, channels, &change);
    }
}

impl Level for f32 {
    const WHITE: f32 = 1.0;

    #[inline(always)]
    fn of(value: f32) -> Self {
        if value > 0.0 { value.min(1.0) } else { 0.0 }
    }

    #[inline(always)]
    fn change_each(values: &mut [Self], channels: usize, change: impl Fn(usize, f32) -> f32) {
        match channels {
            3 => (values.as_chunks_mut::<3>().0.iter_mut())
                .for_each(|pixel| *pixel = [0, 1, 2].map(|channel| Self::of(change(channel, pixel[channel])))),
            _ => values.iter_mut().for_each(|value| *value = Self::of(change(0, *value))),
        }
    }
}

fn look_up(values: &mut [u8], channels: usize, change: &dyn Fn(usize, f32) -> f32) {
    let mut tables = [[0; 256]; 3];
    for (channel, table) in tables.iter_mut().enumerate() {
        table.iter_mut().zip(0..=255u8).for_each(|(new, old)| *new = u8::of(change(channel % channels, old.into())));
    }
    let (threes, rest) = values.as_chunks_mut::<3>();
    for [a, b, c] in threes {
        (*a, *b, *c) = (tables[0][usize::from(*a)], tables[1][usize::from(*b)], tables[2][usize::from(*c)]);
    }
    rest.iter_mut().for_each(|value| *value = tables[0][usize::from(*value)]);
}

/// The frame of a picture that has such levels. Any other field is refused in the name of `step`.
pub(super) fn frame_of(field: &FieldSchema, step: &str) -> Result<Frame> {
    let frame = Frame::of(field, step)?;
    ensure!(
        matches!(field.dtype, DType::Uint8 | DType::Float32) && matches!(frame.channels(&field.shape), 1 | 3),
        InvalidOption,
        "{step} needs uint8, or float32 from 0 to 1, with 1 or 3 channels"
    );
    Ok(frame)
}

#[inline(always)]
pub(super) fn grey<T: Level>(&[red, green, blue]: &[T; 3]) -> f32 {
    T::of(0.2989 * red.into() + 0.587 * green.into() + 0.114 * blue.into()).into()
}
