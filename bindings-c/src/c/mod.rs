//! The C interface. Its items are documented for C: the rules that make their pointers safe stand once, at the top of
//! `batchline.h`. Each module imports only those that are declared before it.

#![allow(non_camel_case_types, clippy::missing_safety_doc)]
// Every unsafe operation on a caller's pointer has one reason, which is those rules.
#![allow(unsafe_op_in_unsafe_fn)]
// What only one family of formats needs is unused without that family.
#![cfg_attr(not(all(feature = "csv", feature = "image", feature = "volume")), allow(unused))]

pub mod values;

pub mod status;

mod boundary;

mod sized;

pub mod array;

pub mod call;

pub mod metadata;

pub mod dataset;

mod callback_file;

pub mod files;

pub mod readers;

#[cfg(feature = "csv")]
pub mod csv;

#[cfg(any(feature = "parquet", feature = "text"))]
pub mod text;

pub mod steps;

pub mod image_steps;

#[cfg(feature = "image")]
pub mod images;

#[cfg(feature = "tokenizer")]
pub mod tokenizer;

pub mod pipeline;

pub mod callbacks;

pub mod sampler;

pub mod allocator;

pub mod options;

pub mod batch;

pub mod loader;

pub mod order;

pub mod stats;

pub mod summary;

#[cfg(feature = "volume")]
pub mod volumes;

#[cfg(feature = "volume")]
pub mod patches;

pub mod dlpack;
