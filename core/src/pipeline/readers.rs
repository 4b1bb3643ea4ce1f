//! The one list of readers.

use alloc::{boxed::Box, string::String, vec::Vec};

use crate::{
    Result,
    dataset::Dataset,
    definition::{Definition, Entry, Given, Json, Path},
    file::FileArgument,
    format::{self, Io, Reader, Reading},
};

/// Every reader, by its name.
pub const READERS: &[Entry<AnyReader>] = &[
    entry::<format::FromIdx>(),
    entry::<format::FromNpy>(),
    entry::<format::FromNpz>(),
    entry::<format::FromTokens>(),
    #[cfg(feature = "csv")]
    entry::<format::FromCsv>(),
    #[cfg(feature = "image")]
    entry::<format::FromImages>(),
    #[cfg(feature = "audio")]
    entry::<format::FromAudio>(),
    entry::<format::FromTar>(),
    #[cfg(feature = "parquet")]
    entry::<format::FromParquet>(),
    #[cfg(feature = "text")]
    entry::<format::FromJsonl>(),
    #[cfg(feature = "text")]
    entry::<format::FromText>(),
    #[cfg(feature = "volume")]
    entry::<crate::patch::PatchQueue>(),
    #[cfg(feature = "volume")]
    entry::<crate::patch::GridPatches>(),
];

/// Any reader with its options.
pub struct AnyReader {
    /// How it takes its files.
    pub files: FileArgument,
    /// Its options, without those that have their defaults.
    pub options: Vec<(String, Json)>,
    /// See [`Reader::open`].
    pub open: Box<dyn FnOnce(Io) -> Reading<Dataset>>,
}

const fn entry<R: Reader>() -> Entry<AnyReader> {
    fn read<R: Reader>(given: &Given<'_>) -> Result<AnyReader> {
        let reader = R::from_given(given)?;
        Ok(AnyReader {
            files: R::FILES,
            options: R::SPEC.entries(reader.values()),
            open: Box::new(|io| reader.open(io)),
        })
    }
    Entry { spec: <R as Definition>::SPEC, read: read::<R> }
}

impl AnyReader {
    /// The line in [`READERS`] of the one that JavaScript calls `name`.
    pub fn entry(name: &str) -> Result<&'static Entry<Self>> {
        Entry::find(READERS, name, "reader", Path::Root("batchline"))
    }

    /// The reader that JavaScript calls `name`. An error for an unknown option also lists `others`, which the host takes.
    pub fn named(name: &str, options: &Json, others: &[String]) -> Result<Self> {
        let entry = Self::entry(name)?;
        (entry.read)(&entry.spec.given(options, Path::Root(name), others)?)
    }
}
