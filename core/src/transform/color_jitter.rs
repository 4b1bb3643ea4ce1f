//! Random changes of brightness, contrast, saturation and hue.

use alloc::sync::Arc;

use super::{
    frame::Frame,
    levels::{Level, grey},
};
use crate::{
    Result,
    definition::{OneOrMore, definition},
    ensure,
    random::{Key, Random},
    schema::Role,
    simd,
    step::{Binding, Kernel, Listed, StepDefinition},
    tensor::{DType, LazyTensor},
};

definition! {
    /// Changes the colours of `uint8`, or of `float32` from 0 to 1, in a random order. Each option is the furthest that
    /// it may stray from no change, or `[least, most]`.
    pub struct ColorJitter as "colorJitter" () {
        /// A factor, of which 0 gives black.
        brightness: OneOrMore<f64> = 0.0.into(),
        /// A factor, of which 0 gives one grey.
        contrast: OneOrMore<f64> = 0.0.into(),
        /// A factor, of which 0 gives greys.
        saturation: OneOrMore<f64> = 0.0.into(),
        /// In whole turns, from -0.5 to 0.5.
        hue: OneOrMore<f64> = 0.0.into(),
    }
}

const NAMES: [&str; 4] = ["brightness", "contrast", "saturation", "hue"];
/// The amounts that change nothing.
const NEUTRAL: [f64; 4] = [1.0, 1.0, 1.0, 0.0];

impl ColorJitter {
    /// The range that each amount is drawn from.
    fn ranges(&self) -> Result<[[f64; 2]; 4]> {
        let amounts = [&self.brightness, &self.contrast, &self.saturation, &self.hue].map(|amount| &amount.0[..]);
        let mut ranges = NEUTRAL.map(|neutral| [neutral; 2]);
        for (at, (amount, range)) in amounts.into_iter().zip(&mut ranges).enumerate() {
            let (floor, ceiling) = if NAMES[at] == "hue" { (-0.5, 0.5) } else { (0.0, f64::MAX) };
            match *amount {
                [stray] => *range = [(NEUTRAL[at] - stray).max(floor), NEUTRAL[at] + stray],
                [least, most] => *range = [least, most],
                _ => {}
            }
            let is_valid =
                matches!(amount.len(), 1 | 2) && floor <= range[0] && range[0] <= range[1] && range[1] <= ceiling;
            let bounds = if NAMES[at] == "hue" { "from -0.5 to 0.5" } else { "from 0 up" };
            ensure!(
                is_valid,
                InvalidOption,
                "colorJitter's {}: expected a distance or a range {bounds}, got {amount:?}",
                NAMES[at]
            );
        }
        Ok(ranges)
    }
}

impl StepDefinition for ColorJitter {
    const IS_RANDOM: bool = true;
    const IS_HEAVY: bool = true;

    fn check(&self) -> Result<()> {
        self.ranges().map(drop)
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        let ranges = self.ranges()?;
        let channels =
            |field: &Listed| Frame::of(&field.schema, "").map_or(0, |frame| frame.channels(&field.schema.shape));
        let any_has_colours = binding.fields.iter().any(|field| channels(field) == 3);
        binding.each_intensity(&mut |field| {
            // Even alone, a mask has no colours to change.
            if field.role == Role::Mask {
                return Ok(None);
            }
            ensure!(
                !(any_has_colours && field.may_hold_labels(channels(field))),
                InvalidOption,
                [with_roles],
                "one channel of integers beside a colour picture may be an image, which colorJitter changes, or a mask, \
                 which it must leave: say which with {with_roles}"
            );
            let (schema, frame) = (&field.schema, Frame::of(&field.schema, "colorJitter")?);
            ensure!(
                matches!(schema.dtype, DType::Uint8 | DType::Float32) && matches!(frame.channels(&schema.shape), 1 | 3),
                InvalidOption,
                "colorJitter needs uint8, or float32 from 0 to 1, with 1 or 3 channels"
            );
            Ok(Some(Arc::new(Jittering { ranges, frame })))
        })
    }
}

struct Jittering {
    ranges: [[f64; 2]; 4],
    frame: Frame,
}

impl Kernel for Jittering {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, key: Key) -> Result<()> {
        let mut random = Random::new(key);
        let mut changes = [0, 1, 2, 3].map(|at| (at, random.between(self.ranges[at])));
        (1..4).rev().for_each(|last| changes.swap(last, random.below(last as u64 + 1) as usize));
        let (is_bytes, is_colour) = (tensor.dtype() == DType::Uint8, self.frame.channels(tensor.shape()) == 3);
        self.frame.with_channels_last(tensor, |tensor| {
            tensor.remake(tensor.dtype(), tensor.shape().clone(), |source, target| {
                target.copy_from_slice(source);
                for (at, amount) in changes.into_iter().filter(|&(at, amount)| amount != NEUTRAL[at]) {
                    simd::widest(
                        #[inline(always)]
                        || match is_bytes {
                            true => change::<u8>(target, is_colour, at, amount as f32),
                            false => change::<f32>(bytemuck::cast_slice_mut(target), is_colour, at, amount as f32),
                        },
                    );
                }
                Ok(())
            })
        })
    }
}

#[inline(always)]
fn change<T: Level>(values: &mut [T], is_colour: bool, which: usize, amount: f32) {
    let blend = |value: &mut T, other: f32| *value = T::of(amount * (*value).into() + (1.0 - amount) * other);
    match NAMES[which] {
        "brightness" => values.iter_mut().for_each(|value| blend(value, 0.0)),
        "contrast" => {
            let mean = match is_colour {
                true => 3.0 * values.as_chunks().0.iter().map(|pixel| f64::from(grey(pixel))).sum::<f64>(),
                false => values.iter().map(|&value| f64::from(value.into())).sum(),
            } / values.len() as f64;
            values.iter_mut().for_each(|value| blend(value, mean as f32));
        }
        _ if !is_colour => {}
        "saturation" => {
            for pixel in values.as_chunks_mut().0 {
                let grey = grey(pixel);
                pixel.iter_mut().for_each(|value| blend(value, grey));
            }
        }
        _ => values.as_chunks_mut().0.iter_mut().for_each(|pixel| *pixel = turn_hue(*pixel, amount)),
    }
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
