//! Rows that are made one sample at a time, and put together by whichever part finishes last.

use alloc::{boxed::Box, collections::BTreeMap, sync::Arc, vec::Vec};
use core::mem;

use super::{
    Destination, Need, PackedSamples, Runner,
    collate::{FieldRef, Unstacked, stack},
    packed::PackedSample,
    transport::ExternalBatch,
};
use crate::{
    Error, Result,
    dataset::{Dataset, Route, RowState, SetAside, Wait},
    ensure, error,
    file::Reads,
    lock::SpinLock,
    options::Bucket,
    random::Key,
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
struct Finished {
    first: usize,
    states: Vec<RowState>,
    placed: Option<BatchRows>,
    packed: Vec<PackedSamples>,
    external: Option<Box<dyn Item>>,
}

struct Assembly {
    job: Job,
    finished: SpinLock<Vec<Finished>>,
}

/// Where a row stands, which is all that its randomness depends on.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Row {
    pub seed: u64,
    pub epoch: u64,
    /// Stands in the epoch's place in its randomness. The two differ only in a stream.
    pub pass: u64,
    pub position: u64,
    pub index: u64,
}

impl Row {
    /// Names its random streams.
    pub fn key(&self) -> Key {
        Key::of_sample(self.seed, self.pass, self.position)
    }
}

/// Some consecutive rows of a batch. Rows count from 0 within the part.
pub struct Part {
    assembly: Arc<Assembly>,
    first: usize,
    pub(super) states: Vec<RowState>,
    /// What each row has last been found to wait for.
    pub(super) waits: Vec<Option<Wait>>,
    /// For each row that waits within a zip, by its number.
    pub(super) set_aside: BTreeMap<usize, SetAside>,
    /// What its rows need from files. It is kept only until their sources have run.
    pub(super) reads: Option<Arc<Reads>>,
    /// Its rows of the fields that are written in place. Samples then hold only the other fields.
    pub(super) placed: Option<BatchRows>,
    /// The rows that only remain to be stacked, as the host has written them. Their samples in `states` have no fields.
    packed: Vec<PackedSamples>,
    external: Option<Box<dyn Item>>,
}

impl Part {
    /// Cuts `job` into parts of `rows_each` rows. `states` is empty where no source has run yet.
    pub(super) fn split(
        job: Job,
        (states, reads): (Vec<RowState>, Option<Arc<Reads>>),
        placed: Option<Vec<Field>>,
        rows_each: usize,
    ) -> Vec<Self> {
        let (rows, mut states) = (job.indices.len(), states.into_iter());
        let mut placed = placed.into_iter().flat_map(|fields| BatchRows::split(fields, rows, rows_each));
        let assembly =
            Arc::new(Assembly { job, finished: SpinLock::new(Vec::with_capacity(rows.div_ceil(rows_each))) });
        let part = |first: usize| {
            let state = |_| states.next().unwrap_or(RowState::Unread);
            let states = (first..rows.min(first + rows_each)).map(state).collect();
            Self {
                assembly: assembly.clone(),
                first,
                states,
                waits: Vec::new(),
                set_aside: BTreeMap::new(),
                reads: reads.clone(),
                placed: placed.next(),
                packed: Vec::new(),
                external: None,
            }
        };
        (0..rows).step_by(rows_each).map(part).collect()
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.states.len()
    }

    /// Its rows' indices in the dataset, and their place in the batch.
    pub(super) fn open(&mut self) -> (&[u64], Option<&mut BatchRows>) {
        (&self.assembly.job.indices[self.first..][..self.states.len()], self.placed.as_mut())
    }

    /// Where `row` stands.
    pub fn row(&self, row: usize) -> Row {
        let (job, row) = (&self.assembly.job, self.first + row);
        let (pass, position) = job
            .draws
            .get(row)
            .copied()
            .unwrap_or_else(|| (job.epoch, job.first_position + row as u64 * job.position_step));
        Row { seed: job.seed, epoch: job.epoch, pass, position, index: job.indices[row] }
    }

    /// The number of the branch that `row` goes through, and its index in that branch's source.
    pub fn locate(&self, row: usize, dataset: &Dataset) -> (usize, u64) {
        self.route(dataset).locate(self.assembly.job.indices[self.first + row])
    }

