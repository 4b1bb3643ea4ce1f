//! Datasets from Parquet, JSONL and plain text.

use std::ffi::c_char;

use batchline_core::{
    definition::Path,
    ensure,
    format::{self, Reader, StreamOptions},
};

use crate::c::{
    boundary::json,
    dataset::{bl_dataset, make},
    files::{adopt_list, bl_file, bl_read_options, open_dataset, streaming_of},
    status::bl_status,
};

/// `streaming` finds the options of a stream among those of the reader.
unsafe fn read<R: Reader>(
    (files, count): (*const bl_file, usize),
    (options_json, options): (*const c_char, *const bl_read_options),
    streaming: fn(&mut R) -> &mut StreamOptions,
    out: *mut *mut bl_dataset,
) -> bl_status {
    let adopted = adopt_list(files, count);
    make(out, || {
        let mut reader = R::read(&json(options_json, "options_json")?, Path::Owner(R::SPEC.name))?;
        let (preload, given) = streaming_of(options)?;
        ensure!(preload != Some(false) || given.stream, InvalidOption, "these files are not read by range: set stream");
        if given.stream || given.window.or(given.interleave).is_some() {
            *streaming(&mut reader) = given;
        }
        open_dataset(adopted?, options, reader)
    })
}

/// A field for each column of Parquet files. `options_json` has the options of JavaScript's fromParquet, such as
/// {"columns": ["text"]}, or is NULL.
#[cfg(feature = "parquet")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_parquet(
    files: *const bl_file,
    count: usize,
    options_json: *const c_char,
    options: *const bl_read_options,
    out: *mut *mut bl_dataset,
) -> bl_status {
    read::<format::FromParquet>((files, count), (options_json, options), |reader| &mut reader.streaming, out)
}

/// A field for each key of JSON objects, which are one on each line or all in one array. `options_json` has the options
/// of JavaScript's fromJsonl, or is NULL.
#[cfg(feature = "text")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_jsonl(
    files: *const bl_file,
    count: usize,
    options_json: *const c_char,
    options: *const bl_read_options,
    out: *mut *mut bl_dataset,
) -> bl_status {
    read::<format::FromJsonl>((files, count), (options_json, options), |reader| &mut reader.streaming, out)
}

/// The field `text`, for each line of text files. `options_json` is NULL, {"by": "paragraph"} or {"by": "file"}.
#[cfg(feature = "text")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_text(
    files: *const bl_file,
    count: usize,
    options_json: *const c_char,
    options: *const bl_read_options,
    out: *mut *mut bl_dataset,
) -> bl_status {
    read::<format::FromText>((files, count), (options_json, options), |reader| &mut reader.streaming, out)
}
