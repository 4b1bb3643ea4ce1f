//! The option that says which form pictures are decoded to.

use alloc::sync::Arc;

use crate::{
    Result,
    definition::{Json, Kind, OptionValue, Path, PerField},
    schema::no_such_field,
};

/// The form of a field's pictures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channels {
    /// Three channels of `uint8`.
    Rgb,
    /// One channel of `uint8`.
    Grey,
    /// The channels, the type and the values that the files have.
    Stored,
}

impl OptionValue for Channels {
    const KIND: Kind = Kind::Named("Channels");

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        match json {
            Json::Number(3.0) => Ok(Self::Rgb),
            Json::Number(1.0) => Ok(Self::Grey),
            Json::String(word) if word == "stored" => Ok(Self::Stored),
            _ => Err(path.refusal(json, "3, 1 or \"stored\"")),
        }
    }

    fn write(&self) -> Json {
        match self {
            Self::Rgb => Json::Number(3.0),
            Self::Grey => Json::Number(1.0),
            Self::Stored => Json::String("stored".into()),
        }
    }
}

/// What the user has asked for one field.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "image"), allow(dead_code))]
pub(super) struct Asked {
    pub channels: Option<Channels>,
    /// It was not asked for this field by name, and so does not hold if the field turns out to be a mask.
    pub spares_mask: bool,
}

impl PerField<Channels> {
    /// What holds for `field`, which is one of the `pictures`. A count that names no field is for `image`, if there is one.
    pub(super) fn asked_for(&self, field: &str, pictures: &[Arc<str>]) -> Asked {
        let is_meant =
            field == "image" || self.all == Some(Channels::Stored) || pictures.iter().all(|other| &**other != "image");
        let own = self.by_name(field).copied();
        Asked { channels: own.or(self.all.filter(|_| is_meant)), spares_mask: own.is_none() && field != "image" }
    }
}

impl<T> PerField<T> {
    /// Refuses an entry that is for none of `fields`, in the name of `option`.
    pub(super) fn check_names(&self, option: &str, fields: &[Arc<str>]) -> Result<()> {
        let stray = self.fields.iter().find(|(name, _)| fields.iter().all(|field| **field != **name));
        stray.map_or(Ok(()), |(name, _)| Err(no_such_field(name, fields.iter()).within(format_args!("{option}"))))
    }
}
