use batchline_core::{
    Error,
    ErrorKind::{Callback, Checkpoint, Crashed, Format, Io, Memory, State},
    options::DataLoaderOptions,
};

use crate::{
    data::*,
    simulation::{MS, Sim, options, spend},
};

fn shuffled() -> DataLoaderOptions {
    options().shuffle(true).seed(9).workers(2)
}

fn after(steps: usize, mut sim: Sim) -> Vec<u8> {
    (0..steps).for_each(|_| drop(sim.batch()));
    sim.scheduler.save().unwrap()
}

fn restored(checkpoint: &[u8], mut sim: Sim) -> Sim {
    sim.scheduler.restore(checkpoint).unwrap();
    sim
}

#[test]
fn a_save_at_every_position_gives_the_same_tail_and_a_whole_next_epoch() {
    let new = || Sim::new(&numbers(23), shuffled().batch_size(4));
    let mut whole = new();
    let (first, second) = (whole.epoch(), whole.epoch());
    for step in 0..=first.len() {
        let mut sim = restored(&after(step, new()), new());
        if step < first.len() {
            assert_eq!(sim.scheduler.position(), step as u64);
            assert_eq!(sim.epoch(), first[step..]);
        }
        assert_eq!(sim.epoch(), second);
    }
}

#[test]
fn a_restored_loader_saves_its_own_place() {
    let new = || Sim::new(&numbers(100), shuffled());
    let at_30 = after(30, new());
    assert_eq!(after(0, restored(&at_30, new())), at_30);
    let at_40 = after(10, restored(&at_30, new()));
    assert_eq!(restored(&at_40, new()).batch().indices, new().epoch()[40]);
}

#[test]
fn a_save_on_four_ranks_resumes_on_two_with_another_batch_size() {
    let rank = |rank, world_size, batch_size| {
        Sim::new(&numbers(101), shuffled().rank(rank).world_size(world_size).batch_size(batch_size))
    };
    let mut seen: Vec<u64> = (0..4).flat_map(|number| rank(number, 4, 3).epoch()[..5].concat()).collect();
    let checkpoint = after(5, rank(3, 4, 3));
    for batch in (0..2).flat_map(|number| restored(&checkpoint, rank(number, 2, 7)).batches()) {
        seen.extend_from_slice(&batch.indices[..batch.valid]);
    }
    assert_eq!(sorted(seen), range(101));
}

#[test]
fn a_save_while_a_slow_sample_is_out_loses_and_repeats_nothing() {
    let data = indexed(20, |index| {
        spend(if index == 2 { 1000 * MS } else { MS });
        Ok(())
    });
    let unordered = || options().workers(2).enforce_ordering(false);
    let mut sim = Sim::new(&data, unordered());
    let head: Vec<u64> = (0..12).map(|_| sim.batch().indices[0]).collect();
    assert!(!head.contains(&2));
    let checkpoint = sim.scheduler.save().unwrap();
    assert_eq!(sorted([head, restored(&checkpoint, Sim::new(&data, unordered())).order()].concat()), range(20));
    let other = Sim::new(&data, unordered().batch_size(2)).scheduler.restore(&checkpoint);
    assert_error(other, Checkpoint, "only on rank 0 with world_size 1 and batch_size 1");
}

#[test]
fn a_restore_adopts_the_seed_and_refuses_another_explicit_one() {
    let checkpoint = after(3, Sim::new(&numbers(10), shuffled()));
    assert_eq!(restored(&checkpoint, Sim::new(&numbers(10), options().shuffle(true))).scheduler.seed(), 9);
    let other = Sim::new(&numbers(10), shuffled().seed(8)).scheduler.restore(&checkpoint);
    assert_error(other, Checkpoint, "seed is 9, but the loader's is 8");
}

#[test]
fn a_checkpoint_for_other_data_is_refused_and_changes_nothing() {
    let checkpoint = after(3, Sim::new(&numbers(10), shuffled()));
    let others = [numbers(11), array("i", &[0u8; 20], &[10, 2]), numbers(20).subset(range(10)).unwrap()];
    for data in others {
        let mut sim = Sim::new(&data, shuffled());
        sim.batch();
        assert_error(sim.scheduler.restore(&checkpoint), Checkpoint, "for other data");
        assert_eq!(sim.scheduler.position(), 1);
    }
    assert_error(Sim::new(&numbers(10), options()).scheduler.restore(&checkpoint), Checkpoint, "another order");
}

