//! Which of several loaders a shared worker serves first.

use std::{
    cell::{Cell, RefCell},
    sync::Arc,
};

use batchline_core::{
    loader::{AtomicU32, Crew, Host, Loader, Precedence},
    lock::SpinLock,
    options::{DataLoaderOptions, Environment},
    schedule::Poll,
};

use crate::data::*;

const MS: u64 = 1_000_000;

thread_local! {
    static NOW_NS: Cell<u64> = const { Cell::new(0) };
    static CREW: RefCell<Arc<Crew<OneWorker>>> = RefCell::new(Crew::new());
    /// The name of the loader that each sample was made for, and when that began in milliseconds.
    static MADE: RefCell<Vec<(char, u64)>> = const { RefCell::new(Vec::new()) };
}

/// The test's own thread is the only worker, on a virtual clock. It is dismissed when it would sleep for ever.
struct OneWorker;

impl Host for OneWorker {
    type Lock<T: Send> = SpinLock<T>;
    type Parking = ();

    fn now_ns() -> u64 {
        NOW_NS.get()
    }

    fn sleep((): &(), _: &AtomicU32, _: u32, deadline_ns: Option<u64>) {
        deadline_ns.map_or_else(|| CREW.with_borrow(|crew| crew.dismiss()), |ns| NOW_NS.set(ns));
    }

    fn wake((): &(), _: &AtomicU32, _: bool) {}
}

/// A loader whose consumer waits for the first of its `len` samples, each of which takes `cost_ms`.
fn awaited(name: char, len: u64, cost_ms: u64) -> Loader<OneWorker> {
    let data = indexed(len, move |_| {
        MADE.with_borrow_mut(|made| made.push((name, NOW_NS.get() / MS)));
        NOW_NS.set(NOW_NS.get() + cost_ms * MS);
        Ok(())
    });
    let options = DataLoaderOptions::default().workers(1).max_jobs(len).memory_limit(1 << 30);
    let loader = CREW.with_borrow(|crew| Loader::new(&data, options, &Environment { cores: 2, entropy: 0 }, crew));
    let loader = loader.unwrap();
    assert!(matches!(loader.poll().0, Poll::Pending { .. }));
    loader
}

/// As `awaited`, but its consumer has gone away.
fn prefetching(name: char, len: u64, cost_ms: u64) -> Loader<OneWorker> {
    let loader = awaited(name, len, cost_ms);
    loader.begin_iteration().unwrap();
    loader
}

fn work() -> (String, Vec<u64>) {
    CREW.with_borrow(Arc::clone).work(0);
    MADE.take().into_iter().unzip()
}

#[test]
fn an_awaited_loader_goes_first_and_keeps_the_worker_for_a_moment_longer() {
    let _loaders = [prefetching('t', 3, 1), awaited('v', 3, 1)];
    assert_eq!(work(), ("vvvttt".into(), vec![0, 1, 2, 5, 6, 7]));
}

#[test]
fn the_loader_that_was_asked_last_counts_as_awaited_between_its_batches() {
    let _loaders = [prefetching('t', 3, 1), prefetching('v', 3, 1)];
    assert_eq!(work().0, "vvvttt");
}

#[test]
fn loaders_that_are_both_awaited_take_turns() {
    let _loaders = [awaited('a', 3, 1), awaited('b', 3, 1)];
    assert_eq!(work().0, "ababab");
}

#[test]
fn loaders_that_are_asked_in_turn_all_stay_awaited_until_one_is_asked_twice() {
    let loaders = [prefetching('a', 9, 1), prefetching('b', 9, 1), prefetching('c', 9, 1)];
    let awaited_after = |asked: &[usize]| {
        for &at in asked {
            loaders[at].ask();
            loaders[at].begin_iteration().unwrap();
        }
        loaders.each_ref().map(Loader::is_awaited)
    };
    assert_eq!(awaited_after(&[]), [false, false, true]);
    assert_eq!(awaited_after(&[0, 1]), [true, true, false]);
    assert_eq!(awaited_after(&[1]), [false, true, false]);
    assert_eq!(awaited_after(&[2]), [false, false, true]);
}

#[test]
fn a_loader_that_only_prefetches_is_not_starved() {
    let _loaders = [prefetching('t', 3, 1), awaited('v', 7, 50)];
    // Its first turn, after 100 ms, goes to planning its epoch.
    assert_eq!(work().0, "vvvvvtvvtt");
}

#[test]
fn nothing_is_delayed_on_a_thread_that_has_had_no_awaited_work() {
    let mut precedence = Precedence::default();
    assert_eq!([0, MS, 500 * MS].map(|now_ns| precedence.delay_ns(now_ns)), [0; 3]);
}
