//! Over random options, kinds of data, failures and orders of completion: nothing is lost or repeated, the ring's
//! bound holds (the simulation checks that), and a resume from any step equals the unbroken run.

use std::sync::Arc;

use batchline_core::{
    Result,
    dataset::{Closure, Column, Context, Dataset, Table},
    definition::Sides,
    options::{Count, DataLoaderOptions, SamplerOption},
    random::{Key, Random},
    step::Step,
    tensor::{Batch, Field, Tensor},
    transform::{RandomCrop, Reshape, Resize},
};

use crate::{
    data::*,
    simulation::{Sim, options},
};

const CASES: u64 = 3000;
const EPOCHS: u64 = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Arrays,
    Indexed,
    Stateful,
    Chunked,
    Module,
}

#[derive(Clone, Debug)]
struct Case {
    kind: Kind,
    counts: Vec<u64>,
    window: u64,
    /// Every so-manieth sample or chunk fails.
    fault_period: Option<u64>,
    max_skipped: u64,
    batch_size: u64,
    drop_last: bool,
    repeats: u64,
    order: u64,
    world_size: u64,
    rank: u64,
    ordered: bool,
    workers: u64,
    /// Mode `workers`, in place of threads.
    isolated: bool,
    has_heavy_steps: bool,
    max_jobs: Option<Count>,
    buffer_size: u64,
    seed: u64,
}

/// What the consumer sees of one step.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Batch { epoch: u64, numbers: Vec<u64>, draws: Vec<u64>, valid: usize, skipped: Vec<u64> },
    Error { epoch: u64, index: Option<u64> },
}

impl Case {
    fn draw(seed: u64) -> Self {
        let mut random = Random::new(Key::EMPTY.with(seed));
        let mut below = |bound| random.below(bound);
        let kind = [Kind::Arrays, Kind::Indexed, Kind::Stateful, Kind::Chunked, Kind::Module][below(5) as usize];
        let world_size = if kind == Kind::Stateful || below(2) == 0 { 1 } else { 2 + below(3) };
        let ordered = kind == Kind::Stateful || below(3) > 0;
        // Which batch a limited allowance runs out at depends on the order, and on which chunks a resume loads again.
        let allowances: &[u64] = if ordered && kind != Kind::Chunked { &[0, 2, 1000] } else { &[0, 1000] };
        Self {
            kind,
            counts: (0..below(7)).map(|_| below(12)).collect(),
            window: 1 + below(15),
            fault_period: (kind != Kind::Arrays && below(2) == 0).then(|| 2 + below(9)),
            max_skipped: allowances[below(allowances.len() as u64) as usize],
            batch_size: 1 + below(7),
            drop_last: below(3) == 0,
            repeats: if below(4) == 0 { 2 + below(2) } else { 1 },
            order: below(match kind {
                Kind::Stateful => 1,
                Kind::Chunked => 2,
                _ => 4,
            }),
            world_size,
            rank: below(world_size),
            ordered,
            workers: below(5),
            isolated: below(3) == 0,
            has_heavy_steps: below(2) == 0,
            max_jobs: [None, Some(Count::Auto), Some(Count::Exactly(1 + below(6)))][below(3) as usize],
            buffer_size: below(4).saturating_sub(1),
            seed,
        }
    }

    fn len(&self) -> u64 {
        self.counts.iter().sum()
    }

    fn fault(&self) -> impl Fn(u64) -> Result<()> + Send + Sync + 'static {
        let period = self.fault_period;
        move |number| fail_if(period.is_some_and(|period| number % period == 1))
    }

    fn simulate(&self, options: DataLoaderOptions) -> Sim {
        let steps: [Step; 3] = [
            Reshape::new(vec![1, 1]).into(),
            Resize::new(2).into(),
            RandomCrop { padding: Sides([1; 4]), ..RandomCrop::new(Sides([2; 2])) }.into(),
        ];
        let dataset =
            if self.has_heavy_steps { self.source().transform(&["r"], steps.into()).unwrap() } else { self.source() };
        let (mut sim, fault) = (Sim::new(&dataset, options), self.fault());
        sim.module = Some(Box::new(move |index, context| fault(index).map(|()| sample(index, context))));
        sim
    }

    fn source(&self) -> Dataset {
        let (fault, len) = (self.fault(), self.len());
        match self.kind {
            Kind::Arrays => {
                let (i, r) = (range(len), Vec::from_iter((0..len).map(|at| 1.0 + at as f64)));
                let columns = [("i", Tensor::from_slice(&i, &[i.len()])), ("r", Tensor::from_slice(&r, &[r.len()]))];
                let columns = columns.map(|(name, tensor)| Column::new(name, tensor.unwrap()).unwrap());
                Dataset::from_table(Table::new(columns.into()).unwrap()).unwrap()
            }
            Kind::Module => Dataset::indexed_module(Closure(1), len).unwrap(),
            Kind::Indexed => indexed(self.len(), fault),
            Kind::Chunked => shards(&self.counts, self.window, fault),
            Kind::Stateful => {
                let check = move |fields: &mut Vec<Field>, _: &mut Context<'_>| {
                    fault(fields[0].tensor().unwrap().values().unwrap()[0])
                };
                stream(self.len()).map(check).unwrap()
            }
        }
    }

    /// The options that decide the batches.
    fn content(&self) -> DataLoaderOptions {
        let options = options()
            .batch_size(self.batch_size)
            .drop_last(self.drop_last)
            .repeats(self.repeats)
            .world_size(self.world_size)
            .rank(self.rank)
            .max_skipped(self.max_skipped)
            .seed(self.seed);
        let weights = Arc::new((0..self.len()).map(|index| 1.0 + index as f64).collect());
        match self.order {
            2 if self.len() > 0 => {
                options.sampler(SamplerOption::Weighted { weights, count: None, replacement: false })
            }
            3 => options.sampler(SamplerOption::Indices(Arc::new((0..self.len()).rev().collect()))),
            order => options.shuffle(order == 1),
        }
    }

    fn parallel(&self, jitter: u64) -> Sim {
        let max_jobs = self.max_jobs.filter(|_| self.workers > 0);
        let options = self.content().workers(self.workers).buffer_size(self.buffer_size).enforce_ordering(self.ordered);
        self.simulate(DataLoaderOptions { max_jobs, ..options }.isolated(self.isolated)).jittered(jitter)
    }

    fn serial(&self) -> Sim {
        self.simulate(self.content())
    }

    /// With ordering off, only the order within an epoch is free.
    fn canonical(&self, events: Vec<Event>) -> Vec<Event> {
        let epoch = |(Event::Batch { epoch, .. } | Event::Error { epoch, .. }): &Event| *epoch;
        assert!(events.is_sorted_by_key(epoch), "{self:?}: a batch crossed an epoch's end");
        if self.ordered { events } else { sorted(events) }
    }
}

