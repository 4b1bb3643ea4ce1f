//! A waveform's energy in each mel band and frame.

use alloc::{sync::Arc, vec, vec::Vec};
use core::f64::consts::TAU;

use super::{
    fft::{Complex, Fft, LANES, Lanes},
    loudness::Log,
    mel_bands::{Band, MelNorm, MelScale, bands},
    sound::{self, MAX_SOUND_SAMPLES, Pcm},
};
use crate::{
    Result,
    definition::definition,
    ensure,
    random::Key,
    schema::VARIES,
    simd,
    step::{Binding, Kernel, ResultType, StepDefinition},
    tensor::{DType, LazyTensor, Shape},
};

const MAX_FFT_SIZE: usize = 1 << 15;
const MAX_MELS: usize = 1 << 12;

definition! {
    /// Turns a waveform into `float32` of the shape [mels, frames], as torchaudio's `MelSpectrogram` does with its Hann window.
    /// Each of several channels gets its own. Samples of `int16` count as fractions of 32,768.
    pub struct MelSpectrogram as "melSpectrogram" () {
        /// The samples in a frame. It is even.
        fft_size: usize = 400,
        /// The samples from one frame to the next. Unset, it is half the window's length.
        hop: Option<usize> = None,
        /// The number of bands.
        mels: usize = 128,
        /// `"natural"`, or true, gives the natural logarithm, and `"decibels"` what `AmplitudeToDB` does. `"whisper"` gives
        /// Whisper's features: it drops the last frame, keeps the 80 decibels below the peak, and scales those.
        log: Log = Log::None,
        /// Lesser values are raised to this before the logarithm.
        floor: f64 = 1e-10,
        /// The samples under the window, which lies in the middle of its frame. Unset, it is the whole frame.
        window_length: Option<usize> = None,
        /// Where the lowest band begins, in hertz.
        min_frequency: f64 = 0.0,
        /// Where the highest band ends. Unset, it is half the sample rate.
        max_frequency: Option<f64> = None,
        /// 2 for energy, or 1 for magnitude.
        power: usize = 2,
        /// Whether frame t is centred on sample t × hop, with the sound mirrored at its ends. Otherwise it starts there.
        center: bool = true,
        /// HTK's formula, or the one of librosa and Whisper.
        mel_scale: MelScale = MelScale::Htk,
        /// `"slaney"` gives every band the same area.
        norm: MelNorm = MelNorm::None,
        /// The sound's samples a second. It is needed only where the sound does not come straight from a reader, and must
        /// otherwise agree with that.
        sample_rate: Option<usize> = None,
    }
}

impl StepDefinition for MelSpectrogram {
    const IS_HEAVY: bool = true;
    const RESULT_TYPE: ResultType = ResultType::Float32;

    fn check(&self) -> Result<()> {
        let Self { fft_size, mels, power, floor, .. } = *self;
        let takes = |holds: bool, option: &str, what: core::fmt::Arguments<'_>| {
            ensure!(holds, InvalidOption, "melSpectrogram's {}: expected {what}", crate::message::OptionName(option));
            Ok(())
        };
        let is_even = fft_size.is_multiple_of(2) && (2..=MAX_FFT_SIZE).contains(&fft_size);
        takes(is_even, "fft_size", format_args!("an even number from 2 to {MAX_FFT_SIZE}, got {fft_size}"))?;
        takes((2..=fft_size).contains(&self.window_samples()), "window_length", format_args!("2 to {fft_size}"))?;
        takes((1..=MAX_SOUND_SAMPLES).contains(&self.hop_samples()), "hop", format_args!("1 to {MAX_SOUND_SAMPLES}"))?;
        takes((1..=MAX_MELS).contains(&mels), "mels", format_args!("1 to {MAX_MELS}, got {mels}"))?;
        takes(matches!(power, 1 | 2), "power", format_args!("1 or 2, got {power}"))?;
        takes((1e-30..1e30).contains(&floor), "floor", format_args!("1e-30 to 1e30, got {floor}"))?;
        sound::check_rate("melSpectrogram's sample rate", self.sample_rate)
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        binding.each(&mut |field| {
            let rate = sound::bind_waveform(field, ("sample_rate", self.sample_rate))?;
            let (filter, schema) = (self.filter(rate)?, &mut field.schema);
            schema.shape = filter.shape(&schema.shape)?;
            (schema.sample_rate, schema.known_channel_axis) = (None, (schema.shape.len() == 3).then_some(0));
            Ok(Some(Arc::new(filter)))
        })
    }
}

