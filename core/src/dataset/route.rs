//! The way from an index to a row of a source: for a dataset's own batches, or for one of its previews.

use super::{Branch, Dataset, Follower, IndexMap};
use crate::file::Reads;

/// Some branches, and the index map that chooses among them.
#[derive(Clone, Copy)]
pub struct Route<'a> {
    branches: &'a [Branch],
    /// The number that the first of those has among [all](Dataset::all_branches).
    pub(crate) first_branch: usize,
    pub(crate) index_map: Option<&'a IndexMap>,
}

impl Dataset {
    /// That of the preview of this number, or else the dataset's own.
    pub fn route(&self, preview: Option<usize>) -> Route<'_> {
        let Some(number) = preview else {
            return Route { branches: &self.branches, first_branch: 0, index_map: self.index_map().map(|own| &**own) };
        };
        let (earlier, own) = (&self.previews()[..number], &self.previews()[number]);
        let first_branch = self.branches.len() + earlier.iter().map(|other| other.branches.len()).sum::<usize>();
        Route { branches: &own.branches, first_branch, index_map: Some(&own.index_map) }
    }
}

impl Route<'_> {
    fn follow(&self, index: u64) -> (usize, u64) {
        self.index_map.map_or((0, index), |index_map| index_map.follow(index))
    }

    /// The number of the branch that holds sample `index`, and the sample's index in that branch's source.
    pub fn locate(&self, index: u64) -> (usize, u64) {
        let (branch, row) = self.follow(index);
        (self.first_branch + branch, row)
    }

    /// The index that the user's code is told for sample `index`, where that code is the follower `at` of its branch.
    pub fn index_for(&self, index: u64, at: usize) -> u64 {
        match self.branches[self.follow(index).0].followers.get(at) {
            Some(Follower::User(own)) => own.origin.index(self.index_map, index),
            _ => index,
        }
    }

    /// What the samples at `indices` need from files.
    pub(crate) fn reads(&self, indices: &[u64]) -> Reads {
        let extents = |&index: &u64| {
            let (branch, row) = self.follow(index);
            // What a cache has, it keeps.
            let branch =
                Some(&self.branches[branch]).filter(|branch| branch.cached(self.index_map, index).is_none())?;
            branch.table().map(|table| table.extents(row))
        };
        Reads::plan(indices.iter().filter_map(extents).flatten().collect())
    }
}
