//! Adds a number from the normal distribution to each value.

use alloc::sync::Arc;

use crate::{
    Result,
    definition::definition,
    ensure,
    random::{Key, Random},
    step::{Binding, Kernel, Listed, StepDefinition},
    tensor::{DType, LazyTensor},
};

definition! {
    /// Adds normal noise to each value of `float32`, or of `uint8`, for which the noise is multiplied by 255. Each field
    /// gets noise of its own.
    pub struct GaussianNoise as "gaussianNoise" () {
        /// The noise's mean.
        mean: f64 = 0.0,
        /// Its standard deviation.
        sigma: f64 = 0.1,
        /// Whether to keep the result from 0 to 1, or from 0 to 255. Without that, `uint8` wraps round. Unset, it is kept
        /// there, and floats that lie outside 0 to 1 beforehand are an error.
        clip: Option<bool> = None,
    }
}

impl StepDefinition for GaussianNoise {
    const IS_RANDOM: bool = true;
    const IS_HEAVY: bool = true;

    fn check(&self) -> Result<()> {
        let Self { mean, sigma, .. } = *self;
        ensure!(mean.is_finite(), InvalidOption, "gaussianNoise's mean: expected a finite number, got {mean}");
        ensure!(
            sigma.is_finite() && sigma >= 0.0,
            InvalidOption,
            "gaussianNoise's sigma: expected a finite number from 0 up, got {sigma}"
        );
        Ok(())
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        binding.each_intensity(&mut |Listed { schema, .. }| {
            let dtype = schema.dtype;
            ensure!(
                matches!(dtype, DType::Uint8 | DType::Float32),
                InvalidOption,
                "gaussianNoise needs uint8 or float32, not {dtype}: cast it first"
            );
            Ok(Some(Arc::new(Adding { options: self.clone(), name: schema.name.clone(), normal: Ziggurat::new() })))
        })
    }
}

struct Adding {
    options: GaussianNoise,
    name: Arc<str>,
    normal: Ziggurat,
}

impl Kernel for Adding {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, key: Key) -> Result<()> {
        let (GaussianNoise { mean, sigma, clip }, dtype, name) = (&self.options, tensor.dtype(), &self.name);
        let (mut random, clips) = (Random::new(key.with_all(name.bytes().map(u64::from))), clip.unwrap_or(true));
        let mut noise = || mean + sigma * self.normal.draw(&mut random);
        tensor.remake(dtype, tensor.shape().clone(), |source, target| {
            if dtype == DType::Uint8 {
                for (target, &level) in target.iter_mut().zip(source) {
                    // As in torchvision, the noise loses its fraction before it is added.
                    let sum = i32::from(level) + i32::from((255.0 * noise()) as i16);
                    *target = if clips { sum.clamp(0, 255) } else { sum } as u8;
                }
                return Ok(());
            }
            for (target, &value) in bytemuck::cast_slice_mut::<_, f32>(target).iter_mut().zip(bytemuck::cast_slice::<_, f32>(source)) {
                // Scaling and resizing may leave a white pixel a few last bits above 1.
                ensure!(
                    clip.is_some() || value.is_nan() || (-1e-3..=1.001).contains(&value),
                    InvalidData,
                    "\"{name}\" holds {value}, which gaussianNoise would clip to between 0 and 1: set its clip to false, or to true"
                );
                let sum = value + noise() as f32;
                *target = if value.is_nan() { value } else if clips { sum.clamp(0.0, 1.0) } else { sum };
            }
            Ok(())
        })
    }
}

const LAYERS: usize = 256;
/// Where the lowest layer ends and the tail begins, and the area of every layer (Marsaglia and Tsang, 2000).
const TAIL_START: f64 = 3.654_152_885_361_009;
const LAYER_AREA: f64 = 0.004_928_673_233_99;

/// Covers the bell curve with layers of equal area. Nearly every draw then takes one random number and one product.
struct Ziggurat {
    /// Each layer's half width, from the lowest up, and then 0.
    widths: [f64; LAYERS + 1],
}

fn bell(x: f64) -> f64 {
    libm::exp(-0.5 * x * x)
}

impl Ziggurat {
    fn new() -> Self {
        let mut widths = [0.0; LAYERS + 1];
        (widths[0], widths[1]) = (LAYER_AREA / bell(TAIL_START), TAIL_START);
        for at in 2..LAYERS {
            widths[at] = libm::sqrt(-2.0 * libm::log(LAYER_AREA / widths[at - 1] + bell(widths[at - 1])));
        }
        Self { widths }
    }

    #[inline(always)]
    fn draw(&self, random: &mut Random) -> f64 {
        loop {
            let bits = random.below(1 << 40);
            let layer = (bits >> 32) as usize;
            let x = (f64::from(bits as i32) + 0.5) / f64::from(1u32 << 31) * self.widths[layer];
            if x.abs() < self.widths[layer + 1] {
                return x;
            }
            if let Some(x) = self.at_edge(layer, x, random) {
                return x;
            }
        }
    }

    /// For a place in the part of its layer that the curve cuts. It gives `None` if the draw lies above the curve.
    #[cold]
    fn at_edge(&self, layer: usize, x: f64, random: &mut Random) -> Option<f64> {
        if layer > 0 {
            return (random.between([bell(self.widths[layer]), bell(self.widths[layer + 1])]) < bell(x)).then_some(x);
        }
        loop {
            let [beyond, height] = [(); 2].map(|()| -libm::log(1.0 - random.fraction()));
            let beyond = beyond / TAIL_START;
            if 2.0 * height > beyond * beyond {
                return Some((TAIL_START + beyond).copysign(x));
            }
        }
    }
}
