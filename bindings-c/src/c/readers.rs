//! Datasets from arrays, tokens and tar archives in files.

use std::ffi::c_char;

use batchline_core::format::{FromIdx, FromNpy, FromNpz, FromTar, FromTokens};

use crate::c::{
    array::{bl_dtype, dtype_of},
    boundary::texts,
    dataset::{bl_dataset, make},
    files::{adopt, adopt_by_field, adopt_list, bl_file, bl_read_options, open_dataset, preload_of, streaming_of},
    status::bl_status,
};

/// In place of a bl_dtype: every file states its own.
pub const BL_FROM_HEADER: bl_dtype = -1;

/// A dataset of IDX files, the format of MNIST, plain or gzipped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_idx(
    files: *const bl_file,
    count: usize,
    options: *const bl_read_options,
    out: *mut *mut bl_dataset,
) -> bl_status {
    let adopted = adopt_by_field(files, count);
    make(out, || open_dataset(adopted?, options, FromIdx { preload: preload_of(options)? }))
}

/// A dataset of NumPy's .npy files. A stream may have several for each field, and those of the same place make a shard.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_npy(
    files: *const bl_file,
    count: usize,
    options: *const bl_read_options,
    out: *mut *mut bl_dataset,
) -> bl_status {
    let adopted = adopt_by_field(files, count);
    make(out, || {
        let (preload, streaming) = streaming_of(options)?;
        open_dataset(adopted?, options, FromNpy { preload, streaming })
    })
}

/// A dataset of `field_count` arrays in NumPy's .npz archive, or with 0 of all of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_npz(
    file: *const bl_file,
    fields: *const *const c_char,
    field_count: usize,
    options: *const bl_read_options,
    out: *mut *mut bl_dataset,
) -> bl_status {
    let adopted = adopt(file, 1);
    make(out, || {
        let fields = Some(texts(fields, field_count, "fields")?).filter(|fields| !fields.is_empty());
        open_dataset(adopted?, options, FromNpz { fields, preload: preload_of(options)? })
    })
}

/// BL_INT32 sequences `x` and `y`, the second one token later, from llm.c shards, NPY files, or raw little-endian files
/// of `raw_dtype`. Samples step by `sequence_length`, and never cross a shard.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_tokens(
    files: *const bl_file,
    count: usize,
    sequence_length: u64,
    raw_dtype: bl_dtype,
    options: *const bl_read_options,
    out: *mut *mut bl_dataset,
) -> bl_status {
    let adopted = adopt_list(files, count);
    make(out, || {
        let dtype = (raw_dtype != BL_FROM_HEADER).then(|| dtype_of(raw_dtype)).transpose()?;
        let (preload, streaming) = streaming_of(options)?;
        open_dataset(adopted?, options, FromTokens { sequence_length, dtype, preload, streaming })
    })
}

/// WebDataset shards, plain or in gzip or zstd, in which the members with one stem make a sample. `image` is as in bl_dataset_from_images(), `label`
/// comes from the .cls member, and other members go by their extensions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_tar(
    files: *const bl_file,
    count: usize,
    options: *const bl_read_options,
    out: *mut *mut bl_dataset,
) -> bl_status {
    let adopted = adopt_list(files, count);
    make(out, || {
        let (preload, streaming) = streaming_of(options)?;
        open_dataset(adopted?, options, FromTar { preload, streaming, ..FromTar::new() })
    })
}
