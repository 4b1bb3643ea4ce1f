//! Data in shards whose counts are not known beforehand.

use alloc::{boxed::Box, format, string::String, sync::Arc, vec::Vec};

use super::{
    ChunkedDataset, Closure, Condition, Dataset, Fingerprint, IndexMap, Kind, PackOptions, Source, Table,
    filter::Matches,
    preview::{Aim, Preview},
};
use crate::{
    Result, ensure, error,
    file::{Answer, Files, Record, Want},
    random::Key,
    sampler::Mixture,
};

/// A record's index is its shard's number times this, plus its own number in that shard.
pub const SHARD_SPAN: u64 = 1 << 32;
/// The most shards of a stream, so that every index is exact in JavaScript.
pub const MAX_SHARDS: u64 = (1 << 21) - 1;
/// The largest `window` of a stream.
pub const MAX_WINDOW: u64 = 1 << 24;
/// The largest `interleave`.
pub const MAX_INTERLEAVE: u64 = 1024;
const DEFAULT_INTERLEAVE: u64 = 8;

/// How a stream is mixed when its loader shuffles.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mixing {
    /// The records that are mixed at once. Unset, it is bounded in bytes too.
    pub window: Option<u64>,
    /// The shards that are open at once. The default is 8.
    pub interleave: Option<u64>,
}

/// Where the reading of a shard can go on.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Bookmark {
    /// The number of the record that comes next.
    pub record: u64,
    /// Where that starts in the shard's unpacked content, for a format that cannot work it out.
    pub offset: u64,
}

/// A built-in format of shards.
pub trait Shards: Send + Sync {
    /// The files of all the shards.
    fn files(&self) -> &Arc<Files>;

    /// The file that errors name for `shard`.
    fn file_of(&self, shard: u64) -> usize {
        shard as usize
    }

    /// Begins to read `shard` at a place that an earlier reader has given, or at its start.
    fn open(self: Arc<Self>, shard: u64, from: Bookmark) -> Box<dyn ShardReader>;
}

/// Goes through one shard. It does no I/O, and any thread may carry on with it.
pub trait ShardReader: Send {
    /// Goes on with the `answer` to what it last wanted, and asks for `read_bytes` at a time from now on.
    ///
    /// It gives the records that it has come to, each with its [offset](Bookmark::offset). After those it wants
    /// something, has ended, or has failed.
    fn resume(&mut self, answer: Option<Answer>, read_bytes: u64) -> (Vec<(u64, Record)>, Result<Option<Want>>);
}

/// What gives the records of one source.
#[derive(Clone)]
pub(crate) enum Supply {
    Files(Arc<dyn Shards>),
    /// The user's code, which gives a whole shard at a time.
    Chunks,
    /// Indexed data of this length. It counts as one shard.
    Indices(u64),
}

/// A stream by itself, or one member of a mix.
#[derive(Clone)]
pub(crate) struct StreamSource {
    pub supply: Supply,
    pub shard_count: u64,
    pub window: Option<u64>,
    pub interleave: u64,
    /// Its first index, shard and branch within a mix.
    pub first_index: u64,
    pub first_shard: u64,
    pub first_branch: usize,
    /// Set where its records are documents, and what it gives are rows of those.
    pub packing: Option<Arc<PackOptions>>,
}

impl StreamSource {
    fn new(supply: Supply, shard_count: u64, window: Option<u64>, interleave: u64) -> Self {
        Self { supply, shard_count, window, interleave, first_index: 0, first_shard: 0, first_branch: 0, packing: None }
    }

    /// How many indices it takes up.
    pub fn span(&self) -> u64 {
        let records = if let Supply::Indices(len) = self.supply { len } else { self.shard_count * SHARD_SPAN };
        if self.packing.is_some() { records.max(SHARD_SPAN) } else { records }
    }

    pub fn files(&self) -> Option<&Arc<Files>> {
        if let Supply::Files(shards) = &self.supply { Some(shards.files()) } else { None }
    }
}

#[derive(Clone)]
pub(crate) struct Streams {
    pub sources: Vec<StreamSource>,
    /// Set for a mix.
    pub mixture: Option<Arc<Mixture>>,
    /// Each source's are in the order in which they apply.
    pub previews: Vec<Preview>,
    pub index_map: Arc<IndexMap>,
}

impl Streams {
    fn of(only: StreamSource, index_map: Arc<IndexMap>) -> Self {
        Self { sources: [only].into(), mixture: None, previews: Vec::new(), index_map }
    }
}

