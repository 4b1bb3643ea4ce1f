//! Datasets: immutable descriptions of where samples come from and what is done to them.

mod cell;
mod chunks;
mod collate;
mod column;
mod compose;
mod contracts;
mod facts;
mod fingerprint;
mod layout;
mod line_up;
mod parcel;
mod route;
mod shared;
mod summary;
mod table;
mod vocabulary;

use alloc::{sync::Arc, vec, vec::Vec};
use core::any::Any;

pub use cell::{Cell, Fill, Kernel, Pointwise};
pub(crate) use chunks::Chunks;
pub use chunks::Pacing;
pub(crate) use collate::stack;
pub use column::{Column, Index};
pub(crate) use contracts::Cancellation;
pub use contracts::{BatchDataset, ChunkedDataset, Context, IndexedDataset, Rows, Stage, StatefulDataset};
pub use fingerprint::FileSummary;
pub(crate) use fingerprint::{FileHashes, Fingerprint};
pub use layout::{Layout, VARIES};
pub use parcel::{Errand, Parcel, Plain, Prepared, pack, unpack};
use route::Route;
pub use shared::{SharedDataset, make_shared_dataset};
pub use summary::Summary;
pub use table::{Table, no_such_field};
pub use vocabulary::Vocabulary;
#[cfg(feature = "csv")]
pub(crate) use vocabulary::folded;
#[cfg(any(feature = "csv", feature = "image"))]
pub(crate) use vocabulary::numbered;

use crate::{
    Result, ensure,
    error::try_vec,
    file::{Files, Reads},
    options::{DataKind, DataTraits, MAX_EXACT},
    random::Key,
};

/// A description of data that any number of loaders can read. Cloning it is cheap.
///
/// However it was composed, it is flat inside: a route takes each index to a [`Branch`], and a branch is one
/// source with the stages that follow it.
#[derive(Clone)]
pub struct Dataset {
    kind: Kind,
    branches: Vec<Branch>,
    fingerprint: Fingerprint,
    vocabulary: Arc<Vocabulary>,
    about: Option<Arc<dyn Any + Send + Sync>>,
}

#[derive(Clone)]
pub(crate) enum Kind {
    Indexed { len: u64, route: Arc<Route> },
    Stateful { resumable: bool },
    Chunked(Arc<Chunks>),
}

/// Code that only the caller's thread can run, known to the core by the host's number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Closure(pub u32);

/// One source and its stages. A stage's place, which seeds its randomness, counts from 0 at the source.
#[derive(Clone)]
pub struct Branch {
    pub(crate) source: Source,
    pub(crate) stages: Vec<(u32, Arc<dyn Stage>)>,
    closures: Vec<(u32, Closure)>,
    places: u32,
    /// Workers share the source even if it can copy itself.
    shared: bool,
    /// One of its stages, fused or not, is known to draw random numbers.
    random: bool,
    /// Its source or one of its stages is the user's own code.
    has_user_code: bool,
}

#[derive(Clone)]
pub(crate) enum Source {
    Table(Table),
    Indexed(Arc<dyn IndexedDataset>),
    Batches(Arc<dyn BatchDataset>),
    Stateful(Arc<dyn StatefulDataset>),
    Chunked(Arc<dyn ChunkedDataset>),
    Caller(Closure),
}

impl Branch {
    /// The source, if it is a closure.
    pub fn source_closure(&self) -> Option<Closure> {
        match self.source {
            Source::Caller(closure) => Some(closure),
            _ => None,
        }
    }

    /// The stages that run on the caller's thread after all the others, each with its place.
    pub fn closures(&self) -> &[(u32, Closure)] {
        &self.closures
    }

    fn needs_caller(&self) -> bool {
        self.source_closure().is_some() || !self.closures.is_empty()
    }

    pub(crate) fn table(&self) -> Option<&Table> {
        match &self.source {
            Source::Table(table) => Some(table),
            _ => None,
        }
    }

