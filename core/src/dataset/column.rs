//! One field of a built-in dataset: where each row's bytes are, and the steps that decode them.

use alloc::{boxed::Box, sync::Arc, vec::Vec};

use super::{
    index_map::{IndexMap, MemberRows},
    ragged::Ragged,
};
use crate::{
    Error, Result, error,
    file::{Extent, Files, Reads},
    schema::{FieldSchema, Role},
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

    /// All rows one after another, aligned for their type, if they are of one size and lie so in memory.
    fn held_rows(&self) -> Option<&[u8]> {
        None
    }

    /// Adds to an error what finds `row` within its file.
    fn explain(&self, _row: u64, error: Error) -> Error {
        error
    }
}

#[derive(Clone)]
enum Store {
    Dense(Arc<Tensor>),
    Ragged(Arc<Ragged>),
    Strings(Arc<Strings>),
    /// The same value in every row.
    Constant(Arc<Tensor>),
    Files(Arc<dyn Index>),
    /// The field of this number in the records that a stream has read from these files.
    Records(Arc<Files>, usize),
}

/// One field for every sample.
#[derive(Clone)]
pub struct Column {
    store: Store,
    len: u64,
    /// Which stored row each of its table's rows is.
    rows: MemberRows,
    /// A row as it is stored. In a file, only a lone axis of bytes may vary.
    pub(super) stored: FieldSchema,
    /// A step that comes before the decoding, and the column that it also reads, which is no field.
    pub(super) unpacking: Option<(Step, Box<Column>)>,
    pub(super) decoding: Vec<Step>,
}

