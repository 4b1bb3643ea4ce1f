//! What a stream promises about its ranks, epochs, reads and failures.

use std::{collections::BTreeSet, time::Duration};

use batchline_core::{
    ErrorKind::*,
    dataset::{Condition, Dataset, SHARD_SPAN},
    options::DataLoaderOptions,
    schedule::Poll,
};

use crate::{
    data::{assert_error, numbers, sorted, values},
    server::{Server, Shard, label_at, sound},
    simulation::{Sim, options},
};

fn stream(counts: &[u64], window: Option<u64>, interleave: Option<u64>) -> Dataset {
    Server::new(&sound(counts), 0).stream(false, window, interleave).unwrap()
}

fn shuffled(batch_size: u64) -> DataLoaderOptions {
    options().batch_size(batch_size).shuffle(true).seed(3).workers(2)
}

fn labels(indices: Vec<u64>) -> Vec<u64> {
    indices.into_iter().map(label_at).collect()
}

#[test]
fn with_no_shuffle_records_come_in_the_order_of_their_files_and_their_indices_say_which_they_are() {
    let data = stream(&[3, 0, 2], Some(2), Some(3));
    let batches = Sim::new(&data, options().batch_size(2)).batches();
    assert_eq!(
        Vec::from_iter(batches.iter().map(|batch| values::<i32>(batch, "label"))),
        [vec![0, 1], vec![2, 2000], vec![2001]]
    );
    assert_eq!(batches[1].indices, [2, 2 * SHARD_SPAN]);
    assert_eq!((data.len(), Sim::new(&data, options().batch_size(2).drop_last(true)).epoch().len()), (None, 2));
}

#[test]
fn a_window_mixes_its_own_records_from_the_shards_that_are_open_and_each_epoch_differs() {
    let mut sim = Sim::new(&stream(&[20; 12], Some(12), Some(3)), shuffled(12));
    let epochs = [sim.epoch(), sim.epoch()];
    for (number, window) in epochs[0].iter().enumerate() {
        let shards = BTreeSet::from_iter(window.iter().map(|index| index / SHARD_SPAN));
        let is_next = |index: &u64| (index % SHARD_SPAN) / 4 == number as u64 % 5;
        assert!(
            shards.len() == 3 && window.iter().all(is_next) && !window.is_sorted_by_key(|index| index % SHARD_SPAN)
        );
    }
    assert_ne!(epochs[0], epochs[1]);
    assert_eq!(sorted(epochs[0].concat()), sorted(epochs[1].concat()));
}

#[test]
fn shards_of_one_class_each_give_well_mixed_batches() {
    let classes_per_batch = |window, interleave| {
        let batches =
            Sim::new(&stream(&[100; 100], Some(window), Some(interleave)), shuffled(64).drop_last(true)).epoch();
        let classes = |batch: &Vec<u64>| BTreeSet::from_iter(batch.iter().map(|index| index / SHARD_SPAN)).len();
        batches.iter().map(classes).sum::<usize>() as f64 / batches.len() as f64
    };
    let [narrow, wide, whole] =
        [(1000, 1), (1000, 32), (10_000, 32)].map(|(window, open)| classes_per_batch(window, open));
    // 64 draws from 32 classes have 27.8 of them on average, and from 100 they have 47.4.
    assert!(narrow < 11.0 && wide > 27.0 && whole > 46.0, "{narrow} {wide} {whole}");
}

#[test]
fn several_ranks_need_to_be_told_how_their_epoch_ends() {
    let (data, ranks) = (stream(&[4, 4], None, None), || options().world_size(2));
    assert_error(
        Sim::try_new(&data, ranks()),
        InvalidOption,
        "give epoch_size for the same number of batches on each, or uneven_ranks",
    );
    assert_error(Sim::try_new(&data, ranks().epoch_size(4).uneven_ranks(true)), InvalidOption, "give only one");
    assert_error(Sim::try_new(&numbers(4), ranks().uneven_ranks(true)), InvalidOption, "only to streams");
    assert_error(Sim::try_new(&data, ranks().epoch_size(4).shuffle(true)), InvalidOption, "seed is required");
}

#[test]
fn ranks_get_whole_shards_or_with_too_few_of_those_records_by_stride() {
    let orders = |counts: &[u64]| {
        let of_rank =
            |rank| Sim::new(&stream(counts, None, None), options().rank(rank).world_size(3).uneven_ranks(true)).order();
        [0, 1, 2].map(|rank| labels(of_rank(rank)))
    };
    assert_eq!(orders(&[1, 2, 1, 1]), [vec![0, 3000], vec![1000, 1001], vec![2000]]);
    assert_eq!(orders(&[4, 2]), [vec![0, 3, 1001], vec![1], vec![2, 1000]]);
}

