use std::sync::atomic::Ordering::SeqCst;

use batchline_core::{
    ErrorKind::{Callback, Checkpoint},
    Result,
    dataset::{Context, Dataset, Rows, StatefulDataset, make_shared_dataset},
    options::DataLoaderOptions,
};

use crate::{
    data::*,
    simulation::{MS, Sim, options, spend},
};

fn numbers_of(sim: &mut Sim) -> Vec<u64> {
    sim.batches().iter().flat_map(|batch| values::<u64>(batch, "i")).collect()
}

#[test]
fn sixteen_workers_share_one_stream_and_keep_its_order() {
    let mut sim = Sim::new(&stream(100), options().batch_size(3).workers(16)).jittered(0);
    for _ in 0..200 {
        assert_eq!(numbers_of(&mut sim), range(100));
    }
}

#[test]
fn calls_overlap_only_without_ordering_and_later_stages_always_do() {
    let took_ms = |call_ms: u64, stage_ms: u64, ordered| {
        let source = Counter::new(40, move |_| {
            spend(call_ms * MS);
            Ok(())
        });
        let data = Dataset::stateful(source).map(move |_, _| {
            spend(stage_ms * MS);
            Ok(())
        });
        let mut sim = Sim::new(&data.unwrap(), options().workers(4).enforce_ordering(ordered));
        assert_eq!(sorted(numbers_of(&mut sim)), range(40));
        sim.now_ns / MS
    };
    assert_eq!([took_ms(10, 0, true), took_ms(10, 0, false), took_ms(0, 10, true)], [400, 100, 100]);
}

#[test]
fn reset_runs_at_each_start_and_never_after_a_restore_within_the_epoch() {
    let shared = make_shared_dataset(Counter::new(10, |_| Ok(())));
    let mut sim = Sim::new(&Dataset::stateful(shared.clone()), options().workers(2));
    sim.batches();
    sim.batch();
    sim.pass(MS);
    assert_eq!((shared.resets.load(SeqCst), shared.next.load(SeqCst)), (2, 5));
    let checkpoint = sim.scheduler.save().unwrap();
    sim.scheduler.restore(&checkpoint).unwrap();
    assert_eq!((numbers_of(&mut sim), shared.resets.load(SeqCst)), (range(10)[1..].into(), 2));
}

#[test]
fn drop_last_is_honoured() {
    for workers in [0, 3] {
        let mut sim = Sim::new(&stream(10), options().batch_size(4).drop_last(true).workers(workers));
        assert_eq!(numbers_of(&mut sim), range(8));
    }
}

struct Endless(Tally);

impl StatefulDataset for Endless {
    fn get_batch(&self, size: usize, context: &mut Context<'_>) -> Result<Option<Rows>> {
        Ok(Some(Rows::Samples((0..size).map(|_| sample(self.0.add(), context)).collect())))
    }
}

#[test]
fn epoch_size_cuts_an_endless_source_and_wastes_no_sample() {
    for ordered in [true, false] {
        let options = options().batch_size(4).epoch_size(10).workers(3).enforce_ordering(ordered);
        let mut sim = Sim::new(&Dataset::stateful(Endless(Tally::default())), options).jittered(1);
        assert_eq!(sim.scheduler.len(), Some(3));
        assert_eq!([sorted(numbers_of(&mut sim)), sorted(numbers_of(&mut sim))], [&range(20)[..10], &range(20)[10..]]);
    }
}

#[test]
fn saving_needs_the_hooks() {
    let sim = Sim::new(&Dataset::stateful(Endless(Tally::default())), options());
    assert_error(sim.scheduler.save(), Checkpoint, "save and load hooks");
}

#[test]
fn a_thread_buffer_passes_on_its_sources_error_after_the_items_before_it() {
    let source = Dataset::stateful(Counter::new(5, |item| fail_if(item == 3)));
    let mut sim = Sim::new(&source, DataLoaderOptions::thread_buffer(Some(4), None).unwrap());
    assert_eq!([0, 1, 2].map(|_| values::<u64>(&sim.batch(), "i")[0]), [0, 1, 2]);
    assert_error(sim.next(), Callback, "it broke");
}

#[test]
fn a_thread_buffer_runs_its_size_and_one_ahead_and_starts_afresh_after_a_break() {
    let calls = Tally::default();
    let source = Dataset::stateful(Counter::new(9, calls.counting()));
    let mut sim = Sim::new(&source, DataLoaderOptions::thread_buffer(Some(2), None).unwrap());
    sim.batch();
    sim.pass(MS);
    assert_eq!(calls.get(), 1 + 2 + 1);
    assert_eq!(numbers_of(&mut sim), range(9));
}
