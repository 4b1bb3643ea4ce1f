//! The shares and the orders of a mix.

use batchline_core::{
    ErrorKind::*,
    Result,
    dataset::{Condition, Dataset, MixOptions, SHARD_SPAN},
    random::{Key, Random},
    tensor::Batch,
};

use crate::{
    data::{array, assert_error, indexed, numbers, range, shards, sorted, values},
    server::{Server, sound},
    simulation::{Sim, options},
};

fn mix(datasets: &[Dataset], weights: &[f64]) -> Result<Dataset> {
    Dataset::mix(datasets, &MixOptions { weights: Some(weights.into()) })
}

/// Each row's source, and its value in the field `i`.
fn rows(batches: &[Batch]) -> Vec<(i32, u64)> {
    batches.iter().flat_map(|batch| values(batch, "source").into_iter().zip(values(batch, "i"))).collect()
}

#[track_caller]
fn assert_shares(sources: impl IntoIterator<Item = i32>, weights: &[f64]) {
    let (mut counts, total) = (vec![0.0; weights.len()], weights.iter().sum::<f64>());
    for (source, position) in sources.into_iter().zip(1..) {
        counts[source as usize] += 1.0;
        let worst =
            counts.iter().zip(weights).map(|(count, weight)| (count - f64::from(position) * weight / total).abs());
        assert!(worst.fold(0.0, f64::max) < 1.7, "{counts:?} for {weights:?}");
    }
}

#[test]
fn each_source_keeps_its_share_at_every_point_and_an_epoch_ends_as_soon_as_all_have_been_seen() {
    for number in 0..150 {
        let mut random = Random::new(Key::EMPTY.with(number));
        let count = 1 + random.below([3, 30][number as usize % 2]) as usize;
        let weights: Vec<_> = (0..count).map(|_| 1.6f64.powf(8.0 * random.fraction())).collect();
        let lens: Vec<_> = (0..count).map(|_| 1 + random.below(12)).collect();
        let data = mix(&lens.iter().map(|&len| numbers(len)).collect::<Vec<_>>(), &weights).unwrap();
        let rows = rows(&Sim::new(&data, options().batch_size(97).shuffle(number % 3 > 0).seed(number)).batches());
        assert_eq!(Some(rows.len() as u64), data.len());
        assert_shares(rows.iter().map(|(source, _)| *source), &weights);
        let of = |source: i32| Vec::from_iter(rows.iter().filter(|row| row.0 == source).map(|row| row.1));
        for (source, &len) in (0..).zip(&lens) {
            let passes = of(source);
            assert!(
                passes.len() as u64 >= len
                    && passes.chunks_exact(len as usize).all(|pass| sorted(pass.into()) == range(len))
            );
        }
        let last = rows[rows.len() - 1].0;
        assert_eq!(of(last).len() as u64, lens[last as usize]);
    }
}

#[test]
fn a_source_is_shuffled_anew_when_it_runs_out_and_a_rows_index_finds_its_sample() {
    let data = mix(&[numbers(20), indexed(100, |_| Ok(())).select(&["i"]).unwrap()], &[1.0, 1.0]).unwrap();
    let batches = Sim::new(&data, options().batch_size(200).shuffle(true).seed(1)).batches();
    let small = Vec::from_iter(rows(&batches).into_iter().filter(|row| row.0 == 0));
    assert_ne!(small[..20], small[20..40]);
    let again = Sim::new(&data.subset(batches[0].indices.clone()).unwrap(), options().batch_size(200)).batches();
    assert_eq!(rows(&again), rows(&batches));
}

#[test]
fn every_rank_gets_every_source_and_together_they_get_the_order_of_one_rank() {
    let data = mix(&[numbers(200), numbers(200)], &[1.0, 1.0]).unwrap();
    let loader =
        |rank, ranks| Sim::new(&data, options().batch_size(5).shuffle(true).seed(1).rank(rank).world_size(ranks));
    let (alone, ranks) = (rows(&loader(0, 1).batches()), [0, 1].map(|rank| rows(&loader(rank, 2).batches())));
    for (at, round) in alone.chunks(2).enumerate() {
        assert_eq!(sorted(round.into()), sorted(vec![ranks[0][at], ranks[1][at]]));
    }
    assert!((70..130).contains(&ranks[0].iter().filter(|row| row.0 == 0).count()));

    let mut first = loader(1, 2);
    (0..7).for_each(|_| drop(first.batch()));
    let rest = [0, 1, 2].map(|rank| {
        let (mut sim, checkpoint) = (loader(rank, 3), first.scheduler.save().unwrap());
        sim.scheduler.restore_all(&[&checkpoint, &checkpoint]).unwrap();
        rows(&sim.batches())
    });
    assert_eq!(sorted(rest.concat()), sorted(alone[70..].into()));
    let apart = [first.scheduler.save().unwrap(), loader(0, 2).scheduler.save().unwrap()];
    assert_error(first.scheduler.restore_all(&[&apart[0], &apart[1]]), Checkpoint, "saved at different places");
}

