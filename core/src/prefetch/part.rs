//! Rows that are made one sample at a time, and put together by whichever part finishes last.

use alloc::{boxed::Box, sync::Arc, vec::Vec};

use spin::mutex::SpinMutex;

use super::{Lane, Outside, placement::Placement, task::Watch};
use crate::{
    Result,
    dataset::stack,
    error,
    file::Reads,
    options::FullDataLoaderOptions,
    tensor::{Batch, BatchRows, Buffer, BufferPool, Content, Field, Item, Sample},
};

/// `None` until the row's source has run.
type Draft = Option<Result<Sample>>;

/// What the parts of one batch share.
pub(super) struct Job {
    pub seed: u64,
    pub epoch: u64,
    pub first_position: u64,
    pub position_step: u64,
    pub valid: usize,
    pub indices: Vec<u64>,
    pub watch: Option<Watch>,
    /// What the caller has fetched. Without it, each part reads for itself.
    pub reads: Option<Arc<Reads>>,
}

/// A part's first row, its samples, its piece, and what it wrote in place.
type Finished = (usize, Vec<Draft>, Option<Box<dyn Item>>, Option<BatchRows>);

struct Assembly {
    job: Job,
    finished: SpinMutex<Vec<Finished>>,
}

/// Where a row stands, which is all that its randomness depends on.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Row {
    pub seed: u64,
    pub epoch: u64,
    pub position: u64,
    pub index: u64,
}

/// Some consecutive rows of a batch. Rows count from 0 within the part.
pub struct Part {
    assembly: Arc<Assembly>,
    first: usize,
    drafts: Vec<Draft>,
    /// Its rows of the fields that are written in place. Drafts then hold only the other fields.
    pub(super) placed: Option<BatchRows>,
    /// What a helper has made of its heavy work.
    pub(super) answer: Option<Buffer>,
    /// The host's memory, into which the helper has written the fields that lie outside.
    pub(super) piece: Option<Box<dyn Item>>,
    lane: Lane,
}

impl Part {
    /// Cuts `job` into parts of `rows_each` rows. `samples` holds those that exist already: all, or none.
    pub(super) fn split(
        job: Job,
        samples: Vec<Result<Sample>>,
        placed: Option<Vec<Field>>,
        rows_each: usize,
    ) -> Vec<Self> {
        let (rows, mut samples) = (job.indices.len(), samples.into_iter());
        let mut placed = placed.into_iter().flat_map(|fields| BatchRows::split(fields, rows, rows_each));
        let finished = SpinMutex::new(Vec::with_capacity(rows.div_ceil(rows_each)));
        let assembly = Arc::new(Assembly { job, finished });
        let part = |first: usize| {
            let drafts = (first..rows.min(first + rows_each)).map(|_| samples.next()).collect();
            let (assembly, placed) = (assembly.clone(), placed.next());
            Self { assembly, first, drafts, placed, answer: None, piece: None, lane: Lane::Worker }
        };
        (0..rows).step_by(rows_each).map(part).collect()
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.drafts.len()
    }

    /// Its rows' indices in the dataset, and their place in the batch.
    pub(super) fn open(&mut self) -> (&[u64], Option<&mut BatchRows>) {
        (&self.assembly.job.indices[self.first..][..self.drafts.len()], self.placed.as_mut())
    }

    pub(super) fn indices(&self) -> &[u64] {
        &self.assembly.job.indices[self.first..][..self.drafts.len()]
    }

    pub(super) fn fetched(&self) -> Option<Arc<Reads>> {
        self.assembly.job.reads.clone()
    }

    /// Where `row` stands.
    pub fn row(&self, row: usize) -> Row {
        let (job, row) = (&self.assembly.job, self.first + row);
        let position = job.first_position + row as u64 * job.position_step;
        Row { seed: job.seed, epoch: job.epoch, position, index: job.indices[row] }
    }

    /// Whether an earlier stage failed on `row`, so that no later one should run.
    pub fn has_failed(&self, row: usize) -> bool {
        matches!(self.drafts[row], Some(Err(_)))
    }

    /// Takes out what the earlier stages made of `row`: nothing, if its source has yet to run.
    pub fn take(&mut self, row: usize) -> Option<Result<Sample>> {
        self.drafts[row].take()
    }

    /// Stores what the last stage made of `row`.
    pub fn put(&mut self, row: usize, sample: Result<Sample>) {
        self.keep(row, sample);
        if let Some(watch) = &self.assembly.job.watch {
            watch.finish(self.first + row);
        }
    }

    /// Stores a row that later stages will take out again.
    pub(super) fn keep(&mut self, row: usize, sample: Result<Sample>) {
        let index = self.row(row).index;
        self.drafts[row] = Some(sample.map_err(|error| error.at_sample(index)));
    }

    pub(super) fn lane(&self) -> Lane {
        self.lane
    }

    pub(super) fn for_caller(self) -> Self {
        Self { lane: Lane::Caller, ..self }
    }

    /// Gives the batch to whichever part finishes last.
    pub(super) fn finish(
        self,
        options: &FullDataLoaderOptions,
        placement: Option<&Placement>,
        pool: &BufferPool,
    ) -> Result<Option<Batch>> {
        self.assembly.finished.lock().push((self.first, self.drafts, self.piece, self.placed));
        let Some(Assembly { job, finished }) = Arc::into_inner(self.assembly) else { return Ok(None) };
        let mut parts = finished.into_inner();
        parts.sort_unstable_by_key(|(first, ..)| *first);
        let placed = parts.iter_mut().filter_map(|(.., rows)| rows.take()?.finish()).last();
        let pieces: Vec<_> = parts.iter_mut().filter_map(|(_, _, piece, _)| piece.take()).collect();
        let mut kept = Vec::with_capacity(job.indices.len());
        let (mut samples, mut indices, mut skipped, mut valid) = (Vec::new(), Vec::new(), Vec::new(), 0);
        let mut drafts = parts.into_iter().flat_map(|(_, drafts, ..)| drafts);
        for (row, &index) in job.indices.iter().enumerate() {
            let draft = drafts.next().flatten().ok_or_else(|| error!(Crashed, "a part of the batch was abandoned"))?;
            kept.push(draft.is_ok());
            match draft {
                Ok(sample) => {
                    samples.push(sample);
                    indices.push(index);
                    valid += usize::from(row < job.valid);
                }
                Err(error) => skipped.push(error),
            }
        }
        let content = if options.stack {
            let fields = |sample| match sample {
                Sample::Fields(fields) => Ok(fields),
                Sample::Item(_) => Err(error!(InvalidData, "a sample of the host's own type cannot be stacked")),
            };
            let samples = samples.into_iter().map(fields).collect::<Result<_>>()?;
            let fields = match placement.zip(placed) {
                Some((placement, placed)) => {
                    placement.merge((placed, &kept), (samples, &indices), &options.pad, pool)?
                }
                None => stack(samples, &indices, &options.pad, pool)?,
            };
            match placement.filter(|placement| !placement.outside.is_empty() && !fields.is_empty()) {
                Some(placement) => {
                    let layouts = placement.outside_layouts().cloned().collect();
                    Content::Item(Box::new(Outside { fields, layouts, pieces, kept }))
                }
                None => Content::Fields(fields),
            }
        } else {
            Content::Samples(samples)
        };
        Ok(Some(Batch { content, indices, valid, epoch: job.epoch, skipped }))
    }
}
