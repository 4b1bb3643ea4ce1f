//! Readers of file formats. Each is a future for an [`Opening`] to run, and does no I/O itself.

mod compression;
#[cfg(feature = "csv")]
mod csv;
mod dense;
mod idx;
#[cfg(feature = "image")]
mod image;
mod names;
#[cfg(feature = "volume")]
mod nifti;
mod npy;
mod npz;
mod opening;
#[cfg(feature = "image")]
mod shards;
mod stream;
#[cfg(feature = "image")]
mod tar;
mod tokens;

#[cfg(feature = "csv")]
pub use csv::{ColumnType, CsvOptions, Decimal, Encoding, Header, Missing, Model, csv};
pub use idx::idx;
#[cfg(feature = "image")]
pub(crate) use image::Decode;
#[cfg(feature = "image")]
pub use image::{ImageOptions, MAX_PIXELS, images};
#[cfg(feature = "volume")]
pub use nifti::{Affine, IDENTITY, Volume, nifti, write_nifti};
#[cfg(feature = "volume")]
pub(crate) use nifti::{Voxels, describe_file, voxels_in, voxels_of};
pub use npy::npy;
pub use npz::npz;
pub use opening::{Answer, Io, Opening, PRELOAD_BYTES, Progress, Reader, Want};
#[cfg(feature = "image")]
pub use shards::shards;
pub use tokens::{MAX_SEQUENCE_LENGTH, TokenOptions, tokens};
