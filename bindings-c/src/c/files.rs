//! How C names a file, and follows its opening.

use std::{
    ffi::{c_char, c_void},
    path::Path,
};

use batchline_core::{
    Result,
    dataset::Dataset,
    ensure, error,
    file::Files,
    format::{Io, Opening, Reader, Reading, StreamOptions},
    tensor::Buffer,
};

use crate::{
    c::{
        boundary::{c_str, list, text},
        call::bl_call,
        callback_file::{CallbackFile, InMemory, Lent},
        sized::{Growing, sized},
        status::bl_status,
        values::{BL_UNSET, Owned, bl_free_fn, c_string, number},
    },
    folders::paths_matching,
    os,
    storage::{Entry, Listed, files_of},
};

/// A file: on disk, in memory, or behind your own function. Leave unused members zero.
#[repr(C)]
pub struct bl_file {
    /// The field that it becomes, for readers that take a file for each.
    pub field: *const c_char,
    /// Where a reader takes a list, it may be a pattern such as "shard-{000..123}.tar" or "data/*.tar".
    /// With `data` or `read`, only a name for errors, classes and checkpoints, and optional.
    pub path: *const c_char,
    /// Its `size` bytes. They are copied, unless there is a `free` to say when they are no longer used.
    pub data: *const c_void,
    pub size: u64,
    /// Fills all of `buffer` from `offset` on, within `size`. Workers call it, several at once.
    pub read: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            offset: u64,
            buffer: *mut c_void,
            bytes: usize,
            call: *mut bl_call,
        ) -> bl_status,
    >,
    pub user_data: *mut c_void,
    /// Optional. Frees `user_data`.
    pub free: bl_free_fn,
}

/// How to open files. Readers take NULL for the defaults.
#[repr(C)]
pub struct bl_read_options {
    pub struct_size: usize,
    /// 1 holds the files in memory, and 0 reads them by range. With BL_UNSET they are held if they total at most 128 MiB.
    pub preload: i64,
    /// Optional. The opening thread calls it with the place that it has reached. False stops it, with BL_ERROR_CLOSED.
    pub on_progress:
        Option<unsafe extern "C" fn(user_data: *mut c_void, file: *const c_char, loaded: u64, total: u64) -> bool>,
    pub user_data: *mut c_void,
    /// For tar, tokens, NPY, Parquet, JSONL and text: reads the shards from front to back in bounded memory, and opens only the first beforehand.
    pub stream: bool,
    /// The records of a stream that a shuffle mixes at once. With BL_UNSET, windows grow from 4 MiB to 48 MiB.
    pub window: i64,
    /// The shards of a stream that a shuffle has open at once. With BL_UNSET, 8.
    pub interleave: i64,
}

// SAFETY: it starts with its size, and has only numbers and pointers that may be NULL.
unsafe impl Growing for bl_read_options {
    const FIRST_END: usize = std::mem::offset_of!(Self, stream);

    fn set_later_defaults(&mut self) {
        (self.window, self.interleave) = (BL_UNSET, BL_UNSET);
    }
}

pub(crate) unsafe fn path_of<'a>(path: *const c_char, name: &str) -> Result<&'a Path> {
    os::path_of(c_str(path, name)?.to_bytes()).ok_or_else(|| error!(InvalidOption, "{name} is not UTF-8"))
}

impl bl_file {
    unsafe fn entry(&self, at: usize, user_data: Owned) -> Result<Listed> {
        let path = path_of(self.path, "a file's path");
        let name = path.as_ref().map_or_else(|_| format!("file {at}"), |path| os::slashed(path).into());
        ensure!(self.read.is_none() || self.data.is_null(), InvalidOption, "{name} has both data and read");
        let entry: Box<dyn Entry> = match self.read {
            Some(read) => Box::new(CallbackFile { read, size: self.size.into(), user_data }),
            None if self.data.is_null() => return Ok(Listed::OnDisk(path?.into())),
            None => match list(self.data.cast::<u8>(), self.size.try_into().unwrap_or(usize::MAX), "a file's data")? {
                bytes if self.free.is_none() => Box::new(InMemory(Buffer::copied(bytes)?)),
                bytes => Box::new(InMemory(Lent {
                    address: bytes.as_ptr().expose_provenance(),
                    size: bytes.len(),
                    _owner: user_data,
                })),
            },
        };
        Ok(Listed::Other { name, is_named: !self.path.is_null(), entry })
    }
}

