//! The WebAssembly module. Everything else is compiled for size, but this empty crate for speed: the last crate's level
//! decides whether link-time optimisation vectorises the core's hot loops.

#![no_main]

extern crate batchline_wasm;