impl MelSpectrogram {
    fn window_samples(&self) -> usize {
        self.window_length.unwrap_or(self.fft_size)
    }

    fn hop_samples(&self) -> usize {
        self.hop.unwrap_or(self.window_samples() / 2)
    }

    /// The step's work for sound of so many samples a second, for a program that has its samples and needs no loader.
    pub fn filter(&self, rate: usize) -> Result<MelFilter> {
        self.check().and(sound::check_rate("the sample rate", Some(rate)))?;
        let (size, length, nyquist) = (self.fft_size, self.window_samples(), (rate / 2) as f64);
        let range = [self.min_frequency, self.max_frequency.unwrap_or(nyquist)];
        ensure!(
            0.0 <= range[0] && range[0] < range[1] && range[1] <= rate as f64 / 2.0,
            InvalidOption,
            "melSpectrogram's frequencies must rise within 0 to {nyquist}, which is half the sample rate, unlike {range:?}"
        );
        let (mut window, bins) = (vec![0.0; size], size / 2 + 1);
        for (at, weight) in window[(size - length) / 2..][..length].iter_mut().enumerate() {
            *weight = (0.5 - 0.5 * libm::cos(TAU * at as f64 / length as f64)) as f32;
        }
        let bands = bands(self.mels, range, (bins, nyquist / (bins - 1) as f64), self.mel_scale, self.norm);
        Ok(MelFilter { options: self.clone(), fft: Fft::new(size), window, bands })
    }
}

/// What a [`MelSpectrogram`] computes with, for one sample rate. It gives the step's very bytes, with or without `std`.
pub struct MelFilter {
    options: MelSpectrogram,
    fft: Fft,
    window: Vec<f32>,
    bands: Vec<Band>,
}

impl MelFilter {
    /// The frames in a sound of so many samples.
    pub fn frames(&self, samples: usize) -> Result<usize> {
        let MelSpectrogram { fft_size, center, log, .. } = self.options;
        let (least, starts) =
            if center { (fft_size / 2 + 1, samples) } else { (fft_size, samples.wrapping_sub(fft_size)) };
        ensure!(
            samples >= least,
            InvalidData,
            [crop_or_pad],
            "a spectrogram needs at least {least} samples, but this sound has {samples}: use {crop_or_pad} first"
        );
        Ok(starts / self.options.hop_samples() + usize::from(log != Log::Whisper))
    }

    fn shape(&self, waveform: &[usize]) -> Result<Shape> {
        let samples = sound::length_of(waveform);
        let frames = if samples == VARIES { VARIES } else { self.frames(samples)? };
        let shape: Shape = waveform[..waveform.len() - 1].iter().copied().chain([self.bands.len(), frames]).collect();
        let values =
            shape.iter().filter(|&&axis| axis != VARIES).fold(1usize, |count, &axis| count.saturating_mul(axis));
        ensure!(values <= MAX_SOUND_SAMPLES, InvalidData, "a spectrogram of {shape:?} is over the limit of 1 GiB");
        Ok(shape)
    }

