//! One field of a built-in dataset: where each row's bytes are, and the kernels that they pass through.

use alloc::{string::String, sync::Arc, vec::Vec};

use super::{Cell, Kernel, Layout, Plain, Prepared, pack};
use crate::{
    Error, Result, ensure, error,
    file::{Extent, Files, Reads},
    random::Key,
    simd,
    tensor::{Field, Shape, Strings, Tensor, View, shape_of},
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
    stored: Layout,
    /// Each with the place of its stage.
    kernels: Vec<(u32, Arc<dyn Kernel>)>,
    layout: Layout,
    /// From which a helper can build the first kernels, and how many those are.
    recipes: (Vec<u8>, usize),
    /// The bytes of `recipes` and the kernels, up to the last heavy one. The rest is cheaper to do than to send.
    errand: (usize, usize),
}

impl Column {
    fn over(store: Store, len: u64, stored: Layout) -> Self {
        Self {
            store,
            len,
            layout: stored.clone(),
            stored,
            kernels: Vec::new(),
            recipes: (Vec::new(), 0),
            errand: (0, 0),
        }
    }

    /// An array in memory, whose first axis is the sample.
    pub fn new(name: impl Into<Arc<str>>, data: impl Into<Arc<Tensor>>) -> Result<Self> {
        let (name, data) = (name.into(), data.into());
        let Some((&len, row)) = data.shape().split_first() else {
            return Err(error!(InvalidData, "\"{name}\" is a scalar, but its first axis must count samples"));
        };
        let layout = Layout::new(name, data.dtype(), shape_of(row.iter().copied())?);
        Ok(Self::over(Store::Dense(data), len as u64, layout))
    }

    /// A string for each sample.
    pub fn strings(name: impl Into<Arc<str>>, strings: Strings) -> Self {
        let len = strings.len() as u64;
        Self::over(Store::Strings(Arc::new(strings)), len, Layout::text(name))
    }

    /// `len` rows that lie in files as `stored` says.
    pub fn in_files(stored: Layout, len: u64, index: Arc<dyn Index>) -> Self {
        Self::over(Store::Files(index), len, stored)
    }

    /// The number of rows.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// A row as it leaves the last kernel.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Adds a kernel of the stage at `place`, whose output is `layout`.
    pub fn push(&mut self, place: u32, kernel: Arc<dyn Kernel>, layout: Layout) {
        self.kernels.push((place, kernel));
        self.layout = layout;
    }

    /// As [`push`](Self::push), for a kernel that a helper can build from `recipe` and its input's layout.
    pub fn push_portable(
        &mut self,
        place: u32,
        kernel: Arc<dyn Kernel>,
        layout: Layout,
        recipe: &impl serde::Serialize,
    ) -> Result<()> {
        if self.recipes.1 == self.kernels.len() {
            pack(&(place, recipe, &self.layout), &mut self.recipes.0)?;
            self.recipes.1 += 1;
            if kernel.is_heavy() {
                self.errand = (self.recipes.0.len(), self.recipes.1);
            }
        }
        self.push(place, kernel, layout);
        Ok(())
    }

    pub(super) fn has_errand(&self) -> bool {
        self.errand.1 > 0
    }

    /// Whether it has heavy work, a helper can build all its kernels, and they make some bytes.
    pub(crate) fn can_be_finished_by_helper(&self) -> bool {
        self.has_errand() && self.recipes.1 == self.kernels.len() && self.layout.bytes() > Some(0)
    }

