//! Datasets from files.

use std::{
    ffi::{OsStr, c_char},
    fs::File,
    io::{BufRead, BufReader},
    os::unix::ffi::OsStrExt,
    path::Path,
};

use batchline_core::{
    Result,
    dataset::{Arrays, Column, Dataset},
    error,
    format::IdxReader,
    tensor::Tensor,
};

use crate::{
    boundary::{c_str, list, text},
    dataset::{bl_dataset, make},
    status::bl_status,
};

const READ_BYTES: usize = 1 << 18;

/// A file, and the field that it becomes.
#[repr(C)]
pub struct bl_file {
    pub field: *const c_char,
    pub path: *const c_char,
}

/// Reads a plain or gzipped IDX file.
pub fn read_idx(path: &Path) -> Result<Tensor> {
    let name = path.display().to_string();
    let unreadable = |cause| error!(Io, "{cause}").in_file(&name);
    let mut file = BufReader::with_capacity(READ_BYTES, File::open(path).map_err(unreadable)?);
    let mut reader = IdxReader::new(&name);
    while let bytes @ [_, ..] = file.fill_buf().map_err(unreadable)? {
        let count = bytes.len();
        reader.push(bytes)?;
        file.consume(count);
    }
    reader.finish()
}

/// A dataset of IDX files, the format of MNIST, plain or gzipped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_idx(
    files: *const bl_file,
    count: usize,
    out: *mut *mut bl_dataset,
) -> bl_status {
    make(out, || {
        let column = |file: &bl_file| {
            let path = Path::new(OsStr::from_bytes(c_str(file.path, "a file's path")?.to_bytes()));
            Column::new(text(file.field, "a file's field")?, read_idx(path)?)
        };
        Dataset::from_arrays(Arrays::new(list(files, count, "files")?.iter().map(column).collect::<Result<_>>()?)?)
    })
}
