//! Puts a batch together, once the last of its parts has finished.

use alloc::{boxed::Box, vec::Vec};
use core::mem;

use super::{
    PackedSamples, Runner,
    collate::{FieldRef, Unstacked, stack},
    columns::Columns,
    transport::ExternalBatch,
};
use crate::{
    Error, Result,
    dataset::RowState,
    ensure, error,
    lock::SpinLock,
    options::Bucket,
    schedule::Watch,
    tensor::{Batch, BatchRows, Content, Field, Item, Sample},
};

/// What the parts of one batch share.
pub(super) struct Job {
    pub seed: u64,
    pub epoch: u64,
    pub first_position: u64,
    pub position_step: u64,
    pub valid: usize,
    pub indices: Vec<u64>,
    pub watch: Option<Watch>,
    /// Each row's pass and position, where those do not follow from the epoch and the first position.
    pub draws: Vec<(u64, u64)>,
    /// The damaged shards that the batch reports.
    pub damage: Vec<Error>,
    /// Set where the rows make no batch, but go through the preview of this number.
    pub preview: Option<usize>,
}

/// What a part leaves for the one that finishes last.
pub(super) struct Finished {
    pub first: usize,
    pub states: Vec<RowState>,
    pub placed: Option<BatchRows>,
    pub packed: Vec<PackedSamples>,
    pub columns: Option<Columns>,
    pub external: Option<Box<dyn Item>>,
}

pub(super) struct Assembly {
    pub job: Job,
    pub finished: SpinLock<Vec<Finished>>,
}

impl Assembly {
    pub fn into_batch(self, runner: &Runner) -> Result<Batch> {
        let Self { job, finished } = self;
        let mut parts = finished.into_inner();
        parts.sort_unstable_by_key(|part| part.first);
        let placed = parts.iter_mut().filter_map(|part| part.placed.take()?.finish()).last();
        let external: Vec<_> = parts.iter_mut().filter_map(|part| part.external.take()).collect();
        let mut kept = Vec::with_capacity(job.indices.len());
        let (mut samples, mut indices, mut skipped, mut valid) =
            (Vec::with_capacity(job.indices.len()), Vec::with_capacity(job.indices.len()), job.damage, 0);
        let mut states = parts.iter_mut().flat_map(|part| mem::take(&mut part.states));
        for (row, &index) in job.indices.iter().enumerate() {
            let Some(RowState::Done(result)) = states.next() else {
                return Err(error!(Crashed, "a part of the batch was abandoned"));
            };
            kept.push(result.is_ok());
            match result {
                Ok(sample) => {
                    samples.push(sample);
                    indices.push(index);
                    valid += usize::from(row < job.valid);
                }
                Err(error) => skipped.push(error.at_sample(index)),
            }
        }
        let (options, placement, pool) = (runner.options(), runner.placement.as_ref(), runner.pool());
        let content = if options.stack {
            let mut fields = if let Some(columns) = parts[0].columns.take_if(|columns| columns.are_full()) {
                columns.into_fields()
            } else {
                let samples = unstacked(&mut parts, &mut samples, &kept)?;
                match placement.zip(placed) {
                    Some((placement, placed)) => {
                        placement.merge((placed, &kept), (samples, &indices), &options.pad, pool)?
                    }
                    None => stack(samples, &indices, &options.pad, pool)?,
                }
            };
            options.bucket.iter().try_for_each(|bucket| check_bucket(bucket, &fields))?;
            runner.apply_batch_steps(&mut fields, (job.seed, job.epoch, job.first_position))?;
            match placement.filter(|placement| !placement.external.is_empty() && !fields.is_empty()) {
                Some(placement) => {
                    let schemas = placement.external_fields().cloned().collect();
                    Content::Item(Box::new(ExternalBatch { fields, schemas, parts: external, kept }))
                }
                None => Content::Fields(fields),
            }
        } else {
            Content::Samples(samples)
        };
        Ok(Batch { content, indices, valid, epoch: job.epoch, skipped })
    }
}

/// The fields of the rows that `kept` marks. Each row has them in its part's columns, in its part's packed samples, or in `samples`.
fn unstacked<'a>(parts: &'a mut [Finished], samples: &'a mut [Sample], kept: &[bool]) -> Result<Unstacked<'a>> {
    let (mut fields, mut rows) = (Vec::new(), alloc::vec![0..0; kept.len()]);
    for Finished { first, packed, columns, .. } in parts {
        let mut found = |row: usize, places| rows[*first + row] = places;
        packed.iter_mut().for_each(|packed| packed.lend(&mut fields, &mut found));
        columns.iter_mut().for_each(|columns| columns.lend(&mut fields, &mut found));
    }
    let mut kept = kept.iter();
    rows.retain(|_| kept.next() == Some(&true));
    for (places, sample) in rows.iter_mut().zip(samples) {
        let Sample::Fields(own) = sample else {
            return Err(error!(InvalidData, "a sample of the host's own type cannot be stacked"));
        };
        if !own.is_empty() {
            *places = fields.len()..fields.len() + own.len();
            fields.extend(own.iter_mut().map(|Field { name, value }| FieldRef { name, value: value.into() }));
        }
    }
    Ok(Unstacked { fields, samples: rows })
}

/// The stages of a bucket's field run twice, and the user's may give another length the second time.
fn check_bucket(Bucket { field, max_elements }: &Bucket, fields: &[Field]) -> Result<()> {
    let tensor = fields.iter().find(|own| *own.name == **field).and_then(Field::tensor);
    let elements = tensor.map_or(0, |tensor| tensor.shape().iter().product::<usize>() as u64);
    ensure!(
        elements <= max_elements.unwrap_or(u64::MAX),
        InvalidData,
        [max_elements],
        "\"{field}\" has {elements} elements, which is more than bucket's {max_elements}: its lengths have changed since they \
         were learnt, so take any randomness from the context, and let no length depend on the epoch"
    );
    Ok(())
}