    /// What a helper needs for `row`: the recipes, of the heavy work or of the `whole`, and the input. A row that cannot be
    /// read fails when it is made.
    pub(super) fn errand<'a>(&'a self, row: u64, reads: &'a Reads, whole: bool) -> Option<(&'a [u8], Plain<'a>)> {
        let bytes = self.has_errand().then(|| self.stored_row(row, reads))?.ok()?;
        Some((
            if whole { &self.recipes.0 } else { &self.recipes.0[..self.errand.0] },
            Plain { dtype: self.stored.dtype, shape: self.stored_shape(bytes).to_vec(), bytes },
        ))
    }

    pub(super) fn index(&self) -> Option<&dyn Index> {
        match &self.store {
            Store::Files(index) => Some(&**index),
            Store::Dense(_) | Store::Strings(_) => None,
        }
    }

    /// Whether it is an array in memory with at most one change to each element, which [`gather`](Self::gather) takes.
    pub(super) fn is_plain(&self) -> bool {
        let interleaved = |axis: usize| axis + 1 == self.stored.shape.len();
        matches!(self.store, Store::Dense(_))
            && match &self.kernels[..] {
                [] => true,
                [(_, only)] => only.as_pointwise().is_some_and(|change| change.channel_axis().is_none_or(interleaved)),
                _ => false,
            }
    }

    /// Writes the rows of a plain column one after another into `target`.
    pub(crate) fn gather(&self, rows: &[u64], target: &mut [u8]) {
        let (Store::Dense(data), Some(row_bytes), false) = (&self.store, self.stored.bytes(), target.is_empty()) else {
            return;
        };
        let (data, change) = (data.bytes(), self.kernels.first().and_then(|(_, kernel)| kernel.as_pointwise()));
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

    /// Makes `row`, whose random streams `key` names, going on from what a helper has `prepared` of it. It goes into
    /// `target` if there is one, and else into a field.
    pub(super) fn make<'a>(
        &'a self,
        (row, key): (u64, Key),
        (reads, prepared): (&'a Reads, Option<&Prepared<'a>>),
        cell: &mut Cell<'a>,
        target: Option<&mut [u8]>,
    ) -> Result<Option<Field>> {
        let make = || {
            for (draw, extent) in prepared.iter().flat_map(|prepared| &prepared.seen) {
                cell.agree(Key::from_bits(*draw), extent)?;
            }
            let (bytes, view, done) = match prepared.map(|prepared| &prepared.output) {
                Some(Ok(None)) => return Ok(None),
                Some(Ok(Some(output))) => (output.bytes, output.view()?, self.errand.1),
                Some(Err((kind, message))) => return Err(Error::new(*kind, message)),
                None => self
                    .stored_row(row, reads)
                    .map(|bytes| (bytes, View::dense(self.stored.dtype, self.stored_shape(bytes)), 0))?,
            };
            cell.load(bytes, view)?;
            self.kernels[done..]
                .iter()
                .try_for_each(|(place, kernel)| kernel.apply(cell, key.with((*place).into())))?;
            self.deliver(cell, target)
        };
        make().map_err(|error| self.blame(row, error))
    }

    fn stored_shape(&self, bytes: &[u8]) -> Shape {
        if self.stored.bytes().is_some() { self.stored.shape.clone() } else { [bytes.len()].into() }
    }

    fn stored_row<'a>(&'a self, row: u64, reads: &'a Reads) -> Result<&'a [u8]> {
        match (&self.store, self.stored.bytes().unwrap_or(0)) {
            (Store::Dense(data), bytes) => Ok(&data.bytes()[row as usize * bytes..][..bytes]),
            (Store::Strings(strings), _) => Ok(strings.get(row as usize).as_bytes()),
            (Store::Files(index), _) => reads.get(&index.extent(row)?),
        }
    }

    fn blame(&self, row: u64, error: Error) -> Error {
        let Some(index) = self.index() else { return error };
        match index.extent(row) {
            Ok(Extent { files, file, .. }) => index.explain(row, files.blame(file)(error)),
            Err(_) => error,
        }
    }

    fn deliver(&self, cell: &mut Cell<'_>, target: Option<&mut [u8]>) -> Result<Option<Field>> {
        let Layout { name, shape, is_text, .. } = &self.layout;
        match target {
            Some(target) => {
                ensure!(cell.shape() == shape, Crashed, "\"{name}\" came out as {:?}, not {shape:?}", cell.shape());
                cell.write(target).map(|()| None)
            }
            None if *is_text => match str::from_utf8(cell.dense()?) {
                Ok(text) => Ok(Some(Field::text(name.clone(), String::from(text)))),
                Err(cause) => Err(error!(Format, "\"{name}\" is not UTF-8 text: {cause}")),
            },
            None => Ok(Some(Field::new(name.clone(), cell.to_tensor()?))),
        }
    }
}