#[test]
fn with_an_epoch_size_every_rank_has_as_many_full_batches_and_the_stream_goes_on_across_epochs() {
    let data = stream(&[9, 1, 1], Some(4), None);
    for rank in 0..2 {
        let of = |size| Sim::new(&data, shuffled(4).rank(rank).world_size(2).epoch_size(size));
        let (mut short, mut long) = (of(17), of(72));
        assert_eq!(short.scheduler.len(), Some(3));
        let epochs = [short.epoch(), short.epoch(), short.epoch()];
        assert!(epochs.iter().all(|epoch| epoch.len() == 3 && epoch.iter().all(|batch| batch.len() == 4)));
        assert_eq!(epochs.concat(), long.epoch());
    }
}

#[test]
fn the_epoch_of_an_endless_stream_can_be_set_to_the_next_or_to_zero() {
    let mut sim = Sim::new(&stream(&[9, 9], Some(4), None), shuffled(2).epoch_size(6));
    let whole = [sim.epoch(), sim.epoch()].concat();
    sim.scheduler.set_epoch(2).unwrap();
    assert_error(sim.scheduler.set_epoch(4), State, "the next, which is 3, or to 0, but not to 4");
    assert_error(sim.scheduler.set_epoch(1), State, "not to 1");
    sim.scheduler.set_epoch(0).unwrap();
    assert_eq!(sim.batch().indices, whole[0]);
    sim.scheduler.set_epoch(1).unwrap();
    assert_eq!((sim.epoch(), sim.scheduler.epoch()), (whole[1..4].to_vec(), 2));
}

#[test]
fn opening_reads_only_the_first_shard_and_restoring_only_those_of_the_window() {
    let server = Server::new(&sound(&[10; 200]), 1);
    let data = server.stream(false, Some(40), Some(4)).unwrap();
    assert_eq!(server.take_log(), [0]);
    let mut sim = Sim::new(&data, shuffled(10));
    let order = sim.order();
    sim.scheduler.set_epoch(0).unwrap();
    (0..198).for_each(|_| drop(sim.batch()));
    let (checkpoint, mut resumed) = (sim.scheduler.save().unwrap(), Sim::new(&data, shuffled(10)));
    server.take_log();
    resumed.scheduler.restore(&checkpoint).unwrap();
    assert_eq!(resumed.order(), order[1980..]);
    let of_last_window = BTreeSet::from_iter(order[1960..].iter().map(|index| (index / SHARD_SPAN) as usize));
    assert_eq!((server.take_log(), of_last_window.len()), (Vec::from_iter(of_last_window), 4));
    assert!(checkpoint.len() < 256, "{}", checkpoint.len());
}

#[test]
fn memory_does_not_grow_with_the_data_and_a_limit_that_no_window_fits_in_is_an_error() {
    let server = Server::new(&[Shard { records: 40, padding: 100_000, ..Shard::default() }; 24], 0);
    let data = server.stream(false, Some(20), Some(2)).unwrap();
    let mut sim = Sim::new(&data, shuffled(4)).jittered(1);
    assert_eq!(sim.order().len(), 960);
    assert!((2_000_000..30_000_000).contains(&sim.stats().peak_bytes), "{}", sim.stats().peak_bytes);
    let mut results = Sim::new(&data, shuffled(4).memory_limit(1_000_000)).results();
    assert_eq!(results.len(), 1);
    assert_error(results.remove(0), Memory, "raise it, or set a smaller window");
}

#[test]
fn a_damaged_shard_is_reported_with_its_name_and_offset_and_the_stream_goes_on() {
    let mut shards = sound(&[2, 3, 2, 0]);
    (shards[1].is_damaged, shards[3].is_damaged) = (true, true);
    let data = Server::new(&shards, 0).stream(false, None, None).unwrap();
    let words = "shard 1 (shard-1.tar): at byte 3584: the header at byte 3072 is damaged; its records from number 3 on are left out";
    let (batches, errors): (Vec<_>, Vec<_>) = Sim::new(&data, options()).results().into_iter().partition(Result::is_ok);
    assert_eq!(
        labels(batches.into_iter().flat_map(|batch| batch.unwrap().indices).collect()),
        [0, 1, 1000, 1001, 1002, 2000, 2001]
    );
    let errors: Vec<_> = errors.into_iter().map(|error| error.unwrap_err().to_string()).collect();
    assert_eq!((errors.len(), &*errors[0]), (2, words));

    let batches = Sim::new(&data, options().batch_size(5).max_skipped(2).drop_last(true)).batches();
    assert_eq!(Vec::from_iter(batches.iter().map(|batch| (batch.size(), batch.skipped.len()))), [(5, 1), (0, 1)]);
    assert_eq!(batches[0].skipped[0].to_string(), words);
}

