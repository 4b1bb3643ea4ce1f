//! (x × scale − mean) / std, as `float32`.

use alloc::{sync::Arc, vec::Vec};
use core::{
    marker::PhantomData,
    ops::{Mul, Sub},
};

use crate::{
    Result,
    definition::{OneOrMore, definition},
    ensure, simd,
    step::{Binding, Kernel, Listed, ResultType, StepDefinition},
    tensor::{DType, Element, Pointwise, with_element},
};

/// Short runs of channels are repeated up to this length, so that the inner loop fills its vectors.
const LEAST_RUN: usize = 96;

definition! {
    /// Gives (x × scale − mean) / std as `float32`. Each option is one number, or one for each channel.
    pub struct Normalize as "normalize" () {
        /// Multiplies first.
        scale: OneOrMore<f64> = 1.0.into(),
        /// Is then subtracted.
        mean: OneOrMore<f64> = 0.0.into(),
        /// Then divides. Among several channels, one that has 0 here is only centred.
        std: OneOrMore<f64> = 1.0.into(),
        /// The result for NaN.
        fill: OneOrMore<f64> = f64::NAN.into(),
    }
}

/// The formula as (x − centre) × factor: subtracting first keeps the digits of data that lies far from zero.
#[derive(Clone, Copy)]
struct Channel<F> {
    centre: F,
    factor: F,
    fill: f32,
}

impl Normalize {
    fn channels(&self) -> Result<Vec<Channel<f64>>> {
        let [scale, mean, std, fill] = [&self.scale, &self.mean, &self.std, &self.fill].map(|list| &list.0[..]);
        let lists = [("scale", scale), ("mean", mean), ("std", std), ("fill", fill)];
        let count = lists.iter().map(|(_, list)| list.len()).max().unwrap_or(0).max(1);
        for (name, list) in lists {
            let len = list.len();
            ensure!(
                len == 1 || len == count,
                InvalidOption,
                "normalize has {len} values of {name}, but {count} channels"
            );
        }
        let channel = |at: usize| {
            let [scale, mean, std, fill] = lists.map(|(_, list)| list[at % list.len()]);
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
            Ok(Channel { centre: mean / scale, factor: scale / std, fill: fill.convert() })
        };
        (0..count).map(channel).collect()
    }
}

impl StepDefinition for Normalize {
    const RESULT_TYPE: ResultType = ResultType::Float32;

    fn check(&self) -> Result<()> {
        self.channels().map(drop)
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        let channels = self.channels()?;
        let count = channels.len();
        binding.each_intensity(&mut |Listed { schema, .. }| {
            let axis = schema.channel_axis(Some(count)).filter(|_| count > 1);
            ensure!(
                count == 1 || axis.is_some(),
                InvalidOption,
                "normalize has {count} channels, but neither the last nor the first axis of {} has that length",
                schema.shown_shape()
            );
            // Types that `f32` holds exactly are computed in it, and the others in `f64`.
            Ok(Some(match core::mem::replace(&mut schema.dtype, DType::Float32) {
                DType::Uint8 => Affine::<u8, f32>::bind(&channels, axis),
                DType::Int16 => Affine::<i16, f32>::bind(&channels, axis),
                DType::Uint16 => Affine::<u16, f32>::bind(&channels, axis),
                DType::Float32 => Affine::<f32, f32>::bind(&channels, axis),
                other => with_element!(other, S => Affine::<S, f64>::bind(&channels, axis)),
            }))
        })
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
    fn bind(channels: &[Channel<f64>], axis: Option<usize>) -> Arc<dyn Kernel> {
        let count = channels.len();
        let run = if axis.is_some() { LEAST_RUN.next_multiple_of(count) } else { count };
        let channels = || channels.iter().cycle().take(run);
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
