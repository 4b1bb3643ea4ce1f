//! One field of one sample on its way into a batch.

use alloc::sync::Arc;
use core::{mem, ops::Deref};

use super::{Buffer, DType, Shape, Tensor, Undecoded, View, byte_count};
use crate::Result;

/// Scattered elements are collected this many bytes at a time, so that they stay in the nearest cache.
const LINE_BYTES: usize = 8 << 10;
/// A transpose takes up to this many, so that it uses the whole of each cache line that it loads.
const TRANSPOSE_BYTES: usize = 256 << 10;
const CACHE_LINE: usize = 64;

/// A change to each element that depends only on its value and its channel.
pub trait Pointwise: Send + Sync {
    /// The type that it gives.
    fn dtype(&self) -> DType;

    /// The axis of its input along which it differs, if any.
    fn channel_axis(&self) -> Option<usize> {
        None
    }

    /// Fills all of `target`. The elements belong to `channel`, or with `None` to each channel in turn.
    fn map(&self, source: &[u8], target: &mut [u8], channel: Option<usize>);
}

enum Change<'a> {
    Shared(&'a dyn Pointwise),
    Own(Arc<dyn Pointwise>),
}

impl<'a> Deref for Change<'a> {
    type Target = dyn Pointwise + 'a;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Shared(change) => *change,
            Self::Own(change) => &**change,
        }
    }
}

/// An array that is moved as late as possible: crops, flips, transposes and one pointwise change pile up in it, and are
/// all carried out by the write into the batch.
pub struct LazyTensor<'a> {
    /// `None` where the bytes are in `held`.
    borrowed: Option<&'a [u8]>,
    held: Buffer,
    spare: Buffer,
    line: Buffer,
    view: View,
    /// With the axis where its channels now lie.
    pending: Option<(Change<'a>, Option<usize>)>,
    /// Set while `held` has yet to be decoded, with the file, unless that is in `spare`.
    unfilled: Option<(Undecoded, Option<&'a [u8]>)>,
    /// Where its voxels lie, once a step has moved them. Until then its schema says.
    pub affine: Option<[f64; 16]>,
}

impl Default for LazyTensor<'_> {
    fn default() -> Self {
        let (held, spare, line) = Default::default();
        let view = View::dense(DType::Uint8, Shape::from([0]));
        Self { borrowed: None, held, spare, line, view, pending: None, unfilled: None, affine: None }
    }
}

impl<'a> LazyTensor<'a> {
    /// Starts on an array. Bytes that are not aligned for their type are copied.
    pub fn load(&mut self, bytes: &'a [u8], view: View) -> Result<()> {
        self.borrowed = bytes.as_ptr().addr().is_multiple_of(view.dtype().size()).then_some(bytes);
        if self.borrowed.is_none() {
            self.held.resize(bytes.len())?;
            self.held.copy_from_slice(bytes);
        }
        (self.view, self.pending, self.unfilled, self.affine) = (view, None, None, None);
        Ok(())
    }

    /// The type of the elements, as they would be written.
    pub fn dtype(&self) -> DType {
        self.pending.as_ref().map_or(self.view.dtype(), |(change, _)| change.dtype())
    }

    /// The length of each axis.
    pub fn shape(&self) -> &Shape {
        self.view.shape()
    }

    /// Puts off a pointwise change until the write.
    pub fn defer(&mut self, change: &'a dyn Pointwise) -> Result<()> {
        self.flush()?;
        self.pending = Some((Change::Shared(change), change.channel_axis()));
        Ok(())
    }

    /// As [`defer`](Self::defer), for a change that was computed from this sample, and is the same in every channel.
    pub fn defer_own(&mut self, change: Arc<dyn Pointwise>) -> Result<()> {
        self.flush()?;
        self.pending = Some((Change::Own(change), None));
        Ok(())
    }

    /// The view, to narrow or flip along `axis`.
    pub fn along(&mut self, axis: usize) -> Result<&mut View> {
        if self.pending.as_ref().is_some_and(|(_, channels)| *channels == Some(axis)) {
            self.flush()?;
        }
        Ok(&mut self.view)
    }

