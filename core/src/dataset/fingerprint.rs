//! What a checkpoint knows of its data, so that it is refused for other data. Nothing here depends on any content.

use alloc::{string::String, vec::Vec};

use crate::{
    random::Key,
    schema::{FieldSchema, VARIES},
};

/// Hashes that tell one dataset from another. Stages are left out.
#[derive(Clone)]
pub(crate) struct Fingerprint {
    /// Of the kind, lengths, shapes, subsets and window.
    pub structure: Key,
    /// The same as checkpoints of version 1 have it: with the fields that their readers gave, and the names of images.
    pub version_1: Key,
    /// One for each reader, in the order of their samples.
    files: Vec<FileSummary>,
}

impl From<Key> for Fingerprint {
    fn from(structure: Key) -> Self {
        Self { structure, version_1: structure, files: Vec::new() }
    }
}

/// A table's share of [`Fingerprint::structure`] and of [`Fingerprint::version_1`].
#[derive(Clone, Copy)]
pub(super) struct ShapeHashes {
    pub current: u64,
    pub version_1: u64,
}

/// What a checkpoint records of a dataset's files. A hash is 0 where there is nothing to compare.
#[derive(Clone, Copy)]
pub(crate) struct FileHashes {
    pub names: u64,
    pub sizes: u64,
    /// How many of the files are gzipped. Sizes can be compared only where this is equal.
    pub gzipped: u64,
}

impl Fingerprint {
    /// The fingerprint of a dataset that is made from this one.
    pub(super) fn extended(&self, extend: impl Fn(Key) -> Key) -> Self {
        Self { structure: extend(self.structure), version_1: extend(self.version_1), files: self.files.clone() }
    }

    pub(super) fn of_table(self, shapes: ShapeHashes) -> Self {
        Self {
            structure: self.structure.with(shapes.current),
            version_1: self.version_1.with(shapes.version_1),
            ..self
        }
    }

    pub(super) fn of_files(self, files: FileSummary) -> Self {
        Self { files: Vec::from([files]), ..self }
    }

    /// The fingerprint of a dataset that is made from `parts`, in the way that `tag` stands for.
    pub(super) fn joined<'a>(tag: u64, parts: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let join = |key: fn(&Self) -> Key| Key::EMPTY.with(tag).with_all(parts.clone().map(|part| key(part).bits()));
        let files = parts.clone().flat_map(|part| part.files.iter().cloned()).collect();
        Self { structure: join(|part| part.structure), version_1: join(|part| part.version_1), files }
    }

    pub fn file_hashes(&self) -> FileHashes {
        let hash = |hashes: Vec<u64>| if hashes.is_empty() { 0 } else { Key::EMPTY.with_all(hashes).bits().max(1) };
        let common = common_folder(self.files.iter().map(|files| &*files.folder)).len();
        let names = |files: &FileSummary| Some(files.names?.with(name_hash(&files.folder[common..])).bits());
        FileHashes {
            names: self.files.iter().map(names).collect::<Option<_>>().map_or(0, hash),
            sizes: hash(self.files.iter().filter_map(|files| Some(files.sizes?.bits())).collect()),
            gzipped: self.files.iter().map(|files| files.gzipped).sum(),
        }
    }
}

/// The names and sizes of one reader's files, in the order of its samples.
#[derive(Clone)]
pub struct FileSummary {
    /// The folder that all of them lie below. It is left out of `names`, so that the data may be moved.
    folder: String,
    /// `None` unless every file has a name.
    names: Option<Key>,
    /// `None` unless every size is known.
    sizes: Option<Key>,
    gzipped: u64,
}

impl FileSummary {
    /// A path is empty where the file has no name. Each run of `together` files holds the fields of the same samples,
    /// so the order within a run does not count. `gzipped` says how many of the files are.
    pub fn new(paths: &[&str], sizes: &[Option<u64>], together: usize, gzipped: u64) -> Self {
        let hash = |numbers: Vec<u64>| {
            let sum = |run: &[u64]| run.iter().map(|&number| Key::EMPTY.with(number).bits()).fold(0, u64::wrapping_add);
            Key::EMPTY.with_all(numbers.chunks(together.max(1)).map(sum))
        };
        let folder = common_folder(paths.iter().copied());
        let name = |path: &&str| (!path.is_empty()).then(|| name_hash(without_compression(&path[folder.len()..])));
        Self {
            folder: folder.into(),
            names: paths.iter().map(name).collect::<Option<_>>().map(hash),
            sizes: sizes.iter().copied().collect::<Option<Vec<_>>>().filter(|sizes| !sizes.is_empty()).map(hash),
            gzipped,
        }
    }

    /// The same files, whose paths were relative to `folder`.
    pub fn below(self, folder: &str) -> Self {
        Self { folder: [folder, "/", &self.folder].concat(), ..self }
    }
}

/// A file gives the same batches however it is compressed, so all its forms have one name.
fn without_compression(name: &str) -> &str {
    let name = [".gz", ".zst"].into_iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name);
    [".tgz", ".tzst", ".tar"].into_iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name)
}

fn name_hash(name: &str) -> u64 {
    crc32fast::hash(name.as_bytes()).into()
}

/// The longest start that all of `paths` share, up to and including a slash.
pub(crate) fn common_folder<'a>(mut paths: impl Iterator<Item = &'a str>) -> &'a str {
    let first = paths.next().unwrap_or_default();
    let shared = |path: &str| first.bytes().zip(path.bytes()).take_while(|(a, b)| a == b).count();
    let shared = &first.as_bytes()[..paths.map(shared).min().unwrap_or(first.len())];
    &first[..shared.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1)]
}

/// A hash of `len` samples with these fields. It is the same on 32-bit hosts, and whatever the order of the fields.
pub(super) fn hash_shapes<'a>(len: u64, fields: impl Iterator<Item = &'a FieldSchema>) -> u64 {
    let axis = |&axis: &usize| if axis == VARIES { u64::MAX } else { axis as u64 };
    let hash = |field: &FieldSchema| Key::EMPTY.with_all([len].into_iter().chain(field.shape.iter().map(axis))).bits();
    fields.map(hash).fold(0, u64::wrapping_add)
}

/// Adds the samples' names to a hash of their `shapes`, without any folders that all of them start with.
pub(super) fn hash_sample_names<'a>(shapes: u64, names: impl Iterator<Item = &'a str> + Clone) -> u64 {
    let start = common_folder(names.clone()).len();
    Key::EMPTY.with_all(names.map(|name| name_hash(&name[start..]))).with(shapes).bits()
}
