//! The chunks of a chunked dataset, and how they are loaded ahead.

use alloc::{string::String, sync::Arc, vec::Vec};

use super::plain::{add_to_each, plain_fields};
use crate::{
    Result,
    definition::Json,
    file::{Extent, Files, Reads},
    random::Key,
    tensor::Sample,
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

/// Makes a chunk's samples from its files, and from nothing else.
pub(crate) trait ChunkReader: Send + Sync {
    /// `files` are each one's name and content, and `key` names the chunk's random streams.
    fn read(&self, chunk: u64, count: u64, key: Key, files: &[(&str, &[u8])]) -> Result<Vec<Sample>>;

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
}

impl FileChunks {
    fn extents(&self, chunk: u64) -> impl Iterator<Item = Extent<'_>> {
        let first = chunk as usize * self.files_per_chunk;
        (first..first + self.files_per_chunk).map(|file| Extent { files: &self.files, file, range: None })
    }

    pub fn reads(&self, chunk: u64) -> Reads {
        Reads::plan(self.extents(chunk).collect())
    }

    fn content<'a>(&'a self, extent: &Extent<'a>, reads: &'a Reads) -> Result<(&'a str, &'a [u8])> {
        Ok((self.files.name(extent.file), reads.get(extent).map_err(self.files.blame(extent.file))?))
    }

    /// The name and the content of each file that the reader takes for `chunk`, once they have been read.
    pub fn contents<'a>(&'a self, chunk: u64, reads: &'a Reads) -> Result<Vec<(&'a str, &'a [u8])>> {
        let count = self.files_per_chunk - usize::from(self.has_file_of_values);
        self.extents(chunk).take(count).map(|extent| self.content(&extent, reads)).collect()
    }

    /// What the reader has made of `chunk`, with the chunk's plain values in each sample.
    pub fn with_values(&self, chunk: u64, reads: &Reads, mut samples: Vec<Sample>) -> Result<Vec<Sample>> {
        let values = match self.extents(chunk).last().filter(|_| self.has_file_of_values) {
            Some(extent) => {
                let (name, text) = self.content(&extent, reads)?;
                plain_fields(&Json::parse(&String::from_utf8_lossy(text), name)?)?
            }
            None => plain_fields(self.files.listing().values.get(chunk as usize).unwrap_or(&Json::Null))?,
        };
        add_to_each(&mut samples, &values).map(|()| samples)
    }
}
