//! Dataset handles, and making datasets from arrays and from each other.

use std::{ffi::c_char, sync::OnceLock};

use batchline_core::{
    Result,
    dataset::{Column, Dataset, Table},
    ensure,
    error::try_collect,
};

use crate::{
    array::bl_array,
    boundary::{construct, free, guard, list, required, texts},
    metadata::Metadata,
    status::bl_status,
};

/// An immutable description of data. It is reference-counted inside, so free your handle whenever you like.
pub struct bl_dataset(pub Dataset, OnceLock<Metadata>);

impl From<Dataset> for bl_dataset {
    fn from(dataset: Dataset) -> Self {
        Self(dataset, OnceLock::new())
    }
}

impl bl_dataset {
    pub(crate) fn metadata(&self) -> &Metadata {
        self.1.get_or_init(|| Metadata::of(&self.0))
    }
}

pub(crate) unsafe fn dataset_of<'a>(dataset: *const bl_dataset) -> Result<&'a Dataset> {
    required(dataset, "dataset").map(|dataset| &dataset.0)
}

/// Runs an export that makes a dataset.
pub(crate) unsafe fn make(out: *mut *mut bl_dataset, body: impl FnOnce() -> Result<Dataset>) -> bl_status {
    construct(out, || body().map(Into::into))
}

/// A dataset of copies of `arrays`. The first axis of each is the sample.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_arrays(
    arrays: *const bl_array,
    count: usize,
    out: *mut *mut bl_dataset,
) -> bl_status {
    make(out, || {
        let column = |array: &bl_array| array.copy().and_then(|(name, tensor)| Column::new(name, tensor));
        Dataset::from_table(Table::new(list(arrays, count, "arrays")?.iter().map(column).collect::<Result<_>>()?)?)
    })
}

/// Another handle to the same data, which workers share even if it has a `clone` callback.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_share(dataset: *const bl_dataset, out: *mut *mut bl_dataset) -> bl_status {
    make(out, || dataset_of(dataset).map(Dataset::shared))
}

/// Only the named fields. A built-in dataset then neither reads nor decodes the others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_select(
    dataset: *const bl_dataset,
    fields: *const *const c_char,
    count: usize,
    out: *mut *mut bl_dataset,
) -> bl_status {
    make(out, || {
        dataset_of(dataset)?.select(&texts(fields, count, "fields")?.iter().map(String::as_str).collect::<Vec<_>>())
    })
}

/// The samples at `indices`, in that order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_subset(
    dataset: *const bl_dataset,
    indices: *const u64,
    count: usize,
    out: *mut *mut bl_dataset,
) -> bl_status {
    make(out, || dataset_of(dataset)?.subset(try_collect(list(indices, count, "indices")?.iter().copied())?))
}

/// Writes `count` random parts that share no sample to `out`. The fractions must add up to 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_split(
    dataset: *const bl_dataset,
    fractions: *const f64,
    count: usize,
    seed: u64,
    out: *mut *mut bl_dataset,
) -> bl_status {
    guard(|| {
        ensure!(!out.is_null(), InvalidOption, "the output is NULL");
        for (at, part) in
            dataset_of(dataset)?.split(list(fractions, count, "fractions")?, seed)?.into_iter().enumerate()
        {
            out.add(at).write(Box::into_raw(Box::new(part.into())));
        }
        Ok(())
    })
}

/// The samples of each dataset in turn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_concat(
    datasets: *const *mut bl_dataset,
    count: usize,
    out: *mut *mut bl_dataset,
) -> bl_status {
    make(out, || {
        let parts = list(datasets, count, "datasets")?.iter().map(|&dataset| dataset_of(dataset).cloned());
        Dataset::concat(&parts.collect::<Result<Vec<_>>>()?)
    })
}

/// The number of samples, or -1 for stateful data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_length(dataset: *const bl_dataset) -> i64 {
    dataset.as_ref().map_or(0, |dataset| dataset.0.len().map_or(-1, |len| len as i64))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_free(dataset: *mut bl_dataset) {
    free(dataset);
}
