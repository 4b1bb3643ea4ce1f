//! Readers of file formats. Each is a future for an [`Opening`] to run, and does no I/O itself.

mod channels;
mod compression;
#[cfg(feature = "csv")]
mod csv;
mod dense;
#[cfg(feature = "image")]
mod folder;
mod idx;
#[cfg(feature = "image")]
mod image;
mod mailbox;
mod names;
#[cfg(feature = "volume")]
mod nifti;
mod npy;
mod npz;
mod opening;
mod shards;
mod stream;
mod streaming;
mod tar;
mod tokens;
mod zip;
mod zstd;

pub use channels::Channels;
#[cfg(feature = "csv")]
pub use csv::{ColumnName, ColumnType, ColumnTypes, Decimal, FromCsv, Header, Missing};
pub use idx::FromIdx;
#[cfg(feature = "image")]
pub use image::{FileLabels, FromImages, MAX_PIXELS};
#[cfg(feature = "volume")]
pub use nifti::{Affine, IDENTITY, Volume, nifti, write_nifti};
#[cfg(feature = "volume")]
pub(crate) use nifti::{Voxels, describe_file, voxels_in, voxels_of};
pub use npy::FromNpy;
pub use npz::FromNpz;
pub use opening::{Io, Opening, PRELOAD_BYTES, Progress, Reader, Reading};
pub use shards::FromTar;
pub use streaming::StreamOptions;
pub use tokens::{FromTokens, MAX_SEQUENCE_LENGTH};

pub use crate::file::{Answer, Want};

/// The steps with which readers decode their columns. Users cannot name them.
#[cfg(feature = "pipeline")]
pub(crate) const DECODING_STEPS: &[crate::definition::Entry<crate::step::Step>] = {
    use crate::step::step_entry;
    &[
        step_entry!(dense::SwapBytes),
        step_entry!(tokens::ToInt32),
        step_entry!(csv::ExpandCategories),
        step_entry!(image::DecodeImage),
        step_entry!(shards::ParseLabel),
        step_entry!(shards::DecodeArray),
        step_entry!(zip::Unzip),
        step_entry!(crate::dataset::Reorder),
    ]
};
