//! Joins the fields of equally long datasets.
//!
//! The members' tables become one, so that a zip of built-in data costs no more than a reader with all those fields.
//! Where a member has code of the user's, the members' stages follow each other, and [`Turn`]s between them set the other
//! members' fields aside.

use alloc::{collections::BTreeSet, sync::Arc, vec::Vec};
use core::mem;

use super::{
    Branch, Dataset, Fingerprint, Follower, SetAside, Source, Table, Vocabulary,
    branch::{Code, UserCode},
    index_map::{IndexMap, Origin},
};
use crate::{Result, ensure, error, tensor::Field};

/// Passes from one member of a zip to another. A number says how many of the table's fields the next member has.
#[derive(Clone, Copy)]
pub(crate) enum Turn {
    First(usize),
    Next(usize),
    End,
}

impl Turn {
    /// The fields of a member that has had its turn go behind those that still wait, and so end up in their order.
    pub(super) fn apply(self, fields: &mut Vec<Field>, set_aside: &mut SetAside) -> Result<()> {
        if let Self::First(count) = self {
            set_aside.push(fields.split_off(count));
            return Ok(());
        }
        let mut all = set_aside.pop().unwrap_or_default();
        all.append(fields);
        *fields = all;
        match self {
            Self::Next(count) => Self::First(count).apply(fields, set_aside),
            _ => refuse_clash(fields.iter().map(|field| &field.name)),
        }
    }

    /// How many of `followers`, which begin with a turn, there are up to the end of that turn's zip.
    pub(super) fn count_to_end(followers: &[Follower]) -> usize {
        let mut open = i32::from(!matches!(followers[0], Follower::Zip(Self::First(_))));
        let closes = |follower: &Follower| {
            open += i32::from(matches!(follower, Follower::Zip(Self::First(_))));
            open -= i32::from(matches!(follower, Follower::Zip(Self::End)));
            open == 0
        };
        followers.iter().position(closes).map_or(followers.len(), |end| end + 1)
    }
}

fn refuse_clash<'a>(mut names: impl Iterator<Item = &'a Arc<str>>) -> Result<()> {
    let mut seen = BTreeSet::new();
    names.find(|&name| !seen.insert(name.clone())).map_or(Ok(()), |name| {
        Err(error!(InvalidData, "two of zip's datasets have a field \"{name}\": rename one, or select the others"))
    })
}

/// One branch of a member, and that member's index map.
type Member<'a> = (&'a Branch, &'a Arc<IndexMap>);