/// Takes over each file's `user_data`. Call it before anything else can fail.
unsafe fn entries(files: *const bl_file, count: usize) -> Result<Vec<Listed>> {
    let files = list(files, count, "files")?;
    let owned: Vec<_> = files.iter().map(|file| Owned { pointer: file.user_data, free: file.free }).collect();
    files.iter().zip(owned).enumerate().map(|(at, (file, owned))| file.entry(at, owned)).collect()
}

/// As [`entries`].
pub(crate) unsafe fn adopt(files: *const bl_file, count: usize) -> Result<Files> {
    files_of(entries(files, count)?)
}

/// The same for a list in which a path on disk may be a pattern. It also gives the place in the list that each file is from.
unsafe fn adopt_matches(files: *const bl_file, count: usize) -> Result<(Files, Vec<usize>)> {
    let (mut all, mut places) = (Vec::new(), Vec::new());
    for (at, listed) in entries(files, count)?.into_iter().enumerate() {
        match listed {
            Listed::OnDisk(pattern) => all.extend(paths_matching(pattern)?.into_iter().map(Listed::OnDisk)),
            other => all.push(other),
        }
        places.resize(all.len(), at);
    }
    Ok((files_of(all)?, places))
}

/// The same for a list in which a path on disk may be a pattern.
pub(crate) unsafe fn adopt_list(files: *const bl_file, count: usize) -> Result<Files> {
    adopt_matches(files, count).map(|(files, _)| files)
}

/// The same where each file has a field.
pub(crate) unsafe fn adopt_by_field(files: *const bl_file, count: usize) -> Result<Files> {
    let ((adopted, places), fields) = (adopt_matches(files, count)?, fields_of(files, count)?);
    Ok(adopted.with_fields(places.into_iter().map(|at| &fields[at])))
}

pub(crate) unsafe fn fields_of(files: *const bl_file, count: usize) -> Result<Vec<String>> {
    list(files, count, "files")?.iter().map(|file| text(file.field, "a file's field").map(Into::into)).collect()
}

unsafe fn read_options(options: *const bl_read_options) -> Result<Option<bl_read_options>> {
    (!options.is_null()).then(|| sized(options, "the read options")).transpose()
}

/// The options `preload`, and those of a stream.
pub(crate) unsafe fn streaming_of(options: *const bl_read_options) -> Result<(Option<bool>, StreamOptions)> {
    let Some(bl_read_options { preload, stream, window, interleave, .. }) = read_options(options)? else {
        return Ok((None, StreamOptions::new()));
    };
    let preload = number("preload", preload)?;
    ensure!(preload <= Some(1), InvalidOption, "preload takes 0, 1 or BL_UNSET");
    // A struct that was filled in by hand has zeros in the members that it does not name.
    let count = |name: &str, value: i64| number(name, value).map(|count| count.filter(|&count| stream || count > 0));
    let streaming =
        StreamOptions { stream, window: count("window", window)?, interleave: count("interleave", interleave)? };
    Ok((preload.map(|preload| preload == 1), streaming))
}

/// The option `preload`, for a reader that gives no stream.
pub(crate) unsafe fn preload_of(options: *const bl_read_options) -> Result<Option<bool>> {
    streaming_of(options).map(|(preload, _)| preload)
}

/// Runs a reader to its end, and reports its progress.
pub(crate) unsafe fn open<T: 'static>(
    files: Files,
    options: *const bl_read_options,
    reader: impl FnOnce(Io) -> Reading<T>,
) -> Result<T> {
    let options = read_options(options)?;
    Opening::new(files, reader).finish(|name, loaded, total| {
        if let Some(bl_read_options { on_progress: Some(report), user_data, .. }) = options {
            ensure!(
                report(user_data, c_string(name).as_ptr(), loaded, total),
                Closed,
                "on_progress stopped the opening"
            );
        }
        Ok(())
    })
}

pub(crate) unsafe fn open_dataset(
    files: Files,
    options: *const bl_read_options,
    reader: impl Reader,
) -> Result<Dataset> {
    let dataset = open(files, options, |io| reader.open(io))?;
    let is_as_asked = dataset.is_stream() || !streaming_of(options)?.1.stream;
    ensure!(is_as_asked, InvalidOption, "stream applies only to tar, tokens, NPY, Parquet, JSONL and text");
    Ok(dataset)
}
