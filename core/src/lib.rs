//! The engine of batchline: options, samplers, prefetch and reordering, with no threads, clock or I/O of its own.
//!
//! A [`Host`](loader::Host) supplies those. Each module imports only the ones listed before it:
//! [`mod@error`], [`random`], [`tensor`], [`file`](mod@file), [`options`], [`sampler`], [`dataset`], [`prefetch`], [`loader`].
//! The transforms, formats and patches are built on the first seven alone.

#![no_std]
#![cfg_attr(small_but_hot_loops, feature(optimize_attribute))]
#![warn(missing_docs)]
#![allow(clippy::len_without_is_empty)]

extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

pub mod dataset;
pub mod error;
pub mod file;
#[cfg(feature = "format")]
pub mod format;
#[cfg(all(feature = "image", feature = "volume"))]
pub mod helper;
pub mod loader;
pub mod options;
#[cfg(feature = "volume")]
pub mod patch;
pub mod prefetch;
pub mod random;
pub mod sampler;
mod simd;
pub mod tensor;
#[cfg(feature = "transform")]
pub mod transform;

pub use error::{Error, ErrorKind, Result};
