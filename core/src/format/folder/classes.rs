//! Which of a file's folders names its class.

use alloc::{
    collections::{BTreeMap, BTreeSet},
    format,
    string::String,
    vec::Vec,
};

use super::{collection::Collection, labels::Labelled};
use crate::{
    Error, Result,
    dataset::numbered,
    error,
    file::Files,
    format::names::{is_letter, is_litter},
    tensor::Strings,
};

/// The words for the splits of a data set, each with the split that it means. A word comes before its own beginnings.
const SPLIT_WORDS: [(&str, &str); 12] = [
    ("trainval", "train"),
    ("holdout", "holdout"),
    ("training", "train"),
    ("train", "train"),
    ("testing", "test"),
    ("test", "test"),
    ("evaluation", "eval"),
    ("eval", "eval"),
    ("validation", "val"),
    ("valid", "val"),
    ("val", "val"),
    ("dev", "dev"),
];
/// What may stand beside such a word in one split's name and not in another's.
const FILLERS: [&str; 6] = ["images", "imgs", "data", "set", "split", "folder"];

/// The folders on the way to `path`.
fn folders(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.rsplit_once('/').into_iter().flat_map(|(folders, _)| folders.split('/'))
}

/// The folder that `path` lies in, with its slash. It is empty at the top.
fn parent(path: &str) -> &str {
    &path[..path.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1)]
}

/// The folders on the way to `path`, each as a path that ends in a slash.
fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(slash, _)| &path[..=slash])
}

fn last_name(folder: &str) -> &str {
    &folder[parent(folder).len()..folder.len() - 1]
}

/// The split that a folder's name mentions, and the other letters of that name.
fn split_in(name: &str) -> Option<(&'static str, String)> {
    let letters = name.to_ascii_lowercase().replace(|character: char| !is_letter(character), "");
    let (word, split) = SPLIT_WORDS.into_iter().find(|(word, _)| letters.contains(word))?;
    Some((split, FILLERS.iter().fold(letters.replacen(word, "", 1), |rest, filler| rest.replace(filler, ""))))
}

fn splits_error(splits: &[&str]) -> Error {
    let list = splits.iter().map(|folder| format!("\"{folder}\"")).collect::<Vec<_>>().join(", ");
    error!(
        InvalidData,
        "the files lie in the folders of splits, which are no classes and should not be mixed: open each of {list} on \
         its own (in an archive, with the option folder), or give classes to read them as one"
    )
}

/// Refuses `folders` among which two neighbours differ only in the split that they name, as `train` and `val`, or
/// `seg_train` and `seg_test`. One such name alone proves nothing: `train`, `bullet_train` and `test_tube` are classes.
fn refuse_splits<'a>(folders: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut alike = BTreeMap::<String, Vec<(&str, &str)>>::new();
    for folder in folders {
        if let Some((split, rest)) = split_in(last_name(folder)) {
            alike.entry([parent(folder), &rest].concat()).or_default().push((split, folder));
        }
    }
    match alike.values().find(|named| named.iter().any(|(split, _)| *split != named[0].0)) {
        Some(named) => Err(splits_error(&named.iter().map(|(_, folder)| *folder).collect::<Vec<_>>())),
        None => Ok(()),
    }
}

/// The folders below the one that was opened. Each is a path that ends in a slash.
struct Tree<'a> {
    /// Those that have samples directly in them. The top is the empty path.
    with_samples: BTreeSet<&'a str>,
    /// Those that have samples at any depth.
    used: BTreeSet<&'a str>,
    /// The others, each with a file below it that is no litter, if it has any.
    unused: BTreeMap<&'a str, Option<&'a str>>,
}

impl<'a> Tree<'a> {
    /// How deep the classes' folders lie: at the one level, down to the first samples, whose names differ.
    fn class_depth(&self) -> Result<usize> {
        refuse_splits(self.used.iter().copied())?;
        let depths = self.with_samples.iter().filter_map(|folder| folders(folder).count().checked_sub(1));
        let Some(first_samples) = depths.min() else { return Ok(0) };
        let names = |depth: usize| numbered(self.used.iter().filter_map(|folder| folders(folder).nth(depth)));
        let levels: Vec<_> = (0..=first_samples).filter(|&depth| names(depth).len() > 1).collect();
        let depth = match levels[..] {
            // With samples of only one class, the empty folders beside it show its level.
            [] => (0..=first_samples).rfind(|&depth| self.unused_at(depth).next().is_some()).unwrap_or(first_samples),
            [depth] => depth,
            _ => {
                let deepest = self.with_samples.iter().max_by_key(|folder| folders(folder).count()).unwrap_or(&"");
                return Err(error!(InvalidData, "several of the folders in {deepest} could be a class: give classes"));
            }
        };
        self.refuse_split_as_class(depth).map(|()| depth)
    }

    /// Refuses a folder such as `train` that would be a class, though the classes lie within it.
    fn refuse_split_as_class(&self, depth: usize) -> Result<()> {
        let is_split = |folder: &str| split_in(last_name(folder)).is_some_and(|(_, rest)| rest.is_empty());
        let holds_classes = |folder: &str| {
            !self.with_samples.contains(folder) && self.used.iter().filter(|inner| parent(inner) == folder).count() > 1
        };
        let classes = || self.used.iter().copied().filter(|folder| folders(folder).count() == depth + 1);
        // Where every class has folders within it, `train` is a class like the others.
        match classes().find(|folder| is_split(folder) && holds_classes(folder)) {
            Some(split) if classes().any(|folder| self.with_samples.contains(folder)) => Err(splits_error(&[split])),
            _ => Ok(()),
        }
    }

