//! The pieces of work that the scheduler hands out, and their results.

use alloc::{boxed::Box, sync::Arc, vec::Vec};

use spin::mutex::SpinMutex;

use super::{Part, windows::Windows};
use crate::{
    Error, Result,
    dataset::Rows,
    file::Reads,
    sampler::{Order, Span},
    tensor::{Batch, Buffer, Item, Sample},
};

/// Where a task can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// On any thread, through [`Runner::run`](super::Runner::run).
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
    pub(crate) subject: Subject,
    pub(crate) lane: Lane,
    pub(crate) generation: u32,
    pub(crate) seat: Option<usize>,
    pub(crate) taken_ns: u64,
    pub(crate) rows: usize,
}

impl Ticket {
    /// Where the task must run.
    pub fn lane(&self) -> Lane {
        self.lane
    }

    /// Says when the work really began, for a task that waited in a helper's queue.
    pub fn began_at(&mut self, ns: u64) {
        self.taken_ns = ns;
    }

    /// The task is unwanted once the scheduler's generation differs from this.
    pub fn generation(&self) -> u32 {
        self.generation
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    Plan { epoch: u64 },
    Unit { epoch: u64, piece: usize },
    Start,
    Pull { job: u64, size: usize },
    Job(u64),
}

impl Subject {
    pub fn job(self) -> Option<u64> {
        match self {
            Self::Pull { job, .. } | Self::Job(job) => Some(job),
            Self::Plan { .. } | Self::Unit { .. } | Self::Start => None,
        }
    }
}

/// What a task is to do. Each kind names the outcome that answers it; any may also end in [`Outcome::Failed`].
#[allow(missing_docs)]
pub enum Work {
    /// Work out an epoch's order: [`Outcome::Planned`].
    Plan { seed: u64, epoch: u64 },
    /// Load one unit of a chunked dataset: [`Outcome::Loaded`]. If the caller has a share in it, [`Outcome::Next`].
    Load { seed: u64, epoch: u64, unit: u64, reads: Option<Reads>, answer: Option<Buffer> },
    /// Prepare a stateful dataset for an epoch: [`Outcome::Started`].
    Start(Start),
    /// Ask a stateful dataset for `size` samples, and then for its state if `snapshot`: [`Outcome::Pulled`].
    Pull { seed: u64, epoch: u64, position: u64, size: usize, snapshot: bool },
    /// Make a batch, or cut it into parts: [`Outcome::Built`] or [`Outcome::Parts`]. If the caller must fetch
    /// its bytes first, [`Outcome::Next`].
    Open(Request),
    /// Make some of a batch's rows. The last part to finish gives [`Outcome::Built`], the others [`Outcome::Parts`].
    Part(Box<Part>),
    /// Fill in this work's [`reads`](Self::reads), and then run it: [`Outcome::Next`].
    Fetch(Box<Work>),
    /// Have a helper answer this work's [`parcel`](super::Runner::parcel), give it that [`answer`](Self::answer), and
    /// then run it: [`Outcome::Next`].
    Send(Box<Work>),
}

impl Work {
    /// What it needs from files, once that is known.
    pub fn reads(&mut self) -> Option<&mut Reads> {
        match self {
            Self::Open(Request { input: Input::Fetched { reads, .. }, .. }) => Some(reads),
            Self::Load { reads, .. } => reads.as_mut(),
            Self::Fetch(work) => work.reads(),
            _ => None,
        }
    }

    /// Where a helper's answer goes.
    pub fn answer(&mut self) -> Option<&mut Option<Buffer>> {
        match self {
            Self::Part(part) => Some(&mut part.answer),
            Self::Load { answer, .. } => Some(answer),
            Self::Send(work) => work.answer(),
            _ => None,
        }
    }

    /// Where the host's memory goes that a helper has filled, if the runner [has](super::Runner::has_outside) such fields.
    pub fn piece(&mut self) -> Option<&mut Option<Box<dyn Item>>> {
        match self {
            Self::Part(part) => Some(&mut part.piece),
            Self::Send(work) => work.piece(),
            _ => None,
        }
    }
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
    /// How many parts to cut it into.
    pub(crate) parts: usize,
    pub(crate) watch: Option<Watch>,
}

pub(crate) enum Input {
    Order(Order),
    Samples { indices: Vec<u64>, samples: Vec<Result<Sample>> },
    Whole(Box<dyn Item>),
    Fetched { indices: Vec<u64>, reads: Reads },
}

/// The index of each row that is not finished yet, so that a timeout can name one.
#[derive(Clone, Default)]
pub(crate) struct Watch(Arc<SpinMutex<Vec<Option<u64>>>>);

impl Watch {
    pub fn begin(&self, indices: &[u64]) {
        let rows = indices.iter().copied().map(Some).collect();
        *self.0.lock() = rows;
    }

    pub fn finish(&self, row: usize) {
        self.0.lock()[row] = None;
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

/// The samples of a loaded unit.
pub struct Unit {
    pub(crate) samples: Vec<Option<Sample>>,
    pub(crate) bytes: u64,
}

impl From<Vec<Sample>> for Unit {
    fn from(samples: Vec<Sample>) -> Self {
        let bytes = samples.iter().map(|sample| sample.bytes() as u64).sum();
        Self { samples: samples.into_iter().map(Some).collect(), bytes }
    }
}

/// What came of a task. [`Work`] says which answers which.
#[allow(missing_docs)]
pub enum Outcome {
    Planned(Plan),
    Loaded(Unit),
    Started(Option<Snapshot>),
    Pulled { rows: Result<Option<Rows>>, snapshot: Option<Snapshot> },
    Parts(Vec<Part>),
    Next(Box<Work>),
    Built { batch: Batch, bytes: u64 },
    Failed(Error),
}

impl From<Batch> for Outcome {
    fn from(batch: Batch) -> Self {
        Self::Built { bytes: batch.bytes() as u64, batch }
    }
}
