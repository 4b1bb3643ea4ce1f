//! Files on disk. Each is opened for each read, so that a dataset may have any number. Mapping one would turn a file
//! that is cut short into a fatal signal.

use std::{
    ffi::OsString,
    fs::{self, File, Metadata},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    io,
    path::{Path, PathBuf, is_separator},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use batchline_core::{Error, Result, ensure, error};

use crate::os;

pub(crate) fn unreadable(cause: io::Error) -> Error {
    error!(Io, "{cause}")
}

/// What tells one version of a file from another: a hash of its identity, its size, and when it was written. It is never 0.
fn stamp_of(metadata: &Metadata) -> u64 {
    let version = (os::identity(metadata), metadata.len(), metadata.modified().ok());
    BuildHasherDefault::<DefaultHasher>::default().hash_one(version) | 1
}

/// Consecutive files in one folder.
struct Folder {
    first: usize,
    /// With its last slash.
    path: Vec<u8>,
}

struct Stored {
    /// Where its own name ends in `names`.
    name_end: usize,
    /// It is 0 until the size has been asked for.
    stamp: AtomicU64,
}

/// Numbered files. A folder may have millions, so none has an allocation of its own.
#[derive(Default)]
pub(crate) struct DiskFiles {
    folders: Vec<Folder>,
    names: Vec<u8>,
    files: Vec<Stored>,
}

impl DiskFiles {
    pub fn push(&mut self, path: &Path) {
        let path = path.as_os_str().as_encoded_bytes();
        let (folder, name) =
            path.split_at(path.iter().rposition(|&byte| is_separator(byte.into())).map_or(0, |slash| slash + 1));
        if self.folders.last().is_none_or(|last| last.path != folder) {
            self.folders.push(Folder { first: self.files.len(), path: folder.into() });
        }
        self.names.extend_from_slice(name);
        self.files.push(Stored { name_end: self.names.len(), stamp: AtomicU64::new(0) });
    }

    fn path(&self, file: usize) -> PathBuf {
        let folder = &self.folders[self.folders.partition_point(|folder| folder.first <= file) - 1];
        let start = file.checked_sub(1).map_or(0, |before| self.files[before].name_end);
        let bytes = [&folder.path, &self.names[start..self.files[file].name_end]].concat();
        // SAFETY: these are the very bytes that `push` had from one path.
        unsafe { OsString::from_encoded_bytes_unchecked(bytes) }.into()
    }

    pub fn size(&self, file: usize) -> Result<u64> {
        let metadata = fs::metadata(self.path(file)).map_err(unreadable)?;
        ensure!(!metadata.is_dir(), Io, "it is a folder, not a file");
        ensure!(metadata.is_file(), Io, "it is no regular file");
        self.files[file].stamp.store(stamp_of(&metadata), Relaxed);
        Ok(metadata.len())
    }

    /// Calls `read` with the open file, and fails if that has changed since its size was given.
    pub fn read(&self, file: usize, read: impl FnOnce(&File) -> Result<()>) -> Result<()> {
        let open = File::open(self.path(file)).map_err(unreadable)?;
        let result = read(&open);
        // Looking afterwards also catches a change amid the reads.
        let now = stamp_of(&open.metadata().map_err(unreadable)?);
        ensure!(self.files[file].stamp.load(Relaxed) == now, Io, "the file has changed since it was opened");
        result
    }
}