impl Dataset {
    fn with_shards(supply: Supply, shard_count: u64, mixing: Mixing, source: Source) -> Result<Self> {
        let Mixing { window, interleave } = mixing;
        let interleave = interleave.unwrap_or(DEFAULT_INTERLEAVE);
        for (name, value, most) in
            [("window", window.unwrap_or(1), MAX_WINDOW), ("interleave", interleave, MAX_INTERLEAVE)]
        {
            ensure!(
                (1..=most).contains(&value),
                InvalidOption,
                "{name}: expected a whole number from 1 to {most}, got {value}"
            );
        }
        ensure!(
            (1..=MAX_SHARDS).contains(&shard_count),
            InvalidOption,
            "a stream takes from 1 to {MAX_SHARDS} shards, but this one has {shard_count}"
        );
        let streams =
            Streams::of(StreamSource::new(supply, shard_count, window, interleave), Arc::new(IndexMap::Direct));
        let fingerprint = Key::EMPTY.with_all([9, shard_count, window.unwrap_or(0), interleave]);
        Ok(Self::new(Kind::Stream(Arc::new(streams)), source, fingerprint))
    }

    /// A stream of the records of `shards`. The columns of `table` are [their fields](super::Column::of_records).
    pub fn from_shards(shards: Arc<dyn Shards>, shard_count: u64, mixing: Mixing, table: Table) -> Result<Self> {
        let shapes = table.shape_hashes();
        let mut dataset = Self::with_shards(Supply::Files(shards), shard_count, mixing, Source::Table(table))?;
        dataset.fingerprint = dataset.fingerprint.of_table(shapes);
        Ok(dataset)
    }

    /// A stream of the user's `shard_count` chunks, each of which may have any number of samples.
    pub fn streamed(source: impl ChunkedDataset + 'static, shard_count: u64, mixing: Mixing) -> Result<Self> {
        Self::with_shards(Supply::Chunks, shard_count, mixing, Source::Chunked(Arc::new(source)))
    }

    /// The same, on the caller's thread.
    pub fn streamed_closure(source: Closure, shard_count: u64, mixing: Mixing) -> Result<Self> {
        Self::with_shards(Supply::Chunks, shard_count, mixing, Source::Closure(source))
    }

    /// Whether it is a stream.
    pub fn is_stream(&self) -> bool {
        self.streams().is_some()
    }

    pub(crate) fn streams(&self) -> Option<&Arc<Streams>> {
        if let Kind::Stream(streams) = &self.kind { Some(streams) } else { None }
    }

    pub(crate) fn previews(&self) -> &[Preview] {
        self.streams().map_or(&[], |streams| &streams.previews)
    }

    /// What it is as a stream, for `operation`. Indexed data is a stream of its indices.
    pub(super) fn as_stream(&self, operation: &str) -> Result<Streams> {
        self.refuse_whole_batches(operation)?;
        match &self.kind {
            Kind::Stream(streams) => Ok((**streams).clone()),
            Kind::Indexed { len, index_map } => {
                Ok(Streams::of(StreamSource::new(Supply::Indices(*len), 1, None, 1), index_map.clone()))
            }
            Kind::Stateful { .. } | Kind::Chunked(_) => Err(error!(
                InvalidOption,
                "{operation} takes indexed data and streams, but this dataset is stateful or has counted chunks"
            )),
        }
    }

    /// The same, for an operation that works within the windows of one source.
    pub(super) fn as_one_stream(&self, operation: &str) -> Result<Streams> {
        let streams = self.as_stream(operation)?;
        ensure!(
            streams.mixture.is_none(),
            InvalidOption,
            "{operation} would change the shares of this mix of streams{}",
            match operation {
                "bucket" => String::new(),
                _ => format!(": {operation} each of its datasets before mixing them"),
            }
        );
        ensure!(streams.sources[0].packing.is_none(), InvalidOption, "{operation} does not apply to packed rows");
        Ok(streams)
    }

    pub(super) fn with_streams(&self, streams: Streams, fingerprint: Fingerprint) -> Self {
        Self { kind: Kind::Stream(Arc::new(streams)), fingerprint, ..self.clone() }
    }

    /// This stream, without the records whose `field` fails `condition`. The field is taken from `tested`, which is this
    /// stream or has been made from it by more stages.
    pub fn filter_stream(&self, tested: &Self, field: &str, condition: Condition) -> Result<Self> {
        let (mut streams, only) = (self.as_one_stream("filter")?, tested.select(&[field])?);
        let matches = Arc::new(Matches::of(&only, field, condition.clone())?);
        streams.previews.push(Preview::new(only, Aim::Filter(matches)));
        let fingerprint = self.fingerprint.extended(|key| condition.fingerprint(key.with(10)));
        Ok(self.with_streams(streams, fingerprint))
    }
}
