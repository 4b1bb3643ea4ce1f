//! The byte ranges that some rows need, sorted and merged into few reads, and then those bytes.

use alloc::{sync::Arc, vec::Vec};
use core::ops::Range;

use super::{Answer, Files, Place, Record, Want};
use crate::{Result, error, error::out_of_memory, tensor::Buffer};

/// Copying this much costs about as much as another system call.
const STORAGE_GAP_BYTES: u64 = 2048;
/// A range of this size stops growing, so that a slow link can fetch several at once.
const MOST_MERGED_BYTES: u64 = 8 << 20;

/// Some bytes of a file.
#[derive(Clone)]
pub struct Extent<'a> {
    /// The dataset's files.
    pub files: &'a Arc<Files>,
    /// Which of them.
    pub file: usize,
    /// `None` is the whole file, whatever its size.
    pub range: Option<Range<u64>>,
}

fn identity(files: &Arc<Files>, file: usize) -> (usize, usize) {
    (Arc::as_ptr(files).addr(), file)
}

/// Why a file is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// For some rows of a batch.
    Rows,
    /// A stream begins on the file, and wants only its size, as eight little-endian bytes.
    Size,
    /// A stream goes on through the file. After its last byte, the host may let go of what it keeps for the file.
    Stream,
}

/// All that is wanted of one file.
pub struct FileRead {
    /// The dataset's files.
    pub files: Arc<Files>,
    /// Which of them.
    pub file: usize,
    /// Why it is read.
    pub purpose: Purpose,
    /// In rising order of both ends. None at all means the whole file.
    pub ranges: Vec<Range<u64>>,
    /// Where each range starts in `bytes`.
    starts: Vec<u64>,
    /// The ranges one after another, once the host has read them.
    pub bytes: Option<Result<Buffer>>,
}

impl FileRead {
    fn read(&self) -> Result<Buffer> {
        let Place::Storage(storage) = self.files.place() else {
            return Err(error!(Crashed, "a worker was left to read what only the caller can"));
        };
        if self.purpose == Purpose::Size {
            return Buffer::copied(&storage.size(self.file)?.to_le_bytes());
        }
        let whole = self.ranges.is_empty().then(|| storage.size(self.file).map(|size| 0..size)).transpose()?;
        let ranges = if whole.is_some() { whole.as_slice() } else { &self.ranges };
        let total: u64 = ranges.iter().map(|range| range.end - range.start).sum();
        let mut buffer = Buffer::zeroed(total.try_into().map_err(|_| out_of_memory(total.into()))?)?;
        storage.read(self.file, ranges, &mut buffer).map(|()| buffer)
    }
}

/// What some rows need from files that are not in memory.
#[derive(Default)]
pub struct Reads {
    files: Vec<FileRead>,
    /// Those that a stream has read already, sorted by the identity of their files and by their rows.
    records: Vec<((usize, u64), Arc<Record>)>,
}

impl Reads {
    /// The fewest reads that cover `extents`. No file may be wanted both whole and by range.
    pub fn plan(mut extents: Vec<Extent<'_>>) -> Self {
        extents.retain(|extent| extent.files.held(extent.file).is_none());
        let order = |extent: &Extent<'_>| (identity(extent.files, extent.file), extent.range.as_ref().map(|r| r.start));
        extents.sort_unstable_by_key(order);
        let merge = |extents: &[Extent<'_>]| {
            let Extent { files, file, .. } = extents[0];
            let gap = match files.place() {
                Place::Storage(_) => STORAGE_GAP_BYTES,
                Place::Caller { gap_bytes, .. } => *gap_bytes,
            };
            let mut ranges = Vec::<Range<u64>>::new();
            for range in extents.iter().filter_map(|extent| extent.range.clone()) {
                match ranges.last_mut() {
                    Some(last) if range.end <= last.end => {}
                    Some(last) if range.start <= last.end + gap && last.end - last.start < MOST_MERGED_BYTES => {
                        last.end = range.end;
                    }
                    _ => ranges.push(range),
                }
            }
            let start = |total: &mut u64, range: &Range<u64>| {
                Some(core::mem::replace(total, *total + (range.end - range.start)))
            };
            let starts = ranges.iter().scan(0, start).collect();
            FileRead { files: files.clone(), file, purpose: Purpose::Rows, starts, ranges, bytes: None }
        };
        Self { files: extents.chunk_by(|a, b| order(a).0 == order(b).0).map(merge).collect(), records: Vec::new() }
    }

