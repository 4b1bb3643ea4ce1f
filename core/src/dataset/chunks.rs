//! The chunks of a chunked dataset, and how they are loaded ahead.

use alloc::{borrow::Cow, string::String, sync::Arc, vec::Vec};

use super::{
    cache::{Cache, Lookups},
    plain::{add_to_each, plain_fields},
};
use crate::{
    Result,
    definition::Json,
    error,
    file::{Extent, Files, Reads},
    random::Key,
    step::Computed,
    tensor::{Field, Sample, View},
};

/// How far ahead a chunked dataset loads, and what is known beforehand of what that costs.
#[derive(Clone, Copy, Debug)]
pub struct Pacing {
    /// The samples beyond the window in use.
    pub ahead: u64,
    /// The most chunks that load at once.
    pub most_loading: u64,
    /// What a chunk takes while it loads, beside its samples.
    pub loading_bytes: u64,
    /// Unset, it is learnt from the first chunk.
    pub sample_bytes: Option<u64>,
    /// Whether the chunks are shuffled, and whether a window's samples are. Unset, both follow the loader's `shuffle`.
    pub shuffles: Option<[bool; 2]>,
    /// What errors call a chunk.
    pub noun: &'static str,
}

#[derive(Clone)]
pub(crate) struct Chunks {
    /// Chunk u holds the indices from `starts[u]` up to `starts[u + 1]`.
    pub starts: Vec<u64>,
    /// The samples that are mixed together.
    pub window: u64,
    pub pacing: Pacing,
}

impl Chunks {
    /// One window is loaded ahead.
    pub fn new(starts: Vec<u64>, window: u64) -> Self {
        let pacing = Pacing {
            ahead: window,
            most_loading: u64::MAX,
            loading_bytes: 0,
            sample_bytes: None,
            shuffles: None,
            noun: "chunk",
        };
        Self { starts, window, pacing }
    }

    pub fn chunk_count(&self) -> u64 {
        self.starts.len() as u64 - 1
    }

    pub fn count(&self, chunk: u64) -> u64 {
        self.starts[chunk as usize + 1] - self.starts[chunk as usize]
    }

    pub fn len(&self) -> u64 {
        self.starts[self.starts.len() - 1]
    }
}

/// What a chunk's samples are made from.
pub(crate) enum ChunkInput<'a> {
    /// Each file's name and content, and whether what is made of those before anything is drawn is wanted too.
    Files { files: Vec<(Cow<'a, str>, &'a [u8])>, wants_prepared: bool },
    /// The fields of that.
    Prepared(Vec<Computed<'a>>),
}

impl<'a> ChunkInput<'a> {
    /// From the first `count` fields of a `sample` that a cache has kept.
    pub fn prepared(sample: &'a Sample, count: usize) -> Self {
        let tensors = fields_of(sample)[..count].iter().filter_map(Field::tensor);
        Self::Prepared(
            tensors.map(|own| (own.bytes(), View::dense(own.dtype(), own.shape().iter().copied().collect()))).collect(),
        )
    }
}

fn fields_of(sample: &Sample) -> &[Field] {
    if let Sample::Fields(fields) = sample { fields } else { &[] }
}

/// Makes a chunk's samples from its files, and from nothing else.
pub(crate) trait ChunkReader: Send + Sync {
    /// `key` names the chunk's random streams. Where what was prepared is wanted, that is one more sample at the end.
    fn read(&self, chunk: u64, count: u64, key: Key, input: &ChunkInput<'_>) -> Result<Vec<Sample>>;

    /// How many fields that sample has.
    fn prepared_count(&self) -> usize;

    /// Its options, from which it can be made again.
    #[cfg_attr(not(feature = "pipeline"), allow(dead_code))]
    fn to_json(&self) -> Json;
}

/// Built-in chunked data, whose files the loader reads.
pub(crate) struct FileChunks {
    /// Those of each chunk in turn.
    pub files: Arc<Files>,
    pub files_per_chunk: usize,
    /// Whether the last of a chunk's files is the JSON of its plain values. Otherwise the files' listing has any values.
    pub has_file_of_values: bool,
    pub reader: Arc<dyn ChunkReader>,
    /// For each chunk, what its reader has prepared and then its plain values.
    pub cache: Option<Arc<Cache>>,
}

/// What a loader has at hand for one chunk: what the cache has kept, or else the reads of its files.
pub(crate) struct ChunkSupply {
    pub reads: Reads,
    cached: Option<Arc<Sample>>,
    wants_prepared: bool,
}

impl FileChunks {
    fn extents(&self, chunk: u64) -> impl Iterator<Item = Extent<'_>> {
        let first = chunk as usize * self.files_per_chunk;
        (first..first + self.files_per_chunk).map(|file| Extent { files: &self.files, file, range: None })
    }

    pub fn supply(&self, chunk: u64, lookups: &Lookups) -> ChunkSupply {
        let cached = self.cache.as_ref().and_then(|cache| cache.get(chunk));
        self.cache.iter().for_each(|_| lookups.count(cached.is_some()));
        let wants_prepared = cached.is_none() && self.cache.as_deref().is_some_and(Cache::has_room);
        ChunkSupply {
            reads: Reads::plan(self.extents(chunk).filter(|_| cached.is_none()).collect()),
            cached,
            wants_prepared,
        }
    }

    fn content<'a>(&'a self, extent: &Extent<'a>, reads: &'a Reads) -> Result<(Cow<'a, str>, &'a [u8])> {
        Ok((self.files.name(extent.file), reads.get(extent).map_err(self.files.blame(extent.file))?))
    }

    /// What the reader takes for `chunk`, once any files have been read.
    pub fn input<'a>(&'a self, chunk: u64, supply: &'a ChunkSupply) -> Result<ChunkInput<'a>> {
        if let Some(sample) = &supply.cached {
            return Ok(ChunkInput::prepared(sample, self.reader.prepared_count()));
        }
        let extents = self.extents(chunk).take(self.files_per_chunk - usize::from(self.has_file_of_values));
        let files = extents.map(|extent| self.content(&extent, &supply.reads)).collect::<Result<_>>()?;
        Ok(ChunkInput::Files { files, wants_prepared: supply.wants_prepared })
    }

    /// The samples among what the reader has `made` of `chunk`, with the chunk's plain values in each.
    pub fn finish(&self, chunk: u64, supply: &ChunkSupply, mut made: Vec<Sample>) -> Result<Vec<Sample>> {
        let values = match (&supply.cached, self.extents(chunk).last().filter(|_| self.has_file_of_values)) {
            (Some(sample), _) => Field::copies(&fields_of(sample)[self.reader.prepared_count()..])?,
            (None, Some(extent)) => {
                let (name, text) = self.content(&extent, &supply.reads)?;
                plain_fields(&Json::parse(&String::from_utf8_lossy(text), &name)?)?
            }
            (None, None) => plain_fields(self.files.listing().values.get(chunk as usize).unwrap_or(&Json::Null))?,
        };
        if let Some(cache) = self.cache.as_ref().filter(|_| supply.wants_prepared) {
            let Some(Sample::Fields(mut fields)) = made.pop() else {
                return Err(error!(Crashed, "a chunk was not prepared"));
            };
            fields.extend(Field::copies(&values)?);
            cache.keep(chunk, fields.into());
        }
        add_to_each(&mut made, &values).map(|()| made)
    }
}
