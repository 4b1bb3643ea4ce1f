//! One dataset behind any number of handles.

use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::ops::Deref;

use super::{BatchDataset, ChunkedDataset, Context, IndexedDataset, Rows, StatefulDataset};
use crate::{
    Result,
    tensor::{Item, Sample},
};

/// A cloneable handle to one dataset, which is never copied for a worker. It adds no lock.
///
/// Give one clone to a loader and keep another, to reach the dataset while it loads.
pub struct SharedDataset<D>(Arc<D>);

/// Puts `dataset` behind a [`SharedDataset`].
pub fn make_shared_dataset<D>(dataset: D) -> SharedDataset<D> {
    SharedDataset(Arc::new(dataset))
}

impl<D> Clone for SharedDataset<D> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<D> Deref for SharedDataset<D> {
    type Target = D;

    fn deref(&self) -> &D {
        &self.0
    }
}

impl<D: IndexedDataset> IndexedDataset for SharedDataset<D> {
    fn len(&self) -> u64 {
        self.0.len()
    }

    fn get(&self, index: u64, context: &mut Context<'_>) -> Result<Sample> {
        self.0.get(index, context)
    }
}

impl<D: BatchDataset> BatchDataset for SharedDataset<D> {
    fn len(&self) -> u64 {
        self.0.len()
    }

    fn get_batch(&self, indices: &[u64], context: &mut Context<'_>) -> Result<Box<dyn Item>> {
        self.0.get_batch(indices, context)
    }

    fn can_copy(&self) -> bool {
        self.0.can_copy()
    }
}

impl<D: StatefulDataset> StatefulDataset for SharedDataset<D> {
    fn get_batch(&self, size: usize, context: &mut Context<'_>) -> Result<Option<Rows>> {
        self.0.get_batch(size, context)
    }

    fn reset(&self, epoch: u64) -> Result<()> {
        self.0.reset(epoch)
    }

    fn is_resumable(&self) -> bool {
        self.0.is_resumable()
    }

    fn save(&self) -> Result<Vec<u8>> {
        self.0.save()
    }

    fn load(&self, state: &[u8]) -> Result<()> {
        self.0.load(state)
    }

    fn whole_batches(&self) -> Option<bool> {
        self.0.whole_batches()
    }

    fn finish(&self, item: Box<dyn Item>, context: &mut Context<'_>) -> Result<Box<dyn Item>> {
        self.0.finish(item, context)
    }
}

impl<D: ChunkedDataset> ChunkedDataset for SharedDataset<D> {
    fn load(&self, chunk: u64, context: &mut Context<'_>) -> Result<Vec<Sample>> {
        self.0.load(chunk, context)
    }
}