#[test]
fn a_mix_that_holds_a_stream_is_a_stream_whose_epoch_ends_when_all_have_been_seen() {
    let stream = Server::new(&sound(&[30, 30]), 0).stream(false, Some(8), None).unwrap();
    let data = mix(&[stream, array("label", &[-1, -2, -3], &[3])], &[3.0, 1.0]).unwrap();
    let batches = Sim::new(&data, options().batch_size(7).shuffle(true).seed(1).workers(2)).jittered(1).batches();
    let column = |name| Vec::from_iter(batches.iter().flat_map(|batch| values::<i32>(batch, name)));
    assert_shares(column("source"), &[3.0, 1.0]);
    assert_eq!(
        sorted(column("label").into_iter().filter(|&label| label >= 0).collect()),
        Vec::from_iter((0..30).chain(1000..1030))
    );
    assert_eq!((data.len(), column("source").last()), (None, Some(&0)));
    let indices = batches.iter().flat_map(|batch| &batch.indices);
    assert!(
        indices.zip(column("label")).all(|(&index, label)| label >= 0 || index == 2 * SHARD_SPAN + (-1 - label) as u64)
    );
    assert_error(data.filter_stream(&data, "label", Condition::new()), InvalidOption, "filter each of its datasets");
    assert_error(mix(&[data], &[1.0]), InvalidOption, "a mix of streams itself");
}

#[test]
fn what_is_made_from_a_mix_still_gives_every_rank_every_source() {
    let data = mix(&[numbers(200), numbers(200)], &[1.0, 1.0]).unwrap().subset(range(400)).unwrap();
    let ranks = [0, 1].map(|rank| rows(&Sim::new(&data, options().seed(1).rank(rank).world_size(2)).batches()));
    assert!((70..130).contains(&ranks[0].iter().filter(|row| row.0 == 0).count()));
    assert_eq!(sorted(ranks.concat()), sorted(rows(&Sim::new(&data, options()).batches())));
}

#[test]
fn ranks_that_mix_a_stream_are_out_of_step_so_that_the_shares_hold_over_all_of_them_too() {
    let stream = Server::new(&sound(&[9; 16]), 0).stream(false, Some(8), None).unwrap();
    let label = || array("label", &[-1, -2, -3], &[3]);
    let cases: [(&[f64], [f64; 2]); 3] =
        [(&[9.0, 1.0], [1.0, 0.51]), (&[7.0, 2.0, 1.0], [2.0, 2.0]), (&[40.0, 21.0, 13.0, 8.0, 1.0], [4.0, 4.0])];
    for (weights, [most_on_one, most_on_all]) in cases {
        let members = Vec::from_iter([stream.clone()].into_iter().chain(weights[1..].iter().map(|_| label())));
        let data = mix(&members, weights).unwrap();
        let sources_on = |rank| {
            let options = options().batch_size(100).epoch_size(1600).seed(1).rank(rank).world_size(16);
            values::<i32>(&Sim::new(&data, options).batch(), "source")
        };
        let ranks = Vec::from_iter((0..16).map(sources_on));
        for (source, weight) in (0..).zip(weights) {
            for steps in 1..=100 {
                let share = steps as f64 * weight / weights.iter().sum::<f64>();
                let excess = |own: &Vec<i32>| own[..steps].iter().filter(|&&own| own == source).count() as f64 - share;
                assert!(ranks.iter().all(|own| excess(own).abs() < most_on_one), "{weights:?}");
                assert!(ranks.iter().map(excess).sum::<f64>().abs() < most_on_all, "{weights:?} after {steps}");
            }
        }
    }
}

#[test]
fn what_cannot_be_mixed_is_refused() {
    let two = [numbers(2), numbers(2)];
    for weight in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert_error(mix(&two, &[1.0, weight]), InvalidOption, "weights[1]: expected a number above 0");
    }
    assert_error(mix(&two, &[1.0]), InvalidOption, "2 datasets, but 1 weights");
    assert_error(mix(&[numbers(9), numbers(9)], &[1.0, 1e-300]), InvalidOption, "so far apart");
    assert_error(mix(&[], &[]), InvalidOption, "at least one");
    assert_error(mix(&[numbers(2), numbers(0)], &[1.0, 1.0]), InvalidOption, "dataset 1 has no samples");
    assert_error(mix(&[shards(&[2], 2, |_| Ok(()))], &[1.0]), InvalidOption, "indexed data and streams");
    assert_error(mix(&[array("source", &[1], &[1])], &[1.0]), InvalidData, "has that already: rename it");
    let checkpoint = Sim::new(&mix(&two, &[1.0, 1.0]).unwrap(), options().seed(1)).scheduler.save().unwrap();
    assert_error(
        Sim::new(&mix(&two, &[1.0, 1.1]).unwrap(), options().seed(1)).scheduler.restore(&checkpoint),
        Checkpoint,
        "weights",
    );
}
