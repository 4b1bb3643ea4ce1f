//! (x × scale − mean) / std, as `float32`.

use alloc::{sync::Arc, vec::Vec};
use core::{
    marker::PhantomData,
    ops::{Mul, Sub},
};

use crate::{
    Result,
    dataset::{Layout, RowKernel},
    ensure, error, simd,
    tensor::{DType, Element, with_element},
};

/// Short runs of channels are repeated up to this length, so that the inner loop fills its vectors.
const LEAST_RUN: usize = 96;

/// The parameters of normalisation. Each is one number, or one for each channel.
///
/// Channels lie along the last axis, or along the first if only that has their number.
#[derive(Clone, Debug)]
pub struct Normalize {
    channels: Vec<Channel<f64>>,
}

/// The formula as (x − centre) × factor: subtracting first keeps the digits of data that lies far from zero.
#[derive(Clone, Copy, Debug)]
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

    pub(super) fn kernel(&self, input: &Layout) -> Result<Arc<dyn RowKernel>> {
        let (count, shape) = (self.channels.len(), &input.shape);
        let interleaved = count > 1 && shape.last() == Some(&count);
        if count > 1 && !interleaved && shape.first() != Some(&count) {
            let name = &input.name;
            return Err(error!(
                InvalidOption,
                "normalize has {count} channels, but neither the last nor the first axis of \"{name}\" {shape:?} has that length"
            ));
        }
        // Types that `f32` holds exactly are computed in it, and the others in `f64`.
        Ok(match input.dtype {
            DType::Uint8 => Kernel::<u8, f32>::bind(self, interleaved),
            DType::Int16 => Kernel::<i16, f32>::bind(self, interleaved),
            DType::Uint16 => Kernel::<u16, f32>::bind(self, interleaved),
            DType::Float32 => Kernel::<f32, f32>::bind(self, interleaved),
            other => with_element!(other, S => Kernel::<S, f64>::bind(self, interleaved)),
        })
    }
}

trait Float: Element + Sub<Output = Self> + Mul<Output = Self> {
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

struct Kernel<S, F> {
    centres: Vec<F>,
    factors: Vec<F>,
    fills: Vec<f32>,
    /// Whether neighbouring elements belong to different channels, rather than each channel having a plane.
    interleaved: bool,
    source: PhantomData<S>,
}

impl<S: Element, F: Float> Kernel<S, F> {
    fn bind(normalize: &Normalize, interleaved: bool) -> Arc<dyn RowKernel> {
        let count = normalize.channels.len();
        let run = if interleaved { LEAST_RUN.next_multiple_of(count) } else { count };
        let channels = || normalize.channels.iter().cycle().take(run);
        Arc::new(Self {
            centres: channels().map(|channel| channel.centre.convert()).collect(),
            factors: channels().map(|channel| channel.factor.convert()).collect(),
            fills: channels().map(|channel| channel.fill).collect(),
            interleaved,
            source: PhantomData,
        })
    }

    #[inline(always)]
    fn one(source: S, Channel { centre, factor, fill }: Channel<F>) -> f32 {
        let result = ((source.convert::<F>() - centre) * factor).narrow();
        if S::DTYPE.is_float() && result.is_nan() { fill } else { result }
    }

    #[inline(always)]
    fn run(&self, source: &[S], target: &mut [f32]) {
        let channels = || {
            let parameters = self.centres.iter().zip(&self.factors).zip(&self.fills);
            parameters.map(|((&centre, &factor), &fill)| Channel { centre, factor, fill })
        };
        let count = self.centres.len();
        if self.interleaved {
            for (source, target) in source.chunks(count).zip(target.chunks_mut(count)) {
                for ((source, target), channel) in source.iter().zip(target).zip(channels()) {
                    *target = Self::one(*source, channel);
                }
            }
            return;
        }
        let plane = if count == 1 { source.len() } else { source.len() / count };
        for (at, channel) in channels().enumerate() {
            for (source, target) in source[at * plane..][..plane].iter().zip(&mut target[at * plane..][..plane]) {
                *target = Self::one(*source, channel);
            }
        }
    }
}

impl<S: Element, F: Float> RowKernel for Kernel<S, F> {
    fn apply(&self, source: &[u8], target: &mut [u8]) {
        let (source, target) = (bytemuck::cast_slice(source), bytemuck::cast_slice_mut(target));
        simd::widest(
            #[inline(always)]
            || self.run(source, target),
        );
    }
}
