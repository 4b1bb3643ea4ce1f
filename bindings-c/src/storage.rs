//! Files on disk, in memory, or behind a callback, as the core reads them.

use std::{
    ffi::c_void,
    fs::{self, File, Metadata},
    io,
    ops::Range,
    os::unix::fs::{FileExt, MetadataExt},
    path::{self, Path, PathBuf},
    ptr, slice,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use batchline_core::{
    Error, ErrorKind, Result, ensure, error,
    file::{Files, Place, Storage},
    tensor::{Buffer, Strings},
};

use crate::{
    call::{bare_context, bl_call},
    host::lock,
    status::bl_status,
    values::{BL_UNKNOWN_SIZE, Owned},
};

pub(crate) type ReadFn = unsafe extern "C" fn(*mut c_void, u64, *mut c_void, usize, *mut bl_call) -> bl_status;

/// What tells one version of a file from another: its inode, its size, and when it was written.
type Stamp = (u64, u64, i64, i64);

/// One file.
pub(crate) enum Entry {
    /// It is opened for each read, so that a dataset may have any number. Mapping it would turn a file that is cut
    /// short into a fatal signal.
    Disk {
        path: PathBuf,
        stamp: Mutex<Option<Stamp>>,
    },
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

fn unreadable(cause: io::Error) -> Error {
    error!(Io, "{cause}")
}

fn stamp_of(metadata: &Metadata) -> Stamp {
    (metadata.ino(), metadata.size(), metadata.mtime(), metadata.mtime_nsec())
}

impl Entry {
    /// The working directory may change later.
    pub fn on_disk(path: &Path) -> Result<Self> {
        let absolute = path::absolute(path).map_err(|cause| unreadable(cause).in_file(path.display().to_string()))?;
        Ok(Self::Disk { path: absolute, stamp: Mutex::new(None) })
    }
}

/// One file of a dataset.
pub(crate) struct Listed {
    /// What errors call it.
    pub name: String,
    /// False where `name` was made up, since the file came without one.
    pub is_named: bool,
    pub entry: Entry,
}

impl Listed {
    pub fn on_disk(path: &Path) -> Result<Self> {
        Ok(Self { name: path.display().to_string(), is_named: true, entry: Entry::on_disk(path)? })
    }
}

/// The files of one dataset.
pub(crate) fn files_of(files: Vec<Listed>) -> Result<Files> {
    let names = Strings::collect(files.iter().map(|file| &file.name))?;
    let paths = Strings::collect(files.iter().map(|file| match &file.entry {
        Entry::Disk { path, .. } => path.to_string_lossy(),
        _ => if file.is_named { &file.name } else { "" }.into(),
    }))?;
    let entries = Entries(files.into_iter().map(|file| file.entry).collect());
    Ok(Files::new(names, Place::Storage(Arc::new(entries))).with_paths(paths))
}

/// Files on disk, for a reader of [`batchline_core::format`].
pub fn files_at(paths: &[impl AsRef<Path>]) -> Result<Files> {
    files_of(paths.iter().map(|path| Listed::on_disk(path.as_ref())).collect::<Result<_>>()?)
}

struct Entries(Vec<Entry>);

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
        match &self.0[file] {
            Entry::Disk { path, stamp } => {
                let metadata = fs::metadata(path).map_err(unreadable)?;
                ensure!(!metadata.is_dir(), Io, "it is a folder, not a file");
                ensure!(metadata.is_file(), Io, "it is no regular file");
                *lock(stamp) = Some(stamp_of(&metadata));
                Ok(metadata.size())
            }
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
        let bytes: &[u8] = match &self.0[file] {
            Entry::Disk { path, stamp } => {
                let file = File::open(path).map_err(unreadable)?;
                let read =
                    each_range(ranges, target, |start, share| file.read_exact_at(share, start).map_err(unreadable));
                // Looking afterwards also catches a change amid the reads.
                let now = stamp_of(&file.metadata().map_err(unreadable)?);
                ensure!(*lock(stamp) == Some(now), Io, "the file has changed since it was opened");
                return read;
            }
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
