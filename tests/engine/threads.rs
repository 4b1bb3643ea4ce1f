//! The pthread host. These tests also run under ThreadSanitizer.

use std::{
    sync::{
        Arc, Barrier, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
        mpsc,
    },
    thread::{self, ThreadId},
    time::Duration,
};

use batchline::{Pthreads, ThreadedLoader};
use batchline_core::{
    ErrorKind::{Closed, Crashed, Timeout},
    Result,
    dataset::{BatchDataset, Context, Dataset},
    loader::{AtomicU32, Crew, Host, Loader},
    tensor::{Content, Item},
};

use crate::{
    data::*,
    simulation::{HOST, options},
};

fn order(loader: &ThreadedLoader) -> Vec<u64> {
    loader.iter().flat_map(|batch| values::<u64>(&batch.unwrap(), "i")).collect()
}

/// A dataset whose sample 5 does not return until the sender is dropped. The receiver hears when it is entered.
fn stuck() -> (Dataset, mpsc::Receiver<()>, mpsc::Sender<()>) {
    let ((release, released), (enter, entered)) = (mpsc::channel::<()>(), mpsc::channel());
    let released = Mutex::new(released);
    let data = indexed(8, move |index| {
        if index == 5 {
            let _ = (enter.send(()), released.lock().unwrap().recv());
        }
        Ok(())
    });
    (data, entered, release)
}

#[test]
fn every_kind_of_data_gives_the_same_epochs_on_any_threads() {
    for data in [numbers(500), indexed(500, |_| Ok(())), stream(500), shards(&[50; 10], 120, |_| Ok(()))] {
        let epochs = |workers: u64| {
            let options = options().batch_size(7).workers(workers).shuffle(data.len().is_some()).seed(4);
            let loader = ThreadedLoader::new(&data, options).unwrap();
            let epoch = |exit| {
                loader.iter().take(exit).for_each(drop);
                order(&loader)
            };
            (1..20).map(epoch).collect::<Vec<_>>()
        };
        let serial = epochs(0);
        assert_eq!(sorted(serial[0].clone()), range(500));
        assert!(epochs(1) == serial && epochs(3) == serial && epochs(10) == serial);
    }
}

#[test]
fn unordered_calls_of_a_stream_are_truly_concurrent() {
    let all_four = Barrier::new(4);
    let source = Counter::new(4, move |_| {
        all_four.wait();
        Ok(())
    });
    let loader = ThreadedLoader::new(&Dataset::stateful(source), options().workers(4).enforce_ordering(false)).unwrap();
    assert_eq!(sorted(order(&loader)), range(4));
}

#[test]
fn a_timeout_names_the_sample_that_is_awaited() {
    let (data, entered, release) = stuck();
    let loader =
        ThreadedLoader::new(&data, options().batch_size(8).workers(1).timeout(Duration::from_millis(5))).unwrap();
    while entered.try_recv().is_err() {
        assert!(loader.next_batch().is_err());
    }
    assert_eq!(assert_error(loader.next_batch(), Timeout, "sample 5: no batch came").index(), Some(5));
    drop(release);
    assert_eq!(loader.iter().find_map(Result::ok).unwrap().indices, range(8));
}

#[test]
fn closing_wakes_a_waiting_consumer_and_has_a_deadline() {
    let (data, entered, release) = stuck();
    let loader = ThreadedLoader::new(&data, options().batch_size(8).workers(2)).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| assert_error(loader.next_batch(), Closed, "closed"));
        entered.recv().unwrap();
        assert_error(loader.close(Some(Duration::from_millis(5))), Timeout, "a callback is still running");
    });
    drop(release);
    loader.close(None).unwrap();
}

#[test]
fn a_panic_fails_its_batch_and_no_other() {
    let data = indexed(4, |index| if index == 1 { panic!("the sky fell") } else { Ok(()) });
    for workers in [0, 2] {
        let loader = ThreadedLoader::new(&data, options().workers(workers)).unwrap();
        loader.next_batch().unwrap();
        assert_error(loader.next_batch(), Crashed, "a panic: the sky fell");
        assert_eq!(order(&loader), [2, 3]);
    }
}

#[test]
fn a_batch_outlives_its_loader() {
    let batch = ThreadedLoader::new(&numbers(9), options().batch_size(3).workers(2)).unwrap().next_batch();
    assert_eq!(values::<u64>(&batch.unwrap().unwrap(), "i"), [0, 1, 2]);
}

