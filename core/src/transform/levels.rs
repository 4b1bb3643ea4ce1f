//! The levels of a picture's colours, as torchvision's colour steps take them.

use crate::tensor::Element;

/// `uint8`, or `float32` from 0 to 1.
pub(super) trait Level: Element + Into<f32> {
    const WHITE: f32;
    /// Bytes lose their fraction after each change, as in torchvision.
    fn of(value: f32) -> Self;
}

impl Level for u8 {
    const WHITE: f32 = 255.0;

    #[inline(always)]
    fn of(value: f32) -> Self {
        value as Self
    }
}

impl Level for f32 {
    const WHITE: f32 = 1.0;

    #[inline(always)]
    fn of(value: f32) -> Self {
        if value > 0.0 { value.min(1.0) } else { 0.0 }
    }
}

#[inline(always)]
pub(super) fn grey<T: Level>(&[red, green, blue]: &[T; 3]) -> f32 {
    T::of(0.2989 * red.into() + 0.587 * green.into() + 0.114 * blue.into()).into()
}
