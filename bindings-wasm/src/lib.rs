//! The core as the npm package's TypeScript sees it. It converts types and supplies threads, and decides nothing.
//!
//! Options cross as plain data, which the core reads and checks. Other numbers cross as `f64`, and the TypeScript has
//! checked that they are whole. Large data crosses as an address in this instance's memory, which JavaScript copies to or
//! from. Each module imports only those that are declared before it.

#![cfg(target_arch = "wasm32")]
#![cfg_attr(feature = "threads", feature(stdarch_wasm_atomic_wait))]

pub mod handle;

mod values;

mod description;

mod written;

pub mod failure;

#[cfg(feature = "threads")]
mod futex;

#[cfg(feature = "threads")]
mod allocator;

pub mod host;

#[cfg(feature = "threads")]
pub mod threads;

pub mod precedence;

pub mod arrays;

pub mod batch;

pub mod sample_builder;

pub mod dataset;

pub mod pipeline;

pub mod readers;

pub mod volumes;

pub mod tokenizer;

mod preprocess;

pub mod summary;

pub mod options;

pub mod replica;

mod work;

pub mod task;

pub mod loader;
