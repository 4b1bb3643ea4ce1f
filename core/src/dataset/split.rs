//! Divides a dataset into parts that share no sample.

use alloc::{vec, vec::Vec};

use super::{Dataset, index_map::IndexMap};
use crate::{
    Result,
    definition::{Labels, definition},
    ensure,
    random::{Key, Purpose},
    sampler::Permutation,
};

definition! {
    /// How a dataset is split.
    pub struct SplitOptions as "split" () {
        /// Decides which samples each part gets.
        seed: u64 = 0,
        /// Each sample's class. Every part then has its share of each class, to within one sample.
        stratify: Option<Labels> = None,
        /// Each sample's group, such as its patient. A group stays in one part, so the sizes are only near their shares.
        groups: Option<Labels> = None,
        /// False keeps the order, and gives the first samples to the first part.
        shuffle: bool = true,
    }
}

/// Sizes are rounded down, and what is left goes one each to the first parts.
fn sizes_of(fractions: &[f64], len: u64) -> Result<Vec<u64>> {
    ensure!(
        fractions.iter().all(|&fraction| fraction > 0.0) && (fractions.iter().sum::<f64>() - 1.0).abs() < 1e-9,
        InvalidOption,
        "split takes positive fractions that add up to 1, not {fractions:?}"
    );
    let (mut left, mut sizes, count) = (len, Vec::new(), fractions.len() as u64);
    for fraction in fractions {
        sizes.push(((fraction * len as f64) as u64).min(left));
        left -= sizes[sizes.len() - 1];
    }
    (0..).zip(&mut sizes).for_each(|(number, size)| *size += left / count + u64::from(number < left % count));
    Ok(sizes)
}

/// How often each number occurs.
fn tally(numbers: &[usize]) -> Vec<u64> {
    let mut counts = vec![0; numbers.iter().max().map_or(0, |most| most + 1)];
    numbers.iter().for_each(|&number| counts[number] += 1);
    counts
}

/// The numbers below `len`, shuffled if there is a `key`.
fn order(len: usize, key: Option<Key>) -> impl Iterator<Item = usize> {
    let permutation = key.map(|key| Permutation::new(len as u64, key));
    (0..len).map(move |at| permutation.as_ref().map_or(at, |permutation| permutation.get(at as u64) as usize))
}

/// Each sample's part. A part gets its share of a class rounded down, and what is left of the class goes to the parts that
/// rounding has cost the most so far.
fn by_class(classes: &[usize], sizes: &[u64], key: Option<Key>) -> Vec<usize> {
    let (counts, len, parts) = (tally(classes), classes.len() as i128, sizes.len());
    // What a part is owed is counted in units of 1 / len, so that it is exact.
    let (mut quotas, mut owed) = (vec![0; counts.len() * parts], vec![0; parts]);
    for class in order(counts.len(), key.map(|key| key.with(1))) {
        let (own, mut left, mut rounded) = (&mut quotas[class * parts..][..parts], counts[class], Vec::new());
        for (part, &size) in sizes.iter().enumerate() {
            let share = i128::from(counts[class]) * i128::from(size);
            own[part] = (share / len) as u64;
            (left, owed[part]) = (left - own[part], owed[part] + share % len);
            rounded.extend((share % len > 0).then_some(part));
        }
        for _ in 0..left {
            let part = rounded.swap_remove((0..rounded.len()).max_by_key(|&at| owed[rounded[at]]).unwrap_or(0));
            (own[part], owed[part]) = (own[part] + 1, owed[part] - len);
        }
    }
    let mut chosen = vec![0; classes.len()];
    for sample in order(classes.len(), key) {
        let own = &mut quotas[classes[sample] * parts..][..parts];
        chosen[sample] = own.iter().position(|&left| left > 0).unwrap_or(0);
        own[chosen[sample]] -= 1;
    }
    chosen
}

/// Each group's part. In a random order, each goes to the part that has the least of its share of that group's classes.
fn by_group(groups: &[usize], classes: &[usize], sizes: &[u64], key: Key) -> Vec<usize> {
    let (totals, parts) = (tally(classes), sizes.len());
    let mut members = vec![Vec::new(); tally(groups).len()];
    groups.iter().zip(classes).for_each(|(&group, &class)| members[group].push(class));
    let (mut chosen, mut held, mut is_empty) =
        (vec![0; members.len()], vec![0u64; totals.len() * parts], vec![true; parts]);
    let mut own = vec![0u64; totals.len()];
    for (done, group) in order(members.len(), Some(key.with(2))).enumerate() {
        members[group].iter().for_each(|&class| own[class] += 1);
        // Counting half of the group itself keeps a large group out of a small part.
        let fullness = |part: usize| {
            let of_class = |&class: &usize| (2 * held[class * parts + part] + own[class]) as f64 / totals[class] as f64;
            members[group].iter().map(of_class).sum::<f64>() / sizes[part] as f64
        };
        let must_fill = is_empty.iter().filter(|&&is_empty| is_empty).count() >= members.len() - done;
        let open = (0..parts).filter(|&part| is_empty[part] || !must_fill).map(|part| (part, fullness(part)));
        let (part, _) = open.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        for &class in &members[group] {
            (held[class * parts + part], own[class]) = (held[class * parts + part] + 1, 0);
        }
        (chosen[group], is_empty[part]) = (part, false);
    }
    chosen
}

