//! Dataset handles, and making datasets from arrays and from each other.

use std::{ffi::c_char, sync::OnceLock};

use batchline_core::{
    Result,
    dataset::{Column, Dataset, MixOptions, Table},
    ensure, error,
    error::try_collect,
    tensor::{Buffer, Strings, Tensor},
};

use crate::c::{
    array::bl_array,
    boundary::{construct, free, guard, list, required, text, texts},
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

unsafe fn datasets_of(datasets: *const *mut bl_dataset, count: usize) -> Result<Vec<Dataset>> {
    list(datasets, count, "datasets")?.iter().map(|&dataset| dataset_of(dataset).cloned()).collect()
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

/// A dataset of one field, with a copy of each of `rows` as a sample. They have one name, type and number of axes, and
/// their lengths may vary. bl_dataset_zip() joins it to other fields.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_rows(
    rows: *const bl_array,
    count: usize,
    out: *mut *mut bl_dataset,
) -> bl_status {
    make(out, || {
        let rows = list(rows, count, "rows")?.iter().map(|row| row.view()).collect::<Result<Vec<_>>>()?;
        let (&(name, dtype, ..), mut values) =
            (rows.first().ok_or_else(|| error!(InvalidOption, "rows is empty"))?, Buffer::default());
        for (at, &(own_name, own_dtype, _, bytes)) in rows.iter().enumerate() {
            ensure!(
                (own_name, own_dtype) == (name, dtype),
                InvalidData,
                "row {at} has another name or type than the first"
            );
            values.extend(bytes)?;
        }
        let values = Tensor::new(dtype, &[values.len() / dtype.size()], values)?;
        let shapes: Vec<_> = rows.iter().map(|&(_, _, shape, _)| shape).collect();
        Dataset::from_table(Table::new(vec![Column::rows(name, values, &shapes)?])?)
    })
}

/// A dataset of the one field `name`, with a copy of each of `strings` as a sample.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_strings(
    name: *const c_char,
    strings: *const *const c_char,
    count: usize,
    out: *mut *mut bl_dataset,
) -> bl_status {
    make(out, || {
        let column =
            Column::strings(text(name, "the field's name")?, Strings::collect(texts(strings, count, "strings")?)?);
        Dataset::from_table(Table::new(vec![column])?)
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

/// Writes `count` random parts that share no sample to `out`. The fractions must add up to 1. For a split
/// by classes, by groups or in order, give "split" to bl_dataset_apply().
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
    make(out, || Dataset::concat(&datasets_of(datasets, count)?))
}

/// Each sample has the fields of that sample in all of `datasets`, which are indexed and equally long.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_zip(
    datasets: *const *mut bl_dataset,
    count: usize,
    out: *mut *mut bl_dataset,
) -> bl_status {
    make(out, || Dataset::zip(&datasets_of(datasets, count)?))
}

/// The samples of `datasets`, each in the exact share that its weight gives it. With NULL for `weights`, the shares are equal.
/// Samples gain the BL_INT32 field `source`. The mix is a stream if one of the datasets is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_mix(
    datasets: *const *mut bl_dataset,
    weights: *const f64,
    count: usize,
    out: *mut *mut bl_dataset,
) -> bl_status {
    make(out, || {
        let weights = (!weights.is_null()).then(|| list(weights, count, "weights").map(Into::into)).transpose()?;
        Dataset::mix(&datasets_of(datasets, count)?, &MixOptions { weights })
    })
}

/// The number of samples, or -1 for stateful data and streams.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_length(dataset: *const bl_dataset) -> i64 {
    dataset.as_ref().map_or(0, |dataset| dataset.0.len().map_or(-1, |len| len as i64))
}

/// Whether it is a stream of shards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_is_stream(dataset: *const bl_dataset) -> bool {
    dataset.as_ref().is_some_and(|dataset| dataset.0.is_stream())
}

/// Whether it has switches of its own for shuffling, as a patch queue has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_shuffles_itself(dataset: *const bl_dataset) -> bool {
    dataset.as_ref().is_some_and(|dataset| dataset.0.shuffles_itself())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_free(dataset: *mut bl_dataset) {
    free(dataset);
}
