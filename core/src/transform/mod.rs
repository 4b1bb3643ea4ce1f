//! The built-in steps. Each has a file of its own, with its options, its checks and its kernels.

mod augmenting;
mod byte_filtering;
mod colours;
mod coordinates;
mod cropping;
mod fft;
mod filtering;
mod frame;
mod geometry;
mod levels;
mod line;
mod loudness;
mod mel_bands;
mod mixing;
mod normal;
mod preprocess;
mod ranges;
mod sampling;
mod sinc;
mod sound;
mod volume;
mod warp;
mod weights;

pub use center_crop::Rounding;
pub use convert_boxes::BoxFormat;
pub use geometry::Interpolation;
pub use loudness::Log;
pub use mel_bands::{MelNorm, MelScale};
pub use mel_spectrogram::MelFilter;
pub use one_hot::ClassCount;
pub use preprocess::preprocess;
pub use random_erasing::Erased;
pub use sampling::Sampling;
#[cfg(feature = "volume")]
pub(crate) use sampling::{Outside, onto_grid};
pub use sinc::SincWindow;
#[cfg(feature = "audio")]
pub(crate) use sinc::{Lowpass, RateChange};
#[cfg(feature = "audio")]
pub(crate) use sound::check_rate;
pub use sound::{MAX_SOUND_SAMPLES, Pcm};
#[cfg(feature = "tokenizer")]
pub use tokenize::{Encoder, MAX_TOKENIZER_BYTES, Token, Tokenizer};

use crate::{
    Result,
    definition::{Entry, Json, Kind, OptionValue, Path},
    step::{ResultType, Step, StepDefinition, step_entry},
};

/// See the constants of [`StepDefinition`].
#[allow(missing_docs)]
pub struct Signature {
    pub result_type: ResultType,
    pub has_leading_option: bool,
}

/// Declares each step's module, exports its struct, and lists it by its name.
macro_rules! steps {
    ($($(#[$condition:meta])? $module:ident::$type:ident,)+) => {
        $(
            $(#[$condition])?
            mod $module;
            $(#[$condition])?
            pub use $module::$type;
        )+

        /// Every step that a user can name.
        pub const STEPS: &[Entry<Step>] = &[$($(#[$condition])? step_entry!($type)),+];

        /// What the generator of wrappers needs to know of each of [`STEPS`], beside its options.
        pub const SIGNATURES: &[Signature] = &[$(
            $(#[$condition])?
            Signature { result_type: $type::RESULT_TYPE, has_leading_option: $type::HAS_LEADING_OPTION }
        ),+];
    };
}

steps! {
    normalize::Normalize,
    cast::Cast,
    reshape::Reshape,
    one_hot::OneHot,
    resize::Resize,
    center_crop::CenterCrop,
    random_crop::RandomCrop,
    random_resized_crop::RandomResizedCrop,
    letterbox::Letterbox,
    random_flip::RandomFlip,
    random_affine::RandomAffine,
    convert_boxes::ConvertBoxes,
    drop_empty_boxes::DropEmptyBoxes,
    color_jitter::ColorJitter,
    grayscale::Grayscale,
    gaussian_noise::GaussianNoise,
    gaussian_blur::GaussianBlur,
    rand_augment::RandAugment,
    trivial_augment::TrivialAugment,
    random_erasing::RandomErasing,
    channels_first::ChannelsFirst,
    mix_up::MixUp,
    cut_mix::CutMix,
    z_score::ZScore,
    rescale::Rescale,
    reorient::Reorient,
    resample::Resample,
    crop_or_pad::CropOrPad,
    crop_foreground::CropForeground,
    mel_spectrogram::MelSpectrogram,
    spec_augment::SpecAugment,
    #[cfg(feature = "tokenizer")]
    tokenize::Tokenize,
}

impl Step {
    /// The step that JavaScript calls `name`.
    pub fn named(name: &str, options: &Json) -> Result<Self> {
        Entry::find(STEPS, name, "step", Path::Root("batchline"))?.make(options, Path::Owner(name))?.checked()
    }
}

impl OptionValue for Step {
    const KIND: Kind = Kind::Named("Step");

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        let (name, options) = json.as_named(path, "a step")?;
        Self::named(name, options).map_err(|error| error.within(format_args!("{path}")))
    }

    fn write(&self) -> Json {
        self.to_json()
    }
}
