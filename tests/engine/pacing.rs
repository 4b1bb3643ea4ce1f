//! How early batches come, and how much is held meanwhile.

use batchline_core::{
    ErrorKind::Memory,
    dataset::{BatchDataset, Context, Dataset},
    options::{Count, DataLoaderOptions},
    schedule::{Bottleneck, SlotState},
    tensor::{DType, Field, Item, Tensor},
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
fn prefetch_runs_over_the_end_of_an_epoch_only_without_the_users_code() {
    let spending = |_| {
        spend(10 * MS);
        Ok(())
    };
    for data in [slow(3, |_| 10 * MS), shards(&[1, 1, 1], 2, spending)] {
        for calls_user_code in [false, true] {
            let data = data.clone().calling_user_code(calls_user_code);
            let mut sim = train(&data, options().workers(2).shuffle(true), 50 * MS);
            sim.pass(50 * MS);
            let end_ns = sim.now_ns;
            assert_eq!((sim.batch().epoch, sim.now_ns > end_ns), (1, calls_user_code));
        }
    }
}

/// A batch that only says how large it is.
struct Claimed(usize);

impl Item for Claimed {
    fn bytes(&self) -> usize {
        self.0
    }
}

/// Counts the batches that it has made, each of which claims so many bytes for each sample.
struct Claiming(usize, Tally);

impl BatchDataset for Claiming {
    fn len(&self) -> u64 {
        240
    }

    fn get_batch(&self, indices: &[u64], _: &mut Context<'_>) -> batchline_core::Result<Box<dyn Item>> {
        spend(10 * MS);
        self.1.add();
        Ok(Box::new(Claimed(self.0 * indices.len())))
    }
}

#[test]
fn the_default_limit_bounds_batches_of_unknown_size_and_refuses_none() {
    // Two batches of twelve photographs fit in 1 GiB, and one that is larger than that is made alone.
    for (sample_bytes, ahead) in [(36_000_000, 2), (200_000_000, 1)] {
        let made = Tally::default();
        let data = Dataset::batched(Claiming(sample_bytes, made.clone())).unwrap();
        let mut sim = Sim::new(&data, options().batch_size(12).workers(8));
        sim.batch();
        sim.pass(1000 * MS);
        assert_eq!((made.get(), sim.stats().peak_bytes), (1 + ahead, ahead * 12 * sample_bytes as u64));
        assert_eq!((1..20).map(|_| sim.batch().size()).sum::<usize>(), 228);
    }
}

#[test]
fn batches_that_turn_out_larger_than_assumed_wait_until_they_fit() {
    let made = Tally::default();
    let data = Dataset::batched(Claiming(500_000_000, made.clone())).unwrap();
    let mut sim = Sim::new(&data, options().workers(1).max_jobs(16));
    sim.batch();
    sim.pass(1000 * MS);
    assert_eq!((made.get(), sim.stats().peak_bytes), (3, 1_000_000_000));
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
    assert!((starved.samples_per_second - 200.0).abs() < 1.0 && starved.verdict.to_string().contains("add workers"));
    let shallow = train(&data, options().workers(8).max_jobs(1), MS).stats();
    assert!(shallow.verdict.to_string().contains("raise max_jobs"), "{shallow:?}");
    let fed = train(&data, options().workers(2), 20 * MS).stats();
    assert!(fed.bottleneck == Bottleneck::Model && (fed.busy_share - 0.25).abs() < 0.01, "{fed:?}");
}

#[test]
fn the_statistics_follow_the_last_few_seconds() {
    let mut sim = Sim::new(&slow(5000, |_| 100 * MS), options().workers(2));
    (0..1000).for_each(|_| drop(sim.batch()));
    assert!(sim.stats().verdict.to_string().contains("add workers"));
    sim.pass(2500 * MS);
    let pausing = sim.stats();
    assert!((0.4..0.6).contains(&pausing.waiting_share) && (0.4..0.6).contains(&pausing.busy_share), "{pausing:?}");
    sim.pass(9500 * MS);
    let paused = sim.stats();
    assert_eq!([paused.samples_per_second, paused.waiting_share, paused.busy_share], [0.0; 3]);
    assert_eq!((paused.bottleneck, paused.batches), (Bottleneck::Model, 1000));
    (0..200).for_each(|_| drop(sim.batch()));
    let resumed = sim.stats();
    assert!((resumed.samples_per_second - 20.0).abs() < 1.0 && resumed.busy_share > 0.99, "{resumed:?}");
}

#[test]
fn the_statistics_cover_a_whole_step_that_is_longer_than_their_window() {
    let mut sim = Sim::new(&slow(100, |_| 20_000 * MS), options().workers(1));
    for _ in 0..5 {
        sim.batch();
        sim.pass(15_000 * MS);
    }
    let stats = sim.stats();
    assert!((stats.waiting_share - 0.25).abs() < 0.01 && (stats.samples_per_second - 0.05).abs() < 0.001, "{stats:?}");
}

#[test]
fn the_statistics_leave_a_long_step_behind_when_the_next_is_unlike_it() {
    let mut sim = Sim::new(&slow(100, |_| 8000 * MS), options().workers(1).max_jobs(1));
    (0..3).for_each(|_| drop(sim.batch()));
    assert_eq!(sim.stats().bottleneck, Bottleneck::Loader);
    sim.pass(12_000 * MS);
    assert_eq!(sim.stats().waiting_share, 0.0);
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
