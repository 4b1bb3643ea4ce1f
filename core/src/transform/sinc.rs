//! Changes a waveform's rate with a windowed sinc, as torchaudio's `resample` does.

use alloc::{sync::Arc, vec, vec::Vec};
use core::f64::consts::PI;

use super::sound::{self, MAX_SOUND_SAMPLES};
use crate::{
    Result,
    definition::choice,
    ensure,
    error::try_vec,
    lock::SpinLock,
    random::Key,
    simd,
    step::Kernel,
    tensor::{DType, LazyTensor},
};

/// Each host adds a dot product's terms into so many sums, whatever the width of its vectors.
const SUMS: usize = 16;
/// The most weights in one filter, and in all that are kept for later clips.
const MAX_WEIGHTS: usize = 1 << 23;
const KAISER_BETA: f64 = 14.769_656_459_379_492;

/// The window of the resampling filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum SincWindow {
    Kaiser,
    Hann,
}

choice!(SincWindow { Kaiser: "kaiser", Hann: "hann" });

/// The shape of the filter, whatever the rates.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Lowpass {
    /// The zero crossings on each side.
    pub width: usize,
    /// Its cutoff, as a share of the lower Nyquist rate.
    pub rolloff: f64,
    pub window: SincWindow,
}

impl Lowpass {
    /// What torchaudio's manual gives for librosa's `kaiser_best`. With torchaudio's own default, a tone of 9 kHz would
    /// fold into 16 kHz sound at a seventh of its level.
    pub const SHARP: Self = Self { width: 64, rolloff: 0.947_593_716_739_959_6, window: SincWindow::Kaiser };

    /// Its weight so many zero crossings from the centre. `peak` is the Kaiser window's there.
    fn weight(&self, crossings: f64, peak: f64) -> f64 {
        let share = crossings / self.width as f64;
        let window = match self.window {
            _ if share.abs() >= 1.0 => return 0.0,
            SincWindow::Kaiser => bessel(KAISER_BETA * libm::sqrt(1.0 - share * share)) / peak,
            SincWindow::Hann => 0.5 + 0.5 * libm::cos(PI * share),
        };
        if crossings == 0.0 { 1.0 } else { window * libm::sin(PI * crossings) / (PI * crossings) }
    }
}

/// The modified Bessel function of the first kind and order 0, by its power series.
fn bessel(x: f64) -> f64 {
    let (mut sum, mut term) = (1.0, 1.0);
    for k in 1..=32 {
        term *= x * x / f64::from(4 * k * k);
        sum += term;
    }
    sum
}

/// The weights for one ratio of rates.
struct Filter {
    lowpass: Lowpass,
    /// So many old samples give so many new ones. The two have no common factor.
    ratio: [usize; 2],
    /// The old samples that each new one is made of, and how many of those lie before the last that precedes it.
    taps: usize,
    before: usize,
    /// `taps` of them for each place that a new sample can have between two old ones.
    weights: Vec<f32>,
}

/// Making a filter takes longer than resampling a clip does, and after the user's code a step is bound anew for each length.
static RECENT: SpinLock<Vec<Arc<Filter>>> = SpinLock::new(Vec::new());

impl Filter {
    fn get(lowpass: Lowpass, rates: [usize; 2]) -> Result<Arc<Self>> {
        let [mut factor, mut rest] = rates;
        while rest > 0 {
            (factor, rest) = (rest, factor % rest);
        }
        let ratio @ [old, new] = rates.map(|rate| rate / factor);
        if let Some(known) = RECENT.lock().iter().find(|own| own.lowpass == lowpass && own.ratio == ratio) {
            return Ok(known.clone());
        }
        let scale = old.min(new) as f64 * lowpass.rolloff / old as f64;
        let reach = libm::ceil(lowpass.width as f64 / scale).min(MAX_WEIGHTS as f64) as usize;
        let (taps, before, peak) = ((2 * reach).next_multiple_of(SUMS), reach - 1, bessel(KAISER_BETA));
        ensure!(
            taps.saturating_mul(new) <= MAX_WEIGHTS,
            Format,
            "resampling from {} to {} samples a second needs a filter of more than the limit of {MAX_WEIGHTS} weights",
            rates[0],
            rates[1]
        );
        let mut weights = try_vec(taps * new)?;
        for phase in 0..new {
            let centre = before as f64 + phase as f64 / new as f64;
            weights.extend((0..taps).map(|tap| (scale * lowpass.weight((tap as f64 - centre) * scale, peak)) as f32));
        }
        let (filter, mut recent) = (Arc::new(Self { lowpass, ratio, taps, before, weights }), RECENT.lock());
        recent.push(filter.clone());
        while recent.iter().map(|own| own.weights.len()).sum::<usize>() > MAX_WEIGHTS {
            recent.remove(0);
        }
        Ok(filter)
    }

