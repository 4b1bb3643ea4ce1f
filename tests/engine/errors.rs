use std::time::Duration;

use batchline_core::{
    ErrorKind::{Callback, Closed, Format, InvalidData, Io, Timeout},
    error,
    options::{Pad, Padding},
    tensor::{Bool, Field, Tensor},
};

use crate::{
    data::*,
    simulation::{MS, Sim, options, spend},
};

#[test]
fn an_error_comes_in_its_place_with_the_lowest_failing_index() {
    let mut sim = Sim::new(&indexed(9, |index| fail_if(matches!(index, 4 | 5))), options().batch_size(3).workers(4));
    assert_eq!(sim.batch().indices, [0, 1, 2]);
    assert_eq!(assert_error(sim.next(), Callback, "sample 4: it broke").index(), Some(4));
    assert_eq!(sim.order(), [6, 7, 8]);
}

#[test]
fn more_errors_than_max_jobs_do_not_end_the_epoch_or_shrink_the_depth() {
    let mut sim = Sim::new(&indexed(30, |index| fail_if(index < 10)), options().workers(2));
    (0..10).for_each(|_| drop(assert_error(sim.next(), Callback, "it broke")));
    sim.pass(MS);
    assert_eq!(sim.stats().slots, [batchline_core::schedule::SlotState::Ready; 4]);
    assert_eq!(sim.order(), range(30)[10..]);
}

#[test]
fn after_an_error_in_the_last_batch_the_next_iteration_is_the_empty_rest() {
    let mut sim = Sim::new(&indexed(2, |index| fail_if(index == 1)), options());
    sim.batch();
    assert!(sim.next().is_err());
    assert_eq!((sim.order(), sim.scheduler.epoch()), (vec![], 1));
}

#[test]
fn max_skipped_lets_that_many_damaged_files_be_reported() {
    let data = indexed(100, |index| match index {
        7 | 42 | 99 => Err(error!(Format, "it is damaged").in_file(format!("{index}.jpg"))),
        _ => Ok(()),
    });
    let mut sim = Sim::new(&data, options().batch_size(10).workers(2).max_skipped(3));
    for _epoch in 0..2 {
        let batches = sim.batches();
        assert_eq!(batches.iter().map(|batch| batch.size()).sum::<usize>(), 97);
        let files: Vec<_> =
            batches.iter().flat_map(|batch| &batch.skipped).map(|error| error.file().unwrap()).collect();
        assert_eq!(files, ["7.jpg", "42.jpg", "99.jpg"]);
    }
    let last = Sim::new(&data, options().batch_size(10).max_skipped(2)).results().pop().unwrap();
    assert_error(last, Format, "sample 99 (99.jpg): it is damaged");
}

#[test]
fn a_transport_error_cannot_be_skipped() {
    let data = indexed(1, |_| Err(error!(Io, "the disk is gone")));
    assert_error(Sim::new(&data, options().max_skipped(5)).next(), Io, "the disk is gone");
}

#[test]
fn a_timeout_comes_on_time_and_loses_nothing() {
    let data = indexed(4, |index| {
        spend(if index == 1 { 250 * MS } else { 0 });
        Ok(())
    });
    let mut sim = Sim::new(&data, options().workers(2).timeout(Duration::from_millis(100)));
    sim.batch();
    for deadline_ms in [100, 200] {
        assert_error(sim.next(), Timeout, "no batch came within the timeout of 100ms");
        assert_eq!(sim.now_ns, deadline_ms * MS);
    }
    assert_eq!(sim.order(), [1, 2, 3]);
}

#[test]
fn a_closed_loader_says_so_and_can_still_be_saved() {
    let mut sim = Sim::new(&numbers(5), options().workers(1).seed(0));
    let (batch, open) = (sim.batch(), sim.scheduler.save().unwrap());
    sim.scheduler.close();
    assert_error(sim.next(), Closed, "the loader is closed");
    assert_eq!((sim.scheduler.save().unwrap(), values::<u64>(&batch, "i")), (open, vec![0]));
}

#[test]
fn unequal_shapes_name_both_samples_unless_they_are_padded() {
    let data = made(3, |index, _| {
        let len = [2, 2, 3][index as usize];
        Ok(vec![Field::new("x", Tensor::from_slice(&[7i16; 3][..len], &[len])?)].into())
    });
    let words = "sample 2: \"x\" is int16 [3], unlike sample 0 with int16 [2]";
    assert_error(Sim::new(&data, 3.into()).next(), InvalidData, words);
    let pad = Pad { field: "x".into(), padding: Padding { value: -1.0, mask: Some("mask".into()), ..Padding::new() } };
    let batch = Sim::new(&data, options().batch_size(3).pad(vec![pad])).batch();
    assert_eq!(values::<i16>(&batch, "x"), [7, 7, -1, 7, 7, -1, 7, 7, 7]);
    assert_eq!(values::<Bool>(&batch, "mask").len(), 9);
    assert_eq!(batch.tensor("mask").unwrap().bytes(), [1, 1, 0, 1, 1, 0, 1, 1, 1]);
}

#[test]
fn empty_data_gives_empty_epochs() {
    for data in [numbers(0), stream(0), shards(&[], 1, |_| Ok(())), shards(&[0, 0], 1, |_| Ok(()))] {
        let mut sim = Sim::new(&data, options().workers(2));
        assert_eq!((sim.order(), sim.order(), sim.scheduler.epoch()), (vec![], vec![], 2));
    }
}
