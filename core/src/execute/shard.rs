//! The tasks of a stream: reading on in a shard, and making rows of the records that were drawn.

use alloc::{boxed::Box, sync::Arc, vec::Vec};

use super::{
    Need,
    pending::Unfinished,
    run::{Run, later, misrouted},
};
use crate::{
    Result,
    dataset::{Bookmark, RowState, SHARD_SPAN, Supply},
    error,
    file::{Reads, Want},
    schedule::{Block, Drawn, Entry, Outcome, ShardTask, Stored},
};

impl Run<'_> {
    /// Reads until it has some records, or has computed for a while. `fetched` is what the caller's thread has brought for it.
    pub(super) fn read_shard(&self, mut task: Box<ShardTask>, mut fetched: Option<Reads>) -> Result<Outcome> {
        let Some(Supply::Files(shards)) = self.dataset.streams().map(|streams| &streams.sources[task.source].supply)
        else {
            return Err(misrouted());
        };
        let mut entries = Vec::new();
        loop {
            let reads = fetched.take().or_else(|| Reads::of_want(shards.files(), task.want.take()?));
            let answer = match reads {
                Some(reads) if reads.await_caller() => {
                    return Ok(later(Unfinished::Shard(task, reads).needing(Need::Fetch)));
                }
                reads => reads.map(Reads::into_answer).transpose()?,
            };
            let ShardTask { run, reader, next, read_bytes, .. } = &mut *task;
            let reader = reader.get_or_insert_with(|| shards.clone().open(run.shard, run.from));
            let (records, want) = reader.resume(answer, *read_bytes);
            for ((offset, record), number) in records.into_iter().zip(*next..) {
                *next += 1;
                if run.has(number) && number < SHARD_SPAN {
                    let (at, index) = (Bookmark { record: number, offset }, run.shard * SHARD_SPAN + number);
                    entries.push(Entry { at, index, bytes: record.bytes(), stored: Stored::Record(Arc::new(record)) });
                }
            }
            let rest = match want {
                _ if run.numbers_from(*next).next().is_none() => Ok(None),
                _ if *next > SHARD_SPAN => Err(error!(Format, "it has more than the limit of {SHARD_SPAN} records")),
                Ok(Some(want)) => {
                    let goes_on =
                        entries.is_empty() && !matches!(want, Want::Pause) && !self.runner.is_cancelled(self.ticket);
                    task.want = Some(want);
                    if goes_on {
                        continue;
                    }
                    Ok(Some(task))
                }
                Ok(None) => Ok(None),
                Err(error) => Err(error),
            };
            return Ok(Outcome::Read(Block { entries, rest }));
        }
    }

    /// The state in which each of `rows` begins, and `reads` with their records. With `branch`, all are tested in that one.
    pub(super) fn begin_rows(&self, rows: Vec<Drawn>, reads: Reads, branch: Option<usize>) -> (Vec<RowState>, Reads) {
        let (mut states, mut records) = (Vec::with_capacity(rows.len()), Vec::new());
        for Drawn { source, index, stored, .. } in rows {
            let files = self.dataset.streams().and_then(|streams| streams.sources[source].files());
            let (own_branch, row) = self.dataset.locate(index);
            states.push(match (stored, files) {
                (Stored::Record(record), Some(files)) => {
                    let misfit = record
                        .misfit
                        .clone()
                        .filter(|_| !self.dataset.branch(branch.unwrap_or(own_branch)).is_selected);
                    let state =
                        misfit.map_or(RowState::Unread, |error| RowState::Done(Err(record.blame(files, error))));
                    records.push((files, row, record));
                    state
                }
                // The window keeps its own until a filter is through with it.
                (Stored::Sample(sample), _) => {
                    RowState::before(0, Arc::try_unwrap(sample).or_else(|shared| shared.duplicate()))
                }
                (Stored::Failed(error), _) => RowState::Done(Err(error)),
                _ => RowState::Unread,
            });
        }
        (states, reads.with_records(records.into_iter()))
    }
}
