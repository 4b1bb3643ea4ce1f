//! Drawing samples in proportion to their weights.

use alloc::{collections::BTreeMap, vec::Vec};

use crate::{
    Result, ensure,
    error::{try_collect, try_vec},
    random::Key,
};

/// Finite, non-negative weights of which the largest is 1, so that their sum cannot overflow.
pub(super) struct Weights(Vec<f64>);

fn check_count(noun: &str, count: usize, dataset_len: u64) -> Result<()> {
    ensure!(
        count as u64 == dataset_len,
        InvalidOption,
        "the sampler has {count} {noun}, but the dataset has {dataset_len} samples"
    );
    Ok(())
}

impl Weights {
    pub fn new(weights: &[f64], dataset_len: u64) -> Result<Self> {
        check_count("weights", weights.len(), dataset_len)?;
        for (index, weight) in weights.iter().enumerate() {
            ensure!(
                weight.is_finite() && *weight >= 0.0,
                InvalidOption,
                "the sampler's weight for sample {index} is {weight}, but weights must be finite and not negative"
            );
        }
        let largest = weights.iter().copied().fold(0.0, f64::max);
        ensure!(largest > 0.0, InvalidOption, "the sampler needs at least one positive weight");
        try_collect(weights.iter().map(|weight| weight.abs() / largest)).map(Self)
    }

    /// Gives every class the same total weight.
    pub fn balancing(labels: &[i64], dataset_len: u64) -> Result<Self> {
        check_count("labels", labels.len(), dataset_len)?;
        let mut counts = BTreeMap::<i64, u64>::new();
        for &label in labels {
            *counts.entry(label).or_default() += 1;
        }
        Self::new(&try_collect(labels.iter().map(|label| 1.0 / counts[label] as f64))?, dataset_len)
    }

    pub fn len(&self) -> u64 {
        self.0.len() as u64
    }

    pub fn positive(&self) -> u64 {
        self.0.iter().filter(|&&weight| weight > 0.0).count() as u64
    }

    pub fn fingerprint(&self) -> Key {
        Key::EMPTY.with_all(self.0.iter().map(|weight| weight.to_bits()))
    }

    /// The running totals, for [`draw`].
    pub fn into_totals(mut self) -> Vec<f64> {
        let mut total = 0.0;
        for weight in &mut self.0 {
            total += *weight;
            *weight = total;
        }
        self.0
    }

    /// Draws `count` different samples: each waits an exponential time at its weight's rate, and the earliest win.
    pub fn race(&self, key: Key, count: usize) -> Result<Vec<u64>> {
        let mut arrivals = try_vec(self.positive() as usize)?;
        arrivals.extend((0u64..).zip(&self.0).filter(|(_, weight)| **weight > 0.0).map(|(index, weight)| {
            // The bits of a non-negative float sort as the float does.
            ((libm::log(1.0 - key.with(index).fraction()).abs() / weight).to_bits(), index)
        }));
        arrivals.sort_unstable();
        try_collect(arrivals[..count].iter().map(|&(_, index)| index))
    }
}

/// The sample whose share of the total holds `fraction`, which is in [0, 1). A weight of zero has no share.
pub(super) fn draw(totals: &[f64], fraction: f64) -> u64 {
    let total = totals.last().copied().unwrap_or_default();
    let target = (fraction * total).min(total.next_down());
    totals.partition_point(|&running| running <= target) as u64
}
