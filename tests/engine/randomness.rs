use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use batchline_core::{
    ErrorKind::InvalidOption,
    Result,
    options::{CustomSampler, SamplerOption},
    random::Random,
    sampler::Sampler,
};

use crate::{
    data::*,
    simulation::{Sim, options},
};

fn first(sampler: &Sampler, seed: u64, epoch: u64, count: u64) -> Vec<u64> {
    let mut positions = range(count);
    sampler.order(seed, epoch).unwrap().apply(&mut positions);
    positions
}

fn weighted(weights: Vec<f64>, count: u64, replacement: bool) -> SamplerOption {
    SamplerOption::Weighted { weights: Arc::new(weights), count: Some(count), replacement }
}

fn correlation(a: &[u64], b: &[u64]) -> f64 {
    let centred = |list: &[u64]| {
        let mean = list.iter().sum::<u64>() as f64 / list.len() as f64;
        list.iter().map(|&value| value as f64 - mean).collect::<Vec<_>>()
    };
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (a, b) = (centred(a), centred(b));
    dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt()
}

fn chi_square(counts: impl ExactSizeIterator<Item = u64>, total: u64) -> f64 {
    let expected = total as f64 / counts.len() as f64;
    counts.map(|count| (count as f64 - expected).powi(2) / expected).sum()
}

#[test]
fn every_sample_in_every_epoch_draws_its_own_number() {
    let mut sim = Sim::new(&indexed(20, |_| Ok(())), options().batch_size(2).workers(4));
    let draws = (0..3).flat_map(|_| sim.batches()).flat_map(|batch| values::<f64>(&batch, "r"));
    assert_eq!(draws.map(f64::to_bits).collect::<HashSet<_>>().len(), 60);
}

#[test]
fn each_iteration_has_a_new_order_and_setting_the_epoch_gives_that_one() {
    let new = || Sim::new(&numbers(50), options().batch_size(8).workers(2).shuffle(true).seed(1));
    let mut sim = new();
    let orders = [sim.order(), sim.order(), sim.order()];
    assert_eq!(orders.iter().collect::<HashSet<_>>().len(), 3);
    let mut sim = new();
    sim.scheduler.set_epoch(2).unwrap();
    assert_eq!(sim.order(), orders[2]);
}

#[test]
fn the_number_of_workers_does_not_change_the_bytes() {
    let run = |workers: u64| {
        let options = options().batch_size(7).workers(workers).shuffle(true).seed(3);
        let batches = Sim::new(&indexed(100, |_| Ok(())), options).jittered(workers).batches();
        batches.iter().map(|batch| (values::<u64>(batch, "i"), values::<f64>(batch, "r"))).collect::<Vec<_>>()
    };
    for workers in [1, 3, 10] {
        assert_eq!(run(workers), run(0));
    }
}

#[test]
fn seed_and_epoch_do_not_stand_in_for_each_other() {
    let sampler = Sampler::new(10_000, true, None).unwrap();
    assert!(correlation(&first(&sampler, 0, 1, 10_000), &first(&sampler, 1, 0, 10_000)).abs() < 0.04);
}

#[test]
fn four_samples_come_in_all_24_orders_equally_often() {
    let (sampler, mut counts) = (Sampler::new(4, true, None).unwrap(), HashMap::<_, u64>::new());
    (0..48_000).for_each(|seed| *counts.entry(first(&sampler, seed, 0, 4)).or_default() += 1);
    assert_eq!(counts.len(), 24);
    // The 99.9th percentile at 23 degrees of freedom.
    assert!(chi_square(counts.into_values(), 48_000) < 49.7);
}

#[test]
fn the_first_million_of_a_billion_are_flat_and_uncorrelated() {
    let indices = first(&Sampler::new(1_000_000_000, true, None).unwrap(), 5, 0, 1_000_000);
    let mut bins = [0; 100];
    indices.iter().for_each(|index| bins[(index / 10_000_000) as usize] += 1);
    // The 99.9th percentile at 99 degrees of freedom.
    assert!(chi_square(bins.into_iter(), 1_000_000) < 148.2);
    assert!(correlation(&indices[1..], &indices[..999_999]).abs() < 0.004);
    assert!(correlation(&indices, &range(1_000_000)).abs() < 0.004);
    assert!(sorted(indices).is_sorted_by(|a, b| a < b));
}