    /// Makes the last axis the first.
    pub fn rotate(&mut self) {
        self.view.rotate();
        if let Some((_, Some(axis))) = &mut self.pending {
            *axis = (*axis + 1) % self.view.shape().len();
        }
    }

    /// Gives it another shape with as many elements.
    pub fn reshape(&mut self, shape: Shape) -> Result<()> {
        self.fill()?;
        if self.pending.as_ref().is_some_and(|(_, channels)| channels.is_some())
            || self.view.within(self.source()).is_none()
        {
            self.settle()?;
        }
        self.view = self.view.reshaped(shape);
        Ok(())
    }

    /// The bytes, and where the elements lie in them.
    pub fn scattered(&mut self) -> Result<(&[u8], &View)> {
        self.flush().and_then(|()| self.fill())?;
        Ok((self.source(), &self.view))
    }

    /// The elements in row-major order.
    pub fn dense(&mut self) -> Result<&[u8]> {
        self.fill()?;
        if self.pending.is_some() || self.view.within(self.source()).is_none() {
            self.settle()?;
        }
        Ok(self.view.within(self.source()).unwrap_or_default())
    }

    /// The same in memory of its own, to change where they lie.
    pub fn in_place(&mut self) -> Result<&mut [u8]> {
        if self.dense()?.len() < self.held.len() || self.borrowed.is_some() {
            self.settle()?;
        }
        Ok(&mut self.held)
    }

