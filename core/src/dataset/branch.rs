//! One source with the stages that follow it.

use alloc::{borrow::Cow, sync::Arc, vec::Vec};

use super::{
    BatchDataset, ChunkedDataset, FileChunks, IndexedDataset, Stage, StatefulDataset, Table, cache::Cached,
    index_map::Origin, zip::Turn,
};
use crate::{
    Result,
    schema::{FieldSchema, Role},
    step::{Chain, Link},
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
    /// Rows that a stream packs.
    Packed,
}

/// What follows a source.
#[derive(Clone)]
pub(crate) enum Follower {
    BuiltIn(Arc<Chain>),
    User(UserCode),
    Zip(Turn),
    /// Marks each sample with the number of its dataset in a mix.
    MixSource(i32),
    Cache(Cached),
}

#[derive(Clone)]
pub(crate) struct UserCode {
    pub(super) code: Code,
    /// It counts from 0 at the source, and seeds the code's randomness.
    pub(super) stage_index: u32,
    pub(super) origin: Origin,
}

impl UserCode {
    pub(super) fn is_stage(&self) -> bool {
        !matches!(self.code, Code::Member { .. })
    }
}

#[derive(Clone)]
pub(super) enum Code {
    Stage(Arc<dyn Stage>),
    /// A stage that runs on the caller's thread.
    Closure(Closure),
    /// The source of a zip's member. `is_shared` is as in a [`Branch`].
    Member {
        source: Source,
        is_shared: bool,
    },
}

/// A follower that only the host can run.
#[derive(Clone, Copy)]
pub struct HostCall {
    /// A stage, or else the source of a zip's member.
    pub closure: Closure,
    /// Which of the two it is.
    pub is_source: bool,
    /// It seeds the call's randomness.
    pub stage_index: u32,
    /// Whether the sample's index for this call is the one in the branch's source. Otherwise
    /// [`Route::index_for`](super::Route::index_for) gives it.
    pub takes_source_index: bool,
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
    /// The user has said which fields are wanted, so a record may have others.
    pub(crate) is_selected: bool,
    /// The roles that it has taken from the other parts of a concatenation.
    pub(super) joined_roles: Vec<(Arc<str>, Role)>,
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

impl Source {
    fn closure(&self) -> Option<Closure> {
        if let Self::Closure(closure) | Self::Module(closure) = self { Some(*closure) } else { None }
    }

    /// Puts a copy for one worker in its place, if it asks for that.
    fn copy_for_worker(&mut self) -> Result<()> {
        match self {
            Self::Indexed(source) => *source = source.for_worker()?.unwrap_or_else(|| source.clone()),
            Self::Batches(source) => *source = source.for_worker()?.unwrap_or_else(|| source.clone()),
            _ => {}
        }
        Ok(())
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
            is_selected: false,
            joined_roles: Vec::new(),
        }
    }

    /// The source, if the host runs it.
    pub fn source_closure(&self) -> Option<Closure> {
        self.source.closure()
    }

    /// For each follower, what the host is to call, if anything.
    pub fn host_calls(&self) -> impl ExactSizeIterator<Item = Option<HostCall>> {
        self.followers.iter().map(|follower| {
            let Follower::User(UserCode { code, stage_index, origin }) = follower else { return None };
            let (closure, is_source) = match code {
                Code::Stage(_) => return None,
                Code::Closure(closure) => (*closure, false),
                Code::Member { source, .. } => (source.closure()?, true),
            };
            Some(HostCall { closure, is_source, stage_index: *stage_index, takes_source_index: origin.is_source() })
        })
    }

    /// Whether the follower `at` is some built-in stages.
    pub fn is_built_in(&self, at: usize) -> bool {
        matches!(self.followers.get(at), Some(Follower::BuiltIn(_)))
    }

    /// Whether the follower `at` is a cache.
    pub fn is_cache(&self, at: usize) -> bool {
        matches!(self.followers.get(at), Some(Follower::Cache(_)))
    }

    /// The source whose samples go straight into the follower `at`, if there is one.
    pub(crate) fn source_before(&self, at: usize) -> Option<&Source> {
        match at.checked_sub(1).map(|before| &self.followers[before]) {
            None => Some(&self.source),
            Some(Follower::User(UserCode { code: Code::Member { source, .. }, .. })) => Some(source),
            Some(_) => None,
        }
    }

    /// Its own source, and those of the members of zips.
    pub(super) fn sources(&self) -> impl Iterator<Item = &Source> {
        (0..=self.followers.len()).filter_map(|at| self.source_before(at))
    }

