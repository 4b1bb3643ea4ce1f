//! The work that the scheduler hands out, and their results.

use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::any::Any;

use super::{Block, ShardTask, windows::Windows};
use crate::lock::SpinLock;
use crate::{
    Error, Result,
    dataset::{Finding, Piece, Rows},
    file::Record,
    sampler::{Order, Span},
    tensor::{Batch, Item, Sample},
};

/// Where a task can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// On any thread, through [`Runner::run`](crate::execute::Runner::run).
    Worker,
    /// In the host's own code on the caller's thread, possibly across many turns of its event loop.
    Caller,
}

/// Work, and the ticket with which its outcome is handed back.
pub struct Task {
    /// Identifies the task to the scheduler.
    pub ticket: Ticket,
    /// What to do.
    pub work: Work,
}

/// The right, and the duty, to hand back one outcome.
#[derive(Debug)]
#[must_use]
pub struct Ticket {
    pub(crate) key: TaskKey,
    pub(crate) lane: Lane,
    pub(crate) generation: u32,
    pub(crate) worker_id: Option<usize>,
    pub(crate) taken_ns: u64,
    pub(crate) rows: usize,
    /// Into how many parts to cut its batch, going by how long rows have taken.
    pub(crate) parts: usize,
    /// How many batches the workers can share out before the consumer wants this one: 1 if it is the next to be
    /// delivered, and else all that are in the ring.
    pub(crate) batches_at_hand: usize,
}

impl Ticket {
    /// Where the task must run.
    pub fn lane(&self) -> Lane {
        self.lane
    }

    /// Says when the work really began, for a task that waited in its worker's queue.
    pub fn began_at(&mut self, ns: u64) {
        self.taken_ns = ns;
    }

    /// The task is unwanted once the scheduler's generation differs from this.
    pub fn generation(&self) -> u32 {
        self.generation
    }
}

/// One source of a stream, in the epoch that it is read for. An endless stream has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SourceKey {
    pub number: usize,
    pub epoch: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TaskKey {
    Plan {
        epoch: u64,
    },
    Chunk {
        epoch: u64,
        share: usize,
    },
    Start,
    Pull {
        job: u64,
        size: usize,
    },
    /// A read for one of a source's readers.
    Shard {
        source: SourceKey,
        reader: u64,
    },
    /// A preview of `count` records of a window, from the place `first` on.
    Preview {
        source: SourceKey,
        window: u64,
        first: usize,
        count: usize,
    },
    Job(u64),
}

impl TaskKey {
    pub fn job(self) -> Option<u64> {
        match self {
            Self::Pull { job, .. } | Self::Job(job) => Some(job),
            _ => None,
        }
    }

    /// Tasks run in the order of this. Batches go by their age, and after them comes work that belongs to no batch yet.
    /// A stream's own work goes first, since the network would else stand idle for as long as the workers have batches.
    pub fn urgency(self) -> u64 {
        match self {
            Self::Shard { .. } | Self::Preview { .. } => 0,
            _ => self.job().map_or(u64::MAX, |job| job + 1),
        }
    }
}

/// What a task is to do. Each kind names the outcome that answers it; any may also end in [`Outcome::Failed`],
/// and making a batch or loading a chunk may end in [`Outcome::Continues`].
#[allow(missing_docs)]
pub enum Work {
    /// Work out an epoch's order: [`Outcome::Planned`].
    Plan { seed: u64, epoch: u64 },
    /// Load one chunk of a chunked dataset: [`Outcome::Loaded`]. Its randomness follows `pass`, which is the epoch unless the
    /// chunk is a stream's. `branch` has its source.
    Load { seed: u64, epoch: u64, pass: u64, branch: usize, chunk: u64 },
    /// Read on in a stream's shard: [`Outcome::Read`].
    Read(Box<ShardTask>),
    /// Prepare a stateful dataset for an epoch: [`Outcome::Started`].
    Start(Start),
    /// Ask a stateful dataset for `size` samples, and then for its state if `snapshot`: [`Outcome::Pulled`].
    Pull { seed: u64, epoch: u64, position: u64, size: usize, snapshot: bool },
    /// Make a batch: [`Outcome::Built`]. Or preview some of a stream's records: [`Outcome::Previewed`].
    Open(Request),
    /// Go on with what an earlier task left.
    Continue(Continuation),
}

