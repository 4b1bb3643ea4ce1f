//! The columns of a built-in dataset.

use alloc::{collections::BTreeSet, sync::Arc, vec::Vec};

use super::{
    Column, Evaluation,
    fingerprint::{ShapeHashes, hash_sample_names, hash_shapes},
    index_map::IndexMap,
};
use crate::{
    Result, ensure,
    file::{Extent, Reads},
    schema::FieldSchema,
    step::{Chain, Computed, Group, GroupResult, Link, Program, Step},
    tensor::{Field, Strings},
};

/// Named columns with one number of rows, and the built-in stages that follow them.
#[derive(Clone)]
pub struct Table {
    len: u64,
    columns: Arc<[Column]>,
    /// The columns' own decoding, and then the stages.
    chain: Arc<Chain>,
    /// That chain, bound to the columns.
    program: Arc<Program>,
    shape_hashes: ShapeHashes,
    names: Option<Arc<Column>>,
}

impl Table {
    /// Refuses no columns, a name used twice, and unequal counts.
    pub fn new(mut columns: Vec<Column>) -> Result<Self> {
        ensure!(!columns.is_empty(), InvalidData, "a dataset needs at least one field");
        let mut names = BTreeSet::new();
        for column in &columns {
            let (name, first) = (&column.stored.name, &columns[0]);
            ensure!(names.insert(name), InvalidData, "two fields are called \"{name}\"");
            ensure!(
                column.len() == first.len(),
                InvalidData,
                "\"{}\" has {} samples, but \"{name}\" has {}",
                first.stored.name,
                first.len(),
                column.len()
            );
        }
        let (mut links, mut hidden) = (Vec::new(), Vec::new());
        for column in &mut columns {
            let mut add = |fields: &[&Column], steps: Vec<Step>| {
                let fields = fields.iter().map(|column| column.stored.name.clone()).collect();
                links.extend((!steps.is_empty()).then_some(Link::Transform { stage_index: 0, fields, steps }));
            };
            if let Some((step, beside)) = column.unpacking.take() {
                add(&[column, &beside], Vec::from([step]));
                hidden.push(*beside);
            }
            add(&[column], column.decoding.clone());
        }
        if !hidden.is_empty() {
            links.push(Link::Select(columns.iter().map(|column| column.stored.name.clone()).collect()));
            columns.append(&mut hidden);
        }
        Self::bound(columns[0].len(), columns, links)
    }

    fn bound(len: u64, columns: Vec<Column>, links: Vec<Link>) -> Result<Self> {
        let chain = Arc::new(Chain::from(links));
        let program = Arc::new(chain.bind(columns.iter().map(|column| column.stored.clone()).collect())?);
        let hash = hash_shapes(len, program.outputs.iter());
        let shape_hashes = ShapeHashes { current: hash, version_1: hash };
        Ok(Self { len, columns: columns.into(), chain, program, shape_hashes, names: None })
    }

    /// The tables of a zip's members as one, with their fields in turn. Each comes with its member's index map, and with
    /// how much to add to the indices of its stages. The first that has names gives them.
    pub(super) fn zipped(len: u64, members: &[(&Self, &Arc<IndexMap>, u32)]) -> Result<Self> {
        let (mut columns, mut chains, mut names) = (Vec::new(), Vec::new(), None);
        for &(table, index_map, shift) in members {
            columns.extend(table.columns.iter().map(|column| column.zipped(len, index_map)));
            chains.push((table.columns.len(), table.chain.shifted(shift)?));
            names = names.or_else(|| Some(Arc::new(table.names.as_ref()?.zipped(len, index_map))));
        }
        Ok(Self { names, ..Self::bound(len, columns, Vec::from([Link::Zip(chains)]))? })
    }

    /// Makes a checkpoint's hash cover the shapes of `fields`, in place of those of the table's own columns.
    pub fn known_by(self, fields: &[FieldSchema]) -> Self {
        let hash = hash_shapes(self.len(), fields.iter());
        Self { shape_hashes: ShapeHashes { current: hash, version_1: hash }, ..self }
    }

    /// Gives each row a name that is part of the data, such as a stem in an archive. Checkpoints depend on those, but not
    /// on any folders that all of them start with.
    pub fn with_names(self, names: Strings) -> Self {
        let hash = |shapes| hash_sample_names(shapes, names.iter());
        let ShapeHashes { current, version_1 } = self.shape_hashes;
        let shape_hashes = ShapeHashes { current: hash(current), version_1: hash(version_1) };
        Self { shape_hashes, names: Some(Arc::new(Column::strings("", names))), ..self }
    }

