//! Labels that the user gives for files, such as from a table.

use alloc::{collections::BTreeMap, string::String, vec, vec::Vec};

use super::collection::Collection;
use crate::{
    Error, Result,
    dataset::numbered,
    definition::{Json, Kind, Labels, OptionValue, Path},
    ensure, error,
    file::Files,
    format::names::{composed, without_extension},
    tensor::Tensor,
};

/// A label for each file.
#[derive(Clone, Debug)]
pub struct FileLabels {
    /// For each label, its file's path, name or stem. Without these, the labels are those of a list's files in turn.
    pub keys: Option<Vec<String>>,
    /// Names become `int32` numbers of classes. Whole numbers are `int32` too, and any others `float32`.
    pub labels: Labels,
}

impl OptionValue for FileLabels {
    const KIND: Kind = Kind::Named("FileLabels");

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        match json {
            Json::Object(entries) if !json.get("data").is_some_and(Json::is_list) => {
                let is_name = entries.iter().any(|(_, label)| matches!(label, Json::String(_)));
                fn values<T: OptionValue>(json: &Json, path: Path<'_>) -> Result<Vec<T>> {
                    Ok(Vec::<(String, T)>::read(json, path)?.into_iter().map(|(_, label)| label).collect())
                }
                let labels =
                    if is_name { Labels::Names(values(json, path)?) } else { Labels::Numbers(values(json, path)?) };
                Ok(Self { keys: Some(entries.iter().map(|(key, _)| key.clone()).collect()), labels })
            }
            // Pairs can have a key twice, which an object would hide.
            Json::List(pairs) if matches!(pairs.first(), Some(Json::List(_))) => {
                let entry = |(at, pair): (usize, &Json)| match pair {
                    Json::List(pair) if let [Json::String(key), label] = &pair[..] => Ok((key.clone(), label.clone())),
                    _ => Err(Path::Index(&path, at).refusal(pair, "a file's name and its label")),
                };
                Self::read(&Json::Object(pairs.iter().enumerate().map(entry).collect::<Result<_>>()?), path)
            }
            _ => Ok(Self { keys: None, labels: Labels::read(json, path)? }),
        }
    }

    fn write(&self) -> Json {
        let label = |at: usize| match &self.labels {
            Labels::Names(names) => names[at].write(),
            Labels::Numbers(numbers) => numbers[at].write(),
        };
        match &self.keys {
            Some(keys) => Json::Object(keys.iter().cloned().zip((0..self.labels.len()).map(label)).collect()),
            None => self.labels.write(),
        }
    }
}

/// Each sample's label, and the names of those.
pub(super) struct Labelled {
    pub labels: Tensor,
    pub classes: Vec<String>,
}

/// Names a sample's file in an error.
type Blame<'a> = &'a dyn Fn(usize, Error) -> Error;

impl Labelled {
    pub fn by_name(names: &[&str], classes: Vec<String>, blame: Blame<'_>) -> Result<Self> {
        let numbers = numbered(classes.iter().map(String::as_str));
        let number = |(sample, name): (usize, &&str)| {
            numbers
                .get(name)
                .copied()
                .ok_or_else(|| blame(sample, error!(InvalidData, "its label \"{name}\" is not among classes")))
        };
        let labels = names.iter().enumerate().map(number).collect::<Result<Vec<_>>>()?;
        Ok(Self { labels: Tensor::from_slice(&labels, &[labels.len()])?, classes })
    }

    fn by_number(numbers: &[f64], classes: Option<Vec<String>>, blame: Blame<'_>) -> Result<Self> {
        let is_whole = |&number: &f64| f64::from(number as i32) == number;
        let is_class = |number: &f64| {
            classes.as_ref().is_none_or(|names| is_whole(number) && (0.0..names.len() as f64).contains(number))
        };
        if let Some(sample) = numbers.iter().position(|number| !number.is_finite() || !is_class(number)) {
            let what = if numbers[sample].is_finite() { "the number of none of classes" } else { "no label" };
            return Err(blame(sample, error!(InvalidData, "labels has {} for it, which is {what}", numbers[sample])));
        }
        if let (Some(sample), true) =
            (numbers.iter().position(|number| !is_whole(number)), numbers.iter().all(|number| number % 1.0 == 0.0))
        {
            let error = error!(
                InvalidData,
                "labels has {} for it, which does not fit int32: give such labels as strings", numbers[sample]
            );
            return Err(blame(sample, error));
        }
        let labels = match numbers.iter().all(is_whole) {
            true => {
                Tensor::from_slice(&numbers.iter().map(|&number| number as i32).collect::<Vec<_>>(), &[numbers.len()])
            }
            false => {
                Tensor::from_slice(&numbers.iter().map(|&number| number as f32).collect::<Vec<_>>(), &[numbers.len()])
            }
        };
        Ok(Self { labels: labels?, classes: classes.unwrap_or_default() })
    }
}