impl Column {
    fn over(store: Store, len: u64, stored: FieldSchema) -> Self {
        Self { store, len, rows: MemberRows::default(), stored, unpacking: None, decoding: Vec::new() }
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

    /// An array of its own shape for each sample. `values` has their elements one after another. All have the same number of
    /// axes, except that the shape `[0]` may stand for any empty array.
    pub fn rows(name: impl Into<Arc<str>>, values: impl Into<Arc<Tensor>>, shapes: &[&[usize]]) -> Result<Self> {
        let (name, values) = (name.into(), values.into());
        let (rows, shape) = Ragged::new(&name, values.clone(), shapes)?;
        let stored = FieldSchema::new(name, values.dtype(), shape);
        let store = if stored.bytes().is_some() { Store::Dense(values) } else { Store::Ragged(Arc::new(rows)) };
        Ok(Self::over(store, shapes.len() as u64, stored))
    }

    /// A string for each sample.
    pub fn strings(name: impl Into<Arc<str>>, strings: impl Into<Arc<Strings>>) -> Self {
        let strings = strings.into();
        let len = strings.len() as u64;
        Self::over(Store::Strings(strings), len, FieldSchema::text(name))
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

    /// The field number `field` of the records that a stream reads from `files`. If `stored` varies and has several
    /// axes, each row begins with their lengths, as little-endian `u64`.
    pub fn of_records(stored: FieldSchema, files: &Arc<Files>, field: usize) -> Self {
        Self::over(Store::Records(files.clone(), field), 0, stored)
    }

    /// `len` rows that each hold the one number `value`.
    pub(super) fn constant(name: &str, value: Tensor, len: u64) -> Self {
        let stored = FieldSchema::new(name, value.dtype(), []);
        Self::over(Store::Constant(Arc::new(value)), len, stored)
    }

    /// The number of rows.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// This column, with the role that its reader knows it to have.
    pub fn with_role(mut self, role: Option<Role>) -> Self {
        self.stored.read_role = role;
        self
    }

    /// This column, whose rows pass through `step` before any step of the user's.
    pub fn decoded_by(mut self, step: impl Into<Step>) -> Self {
        self.decoding.push(step.into());
        self
    }

    /// This column, whose rows pass through `step` first of all. The step's second field is the same row of `beside`.
    pub fn unpacked_by(self, step: impl Into<Step>, beside: Self) -> Self {
        Self { unpacking: Some((step.into(), Box::new(beside))), ..self }
    }

    /// This column in a zip of `len` rows, whose member has `index_map`.
    pub(super) fn zipped(&self, len: u64, index_map: &Arc<IndexMap>) -> Self {
        Self { len, rows: self.rows.within(index_map), ..self.clone() }
    }

    /// The files that its rows come from.
    pub(super) fn files(&self) -> Option<&Arc<Files>> {
        if let Store::Records(files, _) = &self.store { Some(files) } else { self.index().map(Index::files) }
    }

    fn index(&self) -> Option<&dyn Index> {
        if let Store::Files(index) = &self.store { Some(&**index) } else { None }
    }

    /// The bytes of `row`, if they lie in a file and can be found.
    pub(super) fn extent(&self, row: u64) -> Option<Extent<'_>> {
        self.index()?.extent(self.rows.get(row)).ok()
    }

    /// The string of `row`, if it holds strings.
    pub(super) fn string(&self, row: u64) -> Option<&str> {
        if let Store::Strings(strings) = &self.store { Some(strings.get(self.rows.get(row) as usize)) } else { None }
    }

    /// Whether [`gather`](Self::gather) can write its rows with `change`.
    pub(super) fn can_gather(&self, change: Option<&dyn Pointwise>) -> bool {
        let channel_axis = change.and_then(Pointwise::channel_axis);
        match self.store {
            Store::Constant(_) => change.is_none(),
            _ => self.held_rows().is_some() && channel_axis.is_none_or(|axis| axis + 1 == self.stored.shape.len()),
        }
    }

    /// See [`Index::held_rows`].
    fn held_rows(&self) -> Option<&[u8]> {
        if let Store::Dense(data) = &self.store { Some(data.bytes()) } else { self.index()?.held_rows() }
    }

    /// Writes `rows` of an array in memory one after another into `target`, with at most one change to each element.
    pub(super) fn gather(&self, rows: &[u64], change: Option<&dyn Pointwise>, target: &mut [u8]) {
        if let Store::Constant(value) = &self.store {
            return target.chunks_exact_mut(value.bytes().len()).for_each(|row| row.copy_from_slice(value.bytes()));
        }
        let (Some(data), Some(row_bytes), false) = (self.held_rows(), self.stored.bytes(), target.is_empty()) else {
            return;
        };
        let own_rows =
            (!self.rows.are_the_same()).then(|| rows.iter().map(|&row| self.rows.get(row)).collect::<Vec<_>>());
        let rows = own_rows.as_deref().unwrap_or(rows);
        match (change, row_bytes) {
            (None, 4) => return gather_numbers::<4>(data, rows, target),
            (None, 8) => return gather_numbers::<8>(data, rows, target),
            _ => {}
        }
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
        let row = self.rows.get(row);
        let bytes = match (&self.store, self.stored.bytes().unwrap_or(0)) {
            (Store::Ragged(rows), _) => return Ok(rows.get(row as usize, &self.stored)),
            (Store::Dense(data), bytes) => &data.bytes()[row as usize * bytes..][..bytes],
            (Store::Strings(strings), _) => strings.get(row as usize).as_bytes(),
            (Store::Constant(value), _) => value.bytes(),
            (Store::Files(index), _) => reads.get(&index.extent(row)?)?,
            (Store::Records(files, field), _) => {
                reads.record(files, row)?.fields[*field].as_ref().map_err(Error::clone)?
            }
        };
        let FieldSchema { dtype, shape, .. } = &self.stored;
        let (bytes, shape) = match (self.stored.bytes(), shape.len()) {
            (Some(_), _) => (bytes, shape.clone()),
            (None, 1) => (bytes, [bytes.len() / dtype.size()].into()),
            (None, rank) => {
                let (axes, values) = bytes.split_at(rank * size_of::<u64>());
                (values, axes.as_chunks().0.iter().map(|axis| u64::from_le_bytes(*axis) as usize).collect())
            }
        };
        Ok((bytes, View::dense(*dtype, shape)))
    }

    /// Names in `error` the file that `row` lies in.
    pub(super) fn blame(&self, row: u64, reads: &Reads, error: Error) -> Error {
        if let Store::Records(files, _) = &self.store
            && let Ok(record) = reads.record(files, self.rows.get(row))
        {
            return record.blame(files, error);
        }
        let (Some(index), row) = (self.index(), self.rows.get(row)) else { return error };
        match index.extent(row) {
            Ok(Extent { files, file, .. }) => index.explain(row, files.blame(file)(error)),
            Err(_) => error,
        }
    }
}

/// Rows as short as a label or a table's cell are each one move, and the processor overlaps their cache misses by itself.
fn gather_numbers<const BYTES: usize>(data: &[u8], rows: &[u64], target: &mut [u8]) {
    let numbers = data.as_chunks::<BYTES>().0;
    for (target, &row) in target.as_chunks_mut().0.iter_mut().zip(rows) {
        *target = numbers[row as usize];
    }
}