#[test]
fn any_flipped_bit_or_cut_is_refused() {
    let checkpoint = after(3, Sim::new(&stream(10), options()));
    let mut sim = Sim::new(&stream(10), options());
    for bit in 0..8 * checkpoint.len() {
        let mut damaged = checkpoint.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert_error(sim.scheduler.restore(&damaged), Checkpoint, "checkpoint");
        assert_error(sim.scheduler.restore(&checkpoint[..bit / 8]), Checkpoint, "checkpoint");
    }
}

/// Changes one byte, and the checksum with it.
fn forge(checkpoint: &mut Vec<u8>, at: usize, byte: u8) {
    checkpoint.truncate(checkpoint.len() - 4);
    checkpoint[at] = byte;
    checkpoint.extend(crc32fast::hash(checkpoint).to_le_bytes());
}

#[test]
fn a_hole_where_no_batch_starts_is_refused() {
    let sim = || Sim::new(&numbers(11), options().batch_size(2).repeats(2));
    for start in [1, 7] {
        let mut checkpoint = after(3, sim());
        forge(&mut checkpoint, 128, start);
        assert_error(sim().scheduler.restore(&checkpoint), Checkpoint, "damaged");
    }
}

#[test]
fn a_newer_checkpoint_is_refused() {
    let mut checkpoint = after(0, Sim::new(&numbers(1), options()));
    forge(&mut checkpoint, 4, 3);
    assert_error(Sim::new(&numbers(1), options()).scheduler.restore(&checkpoint), Checkpoint, "format version 3");
}

#[test]
fn a_late_restore_does_no_more_work_than_an_early_one() {
    let loads = |steps| {
        let new = |tally: &Tally| Sim::new(&shards(&[10; 1000], 40, tally.counting()), shuffled().batch_size(10));
        let tally = Tally::default();
        restored(&after(steps, new(&Tally::default())), new(&tally)).batch();
        tally.get()
    };
    assert!(loads(990) <= loads(10) && loads(10) <= 12, "{} and {}", loads(990), loads(10));
}

#[test]
fn after_an_early_exit_save_gives_the_place_and_an_iteration_the_next_epoch() {
    let new = || Sim::new(&numbers(10), shuffled());
    let (mut whole, mut sim) = (new(), new());
    let (first, second) = (whole.order(), whole.order());
    sim.batch();
    assert_eq!(restored(&sim.scheduler.save().unwrap(), new()).order(), first[1..]);
    assert_eq!(sim.order(), second);
}

#[test]
fn with_ranks_an_early_exit_needs_the_epoch_set() {
    let mut sim = Sim::new(&numbers(10), shuffled().world_size(2));
    sim.batch();
    assert_error(sim.scheduler.begin_iteration(), State, "set the epoch");
    sim.scheduler.set_epoch(0).unwrap();
    assert_eq!(sim.order().len(), 5);
}

#[test]
fn a_checkpoint_after_a_transient_error_still_has_the_failed_batch() {
    for (kind, is_kept) in [(Io, true), (Memory, true), (Crashed, true), (Format, false), (Callback, false)] {
        let data = indexed(4, move |index| if index == 1 { Err(Error::new(kind, "it broke")) } else { Ok(()) });
        let rest =
            |sim: &Sim| restored(&sim.scheduler.save().unwrap(), Sim::new(&indexed(4, |_| Ok(())), options())).order();
        let mut sim = Sim::new(&data, options().workers(2));
        sim.batch();
        assert_error(sim.next(), kind, "it broke");
        assert_eq!(rest(&sim), if is_kept { vec![1, 2, 3] } else { vec![2, 3] });
        assert_eq!((sim.batch().indices, rest(&sim)), (vec![2], vec![3]));
    }
}

#[test]
fn suspending_at_any_step_changes_no_batch() {
    for data in [numbers(23), shards(&[5, 9, 0, 9], 6, |_| Ok(()))] {
        let new = || Sim::new(&data, shuffled().batch_size(4).repeats(2)).jittered(3);
        let (mut plain, mut suspended) = (new(), new());
        for _ in 0..30 {
            suspended.scheduler.suspend();
            let [expected, actual] =
                [&mut plain, &mut suspended].map(|sim| sim.next().unwrap().map(|batch| batch.indices));
            assert_eq!(actual, expected);
        }
    }
}