/// A failed chunk's error takes no batch's place, and a resume that loads the chunk again reports it again.
fn event(epoch: u64, result: Result<Batch>) -> Option<Event> {
    match result {
        Err(error) => error.chunk().is_none().then(|| Event::Error { epoch, index: error.index() }),
        Ok(batch) => {
            assert_eq!((batch.epoch, &values::<u64>(&batch, "i")), (epoch, &batch.indices));
            Some(Event::Batch {
                epoch,
                draws: values::<f64>(&batch, "r").into_iter().map(f64::to_bits).collect(),
                valid: batch.valid,
                skipped: batch.skipped.iter().map(|error| error.index().unwrap()).collect(),
                numbers: batch.indices,
            })
        }
    }
}

/// Runs to the end of the last epoch. `after_step` gets the events so far.
fn run(mut sim: Sim, mut after_step: impl FnMut(&Sim, &[Event])) -> Vec<Event> {
    let mut events = Vec::new();
    while sim.scheduler.epoch() < EPOCHS {
        if let Some(result) = sim.next().transpose() {
            let epoch = sim.scheduler.epoch();
            events.extend(event(epoch, result).filter(|_| epoch < EPOCHS));
        }
        after_step(&sim, &events);
    }
    events
}

#[test]
fn any_workers_and_order_of_completion_give_the_serial_run() {
    for case in (0..CASES).map(Case::draw) {
        let expected = case.canonical(run(case.serial(), |_, _| ()));
        for jitter in 0..3 {
            assert_eq!(case.canonical(run(case.parallel(jitter), |_, _| ())), expected, "{case:?}");
        }
    }
}

#[test]
fn the_ranks_together_deliver_or_report_each_sample_once() {
    for case in (0..CASES).map(Case::draw) {
        let case = Case { repeats: 1, max_skipped: 1000, ..case };
        let (mut seen, mut reported, mut steps) = (Vec::new(), Vec::new(), Vec::new());
        for rank in 0..case.world_size {
            let mut sim = Case { rank, ..case.clone() }.parallel(rank);
            let batches = sim.batches();
            assert!(sim.scheduler.len().is_none_or(|len| len == batches.len() as u64), "{case:?}");
            steps.push(batches.len());
            for batch in batches {
                seen.extend_from_slice(&batch.indices[..batch.valid]);
                reported.extend(batch.skipped.iter().map(|error| error.index().unwrap()));
            }
        }
        assert!(steps.iter().all(|&count| count == steps[0]), "{case:?}");
        // A failure in a padding row is reported by two ranks.
        reported = sorted(reported);
        reported.dedup();
        let all = sorted([seen, reported].concat());
        if case.drop_last {
            let whole_steps = case.len() - case.len() % (case.batch_size * case.world_size);
            assert!(all.is_sorted_by(|a, b| a < b) && all.len() as u64 == whole_steps, "{case:?}: {all:?}");
        } else {
            assert_eq!(all, range(case.len()), "{case:?}");
        }
    }
}

#[test]
fn a_resume_from_any_step_equals_the_unbroken_run() {
    for case in (0..CASES / 3).map(Case::draw) {
        let mut saves = Vec::new();
        let whole = run(case.parallel(0), |sim, events| saves.push((sim.scheduler.save().unwrap(), events.to_vec())));
        for (step, (checkpoint, head)) in saves.into_iter().enumerate() {
            let mut sim = case.parallel(step as u64);
            sim.scheduler.restore(&checkpoint).unwrap();
            let resumed = [head, run(sim, |_, _| ())].concat();
            assert_eq!(case.canonical(resumed), case.canonical(whole.clone()), "{case:?} at step {step}");
        }
    }
}

#[test]
fn leaving_an_epoch_at_any_step_lets_no_stale_batch_through() {
    for case in (0..CASES).map(Case::draw) {
        let mut sim = case.parallel(1);
        for _ in 0..case.seed % 7 {
            let _ = sim.next();
        }
        sim.scheduler.set_epoch(0).unwrap();
        assert_eq!(case.canonical(run(sim, |_, _| ())), case.canonical(run(case.serial(), |_, _| ())), "{case:?}");
    }
}

#[test]
fn in_mode_workers_all_heavy_steps_and_modules_are_sent_and_nothing_else_is() {
    for case in (0..CASES / 3).map(Case::draw).filter(|case| case.workers > 0) {
        let case = Case { isolated: true, fault_period: None, ..case };
        let mut sim = case.parallel(0);
        let has_work = case.has_heavy_steps || case.kind == Kind::Module;
        if !sim.order().is_empty() {
            assert_eq!(sim.sent > 0, has_work, "{case:?}");
        }
    }
}
