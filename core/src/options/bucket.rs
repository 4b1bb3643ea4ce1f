//! Batches of samples whose lengths are alike.

use alloc::string::String;

use crate::{
    Result,
    definition::{Definition, Json, Kind, OptionValue, Path, definition},
};

definition! {
    /// Which samples go into one batch.
    pub struct Bucket as "bucket" (
        /// The field whose lengths are to be alike.
        field: String,
    ) {
        /// The most elements that this field may have in a batch, after padding.
        max_elements: Option<u64> = None,
    }
}

impl OptionValue for Bucket {
    const KIND: Kind = Kind::Named("Bucket");

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        Definition::read(json, path)
    }

    fn write(&self) -> Json {
        Definition::write(self)
    }
}
