//! A dataset's files, on disk or elsewhere, as the core reads them.

use std::{
    collections::BTreeMap,
    ops::Range,
    path::{self, Path, PathBuf},
    sync::Arc,
};

use batchline_core::{
    Result,
    file::{FileNames, Files, Place, Storage},
};

use crate::{
    disk::{DiskFiles, unreadable},
    os,
};

/// One file that is not on disk.
pub(crate) trait Entry: Send + Sync {
    fn size(&self) -> Result<u64>;

    /// Fills `target` from `start` on.
    fn read(&self, start: u64, target: &mut [u8]) -> Result<()>;
}

/// One file of a dataset.
pub(crate) enum Listed {
    OnDisk(PathBuf),
    #[cfg_attr(not(feature = "c"), expect(dead_code))]
    Other {
        /// What errors call it.
        name: String,
        /// False where `name` was made up, since the file came without one.
        is_named: bool,
        entry: Box<dyn Entry>,
    },
}

/// The files of one dataset, while they are listed.
#[derive(Default)]
pub(crate) struct FileList {
    names: FileNames,
    entries: Entries,
}

/// The working directory may change later.
pub(crate) fn absolute(path: &Path) -> Result<PathBuf> {
    path::absolute(path).map_err(|cause| unreadable(cause).in_file(path.display().to_string()))
}

impl FileList {
    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn add(&mut self, file: Listed) -> Result<()> {
        match file {
            Listed::OnDisk(path) => {
                let absolute = absolute(&path)?;
                self.add_on_disk(&path, &absolute, &os::slashed(&absolute))
            }
            Listed::Other { name, is_named, entry } => {
                self.entries.others.insert(self.len(), entry);
                // This keeps the numbers of the files on disk in step.
                self.entries.on_disk.push(Path::new(""));
                self.names.push(&name, if is_named { &name } else { "" })
            }
        }
    }

    /// Errors show `shown`, and the core knows the file by `known_by`.
    pub fn add_on_disk(&mut self, shown: &Path, absolute: &Path, known_by: &str) -> Result<()> {
        self.entries.on_disk.push(absolute);
        self.names.push(&shown.to_string_lossy(), known_by)
    }

    pub fn into_files(self) -> Files {
        Files::new(self.names, Place::Storage(Arc::new(self.entries)))
    }
}

/// The files of one dataset.
pub(crate) fn files_of(files: impl IntoIterator<Item = Listed>) -> Result<Files> {
    let mut list = FileList::default();
    files.into_iter().try_for_each(|file| list.add(file)).map(|()| list.into_files())
}

/// Files on disk, for a reader of [`batchline_core::format`].
pub fn files_at(paths: &[impl AsRef<Path>]) -> Result<Files> {
    files_of(paths.iter().map(|path| Listed::OnDisk(path.as_ref().into())))
}

#[derive(Default)]
struct Entries {
    on_disk: DiskFiles,
    /// By their numbers.
    others: BTreeMap<usize, Box<dyn Entry>>,
}

/// Calls `read` with each range's start and its share of `target`.
fn each_range(
    ranges: &[Range<u64>],
    mut target: &mut [u8],
    mut read: impl FnMut(u64, &mut [u8]) -> Result<()>,
) -> Result<()> {
    for range in ranges {
        let (share, rest) = target.split_at_mut((range.end - range.start) as usize);
        read(range.start, share)?;
        target = rest;
    }
    Ok(())
}

impl Storage for Entries {
    fn size(&self, file: usize) -> Result<u64> {
        self.others.get(&file).map_or_else(|| self.on_disk.size(file), |entry| entry.size())
    }

    fn read(&self, file: usize, ranges: &[Range<u64>], target: &mut [u8]) -> Result<()> {
        match self.others.get(&file) {
            Some(entry) => each_range(ranges, target, |start, share| entry.read(start, share)),
            None => self.on_disk.read(file, |file| {
                each_range(ranges, target, |start, share| os::read_at(file, share, start).map_err(unreadable))
            }),
        }
    }
}