/// The distinct names: by their values if all are whole numbers, as a table's classes are, and else by their bytes.
fn sorted_classes(names: &[String]) -> Vec<String> {
    let distinct = numbered(names.iter().map(String::as_str));
    let mut by_value = BTreeMap::new();
    by_value.extend(distinct.keys().filter_map(|name| Some((name.parse::<i64>().ok()?, *name))));
    let sorted: Vec<_> = if by_value.len() == distinct.len() {
        by_value.into_values().collect()
    } else {
        distinct.into_keys().collect()
    };
    sorted.into_iter().map(Into::into).collect()
}

/// The one sample that `key` names. It may have more or fewer folders than the sample's path, and may lack the extension.
fn find(key: &str, noun: &str, paths: &[&str], by_name: &BTreeMap<&str, Vec<usize>>) -> Result<usize> {
    let own = composed(key.trim()).replace('\\', "/");
    let own = own.trim_start_matches("./");
    let ends_with = |long: &str, short: &str| long.strip_suffix(short).is_some_and(|above| above.ends_with('/'));
    let is_exact = |path: &str| path == own;
    let is_near = |path: &str| ends_with(path, own) || ends_with(own, path);
    let mut name = own;
    // Many folders may have a file of one name, so the index has whole paths too, and is asked for the longest first.
    let candidates = loop {
        match (by_name.get(name), name.split_once('/')) {
            (Some(found), _) => break &found[..],
            (None, Some((_, rest))) => name = rest,
            (None, None) => break &[],
        }
    };
    for fits in [&is_exact as &dyn Fn(&str) -> bool, &is_near] {
        let mut found =
            candidates.iter().filter(|&&sample| fits(paths[sample]) || fits(without_extension(paths[sample])));
        match (found.next(), found.next()) {
            (Some(&only), None) => return Ok(only),
            (Some(&a), Some(&b)) => {
                return Err(error!(
                    InvalidData,
                    "labels has \"{key}\", which could be \"{}\" or \"{}\"", paths[a], paths[b]
                ));
            }
            _ => {}
        }
    }
    Err(error!(InvalidData, "labels has \"{key}\", but there is no such {noun} (one of them is \"{}\")", paths[0]))
}

/// For each of `paths`, the place of its key among `keys`.
fn places_by_key(keys: &[String], noun: &str, paths: &[&str], blame: Blame<'_>) -> Result<Vec<usize>> {
    let (mut by_name, mut places) = (BTreeMap::<&str, Vec<usize>>::new(), vec![None; paths.len()]);
    // Keys have at most so many names, so longer ends of paths need no entry.
    let depth = keys.iter().map(|key| key.matches(['/', '\\']).count() + 1).max().unwrap_or(1);
    for (sample, path) in paths.iter().enumerate() {
        let starts = path.rmatch_indices('/').map(|(slash, _)| slash + 1).chain([0]).take(depth);
        for name in starts.flat_map(|start| [&path[start..], without_extension(&path[start..])]) {
            let samples = by_name.entry(name).or_default();
            samples.extend((samples.last() != Some(&sample)).then_some(sample));
        }
    }
    for (place, key) in keys.iter().enumerate() {
        let sample = find(key, noun, paths, &by_name)?;
        if let Some(other) = places[sample].replace(place) {
            return Err(blame(
                sample,
                error!(InvalidData, "labels has it twice, as \"{}\" and as \"{key}\"", keys[other]),
            ));
        }
    }
    let lack = |sample| {
        blame(
            sample,
            error!(InvalidData, "labels has no entry for it: it has {} for {} {noun}s", keys.len(), paths.len()),
        )
    };
    places.iter().enumerate().map(|(sample, place)| place.ok_or_else(|| lack(sample))).collect()
}

impl FileLabels {
    pub(super) fn for_each_of(
        &self,
        collection: &Collection,
        classes: Option<Vec<String>>,
        files: &Files,
    ) -> Result<Labelled> {
        let (Collection { folder, entries, .. }, count) = (collection, self.labels.len());
        let blame = |sample: usize, error: Error| folder.blame(files, entries[sample], error);
        let wanted = self.keys.as_ref().map_or(folder.paths.len(), Vec::len);
        ensure!(
            self.keys.is_some() || folder.name.is_none(),
            InvalidOption,
            "labels is a list, but a folder's files are in no order of yours: key the labels by file name, or list the files"
        );
        ensure!(count == wanted, InvalidOption, "labels has {count} values, but there are {wanted} files");
        let places = self.keys.as_ref().map_or_else(
            || Ok(entries.clone()),
            |keys| places_by_key(keys, collection.noun, &collection.paths(), &blame),
        )?;
        match &self.labels {
            Labels::Numbers(numbers) => {
                Labelled::by_number(&places.iter().map(|&place| numbers[place]).collect::<Vec<_>>(), classes, &blame)
            }
            Labels::Names(names) => {
                let names: Vec<String> = places.iter().map(|&place| composed(&names[place]).into()).collect();
                if let Some(sample) = names.iter().position(|name| name.trim().is_empty()) {
                    return Err(blame(sample, error!(InvalidData, "its label is empty")));
                }
                let classes = classes.unwrap_or_else(|| sorted_classes(&names));
                Labelled::by_name(&Vec::from_iter(names.iter().map(String::as_str)), classes, &blame)
            }
        }
    }
}
