//! The triangular filters that turn a spectrum into mel bands.

use alloc::vec::Vec;

use crate::definition::choice;

/// How frequencies are turned into mels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MelScale {
    /// 2595 × log10(1 + hertz / 700).
    Htk,
    /// Linear below 1 kHz and logarithmic above, as in librosa.
    Slaney,
}

choice!(MelScale { Htk: "htk", Slaney: "slaney" });

/// How high the triangles are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MelNorm {
    /// Each has a peak of 1.
    None,
    /// Each has an area of 1.
    Slaney,
}

choice!(MelNorm { None: "none", Slaney: "slaney" });

/// Where Slaney's scale turns logarithmic, and the mels from there to 6.4 times that frequency.
const KNEE_HERTZ: f64 = 1000.0;
const KNEE_MELS: f64 = 15.0;
const MELS_ABOVE: f64 = 27.0;

impl MelScale {
    /// Up to a constant factor, which does not move evenly spaced bands.
    fn mels(self, hertz: f64) -> f64 {
        match self {
            Self::Htk => libm::log(1.0 + hertz / 700.0),
            Self::Slaney if hertz < KNEE_HERTZ => hertz * KNEE_MELS / KNEE_HERTZ,
            Self::Slaney => KNEE_MELS + MELS_ABOVE * libm::log(hertz / KNEE_HERTZ) / libm::log(6.4),
        }
    }

    fn hertz(self, mels: f64) -> f64 {
        match self {
            Self::Htk => 700.0 * (libm::exp(mels) - 1.0),
            Self::Slaney if mels < KNEE_MELS => mels * KNEE_HERTZ / KNEE_MELS,
            Self::Slaney => KNEE_HERTZ * libm::exp(libm::log(6.4) * (mels - KNEE_MELS) / MELS_ABOVE),
        }
    }
}

pub(super) struct Band {
    pub first_bin: usize,
    pub weights: Vec<f32>,
}

/// `count` bands between the two ends of `range`, for a spectrum of `bins` that lie `spacing` hertz apart.
pub(super) fn bands(
    count: usize,
    range: [f64; 2],
    (bins, spacing): (usize, f64),
    scale: MelScale,
    norm: MelNorm,
) -> Vec<Band> {
    let [least, most] = range.map(|hertz| scale.mels(hertz));
    let edge = |at: usize| scale.hertz(least + (most - least) * at as f64 / (count + 1) as f64);
    let band = |at: usize| {
        let [low, peak, high] = [at, at + 1, at + 2].map(edge);
        let height = if norm == MelNorm::Slaney { 2.0 / (high - low) } else { 1.0 };
        let [first_bin, end] = [low, high].map(|hertz| ((hertz / spacing) as usize + 1).min(bins));
        let weight = |hertz: f64| ((hertz - low) / (peak - low)).min((high - hertz) / (high - peak)).max(0.0);
        Band {
            first_bin,
            weights: (first_bin..end).map(|bin| (height * weight(bin as f64 * spacing)) as f32).collect(),
        }
    };
    (0..count).map(band).collect()
}