    /// The table, where no stage follows it.
    pub(crate) fn only_table(&self) -> Option<&Table> {
        self.table().filter(|_| self.stages.is_empty() && self.closures.is_empty())
    }
}

impl Dataset {
    fn new(kind: Kind, source: Source, fingerprint: Key) -> Self {
        let (stages, closures, has_user_code) = (Vec::new(), Vec::new(), !matches!(source, Source::Table(_)));
        let branch = Branch { source, stages, closures, places: 1, shared: false, random: false, has_user_code };
        Self { kind, branches: vec![branch], fingerprint: fingerprint.into(), vocabulary: Arc::default(), about: None }
    }

    fn with_length(len: u64, source: Source) -> Result<Self> {
        check_length(len)?;
        Ok(Self::new(Kind::Indexed { len, route: Arc::new(Route::Direct) }, source, Key::EMPTY.with(1).with(len)))
    }

    fn with_state(resumable: bool, source: Source) -> Self {
        Self::new(Kind::Stateful { resumable }, source, Key::EMPTY.with(2))
    }

    fn with_units(counts: &[u64], window: Option<u64>, source: Source) -> Result<Self> {
        // By default a window mixes a few units, whatever their size.
        let window = window.unwrap_or(counts.iter().max().map_or(1, |most| most.saturating_mul(4).clamp(1, MAX_EXACT)));
        ensure!(
            (1..=MAX_EXACT).contains(&window),
            InvalidOption,
            "window is {window}, but takes a count of at least 1"
        );
        let mut starts = try_vec(counts.len() + 1)?;
        starts.push(0u64);
        for (unit, &count) in counts.iter().enumerate() {
            starts.push(starts[unit].saturating_add(count));
        }
        let chunks = Chunks::new(starts, window);
        check_length(chunks.len())?;
        let fingerprint = Key::EMPTY.with(3).with(window).with_all(counts.iter().copied());
        Ok(Self::new(Kind::Chunked(Arc::new(chunks)), source, fingerprint))
    }

    /// Columns in memory or in files.
    pub fn from_table(table: Table) -> Result<Self> {
        let shapes = table.shape_hashes();
        let mut dataset = Self::with_length(table.len(), Source::Table(table))?;
        dataset.fingerprint = dataset.fingerprint.of_table(shapes);
        Ok(dataset)
    }

    /// The user's samples, by index.
    pub fn indexed(source: impl IndexedDataset + 'static) -> Result<Self> {
        Self::with_length(source.len(), Source::Indexed(Arc::new(source)))
    }

    /// The user's whole batches, by their indices.
    pub fn batched(source: impl BatchDataset + 'static) -> Result<Self> {
        Self::with_length(source.len(), Source::Batches(Arc::new(source)))
    }

    /// The user's stream.
    pub fn stateful(source: impl StatefulDataset + 'static) -> Self {
        Self::with_state(source.is_resumable(), Source::Stateful(Arc::new(source)))
    }

    /// The user's units, of which unit u yields `counts[u]` samples. `window` samples are mixed at a time; unset,
    /// that is four times the largest count.
    pub fn chunked(source: impl ChunkedDataset + 'static, counts: &[u64], window: Option<u64>) -> Result<Self> {
        Self::with_units(counts, window, Source::Chunked(Arc::new(source)))
    }

    /// As [`indexed`](Self::indexed), on the caller's thread.
    pub fn indexed_closure(source: Closure, len: u64) -> Result<Self> {
        Self::with_length(len, Source::Caller(source))
    }

    /// As [`stateful`](Self::stateful), on the caller's thread.
    pub fn stateful_closure(source: Closure, resumable: bool) -> Self {
        Self::with_state(resumable, Source::Caller(source))
    }

    /// As [`chunked`](Self::chunked), on the caller's thread.
    pub fn chunked_closure(source: Closure, counts: &[u64], window: Option<u64>) -> Result<Self> {
        Self::with_units(counts, window, Source::Caller(source))
    }

