//! How early batches come, and how much is held meanwhile.

use batchline_core::{
    ErrorKind::Memory,
    dataset::Dataset,
    options::{Count, DataLoaderOptions},
    prefetch::{Bottleneck, SlotState},
    tensor::{DType, Field, Tensor},
};

use crate::{
    data::*,
    simulation::{MS, Sim, options, spend},
};

fn slow(len: u64, cost_ns: impl Fn(u64) -> u64 + Send + Sync + 'static) -> Dataset {
    indexed(len, move |index| {
        spend(cost_ns(index));
        Ok(())
    })
}

/// Runs an epoch with a consumer whose step takes `step_ns`.
fn train(data: &Dataset, options: DataLoaderOptions, step_ns: u64) -> Sim {
    let mut sim = Sim::new(data, options);
    while sim.next().unwrap().is_some() {
        sim.pass(step_ns);
    }
    sim
}

#[test]
fn a_slow_batch_is_spread_over_the_workers() {
    let mut sim = Sim::new(&slow(640, |_| 10 * MS), options().batch_size(64).workers(8));
    sim.batch();
    assert!((80 * MS..=100 * MS).contains(&sim.now_ns), "{}", sim.now_ns);
}

#[test]
fn prefetch_runs_over_the_end_of_an_epoch() {
    let spending = |_| {
        spend(10 * MS);
        Ok(())
    };
    for data in [slow(3, |_| 10 * MS), shards(&[1, 1, 1], 2, spending)] {
        let mut sim = train(&data, options().workers(2).shuffle(true), 50 * MS);
        let end_ns = sim.now_ns;
        assert_eq!((sim.batch().epoch, sim.now_ns), (1, end_ns));
    }
}

#[test]
fn an_idle_consumer_has_only_the_depth_computed_for_it() {
    let calls = Tally::default();
    let mut sim = Sim::new(&indexed(100, calls.counting()), options().workers(8).max_jobs(3).buffer_size(1));
    sim.pass(1000 * MS);
    assert_eq!(calls.get(), 0);
    sim.batch();
    sim.pass(1000 * MS);
    assert_eq!(calls.get(), 1 + 4);
}

#[test]
fn more_workers_add_only_the_prefetch_window() {
    let data = array("x", &vec![0u8; 1_000_000], &[1000, 1000]);
    let peak = |workers: u64| train(&data, options().batch_size(10).workers(workers), MS).stats().peak_bytes;
    assert_eq!([peak(1), peak(8)], [2 * 10_000, 16 * 10_000]);
}

#[test]
fn batches_that_are_let_go_cause_no_allocations_after_warm_up() {
    let mut sim = train(&numbers(1001), options().batch_size(10).workers(3), MS);
    let warm = sim.stats().allocations;
    for _ in 0..200 {
        while sim.next().unwrap().is_some() {}
    }
    assert_eq!(sim.stats().allocations, warm);
}

#[test]
fn holding_every_batch_neither_starves_the_ring_nor_changes_one() {
    let batches = Sim::new(&numbers(100), options().workers(1).max_jobs(1)).batches();
    assert_eq!(batches.iter().flat_map(|batch| values::<u64>(batch, "i")).collect::<Vec<_>>(), range(100));
}

#[test]
fn the_memory_limit_holds_where_sizes_are_learnt_on_the_way() {
    let data = made(200, |_, _| Ok(vec![Field::new("x", Tensor::zeroed(DType::Uint8, &[1000])?)].into()));
    let mut sim = Sim::new(&data, options().batch_size(10).workers(8).memory_limit(45_000)).jittered(0);
    assert_eq!(sim.order(), range(200));
    assert!((20_000..=45_000).contains(&sim.stats().peak_bytes));
    assert_error(Sim::new(&data, options().batch_size(10).memory_limit(9999)).next(), Memory, "takes 10000 bytes");
}

#[test]
fn auto_max_jobs_grows_only_where_depth_helps() {
    let bursts = slow(2000, |index| if index % 20 == 19 { 40 * MS } else { MS });
    let stats = |data: &Dataset, jobs: Count| train(data, options().workers(1).max_jobs(jobs), 4 * MS).stats();
    let (fixed, auto) = (stats(&bursts, 2.into()), stats(&bursts, Count::Auto));
    assert!(fixed.waiting_share > 0.25 && auto.waiting_share < 0.02, "{fixed:?} {auto:?}");
    assert_eq!(stats(&slow(200, |_| MS), Count::Auto).max_jobs, 2);
    assert_eq!(stats(&slow(200, |_| 10 * MS), Count::Auto).max_jobs, 2);
}

#[test]
fn the_statistics_say_who_waits_for_whom() {
    let data = slow(1000, |_| 10 * MS);
    let starved = train(&data, options().workers(2), MS).stats();
    assert_eq!((starved.bottleneck, starved.batches, starved.samples), (Bottleneck::Loader, 1000, 1000));
    assert!((starved.waiting_share - 0.8).abs() < 0.01 && starved.busy_share > 0.99, "{starved:?}");
    assert!((starved.samples_per_second - 200.0).abs() < 1.0 && starved.verdict.contains("add workers"));
    let shallow = train(&data, options().workers(8).max_jobs(1), MS).stats();
    assert!(shallow.verdict.contains("raise max_jobs"), "{shallow:?}");
    let fed = train(&data, options().workers(2), 20 * MS).stats();
    assert!(fed.bottleneck == Bottleneck::Model && (fed.busy_share - 0.25).abs() < 0.01, "{fed:?}");
}

#[test]
fn the_statistics_show_each_slot_and_worker() {
    let mut sim = Sim::new(&slow(9, |index| if index == 2 { 100 * MS } else { MS }), options().workers(1).max_jobs(3));
    assert_eq!(sim.stats().slots, [SlotState::Free; 3]);
    sim.batch();
    sim.pass(10 * MS);
    let stats = sim.stats();
    assert_eq!(stats.slots, [SlotState::Ready, SlotState::Loading, SlotState::Queued]);
    assert_eq!(stats.workers, [true]);
}
