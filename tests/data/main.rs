//! What the built-in readers and steps compute, and what they refuse.

#![cfg(not(loom))]

#[macro_use]
mod support;

mod csv;
mod files;
mod grid;
mod idx;
mod image_steps;
mod images;
mod inflate;
mod numpy;
mod patches;
mod pipelines;
mod roles;
mod shards;
mod summary;
mod tables;
mod tokens;
mod transforms;
