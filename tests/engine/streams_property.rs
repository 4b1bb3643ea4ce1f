//! Streams under seeded random options, shards, failures and orders of completion.

use std::{collections::BTreeMap, sync::Arc};

use batchline_core::{
    ErrorKind, Result,
    dataset::{ChunkedDataset, Condition, Context, Dataset, MixOptions, Mixing},
    definition::Labels,
    options::DataLoaderOptions,
    random::{Key, Random},
    tensor::{Batch, Field, Sample, Tensor},
};

use crate::{
    data::{array, fail_if, sorted, values},
    server::{LABELS_PER_SHARD, Server, Shard},
    simulation::Sim,
};

/// The same records as a [`Server`] has, from the user's code. A damaged shard gives none.
struct Chunks(Vec<Shard>);

impl ChunkedDataset for Chunks {
    fn load(&self, chunk: u64, _: &mut Context<'_>) -> Result<Vec<Sample>> {
        let Shard { records, is_damaged, .. } = self.0[chunk as usize];
        let sample = |at| {
            Ok(vec![Field::new("label", Tensor::from_slice(&[(chunk * LABELS_PER_SHARD + at) as i32], &[])?)].into())
        };
        fail_if(is_damaged).and_then(|()| (0..records).map(sample).collect())
    }
}

/// Labels from this on are of the indexed dataset that a mix may have.
const INDEXED: i32 = 1_000_000;

/// What decides the batches.
#[derive(Debug)]
struct Case {
    shards: Vec<Shard>,
    mixing: Mixing,
    is_users: bool,
    /// Labels that are multiples of this are filtered out.
    filter: Option<u64>,
    /// The length and the weight of an indexed dataset that it is mixed with.
    partner: Option<(i32, f64)>,
    shuffle: bool,
    batch_size: u64,
    epoch_size: Option<u64>,
    repeats: u64,
    seed: u64,
}

fn maybe<T>(random: &mut Random, one_in: u64, make: impl FnOnce(&mut Random) -> T) -> Option<T> {
    (random.below(one_in) == 0).then(|| make(random))
}

impl Case {
    fn new(random: &mut Random) -> Self {
        let (most, padding) = ([2, 6, 30][random.below(3) as usize], if random.below(40) == 0 { 60_000 } else { 0 });
        let mut shards: Vec<_> = (0..1 + random.below(9))
            .map(|_| Shard { records: random.below(most), is_damaged: random.below(8) == 0, padding })
            .collect();
        shards[0] = Shard { records: 2 + random.below(most), is_damaged: false, padding };
        Self {
            shards,
            mixing: Mixing {
                window: maybe(random, 1, |random| 1 + random.below(25)).filter(|&window| window < 22),
                interleave: Some(1 + random.below(5)),
            },
            is_users: random.below(4) == 0,
            filter: maybe(random, 3, |random| 2 + random.below(3)),
            partner: maybe(random, 3, |random| (1 + random.below(20) as i32, 0.1 + 2.0 * random.fraction())),
            shuffle: random.below(5) > 0,
            batch_size: 1 + random.below(7),
            epoch_size: maybe(random, 3, |random| 1 + random.below(40)),
            repeats: if random.below(8) == 0 { 2 } else { 1 },
            seed: random.below(1000),
        }
    }

    /// The labels of one pass over the shards.
    fn labels(&self) -> Vec<i32> {
        let of_shard = |(shard, number): (&Shard, u64)| {
            let records = if shard.is_damaged && self.is_users { 0 } else { shard.records };
            (0..records).map(move |at| number * LABELS_PER_SHARD + at)
        };
        let kept = self
            .shards
            .iter()
            .zip(0..)
            .flat_map(of_shard)
            .filter(|label| self.filter.is_none_or(|filter| label % filter > 0));
        kept.map(|label| label as i32).collect()
    }

