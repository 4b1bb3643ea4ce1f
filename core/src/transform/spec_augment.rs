//! Hides some bands and some frames of a spectrogram.

use alloc::sync::Arc;

use super::{sampling::to_float32, sound};
use crate::{
    Result,
    definition::definition,
    ensure,
    random::{Key, Random},
    step::{Binding, Kernel, Listed, ResultType, StepDefinition},
    tensor::{DType, LazyTensor},
};

const MAX_MASKS: usize = 1 << 10;

definition! {
    /// Hides stretches of frames and of bands in a spectrogram of the shape [mels, frames] or [channels, mels, frames], as
    /// torchaudio's `SpecAugment` does. Each mask's width is drawn evenly from below its limit. It gives `float32`.
    pub struct SpecAugment as "specAugment" () {
        /// The number of masks along time.
        time_masks: usize = 2,
        /// The limit on their frames. Unset, it is a fifth of the frames, and at most 70.
        time_mask: Option<usize> = None,
        /// The number of masks along frequency.
        frequency_masks: usize = 2,
        /// The limit on their bands. Unset, it is a third of the bands, and at most 27.
        frequency_mask: Option<usize> = None,
        /// The largest share of an axis that one mask may take.
        p: f64 = 1.0,
        /// What is put under the masks. Unset, it is the spectrogram's mean.
        fill: Option<f64> = None,
    }
}

impl StepDefinition for SpecAugment {
    const IS_RANDOM: bool = true;
    const RESULT_TYPE: ResultType = ResultType::Float32;

    fn check(&self) -> Result<()> {
        ensure!((0.0..=1.0).contains(&self.p), InvalidOption, "specAugment's p: expected 0 to 1, got {}", self.p);
        let most = self.time_masks.max(self.frequency_masks);
        ensure!(
            most <= MAX_MASKS,
            InvalidOption,
            "specAugment takes at most {MAX_MASKS} masks of each kind, not {most}"
        );
        Ok(())
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        binding.each(&mut |Listed { schema, .. }| {
            ensure!(
                matches!(schema.shape.len(), 2 | 3) && schema.sample_rate.is_none(),
                InvalidOption,
                [mel_spectrogram],
                "specAugment needs a spectrogram, but this is {} {}: use {mel_spectrogram} first",
                if schema.sample_rate.is_some() { "a waveform of" } else { "of the shape" },
                schema.shown_shape()
            );
            schema.dtype = DType::Float32;
            Ok(Some(Arc::new(self.clone())))
        })
    }
}

impl SpecAugment {
    fn draw(&self, random: &mut Random, len: usize, limit: usize) -> core::ops::Range<usize> {
        let width = random.fraction() * limit.min((len as f64 * self.p) as usize) as f64;
        let start = (random.fraction() * (len as f64 - width)) as usize;
        start..start + width as usize
    }
}

impl Kernel for SpecAugment {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, key: Key) -> Result<()> {
        to_float32(tensor)?;
        let (shape, mut random) = (tensor.shape().clone(), Random::new(key));
        if shape.contains(&0) {
            return Ok(());
        }
        let (bands, frames) = (shape[shape.len() - 2], sound::length_of(&shape));
        let values: &mut [f32] = bytemuck::cast_slice_mut(tensor.in_place()?);
        let mean = || values.iter().map(|&value| f64::from(value)).sum::<f64>() / values.len() as f64;
        let fill = <f32 as crate::tensor::Element>::from_f64(self.fill.unwrap_or_else(mean));
        for _ in 0..self.time_masks {
            let hidden = self.draw(&mut random, frames, self.time_mask.unwrap_or((frames / 5).min(70)));
            values.chunks_exact_mut(frames).for_each(|band| band[hidden.clone()].fill(fill));
        }
        for _ in 0..self.frequency_masks {
            let hidden = self.draw(&mut random, bands, self.frequency_mask.unwrap_or((bands / 3).min(27)));
            let hidden = hidden.start * frames..hidden.end * frames;
            values.chunks_exact_mut(bands * frames).for_each(|channel| channel[hidden.clone()].fill(fill));
        }
        Ok(())
    }
}
