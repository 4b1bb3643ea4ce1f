//! The logarithms of a spectrogram.

use core::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG10_E};

use crate::{
    Result,
    definition::{Json, Kind, OptionValue, Path},
    simd,
};

/// What is made of a spectrogram's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Log {
    None,
    Natural,
    Decibels,
    Whisper,
}

const NAMES: [&str; 4] = ["none", "natural", "decibels", "whisper"];
/// Whisper keeps so many powers of ten below a clip's peak.
const WHISPER_DECADES: f32 = 8.0;

impl OptionValue for Log {
    const KIND: Kind = Kind::Either(&[Kind::Flag, Kind::Choice(&NAMES)]);

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        let at = if let Json::Bool(is_on) = json { Ok(usize::from(*is_on)) } else { json.choose(&NAMES, path) };
        at.map(|at| [Self::None, Self::Natural, Self::Decibels, Self::Whisper][at])
    }

    fn write(&self) -> Json {
        Json::String(NAMES[*self as usize].into())
    }
}

/// The natural logarithm of a normal positive number, to within a few units in the last place. Unlike `libm`'s it has no
/// branch, so that a loop over it becomes vector code.
#[inline(always)]
fn logarithm(value: f32) -> f32 {
    // The value is a power of two times a fraction between the square roots of a half and of two.
    let exponent = (value.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32) >> 23;
    let fraction = f32::from_bits(value.to_bits().wrapping_sub((exponent << 23) as u32));
    // ln(f) = 2 artanh((f − 1) / (f + 1)), whose series converges quickly.
    let ratio = (fraction - 1.0) / (fraction + 1.0);
    let square = ratio * ratio;
    let series = 2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0 + square * (2.0 / 9.0))));
    exponent as f32 * LN_2 + ratio * series
}

impl Log {
    /// Changes `values`, which are magnitudes to this `power`. One that is not finite gives NaN.
    pub(super) fn apply(self, values: &mut [f32], floor: f32, power: usize) {
        let factor = match self {
            Self::None => return values.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = f32::NAN),
            Self::Natural => 1.0,
            Self::Decibels => 20.0 / power as f32 * LOG10_E,
            Self::Whisper => LOG10_E,
        };
        let at_least = |least: f32, value: f32| if value < least { least } else { value };
        simd::widest(
            #[inline(always)]
            || {
                let (least, offset, scale) = if self == Self::Whisper {
                    // Floats that are not negative are in the order of their bits.
                    let peak =
                        f32::from_bits(values.iter().fold(0, |most, value| most.max(value.to_bits() & !(1 << 31))));
                    (factor * logarithm(at_least(floor, peak.min(f32::MAX))) - WHISPER_DECADES, 4.0, 0.25)
                } else {
                    (f32::MIN, 0.0, 1.0)
                };
                for value in values {
                    let result = (at_least(least, factor * logarithm(at_least(floor, *value))) + offset) * scale;
                    *value = if *value <= f32::MAX { result } else { f32::NAN };
                }
            },
        );
    }
}