    /// A loader whose host, packing of the shards, workers and timing are drawn from `random`. None of those may matter.
    fn loader(&self, (rank, ranks): (u64, u64), random: &mut Random) -> Sim {
        let (server, is_remote) = (Server::new(&self.shards, random.below(3)), random.below(2) == 0);
        let mut data = match self.is_users {
            true => Dataset::streamed(Chunks(self.shards.clone()), self.shards.len() as u64, self.mixing),
            false => server.stream(is_remote, self.mixing.window, self.mixing.interleave),
        }
        .unwrap();
        if self.filter.is_some() {
            let one_of = Some(Labels::Numbers(self.labels().into_iter().map(f64::from).collect()));
            data = data.filter_stream(&data, "label", Condition { one_of, ..Condition::new() }).unwrap();
        }
        if let Some((len, weight)) = self.partner {
            let partner = array("label", &Vec::from_iter(INDEXED..INDEXED + len), &[len as usize]);
            data = Dataset::mix(&[data, partner], &MixOptions { weights: Some(vec![1.0, weight]) }).unwrap();
        }
        let draw = |fields: &mut Vec<Field>, context: &mut Context<'_>| {
            fields.push(Field::new("r", Tensor::from_slice(&[context.random.fraction()], &[])?));
            Ok(())
        };
        let options = DataLoaderOptions { epoch_size: self.epoch_size, ..DataLoaderOptions::from(self.batch_size) }
            .uneven_ranks(self.epoch_size.is_none())
            .shuffle(self.shuffle)
            .seed(self.seed)
            .repeats(self.repeats)
            .rank(rank)
            .world_size(ranks)
            .max_skipped(1 << 20)
            .workers(random.below(4))
            .buffer_size(random.below(3))
            .enforce_ordering(random.below(4) > 0);
        let mut sim = Sim::new(&data.map(draw).unwrap(), options).jittered(random.below(1 << 30));
        sim.server = Some(Arc::clone(&server)).filter(|_| is_remote && !self.is_users);
        sim
    }
}

fn shown(batch: &Batch) -> String {
    let skipped: Vec<_> = batch.skipped.iter().map(|error| (error.kind(), error.chunk())).collect();
    format!(
        "{} {:?} {:?} {:?} {skipped:?}",
        batch.epoch,
        batch.indices,
        values::<i32>(batch, "label"),
        values::<f64>(batch, "r")
    )
}

/// The batches up to the end of epoch 1, each with the checkpoint that follows it.
fn to_the_end(sim: &mut Sim) -> Vec<(String, Vec<u8>)> {
    let mut steps = Vec::new();
    while sim.scheduler.epoch() < 2 {
        if let Some(batch) = sim.next().unwrap().filter(|batch| batch.epoch < 2) {
            steps.push((shown(&batch), sim.scheduler.save().unwrap()));
        }
    }
    steps
}

fn batches(steps: &[(String, Vec<u8>)]) -> Vec<&String> {
    steps.iter().map(|(batch, _)| batch).collect()
}

fn for_cases(count: u64, check: impl Fn(&mut Case, &mut Random)) {
    for number in 0..count {
        let mut random = Random::new(Key::EMPTY.with(number));
        let mut case = Case::new(&mut random);
        println!("case {number}: {case:?}");
        check(&mut case, &mut random);
    }
}

#[test]
fn a_resume_from_any_step_equals_the_unbroken_run_on_any_host() {
    for_cases(120, |case, random| {
        let ranks = 1 + random.below(3);
        let place = (random.below(ranks), ranks);
        let (unbroken, mut resumed) = (to_the_end(&mut case.loader(place, random)), case.loader(place, random));
        assert_eq!(batches(&to_the_end(&mut resumed)), batches(&unbroken));
        for (step, (_, checkpoint)) in unbroken.iter().enumerate().step_by(1 + unbroken.len() / 30) {
            resumed.scheduler.restore(checkpoint).unwrap();
            assert_eq!(batches(&to_the_end(&mut resumed)), batches(&unbroken[step + 1..]), "after step {step}");
        }
    });
}

/// Runs on a changing number of ranks, which are stopped and restored from all their checkpoints several times. `finish` takes
/// each rank of the last run to its end. It gives every batch.
fn with_changing_ranks(case: &Case, random: &mut Random, finish: impl Fn(&mut Sim) -> Vec<Batch>) -> Vec<Batch> {
    let (mut all, mut checkpoints, runs) = (Vec::new(), Vec::<Vec<u8>>::new(), 1 + random.below(4));
    for run in 0..=runs {
        let (ranks, saved) = (1 + random.below(5), std::mem::take(&mut checkpoints));
        for rank in 0..ranks {
            let mut sim = case.loader((rank, ranks), random);
            if run > 0 {
                sim.scheduler.restore_all(&saved.iter().rev().map(Vec::as_slice).collect::<Vec<_>>()).unwrap();
            }
            if case.epoch_size.is_none() && sim.scheduler.epoch() > 0 {
                return all;
            }
            match run == runs {
                true => all.extend(finish(&mut sim)),
                false => all.extend(std::iter::from_fn(|| sim.next().unwrap()).take(random.below(4) as usize)),
            }
            checkpoints.push(sim.scheduler.save().unwrap());
        }
    }
    all
}

