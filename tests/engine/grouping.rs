//! Packing and bucketing under seeded random documents, options, ranks and orders of completion.

use std::collections::BTreeMap;

use batchline_core::{
    Result,
    dataset::{ChunkedDataset, Column, Context, Dataset, Mixing, PackOptions, Strategy, Table},
    options::{Bucket, DataLoaderOptions},
    random::{Key, Random},
    tensor::{Batch, Field, Sample, Tensor},
};

use crate::{
    data::{sorted, values},
    simulation::Sim,
};

/// Token t of document d is d times this, plus t + 1.
const SPAN: i32 = 1000;

fn tokens(document: usize, len: usize) -> Vec<i32> {
    (1..=len as i32).map(|at| document as i32 * SPAN + at).collect()
}

/// The lengths of all documents, and the number of shards that they are dealt to.
struct Shards(Vec<usize>, usize);

impl ChunkedDataset for Shards {
    fn load(&self, chunk: u64, _: &mut Context<'_>) -> Result<Vec<Sample>> {
        let sample = |(at, &len)| Ok(vec![Field::new("ids", Tensor::from_slice(&tokens(at, len), &[len])?)].into());
        self.0.iter().enumerate().skip(chunk as usize).step_by(self.1).map(sample).collect()
    }
}

#[derive(Debug)]
struct Case {
    lengths: Vec<usize>,
    /// Unset, the data is indexed.
    stream: Option<(usize, Mixing)>,
    /// Unset, it is bucketed.
    strategy: Option<Strategy>,
    length: usize,
    batch_size: u64,
    shuffle: bool,
}

impl Case {
    fn new(number: u64, random: &mut Random) -> Self {
        let (strategy, most) =
            ([Some(Strategy::Split), Some(Strategy::BestFit), None][number as usize % 3], 2 + random.below(30));
        let count = 1 + random.below(if number % 40 < 3 { 5000 } else { 70 });
        let mixing = Mixing { window: Some(1 + random.below(40)), interleave: Some(1 + random.below(3)) };
        Self {
            lengths: (0..count)
                .map(|at| random.below(most) as usize + usize::from(strategy.is_none() || at == 0))
                .collect(),
            stream: (random.below(3) > 0).then(|| (1 + random.below(5) as usize, mixing)),
            strategy,
            length: 1 + random.below(20) as usize,
            batch_size: 1 + random.below(5) + count / 10,
            shuffle: random.below(4) > 0,
        }
    }

    fn loader(&self, (rank, ranks): (u64, u64), random: &mut Random) -> Sim {
        let all = Vec::from_iter(self.lengths.iter().enumerate().flat_map(|(at, &len)| tokens(at, len)));
        let data = match self.stream {
            Some((shards, mixing)) => Dataset::streamed(Shards(self.lengths.clone(), shards), shards as u64, mixing),
            None => {
                let shapes = Vec::from_iter(self.lengths.iter().map(std::slice::from_ref));
                let column = Column::rows("ids", Tensor::from_slice(&all, &[all.len()]).unwrap(), &shapes).unwrap();
                Dataset::from_table(Table::new(vec![column]).unwrap())
            }
        };
        let options = DataLoaderOptions::from(self.batch_size).shuffle(self.shuffle).seed(5).workers(random.below(4));
        let options = options.rank(rank).world_size(ranks).uneven_ranks(true);
        let sim = match self.strategy {
            Some(strategy) => Sim::new(
                &data.unwrap().pack(&PackOptions { strategy, ..PackOptions::new("ids", self.length) }).unwrap(),
                options,
            ),
            None => {
                let bucket = Bucket { field: "ids".into(), max_elements: Some(self.most_elements()) };
                Sim::new(&data.unwrap(), options.bucket(bucket).pad(vec!["ids".into()]))
            }
        };
        sim.jittered(random.below(1 << 30))
    }

    fn most_elements(&self) -> u64 {
        32 + 5 * self.length as u64
    }

    fn tokens_of(&self, batch: &Batch) -> Vec<i32> {
        values(batch, if self.strategy.is_some() { "x" } else { "ids" })
    }

