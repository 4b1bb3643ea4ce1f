//! Which source of a mix stands at each position.

use alloc::{collections::BinaryHeap, vec::Vec};
use core::cmp::Reverse;

use super::Permutation;
use crate::{Result, ensure, random::Key};

/// Weights become whole numbers with about this sum, so that every host counts alike.
const TOTAL_WEIGHT: f64 = (1u64 << 52) as f64;

struct Node {
    weight: u64,
    /// `None` for a source.
    children: Option<[usize; 2]>,
    /// `None` for the root.
    parent: Option<usize>,
}

/// Shares positions out among sources by their weights. Its order is part of the checkpoint format.
///
/// The sources are the leaves of a Huffman tree, and each node gives its children the whole numbers that are nearest to
/// their shares. A rounding is off by at most a half, and reaches a leaf in proportion to the leaf's part of that node. In
/// such a tree the weights above a leaf grow at least as Fibonacci's numbers do, so no count is ever off by more than 1.7.
pub(crate) struct Mixture {
    /// The sources come first, and the root last.
    nodes: Vec<Node>,
}

/// Keeps ranks that each mix for themselves out of step, so that a rare source does not come on all of them at once.
///
/// Each rank rounds at a point of its own, and the points are spread evenly. By Hermite's identity the ranks' counts at the
/// root then add up to the nearest whole number to the share of all. Further down the points form a lattice with those above.
#[derive(Clone, Copy)]
pub(crate) struct Phase {
    point: u64,
    ranks: u64,
    multiplier: u64,
}

impl Phase {
    pub fn new(rank: u64, ranks: u64) -> Self {
        let is_coprime = |&candidate: &u64| {
            let (mut a, mut b) = (candidate, ranks);
            while b > 0 {
                (a, b) = (b, a % b);
            }
            a == 1
        };
        // A multiplier near the golden section gives the most even lattice.
        Self { point: rank, ranks, multiplier: (ranks * 618 / 1000..ranks).find(is_coprime).unwrap_or(1) }
    }

    /// The rounding at a node whose weight is `total`. It then moves one level down.
    fn next_rounding(&mut self, total: u128) -> u128 {
        let rounding = total * u128::from(2 * self.point + 1) / u128::from(2 * self.ranks);
        self.point = self.point * self.multiplier % self.ranks;
        rounding
    }
}

impl Mixture {
    pub fn new(weights: &[f64]) -> Result<Self> {
        for (at, weight) in weights.iter().enumerate() {
            ensure!(
                weight.is_finite() && *weight > 0.0,
                InvalidOption,
                "mix's weights[{at}]: expected a number above 0, got {weight} (leave out a dataset that is not wanted)"
            );
        }
        let largest = weights.iter().copied().fold(0.0, f64::max);
        let sum: f64 = weights.iter().map(|weight| weight / largest).sum();
        let leaf = |weight: &f64| {
            let weight = ((weight / largest / sum * TOTAL_WEIGHT) as u64).max(1);
            Node { weight, children: None, parent: None }
        };
        let mut nodes: Vec<_> = weights.iter().map(leaf).collect();
        let mut lightest: BinaryHeap<_> =
            nodes.iter().enumerate().map(|(at, node)| Reverse((node.weight, at))).collect();
        while let (Some(Reverse((first_weight, first))), Some(Reverse((second_weight, second)))) =
            (lightest.pop(), lightest.pop())
        {
            let (weight, parent) = (first_weight + second_weight, nodes.len());
            (nodes[first].parent, nodes[second].parent) = (Some(parent), Some(parent));
            nodes.push(Node { weight, children: Some([first, second]), parent: None });
            lightest.push(Reverse((weight, parent)));
        }
        Ok(Self { nodes })
    }

    /// Differs between mixtures that give different orders.
    pub fn fingerprint(&self, key: Key) -> Key {
        key.with_all(self.nodes.iter().map(|node| node.weight))
    }

    /// Of the first n positions of `parent`, its `child` has (n × weight + rounding) / total. These are those three.
    fn terms(&self, parent: usize, child: usize) -> [u128; 3] {
        let Node { weight: total, children, .. } = self.nodes[parent];
        let is_first = children.is_some_and(|[first, _]| first == child);
        [self.nodes[child].weight, if is_first { total / 2 } else { total - 1 - total / 2 }, total].map(u128::from)
    }

    /// The source at `position`, and how often that one has come before.
    pub fn at(&self, position: u64) -> (usize, u64) {
        self.on_rank(position, Phase::new(0, 1))
    }

    /// The same for one of several ranks that each mix for themselves.
    pub fn on_rank(&self, mut position: u64, mut phase: Phase) -> (usize, u64) {
        let mut node = self.nodes.len() - 1;
        while let Some([first, second]) = self.nodes[node].children {
            let [weight, _, total] = self.terms(node, first);
            let scaled = u128::from(position) * weight + phase.next_rounding(total);
            let before = scaled / total;
            (node, position) = match scaled + weight >= (before + 1) * total {
                true => (first, before as u64),
                false => (second, position - before as u64),
            };
        }
        (node, position)
    }

    /// The inverse of [`at`](Self::at). `u64::MAX` stands for any later position.
    pub fn position_of(&self, mut node: usize, mut position: u64) -> u64 {
        while let Some(parent) = self.nodes[node].parent {
            let [weight, rounding, total] = self.terms(parent, node);
            let count = ((u128::from(position) + 1) * total - rounding).div_ceil(weight);
            (node, position) = (parent, u64::try_from(count - 1).unwrap_or(u64::MAX));
        }
        position
    }
}

/// A mixture of indexed sources. Its sample i is the one at position i when nothing is shuffled.
pub(crate) struct IndexedMix {
    pub mixture: Mixture,
    /// Each source's length, which is not 0.
    pub lens: Vec<u64>,
}

impl IndexedMix {
    /// The positions until every source has been seen whole.
    pub fn len(&self) -> u64 {
        let last = |(source, len): (usize, &u64)| self.mixture.position_of(source, len - 1).saturating_add(1);
        self.lens.iter().enumerate().map(last).max().unwrap_or(0)
    }

    /// The source of sample `index`, and its index there.
    pub fn locate(&self, index: u64) -> (usize, u64) {
        let (source, draw) = self.mixture.at(index);
        (source, draw % self.lens[source])
    }

    /// The index at `position` when each source is shuffled, anew each time that it runs out.
    pub fn shuffled(&self, position: u64, key: Key) -> u64 {
        let (source, draw) = self.mixture.at(position);
        let len = self.lens[source];
        self.mixture
            .position_of(source, Permutation::new(len, key.with(source as u64).with(draw / len)).get(draw % len))
    }
}