    /// The way that its rows take through `dataset`.
    pub fn route<'a>(&self, dataset: &'a Dataset) -> Route<'a> {
        dataset.route(self.preview())
    }

    /// The number of the preview that its rows go through, if they make no batch. It is then the only part.
    pub(super) fn preview(&self) -> Option<usize> {
        self.assembly.job.preview
    }

    /// The rows for which the host is to meet `need`, each with the follower that comes next, unless its source does.
    pub fn waiting_rows(&self, need: Need, dataset: &Dataset) -> impl Iterator<Item = (usize, Option<usize>)> {
        let is_meant = move |&row: &usize| match (self.waits[row], need) {
            (Some(Wait::Module), Need::Module { .. }) => self.module_need(row, dataset) == need,
            (Some(Wait::Closure | Wait::Module), Need::Closures) | (Some(Wait::HeavySteps), Need::Send) => true,
            _ => false,
        };
        (0..self.waits.len()).filter(is_meant).map(|row| (row, self.next_follower(row)))
    }

    fn next_follower(&self, row: usize) -> Option<usize> {
        if let RowState::Before(at, _) = self.states[row] { Some(at) } else { None }
    }

    /// What `row` needs, if it waits for a module.
    pub(super) fn module_need(&self, row: usize, dataset: &Dataset) -> Need {
        Need::Module { branch: self.locate(row, dataset).0, follower: self.next_follower(row) }
    }

    /// What the earlier stages made of `row`: nothing, if its source has yet to run.
    pub fn sample(&self, row: usize) -> Option<&Sample> {
        if let RowState::Before(_, sample) = &self.states[row] { Some(sample) } else { None }
    }

    /// Stores what the host's code has made of `row`, which goes on with the follower number `next`.
    pub fn put(&mut self, row: usize, next: usize, sample: Result<Sample>) {
        self.states[row] = RowState::before(next, sample);
        self.watch(row, false);
    }

    /// As [`put`](Self::put), for several rows.
    pub fn put_packed(&mut self, mut packed: PackedSamples, runner: &Runner) {
        let (dataset, stacks) = (runner.dataset(), runner.options().stack && self.preview().is_none());
        let mut samples = mem::take(&mut packed.samples);
        samples.retain_mut(|&mut (Destination { row, next }, ref mut sample)| {
            let is_last = next == dataset.branch(self.locate(row, dataset).0).followers.len();
            let stays = stacks && is_last && matches!(sample, PackedSample::Fields(_));
            if stays {
                self.states[row] = RowState::Done(Ok(Vec::new().into()));
                self.watch(row, false);
            } else {
                self.put(row, next, packed.unpack(mem::replace(sample, PackedSample::Fields(0..0))));
            }
            stays
        });
        if !samples.is_empty() {
            packed.samples = samples;
            self.packed.push(packed);
        }
    }

    /// Keeps the host's memory into which a worker has written this part's [external](ExternalBatch) fields.
    pub fn set_external(&mut self, rows: Box<dyn Item>) {
        self.external = Some(rows);
    }

    /// Says whether a timeout should name `row`.
    pub(super) fn watch(&self, row: usize, is_awaited: bool) {
        if let Some(watch) = &self.assembly.job.watch {
            watch.set(self.first + row, is_awaited.then(|| self.row(row).index));
        }
    }

    /// Gives the batch to whichever part finishes last.
    pub(super) fn finish(self, runner: &Runner) -> Result<Option<Batch>> {
        let Self { assembly, first, states, placed, packed, external, .. } = self;
        assembly.finished.lock().push(Finished { first, states, placed, packed, external });
        let Some(Assembly { job, finished }) = Arc::into_inner(assembly) else { return Ok(None) };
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
            let samples = unstacked(&mut parts, &mut samples, &kept)?;
            let mut fields = match placement.zip(placed) {
                Some((placement, placed)) => {
                    placement.merge((placed, &kept), (samples, &indices), &options.pad, pool)?
                }
                None => stack(samples, &indices, &options.pad, pool)?,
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
        Ok(Some(Batch { content, indices, valid, epoch: job.epoch, skipped }))
    }
}

/// The fields of the rows that `kept` marks. Each row has them either in its part's packed samples, or in `samples`.
fn unstacked<'a>(parts: &'a mut [Finished], samples: &'a mut [Sample], kept: &[bool]) -> Result<Unstacked<'a>> {
    let (mut fields, mut rows) = (Vec::new(), alloc::vec![0..0; kept.len()]);
    for Finished { first, packed, .. } in parts {
        packed.iter_mut().for_each(|packed| packed.lend(&mut fields, |row, places| rows[*first + row] = places));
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
