//! The traits that a dataset or a stage of the user's implements.

use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::sync::atomic::{AtomicU32, Ordering};

use super::Lookups;
use crate::{
    Result, error,
    random::Random,
    tensor::{Field, Item, Sample},
};

/// Tells whether a loader has moved on since some work was handed out.
#[derive(Clone, Copy)]
pub(crate) struct Cancellation<'a> {
    pub current: &'a AtomicU32,
    pub generation: u32,
}

impl Cancellation<'_> {
    pub fn is_cancelled(&self) -> bool {
        self.current.load(Ordering::Relaxed) != self.generation
    }
}

/// What a callback is told about its call.
pub struct Context<'a> {
    /// The epoch that the result is for.
    pub epoch: u64,
    /// The sample's index in the dataset that this code was given to, whatever was made of that one later. A call that
    /// gives several samples has its chunk's number, or the first one's index or position.
    pub index: u64,
    /// Which of the loader's workers calls. Two calls at once never share a number.
    pub worker: usize,
    /// Draw only from this, and the result is the same on every host and with any number of workers.
    pub random: Random,
    pub(crate) cancellation: Option<Cancellation<'a>>,
    /// Those of its loader.
    pub(crate) lookups: Option<&'a Lookups>,
}

impl Context<'_> {
    /// For a call outside any loader.
    pub fn new(epoch: u64, random: Random) -> Self {
        Self { epoch, index: 0, worker: 0, random, cancellation: None, lookups: None }
    }

    /// Whether the result is no longer wanted, since the loader closed or left the epoch.
    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_some_and(|cancellation| cancellation.is_cancelled())
    }
}

/// Gives the sample at any index. Workers call it at the same time.
pub trait IndexedDataset: Send + Sync {
    /// The number of samples.
    fn len(&self) -> u64;

    /// One sample.
    fn get(&self, index: u64, context: &mut Context<'_>) -> Result<Sample>;

    /// A copy for one worker's sole use, or `None` to let the workers share this one.
    fn for_worker(&self) -> Result<Option<Arc<dyn IndexedDataset>>> {
        Ok(None)
    }
}

/// Gives a whole batch, of a type of its own, for a list of indices.
pub trait BatchDataset: Send + Sync {
    /// The number of samples.
    fn len(&self) -> u64;

    /// One batch.
    fn get_batch(&self, indices: &[u64], context: &mut Context<'_>) -> Result<Box<dyn Item>>;

    /// Whether its batches implement [`Item::duplicate`].
    fn can_copy(&self) -> bool {
        false
    }

    /// A copy for one worker's sole use, or `None` to let the workers share this one.
    fn for_worker(&self) -> Result<Option<Arc<dyn BatchDataset>>> {
        Ok(None)
    }
}

/// A stateful dataset's answer.
#[derive(Debug)]
pub enum Rows {
    /// At least one sample, for the stages and the stacking.
    Samples(Vec<Sample>),
    /// A whole batch of the dataset's own type.
    Whole {
        /// The batch.
        item: Box<dyn Item>,
        /// The samples in it.
        size: usize,
    },
}

impl Rows {
    /// The number of samples.
    pub fn len(&self) -> usize {
        match self {
            Self::Samples(samples) => samples.len(),
            Self::Whole { size, .. } => *size,
        }
    }
}

/// A stream that decides its own content and end. All workers share one.
///
/// With `enforce_ordering` its calls are made one at a time. Without it they overlap, and it guards itself.
pub trait StatefulDataset: Send + Sync {
    /// The next `size` samples or so, or `None` at the epoch's end.
    fn get_batch(&self, size: usize, context: &mut Context<'_>) -> Result<Option<Rows>>;

    /// Starts an epoch. No other call is running.
    fn reset(&self, _epoch: u64) -> Result<()> {
        Ok(())
    }

    /// Whether it implements [`save`](Self::save) and [`load`](Self::load).
    fn is_resumable(&self) -> bool {
        false
    }

    /// Its present state. Prefetch runs ahead of any checkpoint, so this is called after every batch.
    fn save(&self) -> Result<Vec<u8>> {
        Err(error!(Checkpoint, "the dataset has no save hook"))
    }

    /// Returns to a saved state. No other call is running.
    fn load(&self, _state: &[u8]) -> Result<()> {
        Err(error!(Checkpoint, "the dataset has no load hook"))
    }

    /// `Some` if it answers with [`Rows::Whole`], and then whether those items implement [`Item::duplicate`].
    fn whole_batches(&self) -> Option<bool> {
        None
    }

    /// The work on a whole batch that need not wait its turn in the stream. Workers call it at the same time.
    fn finish(&self, item: Box<dyn Item>, _context: &mut Context<'_>) -> Result<Box<dyn Item>> {
        Ok(item)
    }
}

/// Gives its samples a chunk at a time: a shard, say, or the patches of a volume. Workers call it at the same time.
pub trait ChunkedDataset: Send + Sync {
    /// All the samples of `chunk`, as many as was stated for it.
    fn load(&self, chunk: u64, context: &mut Context<'_>) -> Result<Vec<Sample>>;
}

/// Changes each sample. Workers call it at the same time.
pub trait Stage: Send + Sync {
    /// Changes one sample.
    fn apply(&self, fields: &mut Vec<Field>, context: &mut Context<'_>) -> Result<()>;
}

impl<F: Fn(&mut Vec<Field>, &mut Context<'_>) -> Result<()> + Send + Sync> Stage for F {
    fn apply(&self, fields: &mut Vec<Field>, context: &mut Context<'_>) -> Result<()> {
        self(fields, context)
    }
}
