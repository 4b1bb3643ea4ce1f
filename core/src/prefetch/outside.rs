//! Fields that helpers write straight into memory of the host's, so that the caller's thread never touches their bytes.

use alloc::{boxed::Box, vec::Vec};

use crate::{
    dataset::{Branch, Dataset, Layout},
    options::FullDataLoaderOptions,
    tensor::{Field, Item},
};

/// A batch of which some fields lie outside. It is delivered as [`Content::Item`](crate::tensor::Content::Item).
pub struct Outside {
    /// Those that lie outside have their rows, and no bytes.
    pub fields: Vec<Field>,
    /// One row of each field that lies outside.
    pub layouts: Vec<Layout>,
    /// For each part in turn, what the host gave for its [`piece`](super::Work::piece).
    pub pieces: Vec<Box<dyn Item>>,
    /// Whether each row of the pieces belongs to the batch. The others were skipped.
    pub kept: Vec<bool>,
}

impl Item for Outside {
    fn bytes(&self) -> usize {
        self.fields.iter().map(Field::bytes).chain(self.pieces.iter().map(|piece| piece.bytes())).sum()
    }
}

/// The columns that lie outside, of the `fields` that each say whether they are written in place.
pub(super) fn columns(dataset: &Dataset, options: &FullDataLoaderOptions, fields: &[(Layout, bool)]) -> Vec<usize> {
    let tables = || dataset.branches().iter().filter_map(Branch::table);
    let can_leave = |&at: &usize| fields[at].1 && tables().all(|table| table.columns()[at].can_be_finished_by_helper());
    // Each repeat is a copy, which the core makes.
    (0..fields.len()).filter(|_| options.helpers > 0 && options.repeats == 1).filter(can_leave).collect()
}
