//! The option that says which channels sound is decoded to.

use crate::{
    Result,
    definition::{Json, Kind, OptionValue, Path},
};

/// The most channels that a sound may have.
pub(super) const MAX_CHANNELS: usize = 64;

/// The channels of a field's sound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AudioChannels {
    /// With 1, the mean of a file's channels, in the shape `[time]`. With more, the shape `[channels, time]`, in which a
    /// file of one channel is repeated.
    Count(usize),
    /// As many as each file has, in the shape `[channels, time]`.
    Stored,
}

impl OptionValue for AudioChannels {
    const KIND: Kind = Kind::Either(&[Kind::Number, Kind::Choice(&["stored"])]);

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        match (json, usize::read(json, path)) {
            (Json::String(word), _) if word == "stored" => Ok(Self::Stored),
            (_, Ok(count @ 1..=MAX_CHANNELS)) => Ok(Self::Count(count)),
            _ => Err(path.refusal(json, "a number of channels from 1 to 64, or \"stored\"")),
        }
    }

    fn write(&self) -> Json {
        if let Self::Count(count) = self { count.write() } else { Json::String("stored".into()) }
    }
}

impl crate::definition::Argument<AudioChannels> for usize {
    fn into_option(self) -> AudioChannels {
        AudioChannels::Count(self)
    }
}
