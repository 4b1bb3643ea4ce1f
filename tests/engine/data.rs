//! Datasets for the tests.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::SeqCst},
};

use batchline_core::{
    Error, ErrorKind, Result,
    dataset::{ChunkedDataset, Column, Context, Dataset, IndexedDataset, Rows, StatefulDataset, Table},
    error,
    tensor::{Batch, Element, Field, Sample, Tensor},
};

/// The field `i` holds `number`, and `r` a draw.
pub fn sample(number: u64, context: &mut Context<'_>) -> Sample {
    let (i, r) = (Tensor::from_slice(&[number], &[]), Tensor::from_slice(&[context.random.fraction()], &[]));
    vec![Field::new("i", i.unwrap()), Field::new("r", r.unwrap())].into()
}

pub fn values<T: Element>(batch: &Batch, name: &str) -> Vec<T> {
    batch.tensor(name).map_or(Vec::new(), |tensor| tensor.values().unwrap().to_vec())
}

pub fn array<T: Element>(name: &str, values: &[T], shape: &[usize]) -> Dataset {
    let column = Column::new(name, Tensor::from_slice(values, shape).unwrap()).unwrap();
    Dataset::from_table(Table::new(vec![column]).unwrap()).unwrap()
}

/// Sample i is the number i, in the field `i`.
pub fn numbers(len: u64) -> Dataset {
    array("i", &(0..len).collect::<Vec<_>>(), &[len as usize])
}

pub fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

pub fn range(len: u64) -> Vec<u64> {
    (0..len).collect()
}

pub fn fail_if(fails: bool) -> Result<()> {
    if fails { Err(error!(Callback, "it broke")) } else { Ok(()) }
}

#[track_caller]
pub fn assert_error<T>(result: Result<T>, kind: ErrorKind, words: &str) -> Error {
    let Err(error) = result else { panic!("no error, where one should say \"{words}\"") };
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?} should say \"{words}\"");
    error
}

struct Made<F>(u64, F);

impl<F: Fn(u64, &mut Context<'_>) -> Result<Sample> + Send + Sync> IndexedDataset for Made<F> {
    fn len(&self) -> u64 {
        self.0
    }

    fn get(&self, index: u64, context: &mut Context<'_>) -> Result<Sample> {
        self.1(index, context)
    }
}

pub fn made(len: u64, get: impl Fn(u64, &mut Context<'_>) -> Result<Sample> + Send + Sync + 'static) -> Dataset {
    Dataset::indexed(Made(len, get)).unwrap()
}

/// Samples by callback. `before` runs first, and may fail or spend time.
pub fn indexed(len: u64, before: impl Fn(u64) -> Result<()> + Send + Sync + 'static) -> Dataset {
    made(len, move |index, context| before(index).map(|()| sample(index, context)))
}

struct Shards<F>(Vec<u64>, F);

impl<F: Fn(u64) -> Result<()> + Send + Sync> ChunkedDataset for Shards<F> {
    fn load(&self, chunk: u64, context: &mut Context<'_>) -> Result<Vec<Sample>> {
        let first: u64 = self.0[..chunk as usize].iter().sum();
        self.1(chunk).map(|()| (first..first + self.0[chunk as usize]).map(|number| sample(number, context)).collect())
    }
}

pub fn shards(counts: &[u64], window: u64, before: impl Fn(u64) -> Result<()> + Send + Sync + 'static) -> Dataset {
    Dataset::chunked(Shards(counts.to_vec(), before), counts, Some(window)).unwrap()
}

/// A resumable stream of the numbers below `len`. `before` is given the first number of each batch.
pub struct Counter {
    pub len: u64,
    pub next: AtomicU64,
    pub resets: AtomicU64,
    before: Arc<dyn Fn(u64) -> Result<()> + Send + Sync>,
}

impl Counter {
    pub fn new(len: u64, before: impl Fn(u64) -> Result<()> + Send + Sync + 'static) -> Self {
        Self { len, next: AtomicU64::new(0), resets: AtomicU64::new(0), before: Arc::new(before) }
    }
}

impl StatefulDataset for Counter {
    fn get_batch(&self, size: usize, context: &mut Context<'_>) -> Result<Option<Rows>> {
        let first = self.next.fetch_add(size as u64, SeqCst);
        if first >= self.len {
            return Ok(None);
        }
        (self.before)(first)?;
        Ok(Some(Rows::Samples((first..self.len.min(first + size as u64)).map(|at| sample(at, context)).collect())))
    }

    fn reset(&self, _epoch: u64) -> Result<()> {
        self.resets.fetch_add(1, SeqCst);
        self.next.store(0, SeqCst);
        Ok(())
    }

    fn is_resumable(&self) -> bool {
        true
    }

    fn save(&self) -> Result<Vec<u8>> {
        Ok(self.next.load(SeqCst).to_le_bytes().into())
    }

    fn load(&self, state: &[u8]) -> Result<()> {
        self.next.store(u64::from_le_bytes(state.try_into().unwrap()), SeqCst);
        Ok(())
    }
}

pub fn stream(len: u64) -> Dataset {
    Dataset::stateful(Counter::new(len, |_| Ok(())))
}

/// A count that a dataset's closure can share with its test.
#[derive(Clone, Default)]
pub struct Tally(Arc<AtomicU64>);

impl Tally {
    pub fn add(&self) -> u64 {
        self.0.fetch_add(1, SeqCst)
    }

    pub fn get(&self) -> u64 {
        self.0.load(SeqCst)
    }

    pub fn counting(&self) -> impl Fn(u64) -> Result<()> + Send + Sync + 'static {
        let tally = self.clone();
        move |_| {
            tally.add();
            Ok(())
        }
    }
}
