//! One source with the stages that follow it, and the evaluator that takes a row through them.

use alloc::{sync::Arc, vec::Vec};
use core::mem;

use super::{
    BatchDataset, ChunkedDataset, Context, FileChunks, IndexedDataset, Stage, StatefulDataset, Table,
    contracts::Cancellation,
};
use crate::{
    Result, error,
    file::Reads,
    random::{Key, Random},
    schema::{FieldSchema, Role},
    step::{Chain, GroupResult, Link},
    tensor::{LazyTensor, Sample},
};

/// Code that only the host can run, known to the core by the host's number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Closure(pub u32);

#[derive(Clone)]
pub(crate) enum Source {
    Table(Table),
    Indexed(Arc<dyn IndexedDataset>),
    Batches(Arc<dyn BatchDataset>),
    Stateful(Arc<dyn StatefulDataset>),
    Chunked(Arc<dyn ChunkedDataset>),
    #[cfg_attr(not(feature = "volume"), allow(dead_code))]
    FileChunks(Arc<FileChunks>),
    /// It runs on the caller's thread.
    Closure(Closure),
    /// Indexed data that the host can build on any thread.
    Module(Closure),
}

/// What follows a source. Each of the user's stages has its index, which counts from 0 at the source and seeds its randomness.
#[derive(Clone)]
pub(crate) enum Follower {
    BuiltIn(Arc<Chain>),
    User(u32, Arc<dyn Stage>),
    Closure(u32, Closure),
}

/// One source and its stages. A table holds the built-in stages that follow it directly.
#[derive(Clone)]
pub struct Branch {
    pub(crate) source: Source,
    pub(crate) followers: Vec<Follower>,
    /// The index that the next stage gets.
    pub(super) next_stage_index: u32,
    /// The fields of a source that is built in, but is no table.
    pub(super) source_schema: Option<Arc<[FieldSchema]>>,
    /// Workers share the source even if it can copy itself.
    pub(super) is_shared: bool,
    /// Its source is known to draw random numbers.
    pub(super) has_random_source: bool,
    /// Its source calls the user's own code.
    pub(super) has_user_source: bool,
    /// The roles that it has taken from the other parts of a concatenation.
    joined_roles: Vec<(Arc<str>, Role)>,
}

/// Which of a sample's values must be numbers or strings when it comes from the host. The others may stay as they are.
#[derive(Debug, PartialEq, Eq)]
pub enum Needs<'a> {
    /// The core never looks into the sample, which need not even have fields.
    Nothing,
    /// Those of these names.
    Fields(Vec<&'a str>),
    /// All of them.
    Everything,
}

/// How far one row has come.
pub enum RowState {
    /// Its source has yet to run.
    Unread,
    /// The sample as it goes into the follower of this number.
    Before(usize, Sample),
    /// It has passed the last stage, or has failed.
    Done(Result<Sample>),
}

/// Why a row cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wait {
    /// Heavy steps come next, and they are not to run here.
    HeavySteps,
    /// Its source is a module.
    Module,
    /// Its source, or its next stage, is a closure.
    Closure,
}

/// What the evaluator needs for one row, beside its branch.
pub(crate) struct Evaluation<'a, 'r, 't> {
    /// Names the row's random streams.
    pub key: Key,
    pub epoch: u64,
    pub worker: usize,
    pub cancellation: Option<Cancellation<'a>>,
    pub reads: &'a Reads,
    /// Lends its buffers.
    pub tensors: &'r mut Vec<LazyTensor<'a>>,
    /// For each of a table's fields in turn, its place in the batch if it has one. The others stay in the sample.
    pub targets: &'r mut [Option<&'t mut [u8]>],
    pub may_run_heavy_steps: bool,
    /// What came of the heavy steps that the row has waited for, if they have run elsewhere.
    pub computed: Option<&'r [GroupResult<'a>]>,
}

