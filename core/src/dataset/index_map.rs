//! Takes an index through subsets, splits, concatenations, mixes and zips to its source.

use alloc::{sync::Arc, vec::Vec};
use core::ptr;

use crate::sampler::{IndexedMix, Permutation};

pub(crate) enum IndexMap {
    Direct,
    Listed {
        indices: Vec<u64>,
        inner: Arc<IndexMap>,
    },
    /// The places from `start` on, in the inner order or in a permutation of it.
    Stretch {
        permutation: Option<Permutation>,
        start: u64,
        inner: Arc<IndexMap>,
    },
    Joined(Vec<Segment>),
    /// It has a segment for each source.
    Mixed {
        mix: Arc<IndexedMix>,
        segments: Vec<Segment>,
    },
    /// It leaves the index as it is, and finds the branch that combines the members' own.
    Zipped {
        members: Vec<Arc<IndexMap>>,
        /// For each of its branches, a branch of each member. They are sorted.
        combinations: Vec<Vec<usize>>,
    },
}

/// One of the datasets in a concatenation or a mix.
pub(crate) struct Segment {
    pub first_index: u64,
    pub first_branch: usize,
    pub index_map: Arc<IndexMap>,
}

impl IndexMap {
    /// The branch, and the index within it.
    pub fn follow(&self, index: u64) -> (usize, u64) {
        self.follow_up_to(None, index)
    }

    /// The same, as far as the way has come when it reaches `stop`.
    fn follow_up_to(&self, stop: Option<&Self>, mut index: u64) -> (usize, u64) {
        let (mut index_map, mut branch) = (self, 0);
        loop {
            (index_map, index) = match index_map {
                _ if stop.is_some_and(|stop| ptr::eq(stop, index_map)) => return (branch, index),
                Self::Direct => return (branch, index),
                Self::Listed { indices, inner } => (&**inner, indices[index as usize]),
                Self::Stretch { permutation, start, inner } => {
                    (&**inner, permutation.as_ref().map_or(start + index, |order| order.get(start + index)))
                }
                Self::Joined(segments) => {
                    let segment = &segments[segments.partition_point(|segment| segment.first_index <= index) - 1];
                    branch += segment.first_branch;
                    (&*segment.index_map, index - segment.first_index)
                }
                Self::Mixed { mix, segments } => {
                    let (source, own) = mix.locate(index);
                    branch += segments[source].first_branch;
                    (&*segments[source].index_map, own)
                }
                Self::Zipped { combinations, .. } if combinations.len() < 2 => return (branch, index),
                Self::Zipped { members, combinations } => {
                    let own: Vec<_> = members.iter().map(|member| member.follow(index).0).collect();
                    return (branch + combinations.partition_point(|other| *other < own), index);
                }
            };
        }
    }

    /// Where it is a part of another dataset, the index that `index` has in that one.
    pub fn in_whole(&self, index: u64) -> Option<u64> {
        match self {
            Self::Listed { inner, .. } | Self::Stretch { inner, .. } => Some(self.follow_up_to(Some(inner), index).1),
            _ => None,
        }
    }

    /// Whether it leads through a mix of indexed data.
    pub fn holds_mix(&self) -> bool {
        match self {
            Self::Direct => false,
            Self::Mixed { .. } => true,
            Self::Listed { inner, .. } | Self::Stretch { inner, .. } => inner.holds_mix(),
            Self::Joined(segments) => segments.iter().any(|segment| segment.index_map.holds_mix()),
            Self::Zipped { members, .. } => members.iter().any(|member| member.holds_mix()),
        }
    }

    /// How deeply index maps are nested. Dropping one recurses that far.
    pub fn depth(&self) -> usize {
        match self {
            Self::Direct => 0,
            Self::Listed { inner, .. } | Self::Stretch { inner, .. } => 1 + inner.depth(),
            Self::Joined(segments) | Self::Mixed { segments, .. } => {
                1 + segments.iter().map(|segment| segment.index_map.depth()).max().unwrap_or(0)
            }
            Self::Zipped { members, .. } => 1 + members.iter().map(|member| member.depth()).max().unwrap_or(0),
        }
    }
}

/// Takes the row of a zip to that of one of its members, through any zips within it.
#[derive(Clone, Default)]
pub(crate) struct MemberRows(Vec<Arc<IndexMap>>);

impl MemberRows {
    pub fn get(&self, row: u64) -> u64 {
        self.0.iter().fold(row, |row, index_map| index_map.follow(row).1)
    }

    pub fn are_the_same(&self) -> bool {
        self.0.iter().all(|index_map| matches!(**index_map, IndexMap::Direct))
    }

    /// The same from one zip further out, whose member has `index_map`.
    pub fn within(&self, index_map: &Arc<IndexMap>) -> Self {
        Self([index_map].into_iter().chain(&self.0).cloned().collect())
    }
}

/// The dataset that some code of the user's was given to. That code is told each sample's index in this dataset,
/// whatever is made of it later.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    /// The zips that it has become a member of since.
    zips: MemberRows,
    /// That dataset's own. `None` for a source, and for data that is not indexed.
    index_map: Option<Arc<IndexMap>>,
}

impl Origin {
    pub fn at(index_map: Option<Arc<IndexMap>>) -> Self {
        Self { zips: MemberRows::default(), index_map }
    }

    pub fn is_at(&self, index_map: &Arc<IndexMap>) -> bool {
        self.index_map.as_ref().is_some_and(|own| Arc::ptr_eq(own, index_map))
    }

    /// Whether a sample's index here is always its index in its branch's source.
    pub fn is_source(&self) -> bool {
        self.zips.are_the_same() && self.index_map.as_deref().is_none_or(|own| matches!(own, IndexMap::Direct))
    }

    /// See [`MemberRows::within`].
    pub fn within(&self, index_map: &Arc<IndexMap>) -> Self {
        Self { zips: self.zips.within(index_map), index_map: self.index_map.clone() }
    }

    /// The index here of the sample that has `index` in a dataset whose index map is `outermost`.
    pub fn index(&self, outermost: Option<&IndexMap>, mut index: u64) -> u64 {
        let mut way = outermost.into_iter().chain(self.zips.0.iter().map(|index_map| &**index_map)).peekable();
        while let Some(index_map) = way.next() {
            index = index_map.follow_up_to(self.index_map.as_deref().filter(|_| way.peek().is_none()), index).1;
        }
        index
    }
}