    /// The number of samples, unless it is stateful.
    pub fn len(&self) -> Option<u64> {
        match &self.kind {
            Kind::Indexed { len, .. } => Some(*len),
            Kind::Stateful { .. } => None,
            Kind::Chunked(chunks) => Some(chunks.len()),
        }
    }

    /// What the options need to know.
    pub fn traits(&self) -> DataTraits {
        let branches = || self.branches.iter();
        let unit_files = if let Source::Chunked(source) = &self.branches[0].source { source.files() } else { None };
        DataTraits {
            kind: match self.kind {
                Kind::Indexed { .. } => DataKind::Indexed,
                Kind::Stateful { .. } => DataKind::Stateful,
                Kind::Chunked(_) => DataKind::Chunked,
            },
            len: self.len(),
            sample_bytes: self
                .layout()
                .and_then(|layout| layout.iter().try_fold(0, |sum, field| Some(field.bytes()?.saturating_add(sum)))),
            has_errands: branches().filter_map(Branch::table).any(Table::has_errands) || unit_files.is_some(),
            needs_fetching: branches().filter_map(Branch::table).any(Table::needs_fetching)
                || unit_files.is_some_and(Files::need_caller),
            has_user_code: branches().any(|branch| branch.has_user_code),
            has_closures: branches().any(Branch::needs_caller),
            only_closures: branches().all(|branch| branch.source_closure().is_some()),
            random: branches().any(|branch| branch.random),
            whole_batches: match &self.branches[0].source {
                Source::Batches(source) => Some(source.can_copy()),
                Source::Stateful(source) => source.whole_batches(),
                _ => None,
            },
        }
    }

    /// The fields of a sample, where they are known to be the same for all.
    pub fn layout(&self) -> Option<Vec<Layout>> {
        let mut layouts = self.branches.iter().map(|branch| branch.only_table().map(Table::layout));
        let first = layouts.next()??;
        layouts.all(|other| other.as_ref() == Some(&first)).then_some(first)
    }

    /// The sources with their stages.
    pub fn branches(&self) -> &[Branch] {
        &self.branches
    }

    /// The number of the branch that holds sample `index`, and the sample's index in that branch's source.
    pub fn locate(&self, index: u64) -> (usize, u64) {
        match &self.kind {
            Kind::Indexed { route, .. } => route.follow(index),
            Kind::Stateful { .. } | Kind::Chunked(_) => (0, index),
        }
    }

    /// What the samples at `indices` need from files.
    pub(crate) fn reads(&self, indices: &[u64]) -> Reads {
        let extents = |&index: &u64| {
            let (branch, row) = self.locate(index);
            self.branches[branch].table().map(|table| table.extents(row))
        };
        Reads::plan(indices.iter().filter_map(extents).flatten().collect())
    }

    pub(crate) fn kind(&self) -> &Kind {
        &self.kind
    }

    pub(crate) fn fingerprint(&self) -> &Fingerprint {
        &self.fingerprint
    }

    /// Whether each index is its own index in the only branch.
    pub(crate) fn is_direct(&self) -> bool {
        !matches!(&self.kind, Kind::Indexed { route, .. } if !matches!(**route, Route::Direct))
    }

    /// The dataset that one worker reads: this one, with a copy of each source that asks for it.
    pub(crate) fn for_worker(&self) -> Result<Self> {
        let mut copy = self.clone();
        for branch in copy.branches.iter_mut().filter(|branch| !branch.shared) {
            match &mut branch.source {
                Source::Indexed(source) => *source = source.for_worker()?.unwrap_or_else(|| source.clone()),
                Source::Batches(source) => *source = source.for_worker()?.unwrap_or_else(|| source.clone()),
                _ => {}
            }
        }
        Ok(copy)
    }
}

fn check_length(len: u64) -> Result<()> {
    ensure!(len <= MAX_EXACT, InvalidData, "a dataset may have at most {MAX_EXACT} samples");
    Ok(())
}
