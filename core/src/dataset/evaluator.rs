//! Takes one row through its branch. No other code does.

use alloc::vec::Vec;
use core::mem;

use super::{
    Branch, Context, Follower, Lookups, Source,
    branch::{Code, UserCode},
    cache::{Cached, drawing_before_cache},
    contracts::Cancellation,
    index_map::IndexMap,
    mix::add_source,
};
use crate::{
    Result, error,
    file::Reads,
    random::{Key, Random},
    step::GroupResult,
    tensor::{Field, LazyTensor, Sample},
};

/// How far one row has come.
pub enum RowState {
    /// Its source has yet to run.
    Unread,
    /// The sample as it goes into the follower of this number.
    Before(usize, Sample),
    /// It has passed the last stage, or has failed.
    Done(Result<Sample>),
}

impl RowState {
    /// A row that goes on with the follower `next`, unless it has failed.
    pub(crate) fn before(next: usize, sample: Result<Sample>) -> Self {
        sample.map_or_else(|error| Self::Done(Err(error)), |sample| Self::Before(next, sample))
    }
}

/// Why a row cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wait {
    /// Heavy steps come next, and they are not to run here.
    HeavySteps,
    /// A module must give its sample.
    Module,
    /// Its source, or its next stage, is a closure.
    Closure,
}

/// For each zip that a row is within, the fields of the members whose turn it is not.
pub(crate) type SetAside = Vec<Vec<Field>>;

/// What the evaluator needs for one row, beside its branch.
pub(crate) struct Evaluation<'a, 'r, 't> {
    /// Names the row's random streams.
    pub key: Key,
    pub epoch: u64,
    /// Its index in the dataset, and that one's index map.
    pub index: u64,
    pub index_map: Option<&'a IndexMap>,
    pub worker: usize,
    pub cancellation: Option<Cancellation<'a>>,
    pub lookups: Option<&'a Lookups>,
    /// The row has not been advanced before. Only then is it looked for in a cache, since what it waits for must not change.
    pub is_new: bool,
    pub reads: &'a Reads,
    /// Lends its buffers.
    pub tensors: &'r mut Vec<LazyTensor<'a>>,
    /// For each field of the last stage in turn, its place in the batch if it has one. The others stay in the sample.
    pub targets: &'r mut [Option<&'t mut [u8]>],
    /// It must be kept for as long as the row waits.
    pub set_aside: &'r mut SetAside,
    pub may_run_heavy_steps: bool,
    /// What came of the heavy steps that the row has waited for, if they have run elsewhere.
    pub computed: Option<&'r [GroupResult<'a>]>,
}

impl<'a, 'r> Evaluation<'a, 'r, '_> {
    /// Calls the user's `code`, which must draw nothing if it `is_cached`.
    fn call<T>(
        &self,
        stage_index: u32,
        index: u64,
        is_cached: bool,
        code: impl FnOnce(&mut Context<'a>) -> Result<T>,
    ) -> Result<T> {
        let (random, Self { epoch, worker, cancellation, lookups, .. }) =
            (Random::new(self.key.with(stage_index.into())), self);
        let mut context =
            Context { epoch: *epoch, index, worker: *worker, random, cancellation: *cancellation, lookups: *lookups };
        let result = code(&mut context)?;
        if is_cached && context.random.has_drawn() { Err(drawing_before_cache()) } else { Ok(result) }
    }

    /// What is already known of some built-in steps, unless they must wait.
    fn admit(&mut self, are_heavy: bool) -> Result<&'r [GroupResult<'a>], Wait> {
        let heavy = |row: &mut Self| row.computed.take().or(row.may_run_heavy_steps.then_some(&[]));
        if are_heavy { heavy(self).ok_or(Wait::HeavySteps) } else { Ok(&[]) }
    }

    /// The sample `index` of `source`, or what it waits for.
    fn read(
        &mut self,
        source: &'a Source,
        stage_index: u32,
        index: u64,
        is_cached: bool,
    ) -> Result<Result<Sample>, Wait> {
        Ok(match source {
            Source::Table(table) => {
                let computed = self.admit(table.program().is_heavy())?;
                table.make(index, self, computed).map(Sample::Fields)
            }
            Source::Indexed(source) => self.call(stage_index, index, is_cached, |context| source.get(index, context)),
            Source::Closure(_) => return Err(Wait::Closure),
            Source::Module(_) => return Err(Wait::Module),
            _ => Err(error!(InvalidOption, "this needs indexed data that gives single samples")),
        })
    }

    /// Takes `sample` through `follower`, unless that must wait.
    fn follow(&mut self, follower: &'a Follower, sample: &mut Sample, is_cached: bool) -> Result<Result<()>, Wait> {
        Ok(match (follower, &mut *sample) {
            (Follower::User(UserCode { code: Code::Closure(_), .. }), _) => return Err(Wait::Closure),
            (Follower::User(UserCode { code: Code::Member { source, .. }, stage_index, origin }), _) => self
                .read(source, *stage_index, origin.index(self.index_map, self.index), is_cached)?
                .map(|read| *sample = read),
            (Follower::Cache(Cached { cache, origin }), sample) => {
                cache.keep_copy(origin.index(self.index_map, self.index), sample);
                Ok(())
            }
            (_, Sample::Item(_)) => Err(error!(InvalidData, "a stage cannot change a sample of the host's own type")),
            (Follower::User(UserCode { code: Code::Stage(stage), stage_index, origin }), Sample::Fields(fields)) => {
                self.call(*stage_index, origin.index(self.index_map, self.index), is_cached, |context| {
                    stage.apply(fields, context)
                })
            }
            (Follower::BuiltIn(chain), Sample::Fields(fields)) => {
                let computed = self.admit(chain.is_heavy())?;
                match self.targets.is_empty() {
                    true => chain.apply(fields, self.key, computed),
                    false => chain.write(fields, self.key, computed, self.targets),
                }
            }
            (Follower::Zip(turn), Sample::Fields(fields)) => turn.apply(fields, self.set_aside),
            (Follower::MixSource(number), Sample::Fields(fields)) => add_source(fields, *number),
        })
    }
}

impl Branch {
    /// Takes row `index` of the source until it is done, or else gives what it waits for.
    pub(crate) fn advance<'a>(
        &'a self,
        index: u64,
        state: &mut RowState,
        row: &mut Evaluation<'a, '_, '_>,
    ) -> Result<(), Wait> {
        let (last_cache, mut targets) = (self.last_cache(), mem::take(&mut row.targets));
        if row.is_new && last_cache.is_some() && matches!(state, RowState::Unread) {
            let cached = self.cached(row.index_map, row.index);
            row.lookups.iter().for_each(|lookups| lookups.count(cached.is_some()));
            cached.into_iter().for_each(|(next, sample)| *state = RowState::before(next, sample.duplicate()));
        }
        loop {
            let next = if let RowState::Before(at, _) = state { *at + 1 } else { 0 };
            if next == self.followers.len() {
                row.targets = mem::take(&mut targets);
            }
            let is_cached = last_cache >= Some(next);
            let sample = match state {
                RowState::Done(_) => return Ok(()),
                RowState::Unread => row.read(&self.source, 0, index, is_cached)?,
                RowState::Before(at, sample) => {
                    let follow = |follower| row.follow(follower, sample, is_cached);
                    self.followers
                        .get(*at)
                        .map_or(Ok(Ok(())), follow)?
                        .map(|()| mem::replace(sample, Vec::new().into()))
                }
            };
            *state = match sample {
                Ok(sample) if next < self.followers.len() => RowState::Before(next, sample),
                result => RowState::Done(result),
            };
        }
    }
}
