//! Takes one row through its branch. No other code does.

use alloc::vec::Vec;
use core::mem;

use super::{
    Branch, Context, Follower, Source,
    branch::{Code, UserCode},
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
    pub reads: &'a Reads,
    /// Lends its buffers.
    pub tensors: &'r mut Vec<LazyTensor<'a>>,
    /// For each of a table's fields in turn, its place in the batch if it has one. The others stay in the sample.
    pub targets: &'r mut [Option<&'t mut [u8]>],
    /// It must be kept for as long as the row waits.
    pub set_aside: &'r mut SetAside,
    pub may_run_heavy_steps: bool,
    /// What came of the heavy steps that the row has waited for, if they have run elsewhere.
    pub computed: Option<&'r [GroupResult<'a>]>,
}

impl<'a, 'r> Evaluation<'a, 'r, '_> {
    fn context(&self, stage_index: u32, index: u64) -> Context<'a> {
        let random = Random::new(self.key.with(stage_index.into()));
        Context { epoch: self.epoch, index, worker: self.worker, random, cancellation: self.cancellation }
    }

    /// What is already known of some built-in steps, unless they must wait.
    fn admit(&mut self, are_heavy: bool) -> Result<&'r [GroupResult<'a>], Wait> {
        let heavy = |row: &mut Self| row.computed.take().or(row.may_run_heavy_steps.then_some(&[]));
        if are_heavy { heavy(self).ok_or(Wait::HeavySteps) } else { Ok(&[]) }
    }

    /// The sample `index` of `source`, or what it waits for.
    fn read(&mut self, source: &'a Source, stage_index: u32, index: u64) -> Result<Result<Sample>, Wait> {
        Ok(match source {
            Source::Table(table) => {
                let computed = self.admit(table.program().is_heavy())?;
                table.make(index, self, computed).map(Sample::Fields)
            }
            Source::Indexed(source) => source.get(index, &mut self.context(stage_index, index)),
            Source::Closure(_) => return Err(Wait::Closure),
            Source::Module(_) => return Err(Wait::Module),
            _ => Err(error!(InvalidOption, "this needs indexed data that gives single samples")),
        })
    }

    /// Takes `sample` through `follower`, unless that must wait.
    fn follow(&mut self, follower: &'a Follower, sample: &mut Sample) -> Result<Result<()>, Wait> {
        Ok(match (follower, &mut *sample) {
            (Follower::User(UserCode { code: Code::Closure(_), .. }), _) => return Err(Wait::Closure),
            (Follower::User(UserCode { code: Code::Member { source, .. }, stage_index, origin }), _) => {
                self.read(source, *stage_index, origin.index(self.index_map, self.index))?.map(|read| *sample = read)
            }
            (_, Sample::Item(_)) => Err(error!(InvalidData, "a stage cannot change a sample of the host's own type")),
            (Follower::User(UserCode { code: Code::Stage(stage), stage_index, origin }), Sample::Fields(fields)) => {
                stage.apply(fields, &mut self.context(*stage_index, origin.index(self.index_map, self.index)))
            }
            (Follower::BuiltIn(chain), Sample::Fields(fields)) => {
                chain.apply(fields, self.key, self.admit(chain.is_heavy())?)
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
        loop {
            let (next, sample) = match state {
                RowState::Done(_) => return Ok(()),
                RowState::Unread => (0, row.read(&self.source, 0, index)?),
                RowState::Before(at, sample) => {
                    let applied =
                        self.followers.get(*at).map_or(Ok(Ok(())), |follower| row.follow(follower, sample))?;
                    (*at + 1, applied.map(|()| mem::replace(sample, Vec::new().into())))
                }
            };
            *state = match sample {
                Ok(sample) if next < self.followers.len() => RowState::Before(next, sample),
                result => RowState::Done(result),
            };
        }
    }
}
