//! The engine of batchline: options, samplers, prefetch and reordering, with no threads, clock or I/O of its own.
//!
//! A [`Host`](loader::Host) supplies those. The modules are layers: each imports only the ones that are declared before it.

#![no_std]
#![cfg_attr(small_but_hot_loops, feature(link_llvm_intrinsics, optimize_attribute, portable_simd, simd_ffi))]
#![cfg_attr(small_but_hot_loops, allow(internal_features))]
#![warn(missing_docs)]
#![allow(clippy::len_without_is_empty)]
// What several families of formats share may be unused with only some of them.
#![cfg_attr(
    all(
        feature = "format",
        not(all(
            feature = "audio",
            feature = "csv",
            feature = "image",
            feature = "parquet",
            feature = "text",
            feature = "volume"
        ))
    ),
    allow(unused)
)]

extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

pub mod message;

pub mod error;

pub mod lock;

pub mod random;

mod simd;

pub mod tensor;

pub mod definition;

pub mod schema;

pub mod file;

pub mod options;

pub mod sampler;

pub mod step;

#[cfg(feature = "transform")]
pub mod transform;

pub mod dataset;

#[cfg(feature = "format")]
pub mod format;

#[cfg(feature = "volume")]
pub mod patch;

#[cfg(feature = "pipeline")]
pub mod pipeline;

pub mod schedule;

pub mod execute;

pub mod loader;

pub use error::{Error, ErrorKind, Result};
