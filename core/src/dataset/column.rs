//! One field of a built-in dataset: where each row's bytes are, and the steps that decode them.

use alloc::{sync::Arc, vec::Vec};

use crate::{
    Error, Result, error,
    file::{Extent, Files, Reads},
    schema::FieldSchema,
    simd,
    step::{Computed, Step},
    tensor::{Pointwise, Strings, Tensor, View, shape_of},
};

/// Says where in some files each row of a column lies.
pub trait Index: Send + Sync {
    /// The files.
    fn files(&self) -> &Arc<Files>;

    /// The bytes of `row`.
    fn extent(&self, row: u64) -> Result<Extent<'_>>;

    /// Adds to an error what finds `row` within its file.
    fn explain(&self, _row: u64, error: Error) -> Error {
        error
    }
}

#[derive(Clone)]
enum Store {
    Dense(Arc<Tensor>),
    Strings(Arc<Strings>),
    Files(Arc<dyn Index>),
}

/// One field for every sample.
#[derive(Clone)]
pub struct Column {
    store: Store,
    len: u64,
    /// A row as it is stored. Only a lone axis of bytes may vary.
    pub(super) stored: FieldSchema,
    pub(super) decoding: Vec<Step>,
}

impl Column {
    fn over(store: Store, len: u64, stored: FieldSchema) -> Self {
        Self { store, len, stored, decoding: Vec::new() }
    }

    /// An array in memory, whose first axis is the sample.
    pub fn new(name: impl Into<Arc<str>>, data: impl Into<Arc<Tensor>>) -> Result<Self> {
        let (name, data) = (name.into(), data.into());
        let Some((&len, row)) = data.shape().split_first() else {
            return Err(error!(InvalidData, "\"{name}\" is a scalar, but its first axis must count samples"));
        };
        let stored = FieldSchema::new(name, data.dtype(), shape_of(row.iter().copied())?);
        Ok(Self::over(Store::Dense(data), len as u64, stored))
    }

    /// A string for each sample.
    pub fn strings(name: impl Into<Arc<str>>, strings: Strings) -> Self {
        let len = strings.len() as u64;
        Self::over(Store::Strings(Arc::new(strings)), len, FieldSchema::text(name))
    }

    /// The bytes of a string for each sample, for a step to decode.
    pub fn bytes(name: impl Into<Arc<str>>, strings: Strings) -> Self {
        let len = strings.len() as u64;
        Self::over(Store::Strings(Arc::new(strings)), len, FieldSchema::raw(name))
    }

    /// `len` rows that lie in files as `stored` says.
    pub fn in_files(stored: FieldSchema, len: u64, index: Arc<dyn Index>) -> Self {
        Self::over(Store::Files(index), len, stored)
    }

    /// The number of rows.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// This column, whose rows pass through `step` before any step of the user's.
    pub fn decoded_by(mut self, step: impl Into<Step>) -> Self {
        self.decoding.push(step.into());
        self
    }

    pub(super) fn index(&self) -> Option<&dyn Index> {
        match &self.store {
            Store::Files(index) => Some(&**index),
            Store::Dense(_) | Store::Strings(_) => None,
        }
    }

    /// Whether [`gather`](Self::gather) can write its rows with `change`.
    pub(super) fn can_gather(&self, change: Option<&dyn Pointwise>) -> bool {
        let channel_axis = change.and_then(Pointwise::channel_axis);
        matches!(self.store, Store::Dense(_)) && channel_axis.is_none_or(|axis| axis + 1 == self.stored.shape.len())
    }

    /// Writes `rows` of an array in memory one after another into `target`, with at most one change to each element.
    pub(super) fn gather(&self, rows: &[u64], change: Option<&dyn Pointwise>, target: &mut [u8]) {
        let (Store::Dense(data), Some(row_bytes), false) = (&self.store, self.stored.bytes(), target.is_empty()) else {
            return;
        };
        let data = data.bytes();
        let channel = change.and_then(|change| change.channel_axis().is_none().then_some(0));
        let source = |row: u64| &data[row as usize * row_bytes..][..row_bytes];
        let (burst, ahead) = simd::prefetch_pace(row_bytes);
        let mut asked = 0;
        for (at, (&row, target)) in rows.iter().zip(target.chunks_exact_mut(target.len() / rows.len())).enumerate() {
            if asked <= at + ahead && asked < rows.len() {
                let next = &rows[asked..rows.len().min(at + ahead + burst)];
                simd::prefetch_rows(data, next, row_bytes);
                asked += next.len();
            }
            match change {
                Some(change) => change.map(source(row), target, channel),
                None => target.copy_from_slice(source(row)),
            }
        }
    }

    /// `row` as it is stored.
    pub(super) fn stored_row<'a>(&'a self, row: u64, reads: &'a Reads) -> Result<Computed<'a>> {
        let bytes = match (&self.store, self.stored.bytes().unwrap_or(0)) {
            (Store::Dense(data), bytes) => &data.bytes()[row as usize * bytes..][..bytes],
            (Store::Strings(strings), _) => strings.get(row as usize).as_bytes(),
            (Store::Files(index), _) => reads.get(&index.extent(row)?)?,
        };
        let shape = if self.stored.bytes().is_some() { self.stored.shape.clone() } else { [bytes.len()].into() };
        Ok((bytes, View::dense(self.stored.dtype, shape)))
    }

    /// Names in `error` the file that `row` lies in.
    pub(super) fn blame(&self, row: u64, error: Error) -> Error {
        let Some(index) = self.index() else { return error };
        match index.extent(row) {
            Ok(Extent { files, file, .. }) => index.explain(row, files.blame(file)(error)),
            Err(_) => error,
        }
    }
}
