//! Adds a number from the normal distribution to each value.

use alloc::sync::Arc;

use super::normal::Ziggurat;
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
        /// there, and floats that lie outside 0 to 1 beforehand are an error; but a volume of floats is not clipped.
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
            let clip = self.clip.or((schema.shape.len() == 4 && dtype.is_float()).then_some(false));
            Ok(Some(Arc::new(Adding {
                options: Self { clip, ..*self },
                name: schema.name.clone(),
                normal: Ziggurat::new(),
            })))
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
