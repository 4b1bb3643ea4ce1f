//! Rows that are made one sample at a time.

use alloc::{boxed::Box, collections::BTreeMap, string::String, sync::Arc, vec::Vec};
use core::mem;

use super::{
    Destination, Need, PackedSamples, Runner,
    assembly::{Assembly, Finished, Job},
    columns::Columns,
    packed::PackedSample,
};
use crate::{
    Result,
    dataset::{Dataset, Route, RowState, SetAside, Wait},
    file::Reads,
    lock::SpinLock,
    random::Key,
    tensor::{Batch, BatchRows, Field, Item, Sample},
};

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
    /// The same for those that it has written straight into their batch.
    columns: Option<Columns>,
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
                columns: None,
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
        // Padded rows have no place until the longest is known.
        let is_whole_batch = self.len() > 1 && self.len() == self.assembly.job.indices.len();
        let mut wants_columns = is_whole_batch && self.columns.is_none() && runner.options().pad.is_empty();
        let mut samples = mem::take(&mut packed.samples);
        samples.retain_mut(|&mut (Destination { row, next }, ref mut sample)| {
            let is_last = next == dataset.branch(self.locate(row, dataset).0).followers.len();
            let is_ready = stacks && is_last && matches!(sample, PackedSample::Fields(_));
            if is_ready && !wants_columns {
                self.mark_written(row);
                return true;
            }
            let own = packed.unpack(mem::replace(sample, PackedSample::Fields(0..0)));
            if let (true, Ok(Sample::Fields(fields))) = (is_ready, &own) {
                // Whatever keeps this sample from being a model is reported when the batch is stacked.
                (self.columns, wants_columns) = (Columns::like(fields, row, self.len(), runner.pool()).ok(), false);
            }
            if is_ready && self.columns.is_some() {
                self.mark_written(row)
            } else {
                self.put(row, next, own)
            }
            false
        });
        if !samples.is_empty() {
            packed.samples = samples;
            self.packed.push(packed);
        }
    }

    /// The fields of its batch, once [`put_packed`](Self::put_packed) has been given a sample that only remains to be stacked.
    /// The host may write each further such sample into its row of these, if it has the same names, types and shapes.
    pub fn columns(&self) -> Option<&[Field]> {
        self.columns.as_ref().map(Columns::fields)
    }

    /// Says that the host has written `rows` into the [columns](Self::columns). `strings` are their fields of text, row by row.
    pub fn put_in_columns(&mut self, rows: &[usize], mut strings: impl Iterator<Item = String>) {
        for &row in rows {
            self.columns.iter_mut().for_each(|columns| columns.fill(row, &mut strings));
            self.mark_written(row);
        }
    }

    fn mark_written(&mut self, row: usize) {
        self.states[row] = RowState::Done(Ok(Vec::new().into()));
        self.watch(row, false);
    }

    /// Keeps the host's memory into which a worker has written this part's external fields.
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
        let Self { assembly, first, states, placed, packed, columns, external, .. } = self;
        assembly.finished.lock().push(Finished { first, states, placed, packed, columns, external });
        Arc::into_inner(assembly).map(|assembly| assembly.into_batch(runner)).transpose()
    }
}