#[test]
fn the_only_positive_weight_among_20_million_is_always_drawn() {
    let mut weights = vec![0.0; 20_000_000];
    weights[19_999_999] = 1e-30;
    let sampler = Sampler::new(20_000_000, false, Some(&weighted(weights, 1000, true))).unwrap();
    assert_eq!(first(&sampler, 0, 0, 1000), [19_999_999; 1000]);
}

#[test]
fn weighted_ranks_together_make_the_draw_of_one_rank() {
    let draw = |rank, world_size| {
        let options = options().batch_size(50).sampler(weighted(vec![1.0, 9.0], 4000, true)).seed(2);
        Sim::new(&numbers(2), options.rank(rank).world_size(world_size)).order()
    };
    let (alone, ranks) = (draw(0, 1), [0, 1, 2, 3].map(|rank| draw(rank, 4)));
    assert_eq!((0..4000).map(|at| ranks[at % 4][at / 4]).collect::<Vec<_>>(), alone);
    assert!(alone.iter().sum::<u64>().abs_diff(3600) < 70);
}

#[test]
fn without_replacement_heavy_samples_come_first_and_none_twice() {
    let sampler = Sampler::new(4, false, Some(&weighted(vec![1.0, 0.0, 3.0, 6.0], 3, false))).unwrap();
    let mut firsts = [0u64; 4];
    for epoch in 0..10_000 {
        let order = first(&sampler, 0, epoch, 3);
        firsts[order[0] as usize] += 1;
        assert_eq!(sorted(order), [0, 2, 3]);
    }
    assert!(firsts.iter().zip([1000, 0, 3000, 6000]).all(|(count, share)| count.abs_diff(share) < 170), "{firsts:?}");
}

#[test]
fn balance_evens_out_labels_of_99_to_1() {
    let labels = Arc::new((0..10_000).map(|index| i64::from(index % 100 == 0)).collect());
    let options = options().batch_size(500).sampler(SamplerOption::Balanced { labels, count: None }).seed(0);
    let rare = Sim::new(&numbers(10_000), options).order().into_iter().filter(|index| index % 100 == 0).count();
    assert!(rare.abs_diff(5000) < 170, "{rare}");
}

struct Rotation(u64);

impl CustomSampler for Rotation {
    fn len(&self) -> u64 {
        4
    }

    fn fill(&self, epoch: u64, _: &mut Random, indices: &mut [u64]) -> Result<()> {
        (epoch..).zip(indices).for_each(|(turn, index)| *index = turn % self.0);
        Ok(())
    }
}

#[test]
fn a_sampler_of_the_users_combines_with_epochs_and_ranks() {
    let custom = |period| options().sampler(SamplerOption::Custom(Arc::new(Rotation(period)))).seed(0);
    let mut sim = Sim::new(&numbers(5), custom(5).workers(2).rank(1).world_size(2));
    assert_eq!([sim.order(), sim.order(), sim.order()], [[1, 3], [2, 4], [3, 0]]);
    assert_error(Sim::new(&numbers(2), custom(5)).next(), InvalidOption, "sampler has the index 2 at place 2");
}

#[test]
fn splits_share_no_sample_and_follow_their_seed() {
    let parts = |seed| {
        let parts = numbers(101).split(&[0.8, 0.1, 0.1], seed).unwrap();
        parts.iter().map(|part| values::<u64>(&Sim::new(part, 101.into()).batch(), "i")).collect::<Vec<_>>()
    };
    assert_eq!(parts(0).iter().map(Vec::len).collect::<Vec<_>>(), [81, 10, 10]);
    assert_eq!(sorted(parts(0).concat()), range(101));
    assert!(parts(0) == parts(0) && parts(0) != parts(1));
}
