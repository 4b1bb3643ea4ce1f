//! Files on disk, in memory, or behind a callback, as the core reads them.

use std::{
    collections::BTreeMap,
    ffi::c_void,
    ops::Range,
    os::unix::fs::FileExt,
    path::{self, Path, PathBuf},
    ptr, slice,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use batchline_core::{
    ErrorKind, Result, error,
    file::{FileNames, Files, Place, Storage},
    tensor::Buffer,
};

use crate::{
    call::{bare_context, bl_call},
    disk::{DiskFiles, unreadable},
    status::bl_status,
    values::{BL_UNKNOWN_SIZE, Owned},
};

pub(crate) type ReadFn = unsafe extern "C" fn(*mut c_void, u64, *mut c_void, usize, *mut bl_call) -> bl_status;

/// One file that is not on disk.
pub(crate) enum Entry {
    Copied(Buffer),
    Lent {
        address: usize,
        size: usize,
        _owner: Owned,
    },
    Callback {
        read: ReadFn,
        /// It may be [`BL_UNKNOWN_SIZE`] until it is needed.
        size: AtomicU64,
        user_data: Owned,
    },
}

/// One file of a dataset.
pub(crate) enum Listed {
    OnDisk(PathBuf),
    Other {
        /// What errors call it.
        name: String,
        /// False where `name` was made up, since the file came without one.
        is_named: bool,
        entry: Entry,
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
                self.add_on_disk(&path, &absolute, &absolute.to_string_lossy())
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
    others: BTreeMap<usize, Entry>,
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

/// Has the user's `read` fill `target`, or with none give the file's size.
fn call_read(read: ReadFn, user_data: &Owned, start: u64, target: Option<&mut [u8]>) -> Result<Option<u64>> {
    let (buffer, bytes) = target.map_or((ptr::null_mut(), 0), |target| (target.as_mut_ptr().cast(), target.len()));
    let mut context = bare_context(0);
    let mut call = bl_call::new(&mut context);
    // SAFETY: the user gave this callback for this `user_data`.
    let called = call.invoke("read", |call| unsafe { read(user_data.pointer, start, buffer, bytes, call) });
    // A failed read says nothing about its samples, so they may not be skipped.
    called.map(|()| call.file_size).map_err(|error| error.with_kind(ErrorKind::Io))
}

impl Storage for Entries {
    fn size(&self, file: usize) -> Result<u64> {
        let Some(entry) = self.others.get(&file) else { return self.on_disk.size(file) };
        match entry {
            Entry::Copied(bytes) => Ok(bytes.len() as u64),
            Entry::Lent { size, .. } => Ok(*size as u64),
            Entry::Callback { read, size, user_data } => {
                if size.load(Relaxed) == BL_UNKNOWN_SIZE {
                    let given = call_read(*read, user_data, 0, None)?;
                    size.store(
                        given.ok_or_else(|| error!(Io, "the callback read did not call bl_call_put_size"))?,
                        Relaxed,
                    );
                }
                Ok(size.load(Relaxed))
            }
        }
    }

    fn read(&self, file: usize, ranges: &[Range<u64>], target: &mut [u8]) -> Result<()> {
        let Some(entry) = self.others.get(&file) else {
            return self.on_disk.read(file, |file| {
                each_range(ranges, target, |start, share| file.read_exact_at(share, start).map_err(unreadable))
            });
        };
        let bytes: &[u8] = match entry {
            Entry::Callback { read, user_data, .. } => {
                return each_range(ranges, target, |start, share| {
                    call_read(*read, user_data, start, Some(share)).map(drop)
                });
            }
            Entry::Copied(bytes) => bytes,
            // SAFETY: the header says that `data` stays valid and unchanged until its `free` is called.
            Entry::Lent { address, size, .. } => unsafe {
                slice::from_raw_parts(ptr::with_exposed_provenance(*address), *size)
            },
        };
        each_range(ranges, target, |start, share| {
            share.copy_from_slice(&bytes[start as usize..][..share.len()]);
            Ok(())
        })
    }
}