impl<'a, 'r> Evaluation<'a, 'r, '_> {
    fn context(&self, stage_index: u32) -> Context<'a> {
        let random = Random::new(self.key.with(stage_index.into()));
        Context { epoch: self.epoch, worker: self.worker, random, cancellation: self.cancellation }
    }

    /// What is already known of some built-in steps, or `None` if they must wait.
    fn admit(&mut self, are_heavy: bool) -> Option<&'r [GroupResult<'a>]> {
        if are_heavy { self.computed.take().or(self.may_run_heavy_steps.then_some(&[])) } else { Some(&[]) }
    }
}

impl Branch {
    pub(super) fn new(source: Source) -> Self {
        let has_user_source = !matches!(source, Source::Table(_));
        Self {
            source,
            followers: Vec::new(),
            next_stage_index: 1,
            source_schema: None,
            is_shared: false,
            has_random_source: false,
            has_user_source,
            joined_roles: Vec::new(),
        }
    }

    /// Takes row `index` of the source as far as it can go. It gives what the row then waits for, unless it is done.
    pub(crate) fn advance<'a>(
        &'a self,
        index: u64,
        state: &mut RowState,
        row: &mut Evaluation<'a, '_, '_>,
    ) -> Option<Wait> {
        loop {
            let (next, sample) = match state {
                RowState::Done(_) => return None,
                RowState::Unread => match &self.source {
                    Source::Table(table) => {
                        let Some(computed) = row.admit(table.program().is_heavy()) else {
                            return Some(Wait::HeavySteps);
                        };
                        (0, table.make(index, row, computed).map(Sample::Fields))
                    }
                    Source::Indexed(source) => (0, source.get(index, &mut row.context(0))),
                    Source::Closure(_) => return Some(Wait::Closure),
                    Source::Module(_) => return Some(Wait::Module),
                    _ => (0, Err(error!(InvalidOption, "this needs indexed data that gives single samples"))),
                },
                RowState::Before(at, sample) => {
                    let applied = match (self.followers.get(*at), &mut *sample) {
                        (Some(Follower::Closure(..)), _) => return Some(Wait::Closure),
                        (None, _) => Ok(()),
                        (_, Sample::Item(_)) => {
                            Err(error!(InvalidData, "a stage cannot change a sample of the host's own type"))
                        }
                        (Some(Follower::User(index, stage)), Sample::Fields(fields)) => {
                            stage.apply(fields, &mut row.context(*index))
                        }
                        (Some(Follower::BuiltIn(chain)), Sample::Fields(fields)) => {
                            let Some(computed) = row.admit(chain.is_heavy()) else { return Some(Wait::HeavySteps) };
                            chain.apply(fields, row.key, computed)
                        }
                    };
                    (*at + 1, applied.map(|()| mem::replace(sample, Vec::new().into())))
                }
            };
            *state = match sample {
                Ok(sample) if next < self.followers.len() => RowState::Before(next, sample),
                result => RowState::Done(result),
            };
        }
    }

    /// The source, if the host runs it.
    pub fn source_closure(&self) -> Option<Closure> {
        if let Source::Closure(closure) | Source::Module(closure) = self.source { Some(closure) } else { None }
    }

    /// For each follower, its stage's index and its closure, if it is one.
    pub fn closures(&self) -> impl ExactSizeIterator<Item = Option<(u32, Closure)>> {
        self.followers.iter().map(|follower| {
            if let Follower::Closure(index, closure) = follower { Some((*index, *closure)) } else { None }
        })
    }

    /// What the core needs of a sample that the host gives it before the follower `at`. `stack` is the loader's option.
    pub fn needs(&self, at: usize, stack: bool) -> Needs<'_> {
        let is_stacked_after = |count: usize| stack && at + count == self.followers.len();
        match self.followers.get(at) {
            Some(Follower::BuiltIn(chain)) => match chain.names() {
                (used, _) if !is_stacked_after(1) => Needs::Fields(used),
                (used, Some(kept)) => Needs::Fields([used, kept].concat()),
                (_, None) => Needs::Everything,
            },
            Some(Follower::User(..)) => Needs::Everything,
            _ if is_stacked_after(0) => Needs::Everything,
            _ => Needs::Nothing,
        }
    }

    pub(crate) fn table(&self) -> Option<&Table> {
        if let Source::Table(table) = &self.source { Some(table) } else { None }
    }

    /// The table, where none of the user's code follows it.
    pub(crate) fn only_table(&self) -> Option<&Table> {
        self.table().filter(|_| self.followers.is_empty())
    }

    /// Its built-in stages.
    pub(super) fn chains(&self) -> impl Iterator<Item = &Chain> {
        let later = self
            .followers
            .iter()
            .filter_map(|follower| if let Follower::BuiltIn(chain) = follower { Some(&**chain) } else { None });
        self.table().map(Table::chain).into_iter().chain(later)
    }

    /// Whether it has built-in work that is worth another thread.
    pub(super) fn has_heavy_work(&self) -> bool {
        let (table, is_table) = (self.table(), usize::from(self.table().is_some()));
        table.is_some_and(|table| table.program().is_heavy())
            || self.chains().skip(is_table).any(Chain::is_heavy)
            || matches!(self.source, Source::FileChunks(_))
    }

    /// The fields of its source, as far as they are known, with any built-in stages that a table holds.
    fn first_schema(&self) -> Option<&[FieldSchema]> {
        self.table().map(|table| &table.program().outputs[..]).or(self.source_schema.as_deref())
    }

    /// The fields of its samples, unless the user's code has a part in them.
    pub(super) fn schema(&self) -> Result<Option<Vec<FieldSchema>>> {
        match (self.first_schema(), &self.followers[..]) {
            (Some(fields), []) => Ok(Some(fields.into())),
            (Some(fields), [Follower::BuiltIn(chain)]) => Ok(Some(chain.bind(fields.into())?.outputs)),
            _ => Ok(None),
        }
    }

    /// The roles that fields keep by their names across the user's code: those that the user or a reader has given.
    fn carried_roles(&self) -> Vec<(Arc<str>, Role)> {
        let is_given = |field: &&FieldSchema| field.stated_role.or(field.read_role).is_some();
        let mut roles: Vec<_> = self
            .first_schema()
            .unwrap_or_default()
            .iter()
            .filter(is_given)
            .map(|field| (field.name.clone(), field.role()))
            .collect();
        for link in self.chains().flat_map(|chain| &chain.links) {
            if let Link::Roles { roles: stated, are_carried: false } = link {
                roles.extend_from_slice(stated);
            }
        }
        roles.extend_from_slice(&self.joined_roles);
        roles
    }

    /// The role of each field that is known to have one.
    pub(super) fn known_roles(&self) -> Result<Vec<(Arc<str>, Role)>> {
        let Some(fields) = self.schema()? else { return Ok(self.carried_roles()) };
        let is_known =
            |field: &&FieldSchema| field.stated_role.is_some() || !matches!(field.role(), Role::Values | Role::Text);
        Ok(fields.iter().filter(is_known).map(|field| (field.name.clone(), field.role())).collect())
    }

    /// Gives `roles` to those of its fields that they suit.
    pub(super) fn join_roles(&mut self, roles: Vec<(Arc<str>, Role)>) -> Result<()> {
        self.joined_roles.extend_from_slice(&roles);
        // After the user's code, the next built-in stage takes them up.
        match (self.followers.last(), &self.source) {
            (None, Source::Table(_)) | (Some(Follower::BuiltIn(_)), _) => {
                self.push_link(Link::Roles { roles, are_carried: true })
            }
            _ => Ok(()),
        }
    }

    /// Adds a built-in stage, and binds it at once where the schema is known.
    pub(super) fn push_link(&mut self, link: Link) -> Result<()> {
        let carried = Link::Roles { roles: self.carried_roles(), are_carried: true };
        match (self.followers.last_mut(), &mut self.source) {
            (None, Source::Table(table)) => return table.push(link),
            (Some(Follower::BuiltIn(chain)), _) => *chain = Arc::new(chain.then(link)),
            _ => self.followers.push(Follower::BuiltIn(Arc::new(Vec::from([carried, link]).into()))),
        }
        self.schema().map(drop)
    }
}