    /// The one read that a stream's reader wants, unless it only pauses.
    pub(crate) fn of_want(files: &Arc<Files>, want: Want) -> Option<Self> {
        let (file, purpose, range) = match want {
            Want::Size { file, .. } => (file, Purpose::Size, None),
            Want::Bytes { file, range, .. } => (file, Purpose::Stream, Some(range)),
            Want::Pause => return None,
        };
        let (files, ranges) = (files.clone(), range.into_iter().collect());
        let read = FileRead { files, file, purpose, ranges, starts: Vec::new(), bytes: None };
        Some(Self { files: Vec::from([read]), records: Vec::new() })
    }

    /// What answers the want that it was made [of](Self::of_want).
    pub(crate) fn into_answer(self) -> Result<Answer> {
        let Some(FileRead { files, file, purpose, bytes: Some(bytes), .. }) = self.complete().files.pop() else {
            return Err(error!(Crashed, "a stream's read is missing"));
        };
        let bytes = bytes.map_err(files.blame(file))?;
        Ok(match (purpose, bytes.first_chunk()) {
            (Purpose::Size, Some(size)) => Answer::Size(u64::from_le_bytes(*size)),
            _ => Answer::Bytes(bytes),
        })
    }

    /// These reads, and some records of streams, each with its files and its row.
    pub(crate) fn with_records<'a>(
        mut self,
        records: impl Iterator<Item = (&'a Arc<Files>, u64, Arc<Record>)>,
    ) -> Self {
        self.records.extend(records.map(|(files, row, record)| ((Arc::as_ptr(files).addr(), row), record)));
        self.records.sort_unstable_by_key(|(key, _)| *key);
        self
    }

    /// The record that was [given](Self::with_records) for `row`.
    pub(crate) fn record(&self, files: &Arc<Files>, row: u64) -> Result<&Record> {
        let found = self.records.binary_search_by_key(&(Arc::as_ptr(files).addr(), row), |(key, _)| *key);
        found.map(|at| &*self.records[at].1).map_err(|_| error!(Crashed, "a record is missing from its batch"))
    }

    /// Whether the caller's thread has yet to fetch some of them.
    pub fn await_caller(&self) -> bool {
        self.files.iter().any(|read| read.bytes.is_none() && matches!(read.files.place(), Place::Caller { .. }))
    }

    /// Each file's share, for the caller's thread to fill in.
    pub fn files_mut(&mut self) -> &mut [FileRead] {
        &mut self.files
    }

    /// Reads on this thread whatever is still missing. A failure is kept for the rows that it concerns.
    pub fn complete(mut self) -> Self {
        for read in self.files.iter_mut().filter(|read| read.bytes.is_none()) {
            read.bytes = Some(read.read());
        }
        self
    }

    /// The memory that they take.
    pub fn bytes(&self) -> u64 {
        self.files.iter().filter_map(|read| Some(read.bytes.as_ref()?.as_ref().ok()?.len() as u64)).sum()
    }

    /// The bytes of an extent that is held, or was planned for.
    pub fn get<'a>(&'a self, extent: &Extent<'a>) -> Result<&'a [u8]> {
        let Extent { files, file, range } = extent;
        let within = |bytes: &'a [u8], start: u64, range: &Range<u64>| {
            bytes.get(usize::try_from(start).ok()?..)?.get(..usize::try_from(range.end - range.start).ok()?)
        };
        let found = || {
            if let Some(held) = files.held(*file) {
                return range.as_ref().map_or(Some(held), |range| within(held, range.start, range)).map(Ok);
            }
            let at = self.files.binary_search_by_key(&identity(files, *file), |read| identity(&read.files, read.file));
            let read = &self.files[at.ok()?];
            match (read.bytes.as_ref()?, range) {
                (Err(error), _) => Some(Err(error.clone())),
                (Ok(bytes), None) => Some(Ok(&**bytes)),
                (Ok(bytes), Some(range)) => {
                    let at = read.ranges.partition_point(|merged| merged.start <= range.start).checked_sub(1)?;
                    within(bytes, read.starts[at] + (range.start - read.ranges[at].start), range).map(Ok)
                }
            }
        };
        found().unwrap_or_else(|| Err(error!(Io, "the host gave fewer bytes than were asked for")))
    }
}
