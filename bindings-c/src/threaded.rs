//! A loader with threads of its own.

use std::{
    mem,
    ops::Deref,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use batchline_core::{
    Error, Result,
    dataset::{Dataset, Summary},
    ensure, error,
    loader::{Crew, Host, Loader},
    options::DataLoaderOptions,
    tensor::Batch,
};

use crate::host::{Pthreads, lock};

/// What a thread gets from pthreads on Linux, and so what C callbacks expect.
const STACK_BYTES: usize = 8 << 20;

struct Shared {
    loader: Loader<Pthreads>,
    crew: Arc<Crew<Pthreads>>,
    crash: OnceLock<Error>,
}

impl Shared {
    /// A panic within a task fails only its batch. One outside, in a destructor say, ends the loader.
    fn work(&self, number: usize) {
        if let Err(error) = Pthreads::contain(|| self.crew.work(number)) {
            self.crash.get_or_init(|| error);
            self.loader.close();
        }
    }
}

/// A [`Loader`] and the threads that serve it. Dropping it closes it, and waits for them.
pub struct ThreadedLoader {
    shared: Arc<Shared>,
    threads: Mutex<Vec<JoinHandle<()>>>,
    abandoned: AtomicBool,
}

impl ThreadedLoader {
    /// Starts the threads that the options ask for.
    pub fn new(dataset: &Dataset, options: DataLoaderOptions) -> Result<Self> {
        let loader = Self::without_threads(dataset, options)?;
        for number in 0..loader.options().threads {
            let shared = loader.shared.clone();
            let builder = thread::Builder::new().name(format!("batchline-{number}")).stack_size(STACK_BYTES);
            let thread = builder.spawn(move || shared.work(number));
            lock(&loader.threads)
                .push(thread.map_err(|cause| error!(Memory, "worker {number} could not start: {cause}"))?);
        }
        Ok(loader)
    }

    /// Starts none: the program calls [`work`](Self::work) on `options().threads` threads of its own.
    pub fn without_threads(dataset: &Dataset, options: DataLoaderOptions) -> Result<Self> {
        let crew = Crew::new();
        let loader = Loader::new(dataset, options, &Pthreads::environment(), &crew)?;
        let shared = Arc::new(Shared { loader, crew, crash: OnceLock::new() });
        Ok(Self { shared, threads: Mutex::default(), abandoned: AtomicBool::new(false) })
    }

    /// Serves as worker `number` until the loader is closed.
    pub fn work(&self, number: usize) -> Result<()> {
        let threads = self.options().threads;
        ensure!(
            number < threads,
            InvalidOption,
            "there is no worker {number}: the loader has {threads}, numbered from 0"
        );
        self.shared.work(number);
        Ok(())
    }

    /// As [`Loader::next_batch`], and it says why if a worker has died.
    pub fn next_batch(&self) -> Result<Option<Batch>> {
        self.shared.loader.next_batch().map_err(|error| self.shared.crash.get().cloned().unwrap_or(error))
    }

    /// Cancels all work, and waits for the callbacks that are running. If `patience` runs out first that is an error,
    /// and dropping the loader then leaves its threads to end by themselves.
    pub fn close(&self, patience: Option<Duration>) -> Result<()> {
        self.shared.loader.close();
        self.shared.crew.dismiss();
        let deadline_ns =
            patience.and_then(|patience| Pthreads::now_ns().checked_add(patience.as_nanos().try_into().ok()?));
        let idle = self.wait_until_idle(deadline_ns);
        self.abandoned.store(!idle, Ordering::Relaxed);
        ensure!(idle, Timeout, "the loader is closed, but a callback is still running");
        for thread in mem::take(&mut *lock(&self.threads)) {
            thread.join().map_err(|_| error!(Crashed, "a worker died while the loader closed"))?;
        }
        Ok(())
    }
}

/// Gives `summary` every batch of `dataset`. Pass it to [`Dataset::filter`].
pub fn scan(dataset: &Dataset, options: DataLoaderOptions, summary: &mut Summary) -> Result<()> {
    let loader = ThreadedLoader::new(dataset, options)?;
    while let Some(batch) = loader.next_batch()? {
        summary.add(&batch)?;
    }
    Ok(())
}

/// A batch of only the sample `index`, with the random draws that it has in `epoch` of a loader with `seed` and no shuffle.
pub fn get(dataset: &Dataset, index: u64, seed: u64, epoch: u64) -> Result<Batch> {
    let loader = ThreadedLoader::new(dataset, dataset.options_for_one(index, seed)?)?;
    loader.set_epoch(epoch)?;
    loader.next_batch()?.ok_or_else(|| error!(Crashed, "a loader of one sample gave none"))
}

impl Deref for ThreadedLoader {
    type Target = Loader<Pthreads>;

    fn deref(&self) -> &Self::Target {
        &self.shared.loader
    }
}

impl Drop for ThreadedLoader {
    fn drop(&mut self) {
        // After a crash the count of running tasks cannot be trusted to reach zero.
        let hopeless = *self.abandoned.get_mut() || self.shared.crash.get().is_some();
        let _ = self.close(hopeless.then_some(Duration::ZERO));
    }
}