fn zipped_branch(len: u64, members: &[Member<'_>]) -> Result<Branch> {
    let (mut tables, mut followers, mut known_fields, mut shift) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for &(branch, index_map) in members {
        let count = branch.table().map_or(0, |table| table.schema().len());
        followers.push(Follower::Zip(if followers.is_empty() { Turn::First(count) } else { Turn::Next(count) }));
        let own = |code, stage_index: u32, origin: &Origin| {
            Follower::User(UserCode { code, stage_index: stage_index + shift, origin: origin.within(index_map) })
        };
        match &branch.source {
            Source::Table(table) => tables.push((table, index_map, shift)),
            source => followers.push(own(
                Code::Member { source: source.clone(), is_shared: branch.is_shared },
                0,
                &Origin::default(),
            )),
        }
        for follower in &branch.followers {
            followers.push(match follower.clone() {
                Follower::BuiltIn(chain) => Follower::BuiltIn(Arc::new(chain.shifted(shift)?.into())),
                Follower::User(UserCode { mut code, stage_index, origin }) => {
                    if let Code::Member { is_shared, .. } = &mut code {
                        *is_shared |= branch.is_shared;
                    }
                    own(code, stage_index, &origin)
                }
                other @ (Follower::Zip(_) | Follower::MixSource(_) | Follower::Cache(_)) => other,
            });
        }
        known_fields.extend(branch.schema()?.into_iter().flatten());
        // Each member's stages get indices of their own, and so draw their own numbers.
        shift += branch.next_stage_index;
    }
    refuse_clash(known_fields.iter().map(|field| &field.name))?;
    let mut zipped = Branch::new(Source::Table(Table::zipped(len, &tables)?));
    if members.iter().any(|(branch, _)| branch.only_table().is_none()) {
        followers.push(Follower::Zip(Turn::End));
        zipped.followers = followers;
    }
    for (branch, _) in members {
        zipped.has_user_source |= branch.has_user_source;
        zipped.has_random_source |= branch.has_random_source;
        let source_fields = branch.source_schema.iter().flat_map(|fields| fields.iter());
        zipped.joined_roles.extend(
            source_fields.filter_map(|field| Some((field.name.clone(), field.read_role.map(|_| field.role())?))),
        );
        zipped.joined_roles.extend_from_slice(&branch.joined_roles);
    }
    Ok(Branch { next_stage_index: shift, ..zipped })
}

/// Each way in which the members' branches meet in a row.
fn combinations(len: u64, datasets: &[Dataset]) -> Vec<Vec<usize>> {
    let counts = || datasets.iter().map(|dataset| dataset.branches.len());
    if len == 0 || counts().filter(|&count| count > 1).count() < 2 {
        let combination = |branch: usize| counts().map(|count| branch.min(count - 1)).collect();
        return (0..counts().max().unwrap_or(1)).map(combination).collect();
    }
    // Two concatenations of many parts each could meet in far more ways than they do.
    let (mut found, mut last, mut own) = (BTreeSet::new(), Vec::new(), Vec::new());
    for index in 0..len {
        own.clear();
        own.extend(datasets.iter().map(|dataset| dataset.locate(index).0));
        if own != last {
            found.insert(own.clone());
            mem::swap(&mut own, &mut last);
        }
    }
    found.into_iter().collect()
}

impl Dataset {
    /// Each sample has the fields of that sample in all of `datasets`, which are indexed and equally long.
    pub fn zip(datasets: &[Self]) -> Result<Self> {
        let first = datasets.first().ok_or_else(|| error!(InvalidOption, "zip needs at least one dataset"))?;
        let (len, mut members) = (first.index_map_for("zip")?.0, Vec::new());
        for (at, dataset) in datasets.iter().enumerate() {
            let (own_len, index_map) = dataset.index_map_for("zip")?;
            dataset.refuse_whole_batches("zip")?;
            dataset.refuse_batch_steps("zip")?;
            let is_cached = dataset.branches.iter().any(|branch| branch.last_cache().is_some());
            ensure!(
                !is_cached,
                InvalidOption,
                "zip's dataset {at} has a cache, but a zip makes all its fields at once: cache the zip"
            );
            ensure!(own_len == len, InvalidData, "zip's dataset {at} has {own_len} samples, but the first has {len}");
            members.push(index_map);
        }
        let (combinations, mut branches) = (combinations(len, datasets), Vec::new());
        for combination in &combinations {
            let own = datasets.iter().zip(combination).map(|(dataset, &branch)| &dataset.branches[branch]);
            branches.push(zipped_branch(len, &own.zip(&members).collect::<Vec<_>>())?);
        }
        let fingerprint = Fingerprint::joined(7, datasets.iter().map(|dataset| &dataset.fingerprint));
        let zipped = first.with_index_map(len, IndexMap::Zipped { members, combinations }, branches, fingerprint)?;
        Ok(Self { about: None, ..zipped.named_by(joined_vocabulary(datasets)) })
    }
}

/// Classes come from the members that still have their labels, and only if those agree.
fn joined_vocabulary(datasets: &[Dataset]) -> Vocabulary {
    let has_labels = |dataset: &&Dataset| match (&dataset.vocabulary.label_field, dataset.schema()) {
        _ if dataset.vocabulary.classes.is_empty() => false,
        (Some(name), Some(fields)) => fields.iter().any(|field| field.name == *name),
        _ => true,
    };
    let labelled: Vec<_> = datasets.iter().filter(has_labels).map(|dataset| &*dataset.vocabulary).collect();
    let agreed = labelled.first().filter(|first| labelled.iter().all(|other| other.classes == first.classes));
    let table = datasets.iter().map(Dataset::vocabulary).find(|names| !names.features.is_empty());
    Vocabulary {
        classes: agreed.map(|names| names.classes.clone()).unwrap_or_default(),
        label_field: agreed.and_then(|names| names.label_field.clone()),
        ..table.cloned().unwrap_or_default()
    }
}
