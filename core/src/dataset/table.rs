//! The columns of a built-in dataset.

use alloc::{collections::BTreeSet, format, sync::Arc, vec::Vec};

use super::{
    Cell, Column, Errand, Layout, Prepared,
    fingerprint::{ShapeHashes, hash_sample_names, hash_shapes},
};
use crate::{
    Error, Result, ensure, error,
    file::{Extent, Reads},
    random::Key,
    tensor::{Field, Strings},
};

/// Named columns with one number of rows. Each is made without the others.
#[derive(Clone)]
pub struct Table {
    columns: Vec<Column>,
    shape_hashes: ShapeHashes,
    names: Option<Arc<Strings>>,
}

/// The error for a name that is none of the `known` fields.
pub fn no_such_field<'a>(name: &str, known: impl Iterator<Item = &'a Arc<str>>) -> Error {
    let known = format!("{:?}", known.take(50).collect::<Vec<_>>());
    error!(InvalidOption, "there is no field \"{name}\": the fields are {known}")
}

impl Table {
    /// Refuses no columns, a name used twice, and unequal counts.
    pub fn new(columns: Vec<Column>) -> Result<Self> {
        ensure!(!columns.is_empty(), InvalidData, "a dataset needs at least one field");
        let mut names = BTreeSet::new();
        for column in &columns {
            let (name, first) = (&column.layout().name, &columns[0]);
            ensure!(names.insert(name), InvalidData, "two fields are called \"{name}\"");
            ensure!(
                column.len() == first.len(),
                InvalidData,
                "\"{}\" has {} samples, but \"{name}\" has {}",
                first.layout().name,
                first.len(),
                column.len()
            );
        }
        let hash = hash_shapes(columns[0].len(), columns.iter().map(Column::layout));
        Ok(Self { columns, shape_hashes: ShapeHashes { current: hash, version_1: hash }, names: None })
    }

    /// Gives each row a name that is part of the data, such as a stem in an archive. Checkpoints depend on those, but not
    /// on any folders that all of them start with.
    pub fn with_names(self, names: Strings) -> Self {
        let current = hash_sample_names(self.shape_hashes.current, names.iter());
        let table = self.with_file_names(names);
        Self { shape_hashes: ShapeHashes { current, ..table.shape_hashes }, ..table }
    }

    /// Names each row after its file. A file may have no name on another host, so checkpoints compare these apart from
    /// the shapes: see [`Dataset::read_from`](super::Dataset::read_from).
    pub fn with_file_names(mut self, names: Strings) -> Self {
        self.shape_hashes.version_1 = hash_sample_names(self.shape_hashes.version_1, names.iter());
        Self { names: Some(Arc::new(names)), ..self }
    }

    /// Lets checkpoints of version 1 open, where the reader that wrote those gave the same samples other `fields`, or
    /// other `names`.
    pub fn as_read_by_version_1(mut self, fields: &[Layout], names: Option<&[&str]>) -> Self {
        let shapes = hash_shapes(self.len(), fields.iter());
        self.shape_hashes.version_1 = names.map_or(shapes, |names| hash_sample_names(shapes, names.iter().copied()));
        self
    }

    pub(super) fn name(&self, row: u64) -> Option<&str> {
        Some(self.names.as_ref()?.get(row as usize))
    }

    /// The number of samples.
    pub fn len(&self) -> u64 {
        self.columns[0].len()
    }

    /// The columns.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The column called `name`, to add a kernel to.
    pub fn column_mut(&mut self, name: &str) -> Result<&mut Column> {
        match self.columns.iter().position(|column| &*column.layout().name == name) {
            Some(at) => Ok(&mut self.columns[at]),
            None => Err(no_such_field(name, self.columns.iter().map(|column| &column.layout().name))),
        }
    }

    pub(super) fn with_only(&self, columns: Vec<Column>) -> Self {
        Self { columns, shape_hashes: self.shape_hashes, names: self.names.clone() }
    }

    pub(super) fn layout(&self) -> Vec<Layout> {
        self.columns.iter().map(|column| column.layout().clone()).collect()
    }

    pub(super) fn shape_hashes(&self) -> ShapeHashes {
        self.shape_hashes
    }

    /// Whether every column can be gathered in one sweep.
    pub(crate) fn is_plain(&self) -> bool {
        self.columns.iter().all(Column::is_plain)
    }

    /// Makes `row`. Each column that `targets` has a place for is written there, and the others are returned.
    pub(crate) fn make<'a, 't>(
        &'a self,
        row: (u64, Key),
        (reads, prepared): (&'a Reads, &[Prepared<'a>]),
        cell: &mut Cell<'a>,
        targets: impl Iterator<Item = Option<&'t mut [u8]>>,
    ) -> Result<Vec<Field>> {
        cell.begin_row();
        let make = |((at, column), target): ((usize, &'a Column), _)| {
            column.make(row, (reads, prepared.iter().find(|prepared| prepared.cell.1 == at)), cell, target).transpose()
        };
        self.columns.iter().enumerate().zip(targets).filter_map(make).collect()
    }

    pub(super) fn has_errands(&self) -> bool {
        self.columns.iter().any(Column::has_errand)
    }

    /// The heavy work on `row`, which stands at `place` in its part, and all the work on the columns that lie `outside`.
    pub(crate) fn errands<'a>(
        &'a self,
        place: usize,
        (row, key): (u64, Key),
        reads: &'a Reads,
        outside: &'a [usize],
    ) -> impl Iterator<Item = Errand<'a>> {
        self.columns.iter().enumerate().filter_map(move |(at, column)| {
            let outside = outside.iter().position(|&column| column == at);
            column.errand(row, reads, outside.is_some()).map(|(recipes, input)| Errand {
                cell: (place, at),
                recipes,
                outside,
                key: key.bits(),
                input,
            })
        })
    }

    pub(super) fn needs_fetching(&self) -> bool {
        self.columns.iter().filter_map(Column::index).any(|index| index.files().need_caller())
    }

    /// The bytes in files that `row` needs. One that cannot be found fails when the row is made.
    pub(crate) fn extents(&self, row: u64) -> impl Iterator<Item = Extent<'_>> {
        self.columns.iter().filter_map(move |column| column.index()?.extent(row).ok())
    }
}
