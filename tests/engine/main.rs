//! The core's behaviour, on the simulation's virtual clock.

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
mod precedence;
mod property;
mod randomness;
mod server;
mod simulation;
mod stateful;
mod streams;
mod streams_property;
mod views;
