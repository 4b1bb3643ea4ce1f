//! Readers of file formats. Each is a future for an [`Opening`] to run, and does no I/O itself.

#[cfg(feature = "audio")]
mod audio;
mod channels;
mod compression;
#[cfg(feature = "csv")]
mod csv;
mod dense;
#[cfg(feature = "folder")]
mod folder;
mod idx;
#[cfg(feature = "image")]
mod image;
mod impostors;
mod inflation;
mod mailbox;
mod missing;
mod names;
#[cfg(feature = "volume")]
mod nifti;
mod npy;
mod npz;
mod opening;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "folder")]
mod preprocessor;
mod probing;
#[cfg(any(feature = "text", feature = "parquet"))]
mod rows;
mod shards;
mod sound_options;
mod stream;
mod streaming;
mod tar;
#[cfg(feature = "text")]
mod text;
#[cfg(feature = "tokenizer")]
mod tokenizer;
mod tokens;
mod zip;
mod zstd;

#[cfg(feature = "audio")]
pub use audio::FromAudio;
pub use channels::Channels;
#[cfg(feature = "csv")]
pub use csv::{ColumnName, ColumnType, ColumnTypes, Decimal, FromCsv, Header};
#[cfg(feature = "folder")]
pub use folder::FileLabels;
pub use idx::FromIdx;
#[cfg(feature = "image")]
pub use image::{FromImages, MAX_PIXELS};
pub use missing::Missing;
#[cfg(feature = "volume")]
pub use nifti::{Volume, nifti, write_nifti};
#[cfg(feature = "volume")]
pub(crate) use nifti::{describe_file, description_in, voxels_in, voxels_of};
pub use npy::FromNpy;
pub use npz::FromNpz;
pub use opening::{Io, Opening, PRELOAD_BYTES, Progress, Reader, Reading};
#[cfg(feature = "parquet")]
pub use parquet::FromParquet;
#[cfg(feature = "folder")]
pub use preprocessor::preprocess;
use probing::to_probe;
pub use shards::FromTar;
pub use sound_options::AudioChannels;
pub use streaming::StreamOptions;
#[cfg(feature = "text")]
pub use text::{FromJsonl, FromText, JsonType, TextUnit};
#[cfg(feature = "tokenizer")]
pub use tokenizer::tokenizer;
pub use tokens::{FromTokens, MAX_SEQUENCE_LENGTH};

pub use crate::file::{Answer, Want};
#[cfg(feature = "volume")]
pub use crate::schema::space::{Affine, IDENTITY};

/// The steps with which readers decode their columns. Users cannot name them.
#[cfg(feature = "pipeline")]
pub(crate) const DECODING_STEPS: &[crate::definition::Entry<crate::step::Step>] = {
    use crate::step::step_entry;
    &[
        step_entry!(dense::SwapBytes),
        step_entry!(tokens::ToInt32),
        #[cfg(feature = "csv")]
        step_entry!(csv::ExpandCategories),
        #[cfg(feature = "image")]
        step_entry!(image::DecodeImage),
        step_entry!(shards::ParseLabel),
        step_entry!(shards::DecodeArray),
        #[cfg(feature = "audio")]
        step_entry!(audio::DecodeAudio),
        #[cfg(feature = "folder")]
        step_entry!(zip::Unzip),
        step_entry!(crate::dataset::Reorder),
    ]
};
