//! What the engine's tests and the fuzzer share.

pub mod disk;
pub mod parsers;
mod seeds;
