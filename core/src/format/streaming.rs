//! What the readers of streams share: their options, the first look at a shard, and carrying a future from thread to thread.

use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::{mem, pin::Pin};

use super::{Io, mailbox::Mailbox};
use crate::{
    ErrorKind, Result,
    dataset::{Bookmark, Column, Dataset, Mixing, ShardReader, Shards, Table},
    definition::definition,
    ensure,
    file::{Answer, Files, Record, Want},
    lock::SpinLock,
    schema::FieldSchema,
    step::Step,
};

/// The most bytes of one record.
pub(super) const MAX_RECORD_BYTES: u64 = 1 << 30;
/// The schema comes from the first shard, or if that is damaged or empty, from a later one among so many.
const MOST_SHARDS_TRIED: u64 = 8;
const FIRST_LOOK_READ_BYTES: u64 = 512 << 10;

definition! {
    /// Reads the files as a stream.
    pub struct StreamOptions as "stream" () {
        /// Reads the shards from front to back in bounded memory, and opens only the first beforehand. The dataset then has
        /// no length.
        stream: bool = false,
        /// The records of a stream that a shuffle mixes at once. Unset, windows grow from 4 MiB to 48 MiB or 65,536 records.
        window: Option<u64> = None,
        /// The shards of a stream that a shuffle has open at once. Unset, it is 8.
        interleave: Option<u64> = None,
    }
}

impl StreamOptions {
    /// `None` unless a stream is asked for. `preload` is the reader's other option.
    pub(super) fn mixing(&self, preload: Option<bool>) -> Result<Option<Mixing>> {
        let Self { stream, window, interleave } = *self;
        ensure!(
            stream || window.or(interleave).is_none(),
            InvalidOption,
            "window and interleave need the option stream"
        );
        ensure!(
            !(stream && preload == Some(true)),
            InvalidOption,
            "a stream is never held in memory: give stream or preload, not both"
        );
        Ok(stream.then_some(Mixing { window, interleave }))
    }
}

/// What `look` finds in the first of `shard_count` shards that has something to show. Damage is reported again when the
/// stream comes to that shard.
pub(super) async fn first_look<T>(io: &Io, shard_count: u64, look: impl AsyncFn(u64) -> Result<T>) -> Result<T> {
    ensure!(shard_count > 0, InvalidOption, "a reader needs at least one file");
    io.mailbox.set_read_bytes(FIRST_LOOK_READ_BYTES);
    let mut found = look(0).await;
    for shard in 1..shard_count.min(MOST_SHARDS_TRIED) {
        if found.as_ref().is_err_and(|error| error.kind() == ErrorKind::Format) {
            found = look(shard).await.or(found);
        }
    }
    found
}

/// What a format's future is given for one shard.
pub(super) struct Shard {
    pub files: Arc<Files>,
    pub number: u64,
    pub from: Bookmark,
    pub mailbox: Mailbox,
    records: SpinLock<Vec<(u64, Record)>>,
}

impl Shard {
    /// Hands over the next record, which starts at `offset`.
    pub fn give(&self, offset: u64, record: Record) {
        self.records.lock().push((offset, record));
    }
}

pub(super) type ShardReading = Pin<Box<dyn Future<Output = Result<()>> + Send>>;

/// A format whose shards can be read from front to back.
pub(super) trait ShardFormat: Send + Sync + 'static {
    /// See [`Shards::file_of`].
    fn file_of(&self, shard: u64) -> usize {
        shard as usize
    }

    /// Gives each record of `shard` in turn.
    fn read(self: Arc<Self>, shard: Arc<Shard>) -> ShardReading;
}

struct Streamed {
    files: Arc<Files>,
    format: Arc<dyn ShardFormat>,
}

impl Shards for Streamed {
    fn files(&self) -> &Arc<Files> {
        &self.files
    }

    fn file_of(&self, shard: u64) -> usize {
        self.format.file_of(shard)
    }

    fn open(self: Arc<Self>, number: u64, from: Bookmark) -> Box<dyn ShardReader> {
        let (mailbox, records) = Default::default();
        let shard = Arc::new(Shard { files: self.files.clone(), number, from, mailbox, records });
        Box::new(Polled { reading: self.format.clone().read(shard.clone()), shard })
    }
}

struct Polled {
    shard: Arc<Shard>,
    reading: ShardReading,
}

impl ShardReader for Polled {
    fn resume(&mut self, answer: Option<Answer>, read_bytes: u64) -> (Vec<(u64, Record)>, Result<Option<Want>>) {
        self.shard.mailbox.set_read_bytes(read_bytes);
        let want = match self.shard.mailbox.resume(self.reading.as_mut(), answer) {
            Ok(ended) => ended.map(|()| None),
            Err(want) => Ok(Some(want)),
        };
        (mem::take(&mut *self.shard.records.lock()), want)
    }
}

/// The stream of `shard_count` shards in `format`. Each of its records' `fields` has how it is stored, and any step that decodes it.
pub(super) fn dataset_of(
    io: Io,
    format: Arc<dyn ShardFormat>,
    (shard_count, mixing): (u64, Mixing),
    fields: Vec<(FieldSchema, Option<Step>)>,
) -> Result<Dataset> {
    let (summary, files) = (io.summary(if shard_count == 1 { io.files.len() } else { 1 }), io.into_files());
    let column = |(at, (stored, decode)): (usize, (FieldSchema, Option<Step>))| {
        decode.into_iter().fold(Column::of_records(stored, &files, at), Column::decoded_by)
    };
    let table = Table::new(fields.into_iter().enumerate().map(column).collect())?;
    Ok(Dataset::from_shards(Arc::new(Streamed { files, format }), shard_count, mixing, table)?.read_from(summary))
}