    /// `batches` are those of one epoch, on all ranks.
    fn check(&self, batches: &[Batch]) {
        let found = batches.iter().flat_map(|batch| self.tokens_of(batch)).filter(|&token| token > 0);
        assert_eq!(
            sorted(found.collect()),
            Vec::from_iter(self.lengths.iter().enumerate().flat_map(|(at, &len)| tokens(at, len)))
        );
        let mut pieces = BTreeMap::<usize, usize>::new();
        for batch in batches {
            assert!(batch.size() as u64 <= self.batch_size);
            if self.strategy.is_none() {
                assert!(self.tokens_of(batch).len() as u64 <= self.most_elements());
                continue;
            }
            let [x, y, segments, positions] =
                ["x", "y", "segments", "positions"].map(|name| values::<i32>(batch, name));
            for (at, &token) in x.iter().enumerate() {
                let (document, is_first) = ((token / SPAN) as usize, at % self.length == 0);
                let is_last = token == 0 || (token % SPAN) as usize == self.lengths[document];
                assert_eq!(y[at], if is_last { -100 } else { token + 1 });
                let expected = match token {
                    0 => (0, 0),
                    _ if is_first => (1, 0),
                    _ if x[at - 1] + 1 == token && segments[at - 1] == segments[at] => {
                        (segments[at], positions[at - 1] + 1)
                    }
                    _ => (segments[at - 1] + 1, 0),
                };
                assert_eq!((segments[at], positions[at]), expected);
                *pieces.entry(document).or_default() += usize::from(token > 0 && positions[at] == 0);
            }
        }
        let is_cut_no_more_than_needed =
            |(&document, &count): (&usize, &usize)| count == self.lengths[document].div_ceil(self.length);
        assert!(self.strategy != Some(Strategy::BestFit) || pieces.iter().all(is_cut_no_more_than_needed));
    }
}

fn for_cases(count: u64, check: impl Fn(&Case, &mut Random)) {
    for number in 0..count {
        let mut random = Random::new(Key::EMPTY.with(number));
        let case = Case::new(number, &mut random);
        println!("case {number}");
        check(&case, &mut random);
    }
}

fn rest(sim: &mut Sim) -> impl Iterator<Item = (Batch, Vec<u8>)> {
    std::iter::from_fn(|| sim.next().unwrap().map(|batch| (batch, sim.scheduler.save().unwrap())))
}

#[test]
fn every_token_and_sample_comes_once_and_a_resume_from_any_step_equals_the_unbroken_run() {
    for_cases(150, |case, random| {
        let (batches, checkpoints): (Vec<_>, Vec<_>) = rest(&mut case.loader((0, 1), random)).unzip();
        case.check(&batches);
        let shown = |batch: &Batch| (batch.indices.clone(), case.tokens_of(batch));
        let tokens = Vec::from_iter(batches.iter().flat_map(|batch| case.tokens_of(batch)));
        assert!(case.strategy != Some(Strategy::Split) || !tokens[..tokens.len() - case.length].contains(&0));
        for (step, checkpoint) in checkpoints[..batches.len() - 1].iter().enumerate().step_by(1 + batches.len() / 10) {
            let mut resumed = case.loader((0, 1), random);
            resumed.scheduler.restore(checkpoint).unwrap();
            let expected = batches.iter().map(shown).zip(checkpoints.iter().cloned()).skip(step + 1);
            assert!(rest(&mut resumed).map(|(batch, saved)| (shown(&batch), saved)).eq(expected), "after step {step}");
        }
    });
}

#[test]
fn every_token_and_sample_comes_once_however_often_the_ranks_change() {
    for_cases(450, |case, random| {
        let (mut all, mut checkpoints, runs) = (Vec::new(), Vec::<Vec<u8>>::new(), 1 + random.below(4));
        'runs: for run in 0..=runs {
            let (ranks, saved) = (1 + random.below(4), std::mem::take(&mut checkpoints));
            for rank in 0..ranks {
                let mut sim = case.loader((rank, ranks), random);
                if run > 0 {
                    sim.scheduler.restore_all(&Vec::from_iter(saved.iter().map(Vec::as_slice))).unwrap();
                }
                if sim.scheduler.epoch() > 0 {
                    break 'runs;
                }
                let steps = if run == runs { usize::MAX } else { random.below(4) as usize };
                all.extend(rest(&mut sim).take(steps).map(|(batch, _)| batch).filter(|batch| batch.epoch == 0));
                checkpoints.push(sim.scheduler.save().unwrap());
            }
        }
        case.check(&all);
    });
}