    /// Names each row after its file, whose place among `paths` is in `files`. A file may have no name on another host, so
    /// checkpoints compare these apart from the shapes: see [`Dataset::read_from`](super::Dataset::read_from).
    pub fn with_file_names(mut self, paths: Arc<Strings>, files: &[usize]) -> Self {
        let names = files.iter().map(|&file| paths.get(file));
        self.shape_hashes.version_1 = hash_sample_names(self.shape_hashes.version_1, names);
        let indices = files.iter().map(|&file| file as u64).collect();
        let order = Arc::new(IndexMap::Listed { indices, inner: Arc::new(IndexMap::Direct) });
        Self { names: Some(Arc::new(Column::strings("", paths).zipped(self.len, &order))), ..self }
    }

    /// Lets checkpoints of version 1 open, where the reader that wrote those gave the same samples other `fields`, or
    /// other `names`.
    pub fn as_read_by_version_1(mut self, fields: &[FieldSchema], names: Option<&[&str]>) -> Self {
        let shapes = hash_shapes(self.len(), fields.iter());
        self.shape_hashes.version_1 = names.map_or(shapes, |names| hash_sample_names(shapes, names.iter().copied()));
        self
    }

    pub(super) fn name(&self, row: u64) -> Option<&str> {
        self.names.as_ref()?.string(row)
    }

    /// The number of samples.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// The fields of one sample.
    pub fn schema(&self) -> &[FieldSchema] {
        &self.program.outputs
    }

    pub(crate) fn chain(&self) -> &Chain {
        &self.chain
    }

    pub(crate) fn program(&self) -> &Program {
        &self.program
    }

    /// Adds a built-in stage.
    pub(super) fn push(&mut self, link: Link) -> Result<()> {
        let chain = self.chain.then(link);
        (self.program, self.chain) = (Arc::new(chain.bind(self.program.inputs.clone())?), Arc::new(chain));
        Ok(())
    }

    pub(super) fn shape_hashes(&self) -> ShapeHashes {
        self.shape_hashes
    }

    /// The columns that its fields are made from.
    fn needed_columns(&self) -> impl Iterator<Item = &Column> {
        self.program.groups.iter().flat_map(|group| &group.members).map(|member| &self.columns[member.input])
    }

    /// Whether each field is an array in memory with at most one change to each element, which
    /// [`gather`](Self::gather) writes in one sweep.
    pub(crate) fn is_plain(&self) -> bool {
        let is_plain = |group: &Group| {
            group.as_pointwise().is_some_and(|change| self.columns[group.members[0].input].can_gather(change))
        };
        self.program.groups.iter().all(is_plain)
    }

    /// Writes `rows` of a plain table's field number `output` one after another into `target`.
    pub(crate) fn gather(&self, output: usize, rows: &[u64], target: &mut [u8]) {
        // Each field of a plain table is a group of its own.
        let group = &self.program.groups[output];
        self.columns[group.members[0].input].gather(rows, group.as_pointwise().flatten(), target);
    }

    /// `row` of the column that is input number `input`, as it is stored.
    pub(crate) fn stored_row<'a>(&'a self, input: usize, row: u64, reads: &'a Reads) -> Result<Computed<'a>> {
        self.columns[input].stored_row(row, reads)
    }

    /// Makes row `index`. Each field that has a target is written there, and the others are returned.
    pub(super) fn make<'a>(
        &'a self,
        index: u64,
        row: &mut Evaluation<'a, '_, '_>,
        computed: &[GroupResult<'a>],
    ) -> Result<Vec<Field>> {
        let reads = row.reads;
        let load = |input: usize| self.stored_row(input, index, reads);
        let made = self.program.make(row.key, (&load, computed), row.tensors, row.targets);
        made.map_err(|failed| self.columns[failed.input].blame(index, reads, failed.error))
    }

    pub(super) fn needs_fetching(&self) -> bool {
        self.needed_columns().filter_map(Column::files).any(|files| files.need_caller())
    }

    /// The bytes in files that `row` needs. One that cannot be found fails when the row is made.
    pub(crate) fn extents(&self, row: u64) -> impl Iterator<Item = Extent<'_>> {
        self.needed_columns().filter_map(move |column| column.extent(row))
    }
}
