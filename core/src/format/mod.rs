//! Readers of file formats. They do no I/O: the host hands them bytes.

#[cfg(feature = "idx")]
mod idx;

#[cfg(feature = "idx")]
pub use idx::{IdxReader, MAX_IDX_BYTES};
