//! One sample of a stream, as its shard stores it.

use alloc::{string::String, vec::Vec};

use super::Files;
use crate::{Error, Result, tensor::Buffer};

/// The undecoded fields of one sample.
pub struct Record {
    /// The file that it came from.
    pub file: usize,
    /// What errors call it within that file. It may be empty.
    pub name: String,
    /// One for each column of its table, or why the record lacks that one.
    pub fields: Vec<Result<Buffer>>,
    /// Set if it has a field that its table does not. That is an error, unless the user has selected fields.
    pub misfit: Option<Error>,
}

impl Record {
    /// The bytes of its fields, which are the same on every host.
    pub fn bytes(&self) -> u64 {
        self.fields.iter().flatten().map(|field| field.len() as u64).sum()
    }

    /// Names this record and its file in `error`.
    pub fn blame(&self, files: &Files, error: Error) -> Error {
        let error = files.blame(self.file)(error);
        if self.name.is_empty() { error } else { error.within(format_args!("\"{}\"", self.name)) }
    }
}
