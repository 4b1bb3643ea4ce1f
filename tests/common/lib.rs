//! What the engine's tests and the fuzzer share.

#![cfg(not(loom))]

pub mod disk;
pub mod parsers;
mod seeds;