/// Work that a task has left for later, or for another thread. The scheduler queues it without looking inside.
pub struct Continuation {
    pub(crate) lane: Lane,
    /// The rows that it makes.
    pub(crate) rows: usize,
    /// Set if the caller has just fetched for it, and then to the bytes that a batch holds for that.
    pub(crate) fetched_bytes: Option<u64>,
    pub(crate) state: Box<dyn Any + Send>,
}

/// The calls that begin a stateful dataset's epoch, in the order in which to make them.
pub struct Start {
    /// The state to load.
    pub load: Option<Arc<[u8]>>,
    /// Whether to reset.
    pub reset: bool,
    /// Whether to save.
    pub snapshot: bool,
    /// The epoch that begins.
    pub epoch: u64,
}

/// The order for one batch.
pub struct Request {
    pub(crate) seed: u64,
    pub(crate) epoch: u64,
    pub(crate) span: Span,
    pub(crate) input: Input,
    pub(crate) watch: Option<Watch>,
}

pub(crate) enum Input {
    Order(Order),
    Samples {
        indices: Vec<u64>,
        samples: Vec<Result<Sample>>,
    },
    Whole(Box<dyn Item>),
    /// Records of a stream, and the reports of damaged shards that go with them. With a `preview`, they make no batch.
    Drawn {
        rows: Vec<Drawn>,
        damage: Vec<Error>,
        preview: Option<usize>,
    },
}

impl Input {
    pub fn preview(&self) -> Option<usize> {
        if let Self::Drawn { preview, .. } = self { *preview } else { None }
    }
}

/// A record as a window holds it.
#[derive(Clone)]
pub(crate) enum Stored {
    /// It is a sample of indexed data, which its index is enough to find.
    Indexed,
    Record(Arc<Record>),
    /// The user's code has made it.
    Sample(Arc<Sample>),
    /// It is a row of these pieces of documents.
    Packed(Vec<Piece>),
    /// It has failed in a preview.
    Failed(Error),
}

/// A record that has been drawn from its window.
pub(crate) struct Drawn {
    pub source: usize,
    /// For a preview, it is within its source.
    pub index: u64,
    /// These stand in the places of the epoch and the position in its randomness.
    pub pass: u64,
    pub position: u64,
    pub stored: Stored,
}

/// The index of each row that is not finished yet, so that a timeout can name one.
#[derive(Clone, Default)]
pub(crate) struct Watch(Arc<SpinLock<Vec<Option<u64>>>>);

impl Watch {
    pub fn begin(&self, indices: &[u64]) {
        let rows = indices.iter().copied().map(Some).collect();
        *self.0.lock() = rows;
    }

    /// `index` is `None` for a row that is finished.
    pub fn set(&self, row: usize, index: Option<u64>) {
        self.0.lock()[row] = index;
    }

    pub fn awaited(&self) -> Option<u64> {
        self.0.lock().iter().copied().flatten().next()
    }
}

/// A stateful dataset's saved state, or why it could not be saved.
pub type Snapshot = Result<Arc<[u8]>>;

/// One epoch's order.
pub struct Plan(pub(crate) PlanKind);

pub(crate) enum PlanKind {
    Order(Order),
    Windows(Windows),
}

/// The samples of a loaded chunk.
pub struct Chunk {
    pub(crate) samples: Vec<Option<Sample>>,
    pub(crate) bytes: u64,
}

impl From<Vec<Sample>> for Chunk {
    fn from(samples: Vec<Sample>) -> Self {
        let bytes = samples.iter().map(|sample| sample.bytes() as u64).sum();
        Self { samples: samples.into_iter().map(Some).collect(), bytes }
    }
}

/// What came of a task. [`Work`] says which answers which.
#[allow(missing_docs)]
pub enum Outcome {
    Planned(Plan),
    Loaded(Chunk),
    Read(Block),
    Previewed(Vec<Result<Finding>>),
    Started(Option<Snapshot>),
    Pulled {
        rows: Result<Option<Rows>>,
        snapshot: Option<Snapshot>,
    },
    /// What is left to do, and whether the task has made its rows, so that its time tells how long rows take.
    Continues {
        rest: Vec<Continuation>,
        made_rows: bool,
    },
    Built {
        batch: Batch,
        bytes: u64,
    },
    Failed(Error),
}

impl From<Batch> for Outcome {
    fn from(batch: Batch) -> Self {
        Self::Built { bytes: batch.bytes() as u64, batch }
    }
}
