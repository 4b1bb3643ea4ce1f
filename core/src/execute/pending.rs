//! Work that is under way between two tasks, and what it needs next.

use alloc::{boxed::Box, vec::Vec};

use super::Part;
use crate::{
    dataset::ChunkSupply,
    file::Reads,
    schedule::{Continuation, Lane, Request, ShardTask, Work},
    tensor::Buffer,
};

/// What must happen before some work can go on. The host meets each need but the first on the caller's thread, and then
/// gives the task to [`Runner::run`](super::Runner::run).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Nothing but a thread.
    Thread,
    /// Fill in its [`reads`](Pending::reads).
    Fetch,
    /// Carry its [request](super::transport::Transport::request) to a worker, and [give](Pending::set_answer) it the answer.
    Send,
    /// Have a worker get its part's [waiting rows](Part::waiting_rows) from a module, and take them through any built-in
    /// stages that follow it.
    Module {
        /// The branch that has the module.
        branch: usize,
        /// The follower that it is, unless it is the branch's source.
        follower: Option<usize>,
    },
    /// Call the closures that its part's [waiting rows](Part::waiting_rows) have come to.
    Closures,
}

/// A batch whose files have yet to be fetched.
pub(super) struct Unopened {
    pub request: Request,
    pub indices: Vec<u64>,
    pub reads: Reads,
}

/// A chunk whose files the loader reads.
pub(super) struct ChunkLoad {
    pub seed: u64,
    pub epoch: u64,
    pub chunk: u64,
    pub supply: ChunkSupply,
}

pub(super) enum Unfinished {
    Batch(Unopened),
    Part(Part),
    Chunk(ChunkLoad),
    /// A stream's reader, and the read that it waits for.
    Shard(Box<ShardTask>, Reads),
}

/// The state within [`Work::Continue`].
pub struct Pending {
    pub(super) need: Need,
    pub(super) work: Unfinished,
    /// What a worker has answered for [`Need::Send`].
    pub(super) answer: Option<Buffer>,
}

impl Pending {
    /// The state of `work`, if that continues an earlier task.
    pub fn of(work: &mut Work) -> Option<&mut Self> {
        if let Work::Continue(continuation) = work { continuation.state.downcast_mut() } else { None }
    }

    /// What it needs now.
    pub fn need(&self) -> Need {
        self.need
    }

    /// What it needs from files, for [`Need::Fetch`].
    pub fn reads(&mut self) -> Option<&mut Reads> {
        match &mut self.work {
            Unfinished::Batch(Unopened { reads, .. })
            | Unfinished::Chunk(ChunkLoad { supply: ChunkSupply { reads, .. }, .. })
            | Unfinished::Shard(_, reads) => Some(reads),
            Unfinished::Part(_) => None,
        }
    }

    /// Its rows, if it makes some.
    pub fn part(&mut self) -> Option<&mut Part> {
        if let Unfinished::Part(part) = &mut self.work { Some(part) } else { None }
    }

    /// See [`Need::Send`].
    pub fn set_answer(&mut self, answer: Buffer) {
        self.answer = Some(answer);
    }

    /// For the scheduler to queue.
    pub(super) fn into_continuation(self, fetched_bytes: Option<u64>) -> Continuation {
        let rows = match &self.work {
            Unfinished::Batch(batch) => batch.indices.len(),
            Unfinished::Part(part) => part.len(),
            Unfinished::Chunk(_) | Unfinished::Shard(..) => 0,
        };
        let lane = if self.need == Need::Thread { Lane::Worker } else { Lane::Caller };
        Continuation { lane, rows, fetched_bytes, state: Box::new(self) }
    }
}

impl Unfinished {
    pub fn needing(self, need: Need) -> Continuation {
        Pending { need, work: self, answer: None }.into_continuation(None)
    }
}