    /// Puts in its place what `make` writes, given [`scattered`](Self::scattered). `make` must fill its whole target.
    pub fn replace(
        &mut self,
        dtype: DType,
        shape: Shape,
        make: impl FnOnce(&[u8], &View, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        self.scattered()?;
        self.spare.resize(byte_count(dtype, &shape)?)?;
        make(self.borrowed.unwrap_or(&self.held), &self.view, &mut self.spare)?;
        self.adopt_spare(View::dense(dtype, shape));
        Ok(())
    }

    /// As [`replace`](Self::replace), given the [`dense`](Self::dense) elements.
    pub fn remake(
        &mut self,
        dtype: DType,
        shape: Shape,
        make: impl FnOnce(&[u8], &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        self.dense()?;
        self.replace(dtype, shape, |source, view, target| make(view.within(source).unwrap_or_default(), target))
    }

    /// Puts in its place what `decode` makes of its bytes. That sizes its own buffer, and says how to look at it. It may
    /// leave the filling until the crop is known.
    pub fn decode(
        &mut self,
        decode: impl FnOnce(&[u8], &mut Buffer) -> Result<(View, Option<Undecoded>)>,
    ) -> Result<()> {
        if self.dense()?.len() < self.source().len() && self.borrowed.is_none() {
            self.settle()?;
        }
        let mut target = mem::take(&mut self.spare);
        let (view, fill) = decode(self.dense()?, &mut target)?;
        self.unfilled = fill.map(|fill| (fill, self.borrowed.and_then(|source| self.view.within(source))));
        self.spare = target;
        self.adopt_spare(view);
        Ok(())
    }

    /// Fills `target`, which is aligned and has exactly the room, in row-major order.
    pub fn write(&mut self, target: &mut [u8]) -> Result<()> {
        self.fill()?;
        let source = self.borrowed.unwrap_or(&self.held);
        match &self.pending {
            _ if target.is_empty() => Ok(()),
            Some((change, axis)) => {
                Writer { change: &**change, source, line: &mut self.line }.write(&self.view, *axis, 0, target)
            }
            None => {
                self.view.copy(source, target);
                Ok(())
            }
        }
    }

    /// A copy in memory of its own.
    pub fn to_tensor(&mut self) -> Result<Tensor> {
        let mut tensor = Tensor::zeroed(self.dtype(), self.shape())?;
        self.write(tensor.bytes_mut()).map(|()| tensor)
    }

    /// The same as a field of a batch, which is to take the place of `old`.
    pub fn to_batch_tensor(&mut self, old: &Tensor) -> Result<Tensor> {
        let mut buffer = old.buffer().another(byte_count(self.dtype(), self.shape())?)?;
        self.write(&mut buffer)?;
        Tensor::new(self.dtype(), self.shape(), buffer)
    }

    fn source(&self) -> &[u8] {
        self.borrowed.unwrap_or(&self.held)
    }

    fn fill(&mut self) -> Result<()> {
        let Some((undecoded, file)) = self.unfilled.take() else { return Ok(()) };
        undecoded.decode(file.unwrap_or(&self.spare), &mut self.view, 1, &mut self.held).map(drop)
    }

    /// Decodes a picture that is still undecoded with its sides divided by `reduction`, which is 2, 4 or 8. It is then rounded out to
    /// whole pixels, and the result says by how much of one at the start of each side. It is `None` where nothing was done.
    pub fn decode_reduced(&mut self, reduction: usize) -> Result<Option<[f64; 2]>> {
        let Some((undecoded, file)) = self.unfilled.take_if(|(own, _)| own.has_sides_first(&self.view)) else {
            return Ok(None);
        };
        let [down, across, _] =
            undecoded.decode(file.unwrap_or(&self.spare), &mut self.view, reduction, &mut self.held)?;
        Ok(Some([down, across]))
    }

    fn flush(&mut self) -> Result<()> {
        if self.pending.is_some() { self.settle() } else { Ok(()) }
    }

    /// Carries out all that has piled up.
    pub fn settle(&mut self) -> Result<()> {
        self.fill()?;
        let mut target = mem::take(&mut self.spare);
        target.resize(byte_count(self.dtype(), self.shape())?)?;
        self.write(&mut target)?;
        self.spare = target;
        self.adopt_spare(View::dense(self.dtype(), self.shape().clone()));
        Ok(())
    }

    fn adopt_spare(&mut self, view: View) {
        mem::swap(&mut self.held, &mut self.spare);
        (self.borrowed, self.view, self.pending) = (None, view, None);
    }
}

struct Writer<'a> {
    change: &'a dyn Pointwise,
    source: &'a [u8],
    line: &'a mut Buffer,
}

impl Writer<'_> {
    /// `axis` is where the channels lie. Once they lie outside the view, it is all of `channel`.
    fn write(&mut self, view: &View, axis: Option<usize>, channel: usize, target: &mut [u8]) -> Result<()> {
        let rank = view.shape().len();
        let planar = axis.is_some_and(|axis| axis + 1 < rank);
        let dense = view.within(self.source).filter(|_| !planar);
        let line_bytes = match (&view.shape()[..], view.steps().1) {
            (&[rows @ (8..), _, ..], &[step, ..]) if (1..=8).contains(&step.unsigned_abs()) => (view.bytes() / rows)
                .saturating_mul(CACHE_LINE / step.unsigned_abs())
                .clamp(LINE_BYTES, TRANSPOSE_BYTES),
            _ => LINE_BYTES,
        };
        let is_long = dense.is_none() && rank > 1 && view.bytes() > line_bytes;
        if let (false, true, rows @ 1..) =
            (planar, is_long, line_bytes / (view.bytes() / view.shape().first().unwrap_or(&1)))
        {
            let row_bytes = target.len() / view.shape()[0];
            return target.chunks_mut(rows * row_bytes).enumerate().try_for_each(|(at, target)| {
                let mut part = view.clone();
                part.narrow(0, at * rows, target.len() / row_bytes);
                self.write(&part, axis, channel, target)
            });
        }
        if planar || is_long {
            let inner_axis = axis.and_then(|axis| axis.checked_sub(1));
            let mut parts = target.chunks_exact_mut(target.len() / view.shape()[0]).enumerate();
            return parts.try_for_each(|(at, target)| {
                self.write(&view.at(at), inner_axis, if axis == Some(0) { at } else { channel }, target)
            });
        }
        if dense.is_none() {
            self.line.resize(view.bytes())?;
            view.copy(self.source, self.line);
        }
        self.change.map(dense.unwrap_or(self.line), target, axis.is_none().then_some(channel));
        Ok(())
    }
}
