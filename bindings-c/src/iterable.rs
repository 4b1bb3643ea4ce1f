//! An iterator as a stateful dataset, for Rust programs.

use std::{iter::Peekable, sync::Mutex};

use batchline_core::{
    Result,
    dataset::{Context, Dataset, Rows, StatefulDataset},
    tensor::Field,
};

use crate::host::lock;

struct Iterable<M, I: Iterator> {
    make: M,
    /// The present epoch's, once that has begun.
    iterator: Mutex<Option<Peekable<I>>>,
}

impl<M: Fn() -> I + Send + Sync, I: Iterator<Item = Result<Vec<Field>>> + Send> StatefulDataset for Iterable<M, I> {
    fn get_batch(&self, size: usize, _: &mut Context<'_>) -> Result<Option<Rows>> {
        let mut iterator = lock(&self.iterator);
        let iterator = iterator.get_or_insert_with(|| (self.make)().peekable());
        let Some(first) = iterator.next().transpose()? else { return Ok(None) };
        // An error waits for the next call, so that the samples before it are not lost.
        let others = std::iter::from_fn(|| iterator.next_if(Result::is_ok)?.ok()).take(size - 1);
        Ok(Some(Rows::Samples([first].into_iter().chain(others).map(Into::into).collect())))
    }

    fn reset(&self, _: u64) -> Result<()> {
        *lock(&self.iterator) = None;
        Ok(())
    }
}

/// A stateful dataset of the samples that `make`'s result gives. It is called anew for each epoch.
pub fn from_iterable<I>(make: impl Fn() -> I + Send + Sync + 'static) -> Dataset
where
    I: Iterator<Item = Result<Vec<Field>>> + Send + 'static,
{
    Dataset::stateful(Iterable { make, iterator: Mutex::new(None) })
}
