//! Datasets: immutable descriptions of where samples come from and what is done to them.

mod batch_steps;
mod branch;
mod cache;
mod chunks;
mod column;
mod compose;
mod contracts;
mod evaluator;
mod filter;
mod fingerprint;
mod index_map;
mod line_up;
mod metadata;
mod mix;
mod moments;
mod pack;
pub(crate) mod plain;
mod preview;
mod ragged;
mod route;
mod shared;
mod split;
mod stream;
mod summary;
mod table;
mod vocabulary;
mod zip;

use alloc::{borrow::Cow, sync::Arc, vec, vec::Vec};
use core::any::Any;

pub use branch::{Branch, Closure, HostCall, Needs};
pub(crate) use branch::{Follower, Source};
#[cfg(feature = "volume")]
pub(crate) use cache::Cache;
pub(crate) use cache::Lookups;
pub use cache::{CacheOptions, DEFAULT_CACHE_BYTES, drawing_before_cache};
#[cfg(any(feature = "volume", feature = "pipeline"))]
pub(crate) use chunks::ChunkReader;
pub use chunks::Pacing;
pub(crate) use chunks::{ChunkInput, ChunkSupply, Chunks, FileChunks};
pub use column::{Column, Index};
pub(crate) use contracts::Cancellation;
pub use contracts::{BatchDataset, ChunkedDataset, Context, IndexedDataset, Rows, Stage, StatefulDataset};
pub use evaluator::RowState;
pub(crate) use evaluator::{Evaluation, SetAside, Wait};
pub use filter::Condition;
pub use fingerprint::FileSummary;
#[cfg(feature = "folder")]
pub(crate) use fingerprint::common_folder;
pub(crate) use fingerprint::{FileHashes, Fingerprint};
use index_map::IndexMap;
#[cfg(feature = "pipeline")]
pub(crate) use line_up::Reorder;
pub use mix::MixOptions;
pub(crate) use pack::Piece;
pub use pack::{Document, MAX_PACKED_LENGTH, PackOptions, Strategy};
pub use preview::Finding;
pub(crate) use preview::{Aim, has_no_length};
pub use route::Route;
pub use shared::{SharedDataset, make_shared_dataset};
pub use split::SplitOptions;
pub use stream::{Bookmark, MAX_INTERLEAVE, MAX_SHARDS, MAX_WINDOW, Mixing, SHARD_SPAN, ShardReader, Shards};
pub(crate) use stream::{StreamSource, Streams, Supply};
pub use summary::{Scan, Summary};
pub use table::Table;
pub use vocabulary::Vocabulary;
#[cfg(feature = "csv")]
pub(crate) use vocabulary::folded;
#[cfg(any(feature = "csv", feature = "folder"))]
pub(crate) use vocabulary::numbered;

use crate::{
    Result,
    definition::MAX_EXACT,
    ensure,
    error::try_vec,
    options::{DataKind, DataTraits},
    random::Key,
    sampler::IndexedMix,
    schema::{FieldSchema, VARIES},
    step::Chain,
};

/// A description of data that any number of loaders can read. Cloning it is cheap.
///
/// However it was composed, it is flat inside: an index map takes each index to a [`Branch`], and a branch is one
/// source with the stages that follow it.
#[derive(Clone)]
pub struct Dataset {
    kind: Kind,
    branches: Vec<Branch>,
    batch_stages: Vec<batch_steps::BatchStage>,
    fingerprint: Fingerprint,
    vocabulary: Arc<Vocabulary>,
    about: Option<Arc<dyn Any + Send + Sync>>,
}

#[derive(Clone)]
pub(crate) enum Kind {
    Indexed { len: u64, index_map: Arc<IndexMap> },
    Stateful { resumable: bool },
    Chunked(Arc<Chunks>),
    Stream(Arc<Streams>),
}

impl Dataset {
    fn new(kind: Kind, source: Source, fingerprint: Key) -> Self {
        Self {
            kind,
            branches: vec![Branch::new(source)],
            batch_stages: Vec::new(),
            fingerprint: fingerprint.into(),
            vocabulary: Arc::default(),
            about: None,
        }
    }

    fn with_length(len: u64, source: Source) -> Result<Self> {
        check_length(len)?;
        Ok(Self::new(
            Kind::Indexed { len, index_map: Arc::new(IndexMap::Direct) },
            source,
            Key::EMPTY.with(1).with(len),
        ))
    }

