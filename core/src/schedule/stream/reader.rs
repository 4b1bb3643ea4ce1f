//! One run while it is being read: the records that have come, and the task that brings more.

use alloc::{boxed::Box, collections::VecDeque, string::ToString, sync::Arc, vec::Vec};

use super::{
    deal::{Deal, Run},
    place::Sequel,
};
use crate::{
    Error, Result,
    dataset::{Bookmark, SHARD_SPAN, ShardReader, StreamSource, Supply},
    error,
    file::Want,
    schedule::{Chunk, Stored, Work},
};

/// Indexed data gives so many records at a time.
const INDICES_AT_ONCE: usize = 1024;

/// One record of a run.
pub(crate) struct Entry {
    pub at: Bookmark,
    /// Within its source.
    pub index: u64,
    pub bytes: u64,
    pub stored: Stored,
}

/// The reading of a shard, as it goes from task to task.
pub struct ShardTask {
    pub(crate) source: usize,
    pub(crate) run: Run,
    /// `None` until a worker has opened it.
    pub(crate) reader: Option<Box<dyn ShardReader>>,
    /// The number of the record that the reader gives next.
    pub(crate) next: u64,
    pub(crate) want: Option<Want>,
    pub(crate) read_bytes: u64,
}

/// What one task has read of a shard.
pub struct Block {
    pub(crate) entries: Vec<Entry>,
    /// `None` at the run's end.
    pub(crate) rest: Result<Option<Box<ShardTask>>>,
}

enum State {
    /// It holds the task, unless the shard has yet to be opened.
    Idle(Option<Box<ShardTask>>),
    Busy,
    /// Nothing follows the records that have come but this.
    Ended(Sequel),
    /// The shard could not be read, which says nothing about its records.
    Stalled(Error),
}

pub(super) struct Reader {
    /// Tells its tasks from those of the source's other readers.
    pub id: u64,
    pub run: Run,
    /// Where the first record lies that has not been taken, or a place before that.
    pub next: Bookmark,
    entries: VecDeque<Entry>,
    /// Of those entries.
    pub bytes: u64,
    state: State,
    /// The record at which it last stalled.
    stalled_at: Option<u64>,
    /// Why it has ended early, and the same with what that leaves out.
    damage: Option<(Error, Error)>,
}

impl Reader {
    pub fn new(id: u64, run: Run) -> Self {
        let (next, entries) = (run.from, VecDeque::new());
        Self { id, run, next, entries, bytes: 0, state: State::Idle(None), stalled_at: None, damage: None }
    }

