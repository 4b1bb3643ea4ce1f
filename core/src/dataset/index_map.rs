//! Takes an index through subsets, splits and concatenations to its source.

use alloc::{sync::Arc, vec::Vec};

use crate::sampler::Permutation;

pub(crate) enum IndexMap {
    Direct,
    Listed { indices: Vec<u64>, inner: Arc<IndexMap> },
    Permuted { permutation: Permutation, start: u64, inner: Arc<IndexMap> },
    Joined(Vec<Segment>),
}

/// One of the datasets in a concatenation.
pub(crate) struct Segment {
    pub first_index: u64,
    pub first_branch: usize,
    pub index_map: Arc<IndexMap>,
}

impl IndexMap {
    /// The branch, and the index within it.
    pub fn follow(&self, mut index: u64) -> (usize, u64) {
        let (mut index_map, mut branch) = (self, 0);
        loop {
            (index_map, index) = match index_map {
                Self::Direct => return (branch, index),
                Self::Listed { indices, inner } => (&**inner, indices[index as usize]),
                Self::Permuted { permutation, start, inner } => (&**inner, permutation.get(start + index)),
                Self::Joined(segments) => {
                    let segment = &segments[segments.partition_point(|segment| segment.first_index <= index) - 1];
                    branch += segment.first_branch;
                    (&*segment.index_map, index - segment.first_index)
                }
            };
        }
    }

    /// How deeply index maps are nested. Dropping one recurses that far.
    pub fn depth(&self) -> usize {
        match self {
            Self::Direct => 0,
            Self::Listed { inner, .. } | Self::Permuted { inner, .. } => 1 + inner.depth(),
            Self::Joined(segments) => 1 + segments.iter().map(|segment| segment.index_map.depth()).max().unwrap_or(0),
        }
    }
}
