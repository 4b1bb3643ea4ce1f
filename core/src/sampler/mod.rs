//! Which index stands at each position of an epoch, and which positions each rank takes.

mod mixture;
mod permutation;
mod stride;
mod weights;

use alloc::{sync::Arc, vec::Vec};

pub(crate) use mixture::{IndexedMix, Mixture, Phase as MixturePhase};
pub use permutation::Permutation;
pub use stride::{Span, Stride};
use weights::Weights;

use crate::{
    Result, ensure, error,
    error::try_vec,
    options::{CustomSampler, FullDataLoaderOptions, MAX_EXACT, SamplerOption},
    random::{Key, Purpose, Random},
};

/// A checked rule that gives an [`Order`] for any seed and epoch.
pub struct Sampler {
    rule: Rule,
    len: u64,
    dataset_len: u64,
    fingerprint: Key,
}

enum Rule {
    Sequential,
    Shuffled,
    /// Each source of a mix is shuffled by itself, so that their shares stay exact.
    Mixed(Arc<IndexedMix>),
    Listed(Arc<Vec<u64>>),
    /// With replacement: the running totals of the weights.
    Drawn(Arc<Vec<f64>>),
    /// Without replacement.
    Raced(Weights),
    Custom(Arc<dyn CustomSampler>),
}

impl Sampler {
    /// The sampler that the options `shuffle` and `sampler` ask for, over `dataset_len` samples.
    pub fn new(dataset_len: u64, shuffle: bool, option: Option<&SamplerOption>) -> Result<Self> {
        let key = Key::EMPTY;
        let (rule, len, fingerprint) = match option {
            None if shuffle => (Rule::Shuffled, dataset_len, key.with(1)),
            None => (Rule::Sequential, dataset_len, key.with(0)),
            Some(SamplerOption::Indices(indices)) => {
                check_indices("sampler", indices, dataset_len)?;
                (Rule::Listed(indices.clone()), indices.len() as u64, key.with(2).with_all(indices.iter().copied()))
            }
            Some(SamplerOption::Weighted { weights, count, replacement }) => {
                weighted(Weights::new(weights, dataset_len)?, *count, *replacement)?
            }
            Some(SamplerOption::Balanced { labels, count }) => {
                weighted(Weights::balancing(labels, dataset_len)?, *count, true)?
            }
            Some(SamplerOption::Custom(sampler)) => (Rule::Custom(sampler.clone()), sampler.len(), key.with(5)),
        };
        ensure!(len <= MAX_EXACT, InvalidOption, "the sampler's count is {len}, but may be at most {MAX_EXACT}");
        Ok(Self { rule, len, dataset_len, fingerprint: fingerprint.with(len) })
    }

    /// This sampler, over a dataset that may be a `mix`.
    pub(crate) fn over(self, mix: Option<&Arc<IndexedMix>>) -> Self {
        match (&self.rule, mix) {
            (Rule::Shuffled, Some(mix)) => Self { rule: Rule::Mixed(mix.clone()), ..self },
            _ => self,
        }
    }

    /// The positions in an epoch, over all ranks.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Differs between samplers that give different orders.
    pub fn fingerprint(&self) -> Key {
        self.fingerprint
    }

    /// One epoch's order. It takes constant time, except without replacement and for the user's own sampler.
    pub fn order(&self, seed: u64, epoch: u64) -> Result<Order> {
        let key = Key::new(Purpose::Order, seed, epoch);
        let map = match &self.rule {
            Rule::Sequential => Map::Identity,
            Rule::Shuffled => Map::Permuted(key),
            Rule::Mixed(mix) => Map::Mixed(mix.clone(), key),
            Rule::Listed(indices) => Map::Listed(indices.clone()),
            Rule::Drawn(totals) => Map::Drawn(totals.clone(), key),
            Rule::Raced(weights) => Map::Listed(Arc::new(weights.race(key, self.len as usize)?)),
            Rule::Custom(sampler) => {
                let len = usize::try_from(self.len).unwrap_or(usize::MAX);
                let mut indices = try_vec(len)?;
                indices.resize(len, 0);
                sampler.fill(epoch, &mut Random::new(key), &mut indices)?;
                check_indices("sampler", &indices, self.dataset_len)?;
                Map::Listed(Arc::new(indices))
            }
        };
        Ok(Order { map, len: self.len })
    }
}

/// The indices that a loader with these `options` gives its rank in `epoch`, from indexed data of `dataset_len` samples.
pub fn indices_of_rank(options: &FullDataLoaderOptions, dataset_len: u64, epoch: u64) -> Result<Vec<u64>> {
    let sampler = Sampler::new(dataset_len, options.shuffle, options.sampler.as_ref())?;
    let stride = Stride::new(sampler.len(), options);
    let last = stride.span(stride.steps().saturating_sub(1) * stride.step());
    let rows = last.map_or(0, |last| last.start / options.world_size + last.rows as u64);
    let mut indices = try_vec(usize::try_from(rows).unwrap_or(usize::MAX))?;
    indices.extend((0..rows).map(|row| row * options.world_size + options.rank));
    sampler.order(options.seed, epoch)?.apply(&mut indices);
    Ok(indices)
}

fn weighted(weights: Weights, count: Option<u64>, replacement: bool) -> Result<(Rule, u64, Key)> {
    let fingerprint = weights.fingerprint();
    if replacement {
        let count = count.unwrap_or(weights.len());
        return Ok((Rule::Drawn(Arc::new(weights.into_totals())), count, fingerprint.with(3)));
    }
    let positive = weights.positive();
    let count = count.unwrap_or(positive);
    ensure!(
        count <= positive,
        InvalidOption,
        "the sampler's count is {count}, but without replacement it can draw only the {positive} samples of positive weight"
    );
    Ok((Rule::Raced(weights), count, fingerprint.with(4)))
}

pub(crate) fn check_indices(owner: &str, indices: &[u64], len: u64) -> Result<()> {
    indices.iter().position(|&index| index >= len).map_or(Ok(()), |at| {
        Err(error!(
            InvalidOption,
            "{owner} has the index {} at place {at}, but the dataset has {len} samples", indices[at]
        ))
    })
}

/// One epoch's indices, as a function of position.
#[derive(Clone)]
pub struct Order {
    map: Map,
    len: u64,
}

#[derive(Clone)]
enum Map {
    Identity,
    Permuted(Key),
    Mixed(Arc<IndexedMix>, Key),
    Listed(Arc<Vec<u64>>),
    Drawn(Arc<Vec<f64>>, Key),
}

impl Order {
    /// Replaces each position, in ascending order, with its index. Positions past the end wrap round.
    pub fn apply(&self, positions: &mut [u64]) {
        positions
            .iter_mut()
            .rev()
            .take_while(|position| **position >= self.len)
            .for_each(|padding| *padding %= self.len);
        match &self.map {
            Map::Identity => {}
            Map::Permuted(key) => Permutation::new(self.len, *key).apply(positions),
            Map::Mixed(mix, key) => positions.iter_mut().for_each(|at| *at = mix.shuffled(*at, *key)),
            Map::Listed(indices) => positions.iter_mut().for_each(|at| *at = indices[*at as usize]),
            Map::Drawn(totals, key) => {
                positions.iter_mut().for_each(|at| *at = weights::draw(totals, key.with(*at).fraction()));
            }
        }
    }
}