    /// Whether it must be read before it is known what [`pop`](Self::pop) gives, and what follows that.
    ///
    /// The last record must be known for the last when it is taken, or windows would depend on where reads happen to end.
    pub fn is_short(&self) -> bool {
        self.entries.len() < 2 && !matches!(self.state, State::Ended(_))
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.state, State::Busy)
    }

    pub fn pop(&mut self) -> Option<Entry> {
        let entry = self.entries.pop_front()?;
        self.bytes -= entry.bytes;
        // With no later record at hand, reading would have to go on from this one, which is then left out.
        self.next = self.entries.front().map_or(entry.at, |next| next.at);
        if self.entries.is_empty() && !matches!(self.state, State::Ended(_)) {
            self.run = self.run.from(entry.at);
            self.run.delivered.insert(0, entry.at.record);
        }
        Some(entry)
    }

    /// Says where the record after those that have been taken lies, as a checkpoint knows.
    pub fn stand_at(&mut self, next: Bookmark) {
        (self.run, self.next) = (self.run.from(next), next);
    }

    /// What follows the records that have been taken.
    pub fn sequel(&self) -> Sequel {
        match &self.state {
            State::Ended(sequel) if self.entries.is_empty() => sequel.clone(),
            _ => Sequel::More(self.next),
        }
    }

    /// The task that reads on, unless there is nothing to do or one is under way. `number` is its source's.
    pub fn task(&mut self, (number, source): (usize, &StreamSource), deal: &Deal, read_bytes: u64) -> Option<Work> {
        let State::Idle(task) = &mut self.state else { return None };
        let Run { pass, shard, .. } = self.run;
        let work = match source.supply {
            Supply::Indices(_) => return None,
            Supply::Chunks => Work::Load {
                seed: deal.seed,
                epoch: deal.epoch.unwrap_or(pass),
                pass: deal.pass_id(pass),
                branch: source.first_branch,
                chunk: shard,
            },
            Supply::Files(_) => {
                let mut task = task.take().unwrap_or_else(|| {
                    let (run, next) = (self.run.from(self.next), self.next.record);
                    Box::new(ShardTask { source: number, run, reader: None, next, want: None, read_bytes })
                });
                task.read_bytes = read_bytes;
                Work::Read(task)
            }
        };
        self.state = State::Busy;
        Some(work)
    }

    /// The number of the first record that has yet to come.
    fn first_unread(&self) -> u64 {
        self.entries.back().map_or(self.next.record, |last| last.at.record + 1)
    }

    /// Indexed data needs no task, since its records are only numbers.
    pub fn count_on(&mut self, source: &StreamSource, deal: &Deal) {
        let (&Supply::Indices(len), true) = (&source.supply, self.is_short()) else { return };
        let numbers = self.run.numbers_from(self.first_unread()).take_while(|&number| number < len);
        let (numbers, order) = (numbers.take(INDICES_AT_ONCE).collect::<Vec<_>>(), deal.order(self.run.pass, len));
        let mut indices = numbers.clone();
        order.into_iter().for_each(|order| order.apply(&mut indices));
        if numbers.len() < INDICES_AT_ONCE {
            self.state = State::Ended(Sequel::End);
        }
        let entry =
            |(record, index)| Entry { at: Bookmark { record, offset: 0 }, index, bytes: 0, stored: Stored::Indexed };
        self.entries.extend(numbers.into_iter().zip(indices).map(entry));
    }

    /// Moves this run's samples out of a chunk of the user's.
    pub fn block_of(&self, chunk: &mut Chunk) -> Block {
        let len = chunk.samples.len() as u64;
        let entry = |record: u64| {
            let sample = chunk.samples[record as usize].take()?;
            let (at, index) = (Bookmark { record, offset: 0 }, self.run.shard * SHARD_SPAN + record);
            Some(Entry { at, index, bytes: sample.bytes() as u64, stored: Stored::Sample(Arc::new(sample)) })
        };
        let numbers = self.run.numbers_from(self.next.record).take_while(|&number| number < len);
        Block { entries: numbers.filter_map(entry).collect(), rest: Ok(None) }
    }

    /// Takes in a task's outcome.
    pub fn receive(&mut self, Block { entries, rest }: Block) {
        self.bytes += entries.iter().map(|entry| entry.bytes).sum::<u64>();
        self.entries.extend(entries);
        self.state = match rest {
            Ok(Some(task)) => State::Idle(Some(task)),
            Ok(None) => State::Ended(Sequel::End),
            Err(error) if error.kind().is_skippable() => {
                let report = left_out(error.clone(), self.first_unread());
                let sequel = Sequel::Damage(report.message().to_string());
                self.damage = Some((error, report));
                State::Ended(sequel)
            }
            Err(error) => State::Stalled(error),
        };
    }

    /// The error behind its [`Sequel::Damage`], with its cause.
    pub fn into_damage(self) -> Option<Error> {
        Some(self.damage?.1)
    }

    /// Says that the shard has ended before the records that a checkpoint knows of.
    pub fn miss_records(&mut self) {
        if matches!(self.state, State::Ended(_)) {
            self.state = State::Stalled(match self.damage.take() {
                Some((error, _)) => {
                    error.followed_by(format_args!("it could be read further when the checkpoint was saved"))
                }
                None => error!(Checkpoint, "it has fewer records than when the checkpoint was saved"),
            });
        }
    }

    /// The error that keeps it from going on.
    pub fn stall(&self) -> Option<Error> {
        let State::Stalled(error) = &self.state else { return None };
        let is_again = self.stalled_at == Some(self.next.record);
        Some(if is_again { left_out(error.clone(), self.first_unread()) } else { error.clone() })
    }

    /// Goes on after the consumer has had its [`stall`](Self::stall). The shard gets one more try from the same record,
    /// and after that the rest of it is given up, which is what this says.
    pub fn go_on(&mut self) -> bool {
        let gives_up = self.stalled_at.replace(self.next.record) == Some(self.next.record);
        if gives_up {
            self.state = State::Ended(Sequel::End);
        } else {
            (self.state, self.bytes) = (State::Idle(None), 0);
            self.entries.clear();
        }
        gives_up
    }
}

fn left_out(error: Error, first: u64) -> Error {
    match first {
        0 => error.followed_by(format_args!("all its records are left out")),
        _ => error.followed_by(format_args!("its records from number {first} on are left out")),
    }
}
