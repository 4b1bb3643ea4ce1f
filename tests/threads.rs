//! The pthread host. These tests also run under ThreadSanitizer.

use std::{
    sync::{Barrier, Mutex, mpsc},
    thread::{self},
    time::Duration,
};

use batchline::ThreadedLoader;
use batchline_core::{
    ErrorKind::{Closed, Crashed, Timeout},
    Result,
    dataset::Dataset,
    options::DataLoaderOptions,
};

use crate::data::*;

#[allow(dead_code, reason = "the engine's tests use the rest")]
#[path = "engine/data.rs"]
mod data;

fn options() -> DataLoaderOptions {
    DataLoaderOptions::default()
}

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