#[test]
fn batches_that_block_amid_brief_ones_hold_up_no_other() {
    const BLOCKER: u64 = 5000;
    /// With the way to a second blocker, which lies within the first one's bundle or beyond it.
    struct Blocks(AtomicBool, u64);
    struct Nothing;
    impl Item for Nothing {
        fn bytes(&self) -> usize {
            0
        }
    }
    impl BatchDataset for Blocks {
        fn len(&self) -> u64 {
            2 * BLOCKER
        }

        fn get_batch(&self, indices: &[u64], _: &mut Context<'_>) -> Result<Box<dyn Item>> {
            while [BLOCKER, BLOCKER + self.1].contains(&indices[0]) && !self.0.load(SeqCst) {
                thread::yield_now();
            }
            self.0.fetch_or(indices[0] == BLOCKER + self.1 + 1, SeqCst);
            Ok(Box::new(Nothing))
        }
    }
    for way in 15..45 {
        let dataset = Dataset::batched(Blocks(AtomicBool::new(false), way)).unwrap();
        let loader = ThreadedLoader::new(&dataset, options().workers(4).max_jobs(64)).unwrap();
        assert!(loader.iter().map(|batch| batch.unwrap().indices[0]).eq(0..2 * BLOCKER));
    }
}

/// Threads whose clock stands still, so that batches count as cheap if `WAKE_NS` is above 0. A `PATIENT` consumer
/// never sleeps, and so takes nothing back from the workers.
struct Timeless<const WAKE_NS: u64, const PATIENT: bool = true>;

impl<const WAKE_NS: u64, const PATIENT: bool> Host for Timeless<WAKE_NS, PATIENT> {
    type Lock<T: Send> = <Pthreads as Host>::Lock<T>;
    type Parking = <Pthreads as Host>::Parking;
    const WAKE_NS: u64 = WAKE_NS;

    fn now_ns() -> u64 {
        0
    }

    fn sleep(parking: &Self::Parking, word: &AtomicU32, expected: u32, _: Option<u64>) {
        Pthreads::sleep(parking, word, expected, None);
    }

    fn wake(parking: &Self::Parking, word: &AtomicU32, all: bool) {
        Pthreads::wake(parking, word, all);
    }

    fn linger(_: u32) -> bool {
        thread::yield_now();
        PATIENT
    }
}

/// It holds the list of the threads on which its like were dropped.
struct Witness(Arc<Mutex<Vec<ThreadId>>>);

impl Item for Witness {
    fn bytes(&self) -> usize {
        0
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        self.0.lock().unwrap().push(thread::current().id());
    }
}

/// Of 500 spent batches, how many a worker drops.
fn dropped_by_workers<H: Host>() -> usize {
    let (crew, dropped) = (Crew::<H>::new(), Arc::<Mutex<Vec<_>>>::default());
    let loader = Loader::new(&indexed(500, |_| Ok(())), options().workers(2).max_jobs(8), &HOST, &crew).unwrap();
    thread::scope(|scope| {
        (0..2).for_each(|number| {
            _ = scope.spawn({
                let crew = &crew;
                move || crew.work(number)
            })
        });
        let alive = (0..500).map(|_| {
            loader.next_batch_after(Some(Box::new(Witness(dropped.clone())))).unwrap();
            Arc::strong_count(&dropped) - 1
        });
        let most_alive = alive.max();
        loader.close();
        crew.dismiss();
        assert!(most_alive <= Some(2 * 8), "{most_alive:?}");
    });
    let dropped = dropped.lock().unwrap();
    assert_eq!(dropped.len(), 500);
    dropped.iter().filter(|&&id| id != thread::current().id()).count()
}

#[test]
fn spent_batches_go_to_the_workers_only_where_they_are_cheap_and_none_is_left_over() {
    assert!(dropped_by_workers::<Timeless<1>>() > 0);
    assert_eq!(dropped_by_workers::<Timeless<0>>(), 0);
}

#[test]
fn a_dataset_that_waits_for_its_spent_batches_does_not_hang() {
    /// It has three batches out at most.
    struct Pool(Arc<Mutex<Vec<ThreadId>>>);
    impl BatchDataset for Pool {
        fn len(&self) -> u64 {
            300
        }

        fn get_batch(&self, _: &[u64], context: &mut Context<'_>) -> Result<Box<dyn Item>> {
            while Arc::strong_count(&self.0) > 3 && !context.is_cancelled() {
                thread::yield_now();
            }
            Ok(Box::new(Witness(self.0.clone())))
        }
    }
    let (crew, data) = (Crew::<Timeless<1, false>>::new(), Dataset::batched(Pool(Arc::default())).unwrap());
    let loader = Loader::new(&data, options().workers(1).max_jobs(16), &HOST, &crew).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| crew.work(0));
        let (mut spent, mut count) = (None, 0);
        while let Some(Content::Item(item)) = loader.next_batch_after(spent).unwrap().map(|batch| batch.content) {
            (spent, count) = (Some(item), count + 1);
        }
        loader.close();
        crew.dismiss();
        assert_eq!(count, 300);
    });
}