    /// The folders at `depth` that have no samples, and lie beside one that has.
    fn unused_at(&self, depth: usize) -> impl Iterator<Item = (&'a str, Option<&'a str>)> {
        let is_beside_class = move |folder: &str| {
            folders(folder).count() == depth + 1 && (depth == 0 || self.used.contains(parent(folder)))
        };
        self.unused.iter().map(|(&folder, &file)| (folder, file)).filter(move |(folder, _)| is_beside_class(folder))
    }

    /// The names of the classes at `depth` that have no sample. They keep their numbers, so that the labels of a split
    /// that lacks a class agree with those of the other splits.
    fn empty_classes(&self, noun: &str, depth: usize, with_samples: &BTreeMap<&str, i32>) -> Result<Vec<&'a str>> {
        let mut empty = Vec::new();
        for (folder, file) in self.unused_at(depth) {
            let shifts_labels = with_samples.len() > 1 && with_samples.keys().next_back() > Some(&last_name(folder));
            match file {
                None => empty.push(last_name(folder)),
                Some(file) if shifts_labels => {
                    return Err(error!(
                        InvalidData,
                        "\"{folder}\" has files such as {file} but no {noun}, so it may or may not be a class, and that \
                         changes the numbers of the others: give classes"
                    ));
                }
                Some(_) => {}
            }
        }
        Ok(empty)
    }
}

/// The folders of the `samples`, and the other folders that the host has listed.
fn tree<'a>(samples: &[&'a str], all_files: &'a Strings, subfolders: &'a Strings) -> Tree<'a> {
    let (mut with_samples, mut used, mut unused) = (BTreeSet::new(), BTreeSet::new(), BTreeMap::new());
    with_samples.extend(samples.iter().map(|path| parent(path)));
    used.extend(with_samples.iter().flat_map(|folder| ancestors(folder)));
    for path in
        subfolders.iter().chain(all_files.iter()).filter(|path| !used.contains(parent(path)) || path.ends_with('/'))
    {
        for folder in ancestors(path).filter(|folder| !used.contains(folder) && !is_litter(folder)) {
            let file: &mut Option<&str> = unused.entry(folder).or_default();
            *file = file.or((!path.ends_with('/') && !is_litter(path)).then_some(path));
        }
    }
    Tree { with_samples, used, unused }
}

/// Refuses files that lie in the folders of several splits.
pub(super) fn refuse_splits_among(collection: &Collection) -> Result<()> {
    let (folder, none) = (&collection.folder, Strings::default());
    let tree = tree(&collection.paths(), &none, &none);
    match &folder.name {
        Some(name) => refuse_splits(tree.used.iter().copied()).map_err(|error| error.in_file(&**name)),
        None => refuse_splits(tree.with_samples.iter().copied().filter(|path| !path.is_empty())),
    }
}

/// The label that its folders give to each file. With no `classes`, files that all lie side by side have none.
pub(super) fn by_folders<'a>(
    collection: &'a Collection,
    classes: Option<Vec<String>>,
    files: &Files,
) -> Result<Option<Labelled>> {
    let (paths, folder, own_name) = (collection.paths(), &collection.folder, collection.folder.name.as_deref());
    let tree = tree(&paths, &folder.paths, &folder.subfolders);
    let in_folder = |error: Error| if let Some(name) = own_name { error.in_file(name) } else { error };
    let depth = match (&classes, own_name) {
        (Some(_), _) => None,
        (None, Some(_)) if tree.used.is_empty() => return Ok(None),
        (None, Some(_)) => Some(tree.class_depth().map_err(in_folder)?),
        (None, None) if tree.with_samples.len() == 1 => return Ok(None),
        (None, None) => refuse_splits_among(collection).map(|()| None)?,
    };
    let given = classes.as_ref().map(|names| numbered(names.iter().map(String::as_str)));
    let class_of = |(path, &entry): (&'a str, &usize)| {
        let (class, lack) = match (&given, depth) {
            (Some(given), _) => (
                folders(path).rev().chain(own_name).find(|name| given.contains_key(name)),
                "none of its folders is among classes",
            ),
            (None, Some(depth)) => (folders(path).nth(depth), "it lies beside the classes' folders, not in one"),
            (None, None) => (folders(path).next_back().or(Some("")), ""),
        };
        class.ok_or_else(|| folder.blame(files, entry, error!(InvalidData, "{lack}")))
    };
    let names = paths.into_iter().zip(&collection.entries).map(class_of).collect::<Result<Vec<_>>>()?;
    let mut found = numbered(names.iter().copied());
    if let Some(depth) = depth {
        let empty = tree.empty_classes(collection.noun, depth, &found).map_err(in_folder)?;
        found.extend(empty.into_iter().map(|name| (name, 0)));
    }
    let classes = classes.clone().unwrap_or_else(|| found.keys().map(|&name| name.into()).collect());
    Labelled::by_name(&names, classes, &|_, error| error).map(Some)
}