    /// Beyond its ends, `source` is silent.
    fn apply(&self, source: &[f32], target: &mut [f32]) {
        let ([old, new], mut edge) = (self.ratio, vec![0.0; self.taps]);
        let (mut preceding, mut phase, step) = (0usize, 0, (old / new, old % new));
        simd::widest(
            #[inline(always)]
            || {
                for sample in target {
                    let first = preceding.wrapping_sub(self.before);
                    let near = match source.get(first..).and_then(|rest| rest.get(..self.taps)) {
                        Some(near) => near,
                        None => {
                            let at = |tap: usize| source.get(first.wrapping_add(tap)).copied().unwrap_or(0.0);
                            edge.iter_mut().enumerate().for_each(|(tap, own)| *own = at(tap));
                            &edge
                        }
                    };
                    *sample = dot(near, &self.weights[phase * self.taps..][..self.taps]);
                    let carry = usize::from(phase + step.1 >= new);
                    (preceding, phase) = (preceding + step.0 + carry, phase + step.1 - carry * new);
                }
            },
        );
    }
}

#[inline(always)]
fn dot(samples: &[f32], weights: &[f32]) -> f32 {
    let mut sums = [0.0; SUMS];
    for (samples, weights) in samples.as_chunks::<SUMS>().0.iter().zip(weights.as_chunks::<SUMS>().0) {
        for at in 0..SUMS {
            sums[at] += samples[at] * weights[at];
        }
    }
    // Without this the compiler arranges the loop's vectors to suit the additions below, and so halves their width.
    let sums = core::hint::black_box(sums);
    let quarters: [f32; 4] = core::array::from_fn(|at| (sums[at] + sums[at + 8]) + (sums[at + 4] + sums[at + 12]));
    let sum = (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
    // Hosts differ in the bits of a NaN that they make.
    if sum.is_nan() { f32::NAN } else { sum }
}

/// From the first of `rates` to the second.
pub(crate) struct RateChange {
    pub rates: [usize; 2],
    pub lowpass: Lowpass,
}

impl RateChange {
    pub fn length(&self, old: usize) -> usize {
        (old as u64 * self.rates[1] as u64).div_ceil(self.rates[0] as u64).try_into().unwrap_or(usize::MAX - 1)
    }

    /// Changes a waveform of `float32`.
    pub fn resample(&self, tensor: &mut LazyTensor<'_>) -> Result<()> {
        if self.rates[0] == self.rates[1] {
            return Ok(());
        }
        let (mut shape, old) = (tensor.shape().clone(), sound::length_of(tensor.shape()));
        let (new, time) = (self.length(old), shape.len() - 1);
        shape[time] = new;
        ensure!(
            shape.iter().fold(1usize, |count, &axis| count.saturating_mul(axis)) <= MAX_SOUND_SAMPLES,
            Format,
            "at {} samples a second it would have more than the limit of {MAX_SOUND_SAMPLES} samples",
            self.rates[1]
        );
        let filter = Filter::get(self.lowpass, self.rates)?;
        tensor.remake(DType::Float32, shape, |source, target| {
            if old > 0 && !source.is_empty() {
                let channels =
                    bytemuck::cast_slice(source).chunks(old).zip(bytemuck::cast_slice_mut(target).chunks_mut(new));
                channels.for_each(|(source, target)| filter.apply(source, target));
            }
            Ok(())
        })
    }
}

impl Kernel for RateChange {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, _: Key) -> Result<()> {
        sound::to_levels(tensor).and_then(|()| self.resample(tensor))
    }
}
