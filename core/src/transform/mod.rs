//! The built-in steps. Each has a file of its own, with its options, its checks and its kernels.

mod frame;
mod geometry;
mod levels;
mod line;
mod resample;

pub use geometry::Interpolation;
#[cfg(feature = "tokenizer")]
pub use tokenize::{Encoder, MAX_TOKENIZER_BYTES, Token, Tokenizer};

use crate::{
    Result,
    definition::{Entry, Json, Kind, OptionValue, Path},
    step::{ResultType, Step, StepDefinition, step_entry},
};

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

        /// The type that each of [`STEPS`] gives.
        pub const RESULT_TYPES: &[ResultType] = &[$($(#[$condition])? $type::RESULT_TYPE),+];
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
    random_flip::RandomFlip,
    color_jitter::ColorJitter,
    grayscale::Grayscale,
    gaussian_noise::GaussianNoise,
    channels_first::ChannelsFirst,
    z_score::ZScore,
    rescale::Rescale,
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
