//! What the engine's tests and the fuzzer share.

#![cfg(feature = "formats")]

extern crate alloc;

pub mod disk;
pub mod golden;
pub mod golden_engine;
pub mod parsers;
pub mod seeds;