    /// Gives one worker its own copy of each source that asks for it.
    pub(super) fn copy_for_worker(&mut self) -> Result<()> {
        if self.is_shared {
            return Ok(());
        }
        for follower in &mut self.followers {
            if let Follower::User(UserCode { code: Code::Member { source, is_shared: false }, .. }) = follower {
                source.copy_for_worker()?;
            }
        }
        self.source.copy_for_worker()
    }

    /// What the core needs of a sample that the host gives it before the follower `at`. `stack` is the loader's option.
    pub fn needs(&self, at: usize, stack: bool) -> Needs<'_> {
        let names_before = |at: usize| match self.needs(at, stack) {
            Needs::Nothing => Some(Vec::new()),
            Needs::Fields(names) => Some(names),
            Needs::Everything => None,
        };
        let names = match self.followers.get(at) {
            Some(Follower::BuiltIn(chain)) => chain.needs(names_before(at + 1)),
            Some(Follower::Zip(_)) => names_before(at + Turn::count_to_end(&self.followers[at..])),
            Some(Follower::MixSource(_)) => names_before(at + 1),
            Some(Follower::User(UserCode { code: Code::Stage(_), .. })) => None,
            None if stack => None,
            _ => return Needs::Nothing,
        };
        names.map_or(Needs::Everything, Needs::Fields)
    }

    /// See [`DataTraits::whole_batches`](crate::options::DataTraits::whole_batches).
    pub(super) fn whole_batches(&self) -> Option<bool> {
        match &self.source {
            Source::Batches(source) => Some(source.can_copy()),
            Source::Stateful(source) => source.whole_batches(),
            _ => None,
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

    /// Whether its source or one of its stages is the user's own code.
    pub(crate) fn has_user_code(&self) -> bool {
        let is_user_stage = |follower: &Follower| matches!(follower, Follower::User(own) if own.is_stage());
        self.has_user_source || self.followers.iter().any(is_user_stage)
    }

    /// Whether it has built-in work that is worth another thread.
    pub(crate) fn has_heavy_work(&self) -> bool {
        let (table, is_table) = (self.table(), usize::from(self.table().is_some()));
        table.is_some_and(|table| table.program().is_heavy())
            || self.chains().skip(is_table).any(Chain::is_heavy)
            || matches!(self.source, Source::FileChunks(_))
    }

    /// The fields of its source, as far as they are known, with any built-in stages that a table holds.
    pub(super) fn first_schema(&self) -> Option<&[FieldSchema]> {
        self.table().map(|table| &table.program().outputs[..]).or(self.source_schema.as_deref())
    }

    /// The fields of its samples, unless the user's code has a part in them.
    pub(super) fn schema(&self) -> Result<Option<Vec<FieldSchema>>> {
        let Some(mut fields) = self.first_schema().map(Vec::from) else { return Ok(None) };
        for follower in &self.followers {
            match follower {
                Follower::BuiltIn(chain) => fields = chain.bind(fields)?.outputs,
                Follower::Cache(_) => {}
                _ => return Ok(None),
            }
        }
        Ok(Some(fields))
    }

    /// The same, if it is a table whose last stage can write into a batch.
    pub(super) fn placed_schema(&self) -> Option<Cow<'_, [FieldSchema]>> {
        let table = self.table()?;
        if self.followers.is_empty() { Some(table.schema().into()) } else { self.schema().ok()?.map(Into::into) }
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
        for link in self.chains().skip(usize::from(self.table().is_some())).flat_map(|chain| &chain.links) {
            match link {
                Link::Roles { roles: stated, are_carried: false } => roles.extend_from_slice(stated),
                Link::Rename(pairs) => roles.iter_mut().for_each(|(name, _)| rename(name, pairs)),
                _ => {}
            }
        }
        [&self.joined_roles[..], &roles].concat()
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
        if let Link::Rename(pairs) = &link {
            self.joined_roles.iter_mut().for_each(|(name, _)| rename(name, pairs));
        }
        match (self.followers.last_mut(), &mut self.source) {
            (None, Source::Table(table)) => return table.push(link),
            (Some(Follower::BuiltIn(chain)), _) => *chain = Arc::new(chain.then(link)),
            _ => self.followers.push(Follower::BuiltIn(Arc::new(Vec::from([carried, link]).into()))),
        }
        self.schema().map(drop)
    }
}

/// Changes `name` if it is the first of one of `pairs`.
pub(super) fn rename(name: &mut Arc<str>, pairs: &[(Arc<str>, Arc<str>)]) {
    if let Some((_, to)) = pairs.iter().find(|(from, _)| from == name) {
        *name = to.clone();
    }
}
