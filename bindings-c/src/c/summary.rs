//! What a dataset can tell about all its samples.

use std::{
    ffi::{CString, c_char},
    ptr,
};

use batchline_core::{
    Result,
    dataset::{Dataset, Summary},
    ensure, error,
};

use crate::{
    c::{
        batch::bl_batch,
        boundary::{c_str, guard, produce, text},
        dataset::{bl_dataset, dataset_of},
        metadata::{Metadata, bl_field_schema},
        status::bl_status,
    },
    threaded::{get, scan},
};

unsafe fn name_at(
    dataset: *const bl_dataset,
    at: usize,
    choose: impl FnOnce(&Metadata) -> Option<&Vec<CString>>,
) -> *const c_char {
    dataset.as_ref().and_then(|dataset| choose(dataset.metadata())?.get(at)).map_or(ptr::null(), |name| name.as_ptr())
}

/// A sample's field number `at`, or NULL past the last. It lasts as long as the handle. No field is known after a
/// callback, or where the parts of a concatenation differ.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_schema(dataset: *const bl_dataset, at: usize) -> *const bl_field_schema {
    dataset.as_ref().and_then(|dataset| dataset.metadata().schema.get(at)).map_or(ptr::null(), |field| &field.view)
}

/// How many labels have names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_class_count(dataset: *const bl_dataset) -> usize {
    dataset.as_ref().map_or(0, |dataset| dataset.0.vocabulary().classes.len())
}

/// The name of a label, or NULL past the last. It lasts as long as the handle, as do the next two.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_class(dataset: *const bl_dataset, label: usize) -> *const c_char {
    name_at(dataset, label, |names| Some(&names.classes))
}

/// The name of a place in a table's `x`, or NULL past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_feature(dataset: *const bl_dataset, at: usize) -> *const c_char {
    name_at(dataset, at, |names| Some(&names.features))
}

/// The name of a categorical column's one-hot place, or NULL past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_category(
    dataset: *const bl_dataset,
    column: *const c_char,
    at: usize,
) -> *const c_char {
    let column = c_str(column, "column").ok();
    name_at(dataset, at, |names| {
        names.categories.iter().find(|(name, _)| Some(&**name) == column).map(|(_, names)| names)
    })
}

/// An image's path within its folder, or the stem of an archive's sample. It has `*length` bytes and no NUL at its end.
/// Other samples have no name, and give NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_name(dataset: *const bl_dataset, index: u64, length: *mut usize) -> *const c_char {
    let Some(name) = dataset.as_ref().and_then(|dataset| dataset.0.name(index)).filter(|_| !length.is_null()) else {
        return ptr::null();
    };
    length.write(name.len());
    name.as_ptr().cast()
}

unsafe fn summarise(
    dataset: *const bl_dataset,
    name: *const c_char,
    begin: fn(&Dataset, &str) -> Summary,
) -> Result<*mut bl_batch> {
    let name = text(name, "the field's name")?;
    let only = dataset_of(dataset)?.select(&[name])?;
    let mut summary = begin(&only, name);
    scan(&only, only.scan_options()?, &mut summary)?;
    summary.finish().map(bl_batch::share)
}

/// Where `dataset` is a part of another, as a split, a subset or a filter gives, writes its samples' indices in that one to
/// `out`, which has room for bl_dataset_length() of them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_indices(dataset: *const bl_dataset, out: *mut u64) -> bl_status {
    guard(|| {
        let indices = dataset_of(dataset)?
            .indices()?
            .ok_or_else(|| error!(InvalidOption, "the dataset is no part of another"))?;
        ensure!(indices.is_empty() || !out.is_null(), InvalidOption, "the output is NULL");
        indices.into_iter().enumerate().for_each(|(at, index)| out.add(at).write(index));
        Ok(())
    })
}

/// A batch of only the sample `index`, with the random draws that it has in `epoch` of a loader with `seed` and no shuffle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_get(
    dataset: *const bl_dataset,
    index: u64,
    seed: u64,
    epoch: u64,
    out: *mut *mut bl_batch,
) -> bl_status {
    produce(out, || get(dataset_of(dataset)?, index, seed, epoch).map(bl_batch::share))
}

/// One batch of all the samples, with only the field `name`. The others are not decoded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_column(
    dataset: *const bl_dataset,
    name: *const c_char,
    out: *mut *mut bl_batch,
) -> bl_status {
    produce(out, || summarise(dataset, name, Summary::of_values))
}

/// A batch with the BL_FLOAT64 fields `mean` and `std`. It has a row for each place of a vector, for each channel of an
/// image or a volume, and else one. NaN is left out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_moments(
    dataset: *const bl_dataset,
    name: *const c_char,
    out: *mut *mut bl_batch,
) -> bl_status {
    produce(out, || summarise(dataset, name, |only, _| Summary::of_moments(only)))
}
