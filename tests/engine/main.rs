//! The core's behaviour. Most tests run on the simulation's virtual clock; those in `threads` use real threads.

mod checkpoints;
mod chunked;
mod conformance;
mod data;
mod errors;
mod fetching;
mod files;
mod golden;
mod grouping;
mod isolation;
mod mixing;
mod options;
mod pacing;
mod parsers;
mod property;
mod randomness;
mod server;
mod simulation;
mod stateful;
mod streams;
mod streams_property;
mod threads;
mod views;
