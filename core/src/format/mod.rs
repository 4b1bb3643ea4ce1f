//! Readers of file formats. Each is an `async fn` for an [`Opening`] to run, and does no I/O itself.

#[cfg(feature = "csv")]
mod csv;
mod dense;
mod idx;
mod npy;
mod npz;
mod opening;
mod stream;
mod tokens;

#[cfg(feature = "csv")]
pub use csv::{ColumnType, CsvOptions, Decimal, Encoding, Header, Missing, csv};
pub use idx::idx;
pub use npy::npy;
pub use npz::npz;
pub use opening::{Answer, Io, Opening, PRELOAD_BYTES, Progress, Want};
pub use tokens::{MAX_SEQUENCE_LENGTH, TokenOptions, tokens};