    fn with_state(resumable: bool, source: Source) -> Self {
        Self::new(Kind::Stateful { resumable }, source, Key::EMPTY.with(2))
    }

    pub(crate) fn with_chunks(counts: &[u64], window: Option<u64>, source: Source) -> Result<Self> {
        // By default a window mixes a few chunks, whatever their size.
        let window = window.unwrap_or(counts.iter().max().map_or(1, |most| most.saturating_mul(4).clamp(1, MAX_EXACT)));
        ensure!(
            (1..=MAX_EXACT).contains(&window),
            InvalidOption,
            "window: expected a count of at least 1, got {window}"
        );
        let mut starts = try_vec(counts.len() + 1)?;
        starts.push(0u64);
        for (chunk, &count) in counts.iter().enumerate() {
            starts.push(starts[chunk].saturating_add(count));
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

    /// The user's chunks, of which chunk u yields `counts[u]` samples. `window` samples are mixed at a time; unset,
    /// that is four times the largest count.
    pub fn chunked(source: impl ChunkedDataset + 'static, counts: &[u64], window: Option<u64>) -> Result<Self> {
        Self::with_chunks(counts, window, Source::Chunked(Arc::new(source)))
    }

    /// As [`indexed`](Self::indexed), on the caller's thread.
    pub fn indexed_closure(source: Closure, len: u64) -> Result<Self> {
        Self::with_length(len, Source::Closure(source))
    }

    /// The same for code that the host can also run on workers that share no memory.
    pub fn indexed_module(source: Closure, len: u64) -> Result<Self> {
        Self::with_length(len, Source::Module(source))
    }

    /// As [`stateful`](Self::stateful), on the caller's thread.
    pub fn stateful_closure(source: Closure, resumable: bool) -> Self {
        Self::with_state(resumable, Source::Closure(source))
    }

    /// As [`chunked`](Self::chunked), on the caller's thread.
    pub fn chunked_closure(source: Closure, counts: &[u64], window: Option<u64>) -> Result<Self> {
        Self::with_chunks(counts, window, Source::Closure(source))
    }

    /// The number of samples, unless it is stateful or a stream.
    pub fn len(&self) -> Option<u64> {
        match &self.kind {
            Kind::Indexed { len, .. } => Some(*len),
            Kind::Stateful { .. } | Kind::Stream(_) => None,
            Kind::Chunked(chunks) => Some(chunks.len()),
        }
    }

    /// What the options need to know.
    pub fn traits(&self) -> DataTraits {
        let branches = || self.all_branches();
        let has_heavy_work = branches().any(Branch::has_heavy_work);
        let has_closure =
            |branch: &Branch| branch.source_closure().is_some() || branch.host_calls().any(|call| call.is_some());
        DataTraits {
            kind: match self.kind {
                Kind::Indexed { .. } => DataKind::Indexed,
                Kind::Stateful { .. } => DataKind::Stateful,
                Kind::Chunked(_) => DataKind::Chunked,
                Kind::Stream(_) => DataKind::Stream,
            },
            len: self.len(),
            sample_bytes: self
                .table_schema()
                .and_then(|fields| fields.iter().try_fold(0, |sum, field| Some(field.bytes()?.saturating_add(sum)))),
            has_heavy_work,
            has_modules: branches().flat_map(Branch::sources).any(|source| matches!(source, Source::Module(_))),
            needs_fetching: branches().any(|branch| match &branch.source {
                Source::Table(table) => table.needs_fetching(),
                Source::FileChunks(chunks) => chunks.files.need_caller(),
                _ => false,
            }),
            has_user_code: branches().any(Branch::has_user_code),
            has_closures: branches().any(has_closure),
            only_closures: !has_heavy_work && branches().all(|branch| branch.source_closure().is_some()),
            random: self.is_periodic()
                || !self.batch_stages.is_empty()
                || branches().any(|branch| branch.has_random_source || branch.chains().any(Chain::is_random)),
            whole_batches: self.branches[0].whole_batches(),
        }
    }

    /// The fields of one sample. It is `None` after the user's own code, and for parts of a concatenation that differ in
    /// more than the lengths of axes.
    pub fn schema(&self) -> Option<Vec<FieldSchema>> {
        let mut schemas = self.branches.iter().map(|branch| branch.schema().ok().flatten());
        let mut joined = schemas.next()??;
        for other in schemas {
            let other = other.filter(|other| other.len() == joined.len())?;
            for (field, other) in joined.iter_mut().zip(other) {
                let outline = |field: &FieldSchema| (field.name.clone(), field.dtype, field.shape.len(), field.role());
                if outline(field) != outline(&other) {
                    return None;
                }
                field
                    .shape
                    .iter_mut()
                    .zip(other.shape)
                    .filter(|(own, other)| **own != *other)
                    .for_each(|(own, _)| *own = VARIES);
            }
        }
        Some(joined)
    }

    /// The fields of one sample, where all branches are tables, with any caches, that give the same names, types and shapes. Their rows can
    /// be written straight into a batch.
    pub(crate) fn table_schema(&self) -> Option<Cow<'_, [FieldSchema]>> {
        let mut schemas = self.branches.iter().map(Branch::placed_schema);
        let first = schemas.next()??;
        let is_alike = |(a, b): (&FieldSchema, &FieldSchema)| {
            (&a.name, a.dtype, &a.shape, a.is_text) == (&b.name, b.dtype, &b.shape, b.is_text)
        };
        schemas
            .all(|other| {
                other.is_some_and(|other| other.len() == first.len() && first.iter().zip(&*other).all(is_alike))
            })
            .then_some(first)
    }

    /// Whether `field` is known to have the role of sound, also after the user's code.
    pub(crate) fn holds_sound(&self, field: &str) -> Result<bool> {
        let roles = self.branches[0].known_roles()?;
        Ok(roles
            .iter()
            .rfind(|(name, _)| **name == *field)
            .is_some_and(|(_, role)| *role == crate::schema::Role::Audio))
    }

    /// The sources with their stages.
    pub fn branches(&self) -> &[Branch] {
        &self.branches
    }

    /// Those, and then the branches through which a stream previews its records.
    pub fn all_branches(&self) -> impl Iterator<Item = &Branch> {
        self.branches.iter().chain(self.previews().iter().flat_map(|preview| &preview.branches))
    }

    /// The one of [`all_branches`](Self::all_branches) that has this number.
    pub(crate) fn branch(&self, mut number: usize) -> &Branch {
        let (mut branches, mut previews) = (&self.branches, self.previews().iter());
        while number >= branches.len()
            && let Some(preview) = previews.next()
        {
            (number, branches) = (number - branches.len(), &preview.branches);
        }
        &branches[number]
    }

    /// See [`Route::locate`].
    pub fn locate(&self, index: u64) -> (usize, u64) {
        self.route(None).locate(index)
    }

    pub(crate) fn index_map(&self) -> Option<&Arc<IndexMap>> {
        match &self.kind {
            Kind::Indexed { index_map, .. } => Some(index_map),
            Kind::Stream(streams) => Some(&streams.index_map),
            Kind::Stateful { .. } | Kind::Chunked(_) => None,
        }
    }

    /// Set if it is a mix of indexed data, of which no part has been taken.
    pub(crate) fn indexed_mix(&self) -> Option<&Arc<IndexedMix>> {
        if let IndexMap::Mixed { mix, .. } = &**self.index_map()? { Some(mix) } else { None }
    }

    /// Whether it is indexed and made from a mix, so that its sources may take turns at fixed intervals.
    pub(crate) fn is_periodic(&self) -> bool {
        matches!(&self.kind, Kind::Indexed { index_map, .. } if index_map.holds_mix())
    }

    pub(crate) fn kind(&self) -> &Kind {
        &self.kind
    }

    pub(crate) fn fingerprint(&self) -> &Fingerprint {
        &self.fingerprint
    }

    /// Whether each index is its own index in the only branch.
    pub(crate) fn is_direct(&self) -> bool {
        self.index_map().is_none_or(|index_map| matches!(**index_map, IndexMap::Direct))
    }

    /// The dataset that one worker reads: this one, with a copy of each source that asks for it.
    pub(crate) fn for_worker(&self) -> Result<Self> {
        let mut copy = self.clone();
        copy.branches.iter_mut().try_for_each(Branch::copy_for_worker)?;
        if let Kind::Stream(streams) = &mut copy.kind {
            let previews = Arc::make_mut(streams).previews.iter_mut();
            previews.flat_map(|preview| &mut preview.branches).try_for_each(Branch::copy_for_worker)?;
        }
        Ok(copy)
    }
}

fn check_length(len: u64) -> Result<()> {
    ensure!(len <= MAX_EXACT, InvalidData, "a dataset may have at most {MAX_EXACT} samples");
    Ok(())
}
