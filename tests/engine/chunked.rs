use std::collections::HashSet;

use batchline_core::{
    ErrorKind::{Callback, InvalidData, Memory},
    Result,
    dataset::{ChunkedDataset, Context, Dataset},
    tensor::Sample,
};

use crate::{
    data::*,
    simulation::{MS, Sim, options, spend},
};

#[test]
fn uneven_shards_give_every_rank_the_same_steps_known_beforehand() {
    for (counts, steps) in [(&[10, 5, 20][..], 5), (&[10], 2)] {
        let loads = Tally::default();
        for rank in 0..2 {
            let options = options().batch_size(4).rank(rank).world_size(2).shuffle(true).seed(1);
            let mut sim = Sim::new(&shards(counts, 1, loads.counting()), options);
            assert_eq!((sim.scheduler.len(), sim.epoch().len()), (Some(steps), steps as usize));
        }
        assert!(loads.get() <= counts.len() as u64 + 2, "only a boundary chunk loads twice");
    }
}

#[test]
fn shuffle_mixes_the_chunks_and_the_samples_within_a_window() {
    let data = shards(&[10; 12], 30, |_| Ok(()));
    assert_eq!(Sim::new(&data, options().batch_size(7).workers(2)).order(), range(120));
    let order = Sim::new(&data, options().batch_size(7).shuffle(true).seed(0)).order();
    let chunks = |samples: &[u64]| samples.iter().map(|sample| sample / 10).collect::<HashSet<_>>();
    assert!(order.chunks(30).all(|window| chunks(window).len() == 3 && chunks(&window[..10]).len() > 1));
    assert_ne!(chunks(&order[..30]), HashSet::from([0, 1, 2]));
}

#[test]
fn the_next_window_fills_while_this_one_is_used() {
    let data = shards(&[8; 30], 24, |_| {
        spend(20 * MS);
        Ok(())
    });
    let mut sim = Sim::new(&data, options().batch_size(4).workers(2).shuffle(true));
    sim.batch();
    let first_ns = sim.now_ns;
    for _ in 1..60 {
        sim.pass(10 * MS);
        sim.batch();
    }
    assert_eq!(sim.now_ns - first_ns, 59 * 10 * MS);
}

#[test]
fn a_failed_chunk_is_reported_once_and_costs_no_other_sample() {
    let mut sim = Sim::new(&shards(&[5; 4], 20, |chunk| fail_if(chunk == 1)), options().batch_size(4).shuffle(true));
    let (batches, mut errors): (Vec<_>, Vec<_>) = sim.results().into_iter().partition(Result::is_ok);
    assert_eq!(errors.len(), 1);
    assert_error(errors.remove(0), Callback, "chunk 1: it broke");
    let delivered = sorted(batches.into_iter().flat_map(|batch| batch.unwrap().indices).collect());
    assert_eq!(delivered, [&range(20)[..5], &range(20)[10..]].concat());
}

#[test]
fn the_epoch_after_a_resumed_one_is_whole() {
    let new = || Sim::new(&shards(&[5; 4], 8, |_| Ok(())), options().batch_size(4).shuffle(true).seed(0));
    let (mut first, mut second) = (new(), new());
    first.batch();
    second.scheduler.restore(&first.scheduler.save().unwrap()).unwrap();
    assert_eq!((second.order().len(), sorted(second.order())), (16, range(20)));
}

struct Short;

impl ChunkedDataset for Short {
    fn load(&self, chunk: u64, context: &mut Context<'_>) -> Result<Vec<Sample>> {
        Ok(vec![sample(chunk, context)])
    }
}

#[test]
fn a_chunk_with_another_count_than_it_stated_is_an_error() {
    let mut sim = Sim::new(&Dataset::chunked(Short, &[2], None).unwrap(), options().max_skipped(9));
    assert_error(sim.next(), InvalidData, "chunk 0: it gave 1 samples, but its count is 2");
}

#[test]
fn the_memory_limit_bounds_the_chunks_and_never_changes_the_batches() {
    let data = shards(&[10; 50], 40, |_| Ok(()));
    let new = |limit| Sim::new(&data, options().batch_size(6).workers(4).shuffle(true).seed(0).memory_limit(limit));
    let (mut tight, mut roomy) = (new(1000).jittered(0), new(1 << 30));
    assert_eq!(tight.order(), roomy.order());
    assert!(tight.stats().peak_bytes <= 1000 && roomy.stats().peak_bytes > 1000, "{:?}", tight.stats());
    assert_error(new(500).next(), Memory, "the chunks of one window take about 640 bytes");
}
