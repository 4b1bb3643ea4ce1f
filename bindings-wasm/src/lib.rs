//! The core as the npm package's TypeScript sees it. It converts types and supplies threads, and decides nothing.
//!
//! Numbers cross as `f64`, and the TypeScript has checked that they are whole. Large data crosses as an address in
//! this instance's memory, which JavaScript copies to or from.

#![cfg(target_arch = "wasm32")]
#![cfg_attr(feature = "threads", feature(stdarch_wasm_atomic_wait))]

pub mod arrays;
pub mod batch;
pub mod dataset;
pub mod draft;
pub mod failure;
pub mod handle;
pub mod host;
pub mod loader;
pub mod options;
pub mod readers;
pub mod steps;
pub mod summary;
pub mod task;
#[cfg(feature = "threads")]
pub mod threads;
mod values;
pub mod volumes;
mod work;
