//! Takes an index through subsets, splits and concatenations to its source.

use alloc::{sync::Arc, vec::Vec};

use crate::sampler::Permutation;

pub(crate) enum Route {
    Direct,
    Listed { indices: Vec<u64>, inner: Arc<Route> },
    Permuted { permutation: Permutation, start: u64, inner: Arc<Route> },
    Joined(Vec<Leg>),
}

/// One of the datasets in a concatenation.
pub(crate) struct Leg {
    pub first_index: u64,
    pub first_branch: usize,
    pub route: Arc<Route>,
}

impl Route {
    /// The branch, and the index within it.
    pub fn follow(&self, mut index: u64) -> (usize, u64) {
        let (mut route, mut branch) = (self, 0);
        loop {
            (route, index) = match route {
                Self::Direct => return (branch, index),
                Self::Listed { indices, inner } => (&**inner, indices[index as usize]),
                Self::Permuted { permutation, start, inner } => (&**inner, permutation.get(start + index)),
                Self::Joined(legs) => {
                    let leg = &legs[legs.partition_point(|leg| leg.first_index <= index) - 1];
                    branch += leg.first_branch;
                    (&*leg.route, index - leg.first_index)
                }
            };
        }
    }

    /// How deeply routes are nested. Dropping one recurses that far.
    pub fn depth(&self) -> usize {
        match self {
            Self::Direct => 0,
            Self::Listed { inner, .. } | Self::Permuted { inner, .. } => 1 + inner.depth(),
            Self::Joined(legs) => 1 + legs.iter().map(|leg| leg.route.depth()).max().unwrap_or(0),
        }
    }
}
