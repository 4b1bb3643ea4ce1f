//! Explores the interleavings of waiting and waking. A lost wake-up shows as a deadlock.
//!
//! It is compiled only with `--cfg loom`, which `make test` passes in a run of its own.

#![cfg(loom)]

use std::sync::{Arc, atomic::Ordering::SeqCst};

use batchline_core::{
    ErrorKind,
    dataset::{Column, Dataset, Table},
    loader::{AtomicU32, Crew, Host, Loader, Lock},
    options::{DataLoaderOptions, Environment},
    tensor::Tensor,
};
use loom::{
    sync::{Condvar, Mutex},
    thread,
};

struct Loom;
struct LoomLock<T>(Mutex<T>);

impl<T: Send> Lock<T> for LoomLock<T> {
    fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    fn with<R>(&self, body: impl FnOnce(&mut T) -> R) -> R {
        body(&mut self.0.lock().unwrap())
    }
}

impl Host for Loom {
    type Lock<T: Send> = LoomLock<T>;
    type Parking = (Mutex<()>, Condvar);

    fn now_ns() -> u64 {
        0
    }

    fn sleep((mutex, condvar): &Self::Parking, word: &AtomicU32, expected: u32, _: Option<u64>) {
        let guard = mutex.lock().unwrap();
        if word.load(SeqCst) == expected {
            drop(condvar.wait(guard));
        }
    }

    fn wake((mutex, condvar): &Self::Parking, _: &AtomicU32, all: bool) {
        drop(mutex.lock());
        if all { condvar.notify_all() } else { condvar.notify_one() }
    }
}

/// Runs `consume` beside `workers` threads, in every order with at most `preemptions` preemptions.
fn explore(workers: usize, preemptions: usize, consume: fn(&Arc<Loader<Loom>>)) {
    explore_at_depth(workers, workers, preemptions, consume);
}

fn explore_at_depth(workers: usize, depth: usize, preemptions: usize, consume: fn(&Arc<Loader<Loom>>)) {
    let mut model = loom::model::Builder::new();
    (model.preemption_bound, model.max_branches) = (Some(preemptions), 10_000);
    model.check(move || {
        let column = Column::new("i", Tensor::from_slice(&[0u8, 1], &[2]).unwrap()).unwrap();
        let dataset = Dataset::from_table(Table::new(vec![column]).unwrap()).unwrap();
        // With a stage, the consumer leaves the work to the workers.
        let dataset = dataset.map(|_, _| Ok(())).unwrap();
        let options = DataLoaderOptions::default().workers(workers as u64).max_jobs(depth as u64);
        let crew = Crew::<Loom>::new();
        let loader = Arc::new(Loader::new(&dataset, options, &Environment { cores: 2, entropy: 0 }, &crew).unwrap());
        let spawn = |number| {
            let crew = crew.clone();
            thread::spawn(move || crew.work(number))
        };
        let threads: Vec<_> = (0..workers).map(spawn).collect();
        consume(&loader);
        loader.close();
        assert!(loader.wait_until_idle(None));
        crew.dismiss();
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
}

fn take_an_epoch(loader: &Arc<Loader<Loom>>) {
    assert_eq!(loader.iter().flat_map(|batch| batch.unwrap().indices).collect::<Vec<_>>(), [0, 1]);
}

#[test]
fn one_worker_and_the_consumer_never_miss_each_other() {
    explore(1, 3, take_an_epoch);
}

#[test]
fn two_workers_and_the_consumer_never_miss_each_other() {
    explore(2, 1, take_an_epoch);
}

#[test]
fn a_seek_with_work_under_way_starts_the_new_epoch() {
    explore(1, 2, |loader| {
        loader.next_batch().unwrap();
        take_an_epoch(loader);
    });
}

#[test]
fn closing_from_another_thread_wakes_the_consumer() {
    explore(1, 2, |loader| {
        let other = loader.clone();
        let closer = thread::spawn(move || other.close());
        assert!(loader.next_batch().err().is_none_or(|error| error.kind() == ErrorKind::Closed));
        closer.join().unwrap();
    });
}

#[test]
fn a_seek_and_a_close_with_tasks_queued_lose_no_task() {
    explore_at_depth(1, 4, 2, |loader| {
        loader.next_batch().unwrap();
        take_an_epoch(loader);
    });
}

#[test]
fn with_no_workers_a_second_consumer_and_a_closer_are_woken() {
    explore(0, 3, |loader| {
        let other = loader.clone();
        let second = thread::spawn(move || {
            other.next_batch().unwrap();
            other.close();
            assert!(other.wait_until_idle(None));
        });
        assert!(loader.next_batch().err().is_none_or(|error| error.kind() == ErrorKind::Closed));
        second.join().unwrap();
    });
}
