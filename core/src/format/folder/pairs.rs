//! Pairs the files of several folders by their stems.

use alloc::{collections::BTreeMap, vec::Vec};

use super::collection::Collection;
use crate::{Result, dataset::common_folder, error, file::Files, format::names::without_extension};

/// The entry for each stem. A list's stems count from the folder that all its files lie below.
fn by_stem<'a>(collection: &'a Collection, files: &Files) -> Result<BTreeMap<&'a str, usize>> {
    let (Collection { folder, entries, .. }, paths, mut stems) = (collection, collection.paths(), BTreeMap::new());
    let start = if folder.name.is_some() { 0 } else { common_folder(paths.iter().copied()).len() };
    for (path, &entry) in paths.into_iter().zip(entries) {
        if let Some(other) = stems.insert(without_extension(&path[start..]), entry) {
            let twice = error!(
                InvalidData,
                "it has the same stem as \"{}\", so either could be meant",
                folder.paths.get(other)
            );
            return Err(folder.blame(files, entry, twice));
        }
    }
    Ok(stems)
}

/// Puts each field's entries in one order: that of their stems, or that of the first field if it is a list.
pub(super) fn line_up(all: &mut [Collection], files: &Files) -> Result<()> {
    let stems = all.iter().map(|collection| by_stem(collection, files)).collect::<Result<Vec<_>>>()?;
    for [own, other] in (1..all.len()).flat_map(|at| [[0, at], [at, 0]]) {
        let mut lone = stems[own].iter().filter(|(stem, _)| !stems[other].contains_key(*stem));
        if let Some((stem, &entry)) = lone.next() {
            let (field, count, example) = (&all[other].field, 1 + lone.count(), all[other].paths()[0]);
            let lack = error!(
                InvalidData,
                "no file of \"{field}\" has its stem \"{stem}\" (files with no partner: {count} of {}; one of \"{field}\" is \"{example}\")",
                stems[own].len()
            );
            return Err(all[own].folder.blame(files, entry, lack));
        }
    }
    // All have the same stems, so their entries are in one order now.
    let sorted: Vec<Vec<usize>> = stems.iter().map(|own| own.values().copied().collect()).collect();
    let mut order = Vec::from_iter(0..sorted[0].len());
    if all[0].folder.name.is_none() {
        let mut by_entry = BTreeMap::new();
        by_entry.extend(sorted[0].iter().copied().zip(0..));
        order = by_entry.into_values().collect();
    }
    for (collection, sorted) in all.iter_mut().zip(sorted) {
        collection.entries = order.iter().map(|&at| sorted[at]).collect();
    }
    Ok(())
}