/// Each group's part, in the order in which the groups first come. It is the part in which the group's middle falls.
fn by_group_in_order(groups: &[usize], sizes: &[u64]) -> Vec<usize> {
    let (mut start, mut part, mut end) = (0, 0, sizes[0]);
    let choose = |count: u64| {
        while start + count / 2 >= end {
            part += 1;
            end += sizes[part];
        }
        start += count;
        part
    };
    tally(groups).into_iter().map(choose).collect()
}

impl SplitOptions {
    /// Each sample's part, unless the parts are plain stretches of one order.
    fn choose(&self, len: u64, sizes: &[u64], key: Option<Key>) -> Result<Option<Vec<usize>>> {
        let numbered = |name: &str, labels: &Option<Labels>| {
            let count = labels.as_ref().map_or(len, |labels| labels.len() as u64);
            ensure!(
                count == len,
                InvalidOption,
                "split's {name} has {count} values, but the dataset has {len} samples"
            );
            Ok(labels.as_ref().map(Labels::numbered))
        };
        let (classes, groups) = (numbered("stratify", &self.stratify)?, numbered("groups", &self.groups)?);
        let Some(groups) = groups else { return Ok(classes.map(|classes| by_class(&classes, sizes, key))) };
        ensure!(
            key.is_some() || classes.is_none(),
            InvalidOption,
            "split cannot keep the order, the groups and the classes' shares all at once"
        );
        let parts = match key {
            Some(key) => by_group(&groups, &classes.unwrap_or_else(|| vec![0; groups.len()]), sizes, key),
            None => by_group_in_order(&groups, sizes),
        };
        Ok(Some(groups.into_iter().map(|group| parts[group]).collect()))
    }
}

impl Dataset {
    /// Random parts that share no sample. The fractions add up to 1.
    pub fn split(&self, fractions: &[f64], seed: u64) -> Result<Vec<Self>> {
        self.split_with(fractions, &SplitOptions { seed, ..SplitOptions::new() })
    }

    /// The same, by classes, by groups or in order. A part that would be empty is an error.
    pub fn split_with(&self, fractions: &[f64], options: &SplitOptions) -> Result<Vec<Self>> {
        let ((len, inner), seed) = (self.index_map_for("split")?, options.seed);
        ensure!(
            !inner.holds_mix(),
            InvalidOption,
            "a mix repeats samples, so one could end up in two parts: split its sources, and then mix their parts"
        );
        let (sizes, key) = (sizes_of(fractions, len)?, options.shuffle.then(|| Key::new(Purpose::Split, seed, 0)));
        let refuse_empty = |part: usize, size: u64, count: u64, noun: &str| {
            let fraction = fractions[part];
            ensure!(size > 0, InvalidData, "split's part {part} would be empty, as {fraction} of {count} {noun}");
            Ok(())
        };
        (0..).zip(&sizes).try_for_each(|(part, &size)| refuse_empty(part, size, len, "samples"))?;
        if let Some(chosen) = options.choose(len, &sizes, key)? {
            let mut parts = vec![Vec::new(); sizes.len()];
            order(chosen.len(), key).for_each(|sample| parts[chosen[sample]].push(sample as u64));
            let groups = options.groups.as_ref().map(|groups| (tally(&groups.numbered()).len() as u64, "groups"));
            let (count, noun) = groups.unwrap_or((len, "samples"));
            (0..).zip(&parts).try_for_each(|(part, own)| refuse_empty(part, own.len() as u64, count, noun))?;
            return parts.into_iter().map(|indices| self.subset(indices)).collect();
        }
        let (permutation, mut start) = (key.map(|key| Permutation::new(len, key)), 0);
        let part = |size: u64| {
            let index_map = IndexMap::Stretch { permutation: permutation.clone(), start, inner: inner.clone() };
            let order = |key: Key| if options.shuffle { key.with(5).with(seed) } else { key.with(8) };
            let fingerprint = self.fingerprint.extended(|key| order(key).with(start).with(size));
            start += size;
            self.with_index_map(size, index_map, self.branches.clone(), fingerprint)
        };
        sizes.into_iter().map(part).collect()
    }
}
