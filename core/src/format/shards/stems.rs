//! Where a member's stem ends and its extension begins.
//!
//! WebDataset cuts a name at its first dot, so that `a.mask.png` is the field `mask.png` of the sample `a`. People also
//! pack files with dots in their stems, such as `cat.7.jpg` or `scan v2.0.jpg`. The other samples tell the two apart: a
//! field is something that most of them have.

use alloc::{
    collections::{BTreeMap, BTreeSet},
    string::String,
    vec::Vec,
};

use crate::{
    format::names::{is_letter, without_extension},
    tensor::Strings,
};

/// With fewer samples, `cat.0.jpg` and `cat.1.jpg` are likelier to be two photographs than two views of one sample.
const LEAST_SAMPLES_WITH_NUMBERED_FIELDS: usize = 8;

/// The stem by WebDataset's rule. The path has a dot in its last name.
pub(super) fn up_to_first_dot(path: &str) -> &str {
    let name = path.rfind('/').map_or(0, |slash| slash + 1);
    &path[..path[name..].find('.').map_or(path.len(), |dot| name + dot)]
}

/// What follows `stem` and its dot, in lower case.
pub(super) fn extension(path: &str, stem: &str) -> String {
    path[stem.len() + 1..].to_lowercase()
}

/// Each stem that `path` could have, from the shortest on.
fn possible_stems(path: &str) -> impl Iterator<Item = &str> {
    let first = up_to_first_dot(path).len();
    path.match_indices('.').filter(move |(dot, _)| *dot >= first).map(|(dot, _)| &path[..dot])
}

/// The members of a shard, by their numbers, that share each stem up to the first dot.
fn families(paths: &Strings) -> impl Iterator<Item = Vec<usize>> {
    let mut families = BTreeMap::<&str, Vec<usize>>::new();
    paths.iter().enumerate().for_each(|(at, path)| families.entry(up_to_first_dot(path)).or_default().push(at));
    families.into_values()
}

/// What the names in all of a dataset's shards show.
pub(super) struct Stems {
    /// The extensions that most samples have, sorted. `None` if no name has more than one dot.
    usual: Option<Vec<String>>,
}

impl Stems {
    pub fn new<'a>(shards: impl Iterator<Item = &'a Strings> + Clone) -> Self {
        if shards.clone().flat_map(Strings::iter).all(|path| up_to_first_dot(path) == without_extension(path)) {
            return Self { usual: None };
        }
        let (mut counts, mut samples) = (BTreeMap::<String, usize>::new(), 0);
        for paths in shards {
            samples += families(paths).count();
            paths.iter().for_each(|path| *counts.entry(extension(path, up_to_first_dot(path))).or_default() += 1);
        }
        let mut usual: Vec<_> =
            counts.into_iter().filter(|(_, count)| 2 * count > samples).map(|(name, _)| name).collect();
        let are_photographs = samples < LEAST_SAMPLES_WITH_NUMBERED_FIELDS.max(usual.len() + 1)
            && usual.iter().all(|extension| extension.contains('.'));
        usual.retain(|extension| !are_photographs || without_extension(extension).contains(is_letter));
        Self { usual: Some(usual) }
    }

    /// The stem of `path` in a stream, where only the stem of the member `before` it is known.
    pub fn after<'a>(&self, before: Option<&str>, path: &'a str) -> &'a str {
        let usual = self.usual.as_deref().unwrap_or_default();
        let is_usual = |stem: &&str| usual.binary_search(&extension(path, stem)).is_ok();
        // Beside `a.jpg`, `a.mask.png` is a field. `a.7.jpg` is another sample.
        let is_field_of_last = |stem: &&str| Some(*stem) == before && path[stem.len() + 1..].starts_with(is_letter);
        match up_to_first_dot(path) {
            first if first == without_extension(path) => first,
            _ => possible_stems(path)
                .find(|stem| is_usual(stem) || is_field_of_last(stem))
                .unwrap_or(without_extension(path)),
        }
    }

    /// The stem of each member of one shard.
    pub fn in_shard<'a>(&self, paths: &'a Strings) -> Vec<&'a str> {
        let mut stems: Vec<_> = paths.iter().map(up_to_first_dot).collect();
        let Some(usual) = &self.usual else { return stems };
        for family in families(paths) {
            let is_odd = |&at: &usize| {
                let extension = extension(paths.get(at), stems[at]);
                extension.contains('.') && usual.binary_search(&extension).is_err()
            };
            let odd: Vec<_> = family.iter().copied().filter(is_odd).collect();
            let is_sample_without_them = odd.len() < family.len();
            for (stem, members) in longer_stems(paths, &odd, usual) {
                let usual_members =
                    members.iter().filter(|&&at| usual.binary_search(&extension(paths.get(at), stem)).is_ok());
                // Beside `a.jpg` and `a.cls`, a lone `a.mask.png` is a field that few samples have, and no sample.
                if !is_sample_without_them || (!usual.is_empty() && usual_members.count() == usual.len()) {
                    members.into_iter().for_each(|at| stems[at] = stem);
                }
            }
        }
        stems
    }
}

/// The `odd` members of one family, grouped by the stems that they have if their first dots are part of those.
fn longer_stems<'a>(paths: &'a Strings, odd: &[usize], usual: &[String]) -> BTreeMap<&'a str, Vec<usize>> {
    let before_usual_extension =
        |path: &'a str| possible_stems(path).find(|stem| usual.binary_search(&extension(path, stem)).is_ok());
    let mut known = BTreeSet::new();
    known.extend(
        odd.iter().map(|&at| before_usual_extension(paths.get(at)).unwrap_or(without_extension(paths.get(at)))),
    );
    let mut groups = BTreeMap::<&str, Vec<usize>>::new();
    for &at in odd {
        // `v2.0.jpg` shows the stem of `v2.0.mask.png`, but not that of `v2.0.1.jpg`.
        let path = paths.get(at);
        let is_shown = |stem: &&str| known.contains(stem) && path[stem.len() + 1..].starts_with(is_letter);
        let stem = before_usual_extension(path).or_else(|| possible_stems(path).find(is_shown));
        groups.entry(stem.unwrap_or(without_extension(path))).or_default().push(at);
    }
    groups
}