#[test]
fn a_shard_that_stays_out_of_reach_is_never_skipped_in_silence_and_is_given_up_after_a_second_error() {
    let server = Server::new(&sound(&[2, 2, 2]), 0);
    let mut sim = Sim::new(&server.stream(false, None, None).unwrap(), options().batch_size(4).max_skipped(9));
    *server.outage.lock().unwrap() = (1, u64::MAX);
    assert!(
        !assert_error(sim.next(), Io, "shard 1 (shard-1.tar): the server is down").to_string().contains("left out")
    );
    assert_error(sim.next(), Io, "the server is down; all its records are left out");
    let checkpoint = sim.scheduler.save().unwrap();
    assert_eq!(labels(sim.order()), [0, 1, 2000, 2001]);
    *server.outage.lock().unwrap() = (1, 0);
    sim.scheduler.restore(&checkpoint).unwrap();
    assert_eq!(sim.order().len(), 6);
}

#[test]
fn a_timeout_names_the_shard_that_is_awaited() {
    let mut sim = Sim::new(&stream(&[2], None, None), options().workers(1).timeout(Duration::from_secs(1)));
    sim.scheduler.poll(0);
    let Poll::Failed(error) = sim.scheduler.poll(2_000_000_000) else { panic!("there was no timeout") };
    assert_eq!((error.kind(), error.file()), (Timeout, Some("shard-0.tar")));
}

#[test]
fn an_endless_stream_with_no_samples_is_an_error_and_no_hang() {
    let data = stream(&[3, 3], None, None);
    let none = data.filter_stream(&data, "label", Condition { min: Some(1e9), ..Condition::new() }).unwrap();
    assert_eq!(Sim::new(&none, options()).epoch().len(), 0);
    for ranks in [1, 3] {
        assert_error(Sim::new(&none, options().epoch_size(9).world_size(ranks)).next(), InvalidData, "has no samples");
    }
}

#[test]
fn checkpoints_that_are_not_those_of_all_ranks_of_one_run_are_refused() {
    let data = stream(&[6; 6], Some(4), None);
    let loader = |rank, ranks| Sim::new(&data, shuffled(2).rank(rank).world_size(ranks).uneven_ranks(true));
    let step = |mut sim: Sim| (sim.batch(), sim.scheduler.save().unwrap()).1;
    let [a, b, c] = [0, 1, 2].map(|rank| step(loader(rank, 3)));
    let restored = |rank, ranks, all: &[&[u8]]| {
        let mut sim = loader(rank, ranks);
        sim.scheduler.restore_all(all).map(|()| sim)
    };
    assert_error(restored(0, 3, &[&b]), Checkpoint, "that of rank 1 among 3, but the loader is rank 0 among 3");
    assert_error(restored(0, 2, &[&a]), Checkpoint, "the list of all ranks' checkpoints");
    assert_error(restored(0, 2, &[&a, &c]), Checkpoint, "rank 1 is missing");
    assert_error(restored(0, 2, &[&a, &b]), Checkpoint, "rank 2 is missing");
    assert_error(restored(0, 2, &[&a, &a, &c]), Checkpoint, "two checkpoints of rank 0");
    let [d, e] = [0, 1].map(|rank| step(restored(rank, 2, &[&a, &b, &c]).unwrap()));
    let f = step(restored(2, 3, &[&d, &e]).unwrap());
    assert_error(restored(0, 2, &[&a, &b, &f]), Checkpoint, "not of one run");
    let mut later = loader(2, 3);
    later.scheduler.set_epoch(1).unwrap();
    assert_error(restored(0, 3, &[&later.scheduler.save().unwrap()]), Checkpoint, "that of rank 2 among 3");
    assert_error(restored(0, 2, &[&a, &b, &step(later)]), Checkpoint, "rank 2 was saved in epoch 1");

    assert_error(
        Sim::new(&data, shuffled(2).world_size(3).epoch_size(9)).scheduler.restore(&a),
        Checkpoint,
        "without an epoch_size",
    );
    assert_error(
        Sim::new(&stream(&[6; 6], Some(5), None), shuffled(2)).scheduler.restore(&a),
        Checkpoint,
        "other data",
    );
}

#[test]
fn a_shard_that_has_lost_records_since_the_checkpoint_is_an_error() {
    let mut sim = Sim::new(&stream(&[4, 4], Some(8), None), shuffled(2));
    sim.batch();
    let mut resumed = Sim::new(&stream(&[4, 2], Some(8), None), shuffled(2));
    resumed.scheduler.restore(&sim.scheduler.save().unwrap()).unwrap();
    assert_error(
        resumed.next(),
        Checkpoint,
        "shard 1 (shard-1.tar): it has fewer records than when the checkpoint was saved",
    );
}
