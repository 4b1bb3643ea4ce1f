//! The tasks of a stream: reading on in a shard, previewing records, and making rows of the records that were drawn.

use alloc::{boxed::Box, sync::Arc, vec::Vec};

use super::{
    Need,
    padding::Layout,
    pending::Unfinished,
    run::{Run, later, misrouted},
};
use crate::{
    Result,
    dataset::{Aim, Bookmark, Document, Finding, Route, RowState, SHARD_SPAN, Supply, has_no_length},
    ensure, error,
    file::{Reads, Want},
    schedule::{Block, Drawn, Entry, Outcome, ShardTask, Stored},
    tensor::{Field, Sample, Shape, Value},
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

    /// The state in which each of `rows` begins, and `reads` with their records.
    pub(super) fn begin_rows(&self, rows: Vec<Drawn>, reads: Reads, route: Route<'_>) -> (Vec<RowState>, Reads) {
        let (mut states, mut records) = (Vec::with_capacity(rows.len()), Vec::new());
        for Drawn { source, index, stored, .. } in rows {
            let (source, (branch, row)) =
                (self.dataset.streams().map(|streams| &streams.sources[source]), route.locate(index));
            states.push(match (stored, source.and_then(|source| source.files())) {
                (Stored::Record(record), Some(files)) => {
                    let misfit = record.misfit.clone().filter(|_| !self.dataset.branch(branch).is_selected);
                    let state =
                        misfit.map_or(RowState::Unread, |error| RowState::Done(Err(record.blame(files, error))));
                    records.push((files, row, record));
                    state
                }
                // The window keeps its own until the previews are through with it.
                (Stored::Sample(sample), _) => {
                    RowState::before(0, Arc::try_unwrap(sample).or_else(|shared| shared.duplicate()))
                }
                (Stored::Packed(pieces), _)
                    if let Some(packing) = source.and_then(|source| source.packing.as_ref()) =>
                {
                    RowState::before(0, packing.row(&pieces))
                }
                (Stored::Failed(error), _) => RowState::Done(Err(error)),
                _ => RowState::Unread,
            });
        }
        (states, reads.with_records(records.into_iter()))
    }

    /// What the preview `number` makes of rows that have been through its branches.
    pub(super) fn findings(&self, states: Vec<RowState>, number: usize) -> Outcome {
        let finding = |state: RowState| match (state, &self.dataset.previews()[number].aim) {
            (RowState::Done(Ok(Sample::Fields(fields))), aim) => match aim {
                Aim::Filter(matches) => matches.test(&fields[0], None).map(Finding::Kept),
                Aim::Pack => Document::new(&fields).map(|document| Finding::Document(Arc::new(document))),
                Aim::Bucket => self.padded_shape(&fields[0]).map(|shape| Finding::Shape(Box::new(shape))),
            },
            (RowState::Done(Err(error)), _) => Err(error),
            _ => Err(error!(Crashed, "a preview was abandoned")),
        };
        Outcome::Previewed(states.into_iter().map(finding).collect())
    }

    /// The shape that the field of a bucket would have in a batch of its own. That of text counts its characters.
    fn padded_shape(&self, Field { name, value }: &Field) -> Result<Shape> {
        let options = self.runner.options();
        let shape: Shape = match (value, options.pad.iter().find(|pad| *pad.field == **name)) {
            (Value::Tensor(tensor), _) if tensor.shape().is_empty() => return Err(has_no_length(name)),
            (Value::Tensor(tensor), Some(pad)) => Layout::new(pad, &[tensor.into()], &[0])?.shape,
            (Value::Tensor(tensor), None) => tensor.shape().iter().copied().collect(),
            (Value::Text(strings), _) => [strings[0].chars().count()].into(),
            (Value::Item(_), _) => return Err(has_no_length(name)),
        };
        let elements = shape.iter().fold(1u64, |count, &axis| count.saturating_mul(axis as u64));
        let most = options.bucket.as_ref().and_then(|bucket| bucket.max_elements).unwrap_or(u64::MAX);
        ensure!(
            elements <= most,
            InvalidData,
            [max_elements],
            "\"{name}\" has {elements} elements, which is more than bucket's {max_elements} of {most} even by itself"
        );
        Ok(shape)
    }
}
