//! Fields that helpers write straight into memory of the host's, so that the caller's thread never touches their bytes.

use alloc::{boxed::Box, vec::Vec};

use crate::{
    dataset::{Dataset, Layout},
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

/// The columns that lie outside: all those with heavy work, or none. Fields that are cropped together must be checked
/// against each other on one thread.
pub(super) fn columns(dataset: &Dataset, options: &FullDataLoaderOptions, fields: &[(Layout, bool)]) -> Vec<usize> {
    let columns = |at: usize| dataset.branches().iter().filter_map(move |branch| Some(&branch.table()?.columns()[at]));
    let can_leave = |&at: &usize| fields[at].1 && columns(at).all(|column| column.can_be_finished_by_helper());
    let (leaving, staying): (Vec<_>, Vec<_>) = (0..fields.len()).partition(can_leave);
    let are_independent = staying.into_iter().flat_map(columns).all(|column| column.is_independent());
    // Each repeat is a copy, which the core makes.
    if options.helpers > 0 && options.repeats == 1 && are_independent { leaving } else { Vec::new() }
}
