//! batchline on pthreads, and its C interface.
//!
//! Rust programs use [`ThreadedLoader`]. The `bl_` items are documented for C: the rules that make their pointers
//! safe stand once, at the top of `batchline.h`.

#![allow(non_camel_case_types, clippy::missing_safety_doc)]
// Every unsafe operation on a caller's pointer has one reason, which is those rules.
#![allow(unsafe_op_in_unsafe_fn)]

mod host;
mod storage;
mod threaded;

pub mod status;

pub mod array;
mod boundary;

pub mod call;

pub mod dataset;

pub mod files;

pub mod readers;

pub mod csv;

pub mod images;

pub mod steps;

pub mod image_steps;

pub mod callbacks;

pub mod sampler;

pub mod options;

pub mod loader;

pub mod stats;

pub mod batch;

pub mod summary;

pub mod volumes;

pub mod patches;

pub mod dlpack;

pub use host::Pthreads;
pub use storage::files_at;
pub use threaded::ThreadedLoader;