    /// Writes the spectrogram of one channel, band after band. `target` has [`frames`](Self::frames) values for each band.
    pub fn write<T: Pcm>(&self, samples: &[T], target: &mut [f32]) -> Result<()> {
        let (frames, options, wanted) = (self.frames(samples.len())?, &self.options, target.len());
        ensure!(
            Some(wanted) == frames.checked_mul(self.bands.len()),
            InvalidOption,
            "the spectrogram has {} × {frames} values, but there is room for {wanted}",
            self.bands.len()
        );
        let (hop, margin) = (options.hop_samples(), if options.center { options.fft_size / 2 } else { 0 });
        // Frames that lie wholly within the zeros at a padded sound's end need no transform.
        let end = samples.iter().rposition(|sample| sample.level() != 0.0).map_or(0, |last| last + 1);
        let audible = if end + margin < samples.len() { (end + margin).div_ceil(hop).min(frames) } else { frames };
        let (mut block, mut powers) = (self.fft.frames(), vec![Lanes::default(); options.fft_size / 2 + 1]);
        target.fill(0.0);
        simd::widest(
            #[inline(always)]
            || {
                for first in (0..audible).step_by(LANES) {
                    let count = LANES.min(audible - first);
                    let starts =
                        core::array::from_fn(|lane| ((first + lane.min(count - 1)) * hop).wrapping_sub(margin));
                    self.load(samples, starts, &mut block.pairs);
                    self.fft.powers(&mut block, &mut powers);
                    if options.power == 1 {
                        powers.iter_mut().flat_map(|lanes| &mut lanes.0).for_each(|power| *power = libm::sqrtf(*power));
                    }
                    for (Band { first_bin, weights }, row) in self.bands.iter().zip(target.chunks_exact_mut(frames)) {
                        let mut sum = Lanes::default();
                        for (&power, &weight) in powers[*first_bin..].iter().zip(weights) {
                            sum = sum + power * weight;
                        }
                        match row[first..].first_chunk_mut() {
                            Some(whole) if count == LANES => *whole = sum.0,
                            _ => row[first..][..count].copy_from_slice(&sum.0[..count]),
                        }
                    }
                }
            },
        );
        options.log.apply(target, options.floor as f32, options.power);
        Ok(())
    }

    /// Puts the frames that begin at `starts` under the window. A start before the sound's has wrapped round.
    #[inline(always)]
    fn load<T: Pcm>(&self, samples: &[T], starts: [usize; LANES], pairs: &mut [Complex]) {
        let (last, size) = (samples.len() - 1, self.window.len());
        for (lane, start) in starts.into_iter().enumerate() {
            if let Some(frame) = samples.get(start..).and_then(|rest| rest.get(..size)) {
                for (pair, [even, odd]) in pairs.iter_mut().zip(frame.as_chunks().0) {
                    (pair.re.0[lane], pair.im.0[lane]) = (even.level(), odd.level());
                }
                continue;
            }
            for at in 0..size {
                let place = (start.wrapping_add(at) as isize).unsigned_abs();
                let Complex { re, im } = &mut pairs[at / 2];
                (if at % 2 == 0 { re } else { im }).0[lane] = samples[place.min(2 * last - place)].level();
            }
        }
        for (pair, &[even, odd]) in pairs.iter_mut().zip(self.window.as_chunks().0) {
            *pair = Complex { re: pair.re * even, im: pair.im * odd };
        }
    }
}

impl Kernel for MelFilter {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, _: Key) -> Result<()> {
        sound::to_levels(tensor)?;
        // Corpora have the odd empty clip, which should be as easy to skip as a damaged one.
        let shape = self.shape(tensor.shape()).map_err(|error| error.with_kind(crate::ErrorKind::Format))?;
        let length = sound::length_of(tensor.shape());
        let values = (self.bands.len() * sound::length_of(&shape)).max(1);
        tensor.remake(DType::Float32, shape, |source, target| {
            if target.is_empty() {
                return Ok(());
            }
            let targets = bytemuck::cast_slice_mut(target).chunks_mut(values);
            bytemuck::cast_slice::<_, f32>(source)
                .chunks(length)
                .zip(targets)
                .try_for_each(|(own, target)| self.write(own, target))
        })
    }
}
