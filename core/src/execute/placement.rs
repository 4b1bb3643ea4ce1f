//! Writes the rows of built-in datasets straight into their batch.

use alloc::vec::Vec;
use core::iter;

use super::collate::{Unstacked, stack};
use crate::{
    Result,
    dataset::Dataset,
    error,
    options::Pad,
    schedule::Setup,
    schema::FieldSchema,
    tensor::{BufferPool, Field, Tensor, Value, byte_count, shape_of},
};

/// Which fields of a batch are written in place. The others, whose shapes vary, are made one by one and stacked last.
pub(super) struct Placement {
    /// Each with whether it is written in place.
    pub fields: Vec<(FieldSchema, bool)>,
    full_rows: usize,
    /// The numbers of the fields that are [external](super::transport::ExternalBatch). They count as written in place, with no bytes.
    pub external: Vec<usize>,
}

impl Placement {
    pub fn new(setup: &Setup) -> Option<Self> {
        let options = setup.options();
        let in_place = |field: &FieldSchema| {
            (field.clone(), field.bytes().is_some() && options.pad.iter().all(|pad| *pad.field != *field.name))
        };
        let fields = setup.dataset().table_schema().filter(|_| options.stack)?.iter().map(in_place).collect();
        Some(Self { fields, external: Vec::new(), full_rows: options.full_rows(setup.traits()) })
    }

    /// One row of each external field.
    pub fn external_fields(&self) -> impl Iterator<Item = &FieldSchema> {
        self.external.iter().map(|&at| &self.fields[at].0)
    }

    /// A short batch gets a full batch's room, so that it too can reuse and be reused.
    pub fn allocate(&self, rows: usize, pool: &BufferPool) -> Result<Vec<Field>> {
        let field = |(at, (field, _)): (usize, &(FieldSchema, bool))| {
            if self.external.contains(&at) {
                return Ok(Field::new(field.name.clone(), Tensor::zeroed(field.dtype, &[rows, 0])?));
            }
            let shape = shape_of(iter::once(rows).chain(field.shape.iter().copied()))?;
            let room = field.bytes().unwrap_or(0).saturating_mul(self.full_rows);
            let buffer = pool.take(byte_count(field.dtype, &shape)?, room, self.fields.len())?;
            Ok(Field::new(field.name.clone(), Tensor::new(field.dtype, &shape, buffer)?))
        };
        self.fields.iter().enumerate().filter(|(_, (_, in_place))| *in_place).map(field).collect()
    }

    /// Puts a batch together from the fields that were written in place, in which only the rows that `kept` marks count,
    /// and from the other fields of each of those rows.
    pub fn merge(
        &self,
        (mut placed, kept): (Vec<Field>, &[bool]),
        (others, indices): (Unstacked, &[u64]),
        pads: &[Pad],
        pool: &BufferPool,
    ) -> Result<Vec<Field>> {
        if indices.is_empty() {
            return Ok(Vec::new());
        }
        for field in placed.iter_mut().filter(|_| indices.len() < kept.len()) {
            if let Value::Tensor(tensor) = &mut field.value {
                tensor.keep_rows(kept)?;
            }
        }
        let (mut placed, mut stacked) = (placed.into_iter(), stack(others, indices, pads, pool)?.into_iter());
        let mut fields = Vec::with_capacity(placed.len() + stacked.len());
        for (field, in_place) in &self.fields {
            let masks = pads.iter().filter(|pad| *pad.field == *field.name && pad.padding.mask.is_some()).count();
            fields.extend((if *in_place { &mut placed } else { &mut stacked }).take(1 + masks));
        }
        Ok(fields)
    }
}

/// Writes the samples at `indices` of a plain dataset into `targets`, one for each field.
pub(super) fn gather<'a>(
    dataset: &Dataset,
    indices: &[u64],
    targets: impl Iterator<Item = &'a mut [u8]>,
) -> Result<()> {
    let table = |branch: usize| {
        dataset.branches()[branch]
            .only_table()
            .ok_or_else(|| error!(Crashed, "a dataset that is not built in was asked to gather"))
    };
    if dataset.is_direct() {
        let table = table(0)?;
        targets.enumerate().for_each(|(field, target)| table.gather(field, indices, target));
        return Ok(());
    }
    let (branches, located): (Vec<_>, Vec<_>) = indices.iter().map(|&index| dataset.locate(index)).unzip();
    for (field, target) in targets.enumerate() {
        let (row_bytes, mut row) = (target.len() / indices.len(), 0);
        for run in branches.chunk_by(|a, b| a == b) {
            table(run[0])?.gather(
                field,
                &located[row..][..run.len()],
                &mut target[row * row_bytes..][..run.len() * row_bytes],
            );
            row += run.len();
        }
    }
    Ok(())
}
