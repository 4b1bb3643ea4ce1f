//! (x × scale − mean) / std, as `float32`.

use alloc::{sync::Arc, vec::Vec};
use core::{
    marker::PhantomData,
    ops::{Mul, Sub},
};

use super::Bound;
use crate::{
    Result,
    dataset::{Kernel, Layout, Pointwise},
    ensure, error, simd,
    tensor::{DType, Element, with_element},
};

/// Short runs of channels are repeated up to this length, so that the inner loop fills its vectors.
const LEAST_RUN: usize = 96;

/// The parameters of normalisation. Each is one number, or one for each channel.
///
/// Channels lie along the last axis, or along the first if only that has their number. A volume tries its first.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Normalize {
    channels: Vec<Channel<f64>>,
}

/// The formula as (x − centre) × factor: subtracting first keeps the digits of data that lies far from zero.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
struct Channel<F> {
    centre: F,
    factor: F,
    fill: f32,
}

impl Normalize {
    /// An empty list stands for the default: scale 1, mean 0, std 1. `fill` is the result for NaN, by default NaN.
    pub fn new(scale: &[f64], mean: &[f64], std: &[f64], fill: &[f64]) -> Result<Self> {
        let lists = [("scale", scale), ("mean", mean), ("std", std), ("fill", fill)];
        let count = lists.iter().map(|(_, list)| list.len()).max().unwrap_or(0).max(1);
        for (name, list) in lists {
            let len = list.len();
            ensure!(
                len <= 1 || len == count,
                InvalidOption,
                "normalize has {len} values of {name}, but {count} channels"
            );
        }
        let channel = |at: usize| {
            let pick = |list: &[f64], default: f64| list.get(at).or(list.first()).copied().unwrap_or(default);
            let (scale, mean, std) = (pick(scale, 1.0), pick(mean, 0.0), pick(std, 1.0));
            // A constant column has a deviation of 0, and is only centred.
            let std = if std == 0.0 && count > 1 { 1.0 } else { std };
            for (name, value) in [("scale", scale), ("std", std)] {
                ensure!(
                    value.is_normal(),
                    InvalidOption,
                    "normalize's {name} is {value}, but must be finite and not 0"
                );
            }
            ensure!(mean.is_finite(), InvalidOption, "normalize's mean is {mean}, but must be finite");
            Ok(Channel { centre: mean / scale, factor: scale / std, fill: pick(fill, f64::NAN).convert() })
        };
        Ok(Self { channels: (0..count).map(channel).collect::<Result<_>>()? })
    }

    pub(super) fn bind(&self, input: &Layout) -> Result<Bound> {
        let (count, shape) = (self.channels.len(), &input.shape);
        let axis = (if shape.len() == 4 { [0, 3] } else { [shape.len().saturating_sub(1), 0] })
            .into_iter()
            .find(|&axis| count > 1 && shape.get(axis) == Some(&count));
        if count > 1 && axis.is_none() {
            let shape = input.shown_shape();
            return Err(error!(
                InvalidOption,
                "normalize has {count} channels, but neither the last nor the first axis of {shape} has that length"
            ));
        }
        // Types that `f32` holds exactly are computed in it, and the others in `f64`.
        let kernel = match input.dtype {
            DType::Uint8 => Affine::<u8, f32>::bind(self, axis),
            DType::Int16 => Affine::<i16, f32>::bind(self, axis),
            DType::Uint16 => Affine::<u16, f32>::bind(self, axis),
            DType::Float32 => Affine::<f32, f32>::bind(self, axis),
            other => with_element!(other, S => Affine::<S, f64>::bind(self, axis)),
        };
        Ok((kernel, DType::Float32, shape.clone()))
    }
}

trait Float: Element + Sub<Output = Self> + Mul<Output = Self> + From<f32> {
    fn narrow(self) -> f32;
}

impl Float for f32 {
    #[inline(always)]
    fn narrow(self) -> f32 {
        self
    }
}

impl Float for f64 {
    #[inline(always)]
    fn narrow(self) -> f32 {
        self as f32
    }
}

struct Affine<S, F> {
    centres: Vec<F>,
    factors: Vec<F>,
    fills: Vec<f32>,
    axis: Option<usize>,
    source: PhantomData<S>,
}

impl<S: Element, F: Float> Affine<S, F> {
    fn bind(normalize: &Normalize, axis: Option<usize>) -> Arc<dyn Kernel> {
        let count = normalize.channels.len();
        let run = if axis.is_some() { LEAST_RUN.next_multiple_of(count) } else { count };
        let channels = || normalize.channels.iter().cycle().take(run);
        Arc::new(Self {
            centres: channels().map(|channel| channel.centre.convert()).collect(),
            factors: channels().map(|channel| channel.factor.convert()).collect(),
            fills: channels().map(|channel| channel.fill).collect(),
            axis,
            source: PhantomData,
        })
    }

    #[inline(always)]
    fn one(source: S, Channel { centre, factor, fill }: Channel<F>) -> f32 {
        let is_small = matches!(S::DTYPE, DType::Uint8 | DType::Uint16);
        let value = if is_small { F::from(simd::float(source.convert())) } else { source.convert() };
        let result = ((value - centre) * factor).narrow();
        if S::DTYPE.is_float() && result.is_nan() { fill } else { result }
    }

    #[inline(always)]
    fn run(&self, source: &[S], target: &mut [f32], channel: Option<usize>) {
        if let Some(at) = channel {
            let channel = Channel { centre: self.centres[at], factor: self.factors[at], fill: self.fills[at] };
            let done = match S::DTYPE {
                DType::Uint8 => simd::scale_bytes(
                    bytemuck::cast_slice(source),
                    target,
                    channel.centre.narrow(),
                    channel.factor.narrow(),
                ),
                _ => 0,
            };
            for (source, target) in source[done..].iter().zip(&mut target[done..]) {
                *target = Self::one(*source, channel);
            }
            return;
        }
        for (source, target) in source.chunks(self.centres.len()).zip(target.chunks_mut(self.centres.len())) {
            let parameters = self.centres.iter().zip(&self.factors).zip(&self.fills);
            for ((source, target), ((&centre, &factor), &fill)) in source.iter().zip(target).zip(parameters) {
                *target = Self::one(*source, Channel { centre, factor, fill });
            }
        }
    }
}

impl<S: Element, F: Float> Pointwise for Affine<S, F> {
    fn dtype(&self) -> DType {
        DType::Float32
    }

    fn channel_axis(&self) -> Option<usize> {
        self.axis
    }

    fn map(&self, source: &[u8], target: &mut [u8], channel: Option<usize>) {
        let (source, target) = (bytemuck::cast_slice(source), bytemuck::cast_slice_mut(target));
        simd::widest(
            #[inline(always)]
            || self.run(source, target, channel),
        );
    }
}
