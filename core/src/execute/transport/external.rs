//! Fields that workers write straight into memory of the host's, so that the caller's thread never touches their bytes.

use alloc::{boxed::Box, vec::Vec};

use crate::{
    dataset::Table,
    execute::placement::Placement,
    schedule::Setup,
    schema::FieldSchema,
    tensor::{Field, Item},
};

/// A batch of which some fields are external: they lie in the host's memory. It is delivered as
/// [`Content::Item`](crate::tensor::Content::Item).
pub struct ExternalBatch {
    /// Those that are external have their rows, and no bytes.
    pub fields: Vec<Field>,
    /// One row of each external field.
    pub schemas: Vec<FieldSchema>,
    /// For each part in turn, what the host gave to [`Part::set_external`](crate::execute::Part::set_external).
    pub parts: Vec<Box<dyn Item>>,
    /// Whether each row of the parts belongs to the batch. The others were skipped.
    pub kept: Vec<bool>,
}

impl Item for ExternalBatch {
    fn bytes(&self) -> usize {
        self.fields.iter().map(Field::bytes).chain(self.parts.iter().map(|part| part.bytes())).sum()
    }
}

/// The numbers of the fields that can be external: those that have one size, that a worker finishes in every branch, and that no batch step takes.
pub(super) fn choose(setup: &Setup, placement: &Placement) -> Vec<usize> {
    let is_sent = |table: &Table, output: usize| {
        let groups = table.program().groups.iter().filter(|group| group.is_heavy());
        groups.flat_map(|group| &group.members).any(|member| member.output == Some(output))
    };
    let can_leave = |&output: &usize| {
        let (field, in_place) = &placement.fields[output];
        *in_place
            && field.bytes() > Some(0)
            && setup.dataset().batch_step_fields().all(|name| *name != field.name)
            && setup
                .dataset()
                .branches()
                .iter()
                .all(|branch| branch.only_table().is_some_and(|table| is_sent(table, output)))
    };
    // Each repeat is a copy, which the core makes.
    (0..placement.fields.len()).filter(|_| setup.options().repeats == 1).filter(can_leave).collect()
}
