//! Datasets and stages made of the user's callbacks.

pub mod indexed;

pub mod stateful;

pub mod chunked;

pub mod map;
