//! What the built-in readers and steps compute, and what they refuse.

#![cfg(not(loom))]

#[macro_use]
mod support;

mod archives;
mod csv;
mod files;
mod filter;
mod grid;
mod idx;
mod image_steps;
mod images;
mod inflate;
mod labels;
mod numpy;
mod padding;
mod pairs;
mod patches;
mod patterns;
mod pipelines;
mod roles;
mod shards;
mod split;
mod streams;
mod summary;
mod tables;
mod tokens;
mod transforms;
mod zip;
