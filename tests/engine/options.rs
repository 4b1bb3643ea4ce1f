use std::{sync::Arc, time::Duration};

use batchline_core::{
    ErrorKind::InvalidOption,
    dataset::Dataset,
    options::{Count, DataLoaderOptions, Environment, FullDataLoaderOptions, SamplerOption},
};

use crate::{
    data::*,
    simulation::{HOST, Sim, options},
};

fn resolve(options: DataLoaderOptions, dataset: &Dataset) -> FullDataLoaderOptions {
    FullDataLoaderOptions::new(options, &dataset.traits(), &HOST).unwrap()
}

#[test]
fn what_cannot_work_is_refused_by_name() {
    let weights = |weights: &[f64], count, replacement| {
        options().sampler(SamplerOption::Weighted { weights: Arc::new(weights.into()), count, replacement })
    };
    let listed = || options().sampler(SamplerOption::Indices(Arc::new(vec![0, 3])));
    let (indexed, stateful, chunked) = (numbers(3), stream(3), shards(&[3], 2, |_| Ok(())));
    let cases = [
        (&indexed, options().batch_size(0), "batch_size: expected a whole number"),
        (
            &indexed,
            options().workers(4).max_jobs(0),
            "max_jobs is 0, but 4 workers need at least 1 (leave it unset for 8)",
        ),
        (&indexed, options().workers(1_000_000), "workers: expected a whole number"),
        (&indexed, options().timeout(Duration::from_secs(1)), "timeout needs workers"),
        (&indexed, options().max_jobs(Count::Auto), "max_jobs is auto"),
        (&indexed, options().repeats(0), "repeats: expected a whole number"),
        (&indexed, options().seed(1 << 53), "seed: expected a whole number"),
        (&indexed, options().rank(2).world_size(2), "rank: expected a whole number"),
        (&indexed, options().world_size(2).shuffle(true), "seed is required"),
        (&indexed, options().epoch_size(5), "epoch_size applies only to stateful data"),
        (&indexed, options().batch_size(3).memory_limit(23), "memory_limit is 23 bytes"),
        (&indexed, options().workers(1).max_jobs(4).memory_limit(24), "too few for 4 × 8 bytes"),
        (&indexed, listed().shuffle(true), "shuffle and sampler"),
        (&indexed, listed(), "sampler has the index 3 at place 1"),
        (&indexed, weights(&[1.0], None, true), "1 weights, but the dataset has 3 samples"),
        (&indexed, weights(&[1.0, -1.0, 1.0], None, true), "weight for sample 1 is -1"),
        (&indexed, weights(&[1.0, 1.0, f64::NAN], None, true), "weight for sample 2 is NaN"),
        (&indexed, weights(&[0.0; 3], None, true), "at least one positive weight"),
        (&indexed, weights(&[1.0, 0.0, 1.0], Some(3), false), "only the 2 samples of positive weight"),
        (&stateful, options().shuffle(true), "shuffle does not apply to stateful data"),
        (&stateful, listed(), "sampler does not apply to stateful data"),
        (&stateful, options().world_size(2), "world_size does not apply to stateful data"),
        (&chunked, listed(), "sampler needs indexed data"),
    ];
    for (dataset, options, words) in cases {
        assert_error(Sim::try_new(dataset, options), InvalidOption, words);
    }
    assert_error(DataLoaderOptions::thread_buffer(Some(0), None), InvalidOption, "buffer_size is 0");
}

#[test]
fn max_jobs_without_workers_loses_no_batch() {
    assert_eq!(Sim::new(&numbers(10), options().max_jobs(2)).order(), range(10));
}

#[test]
fn auto_workers_follow_the_cores() {
    let workers = |cores| {
        let host = Environment { cores, entropy: 0 };
        FullDataLoaderOptions::new(options().workers(Count::Auto), &numbers(1).traits(), &host).unwrap().workers
    };
    assert_eq!([0, 1, 2, 4, 64].map(workers), [0, 1, 2, 3, 8]);
}

#[test]
fn a_default_max_jobs_shrinks_to_fit_the_memory_limit() {
    assert_eq!(resolve(options().batch_size(10).workers(8).memory_limit(250), &numbers(100)).max_jobs, 3);
}

#[test]
fn a_buffer_without_workers_gets_one_thread() {
    let full = resolve(options().buffer_size(3), &numbers(1));
    assert_eq!((full.workers, full.threads, full.depth(full.max_jobs)), (0, 1, 4));
}

#[test]
fn an_unset_seed_is_drawn_below_2_to_the_53() {
    let host = Environment { cores: 1, entropy: u64::MAX };
    assert_eq!(FullDataLoaderOptions::new(options(), &numbers(1).traits(), &host).unwrap().seed, (1 << 53) - 1);
}

#[test]
fn batches_are_whole_but_for_the_last_whatever_the_workers() {
    let sizes = |options| Sim::new(&numbers(34), options).epoch().iter().map(Vec::len).collect::<Vec<_>>();
    assert_eq!(sizes(options().batch_size(16).workers(2)), [16, 16, 2]);
    assert_eq!(sizes(options().batch_size(16).workers(2).drop_last(true)), [16, 16]);
}

#[test]
fn nine_samples_on_four_ranks_take_two_steps_each() {
    let ranks = (0..4).map(|rank| Sim::new(&numbers(9), options().batch_size(2).rank(rank).world_size(4)).batches());
    let ranks: Vec<_> = ranks.collect();
    assert!(ranks.iter().all(|batches| batches.len() == 2));
    assert_eq!(ranks.iter().flatten().map(|batch| batch.valid).sum::<usize>(), 9);
}

#[test]
fn repeats_are_copies_and_the_length_counts_them() {
    let mut sim = Sim::new(&numbers(4), options().batch_size(2).repeats(3).workers(1));
    assert_eq!(sim.scheduler.len(), Some(6));
    let batches = sim.batches();
    let numbers: Vec<_> = batches.iter().map(|batch| values::<u64>(batch, "i")).collect();
    assert_eq!(numbers, [[0, 1], [0, 1], [0, 1], [2, 3], [2, 3], [2, 3]]);
    let addresses = sorted(batches.iter().map(|batch| batch.tensor("i").unwrap().bytes().as_ptr()).collect());
    assert!(addresses.is_sorted_by(|a, b| a < b));
}