fn labels_of(batches: &[Batch]) -> Vec<i32> {
    batches.iter().flat_map(|batch| values::<i32>(batch, "label")).collect()
}

#[test]
fn each_record_comes_once_however_often_the_ranks_change_within_an_epoch() {
    for_cases(400, |case, random| {
        (case.epoch_size, case.repeats, case.partner) = (None, 1, None);
        let mut all = with_changing_ranks(case, random, |sim| std::iter::from_fn(|| sim.next().unwrap()).collect());
        // A lone rank that finds nothing left goes on into the next epoch.
        all.retain(|batch| batch.epoch == 0);
        assert_eq!(sorted(labels_of(&all)), case.labels());
        let mut reported =
            sorted(all.iter().flat_map(|batch| &batch.skipped).map(|error| error.chunk().unwrap()).collect());
        reported.dedup();
        let damaged = case.shards.iter().zip(0..).filter(|(shard, _)| shard.is_damaged);
        assert_eq!(reported, damaged.map(|(_, number)| number).collect::<Vec<_>>());
    });
}

#[test]
fn each_pass_of_an_endless_stream_has_each_record_once_however_often_the_ranks_change() {
    const PASSES: usize = 3;
    for_cases(100, |case, random| {
        (case.epoch_size, case.repeats) = (Some(1 << 20), 1);
        let expected =
            [case.labels(), Vec::from_iter(INDEXED..INDEXED + case.partner.map_or(0, |(len, _)| len))].concat();
        // A record's draw tells its pass. One rank alone shows what each draws in the first passes.
        let rows = |batches: &[Batch]| {
            let draws = batches.iter().flat_map(|batch| values::<f64>(batch, "r")).map(f64::to_bits);
            labels_of(batches).into_iter().zip(draws).collect::<Vec<_>>()
        };
        let share = case.partner.map_or(1.0, |(_, weight)| weight.min(1.0) / (1.0 + weight));
        let steps = (((PASSES * expected.len() + 2) as f64 / share) as u64 / case.batch_size + 1) as usize;
        let take = |sim: &mut Sim| std::iter::repeat_with(|| sim.batch()).take(steps).collect::<Vec<_>>();
        let mut alone = BTreeMap::<i32, Vec<u64>>::new();
        rows(&take(&mut case.loader((0, 1), random)))
            .into_iter()
            .for_each(|(label, draw)| alone.entry(label).or_default().push(draw));
        assert_eq!(alone.keys().copied().collect::<Vec<_>>(), expected);

        let seen = sorted(rows(&with_changing_ranks(case, random, take)));
        assert!(seen.array_windows().all(|[a, b]| a != b), "a record came twice in one pass");
        for (label, draws) in alone {
            assert!(draws[..PASSES].iter().all(|&draw| seen.binary_search(&(label, draw)).is_ok()), "{label} was lost");
        }
    });
}

#[test]
fn a_server_that_fails_once_loses_nothing_whether_the_loader_goes_on_or_is_restored() {
    for_cases(200, |case, random| {
        (case.is_users, case.repeats) = (false, 1);
        let unbroken = to_the_end(&mut case.loader((0, 1), random));
        let mut sim = std::iter::repeat_with(|| case.loader((0, 1), random)).find(|sim| sim.server.is_some()).unwrap();
        let (fails_at, mut seen) = (random.below(1 + unbroken.len() as u64 / 2) as usize, Vec::new());
        while sim.scheduler.epoch() < 2 {
            if seen.len() == fails_at && sim.server.as_ref().unwrap().outage.lock().unwrap().0 == 0 {
                *sim.server.as_ref().unwrap().outage.lock().unwrap() = (1 + random.below(8) as usize, 1);
            }
            match sim.next() {
                Ok(batch) => seen.extend(batch.filter(|batch| batch.epoch < 2).as_ref().map(shown)),
                Err(error) => {
                    assert_eq!((error.kind(), error.file().is_some()), (ErrorKind::Io, true));
                    if random.below(2) == 0 {
                        let checkpoint = sim.scheduler.save().unwrap();
                        sim.scheduler.restore(&checkpoint).unwrap();
                    }
                }
            }
        }
        assert_eq!(seen.iter().collect::<Vec<_>>(), batches(&unbroken));
    });
}
