//! A way of looking at an array's bytes, which crops, flips and transposes it without moving any.

use core::ops::Range;

use super::{DType, MAX_RANK, Shape};
use crate::simd;

/// Where each element of an array lies in some bytes.
#[derive(Clone, Debug)]
pub struct View {
    dtype: DType,
    shape: Shape,
    /// In bytes, as is `offset`.
    strides: [isize; MAX_RANK],
    offset: usize,
}

/// One axis of a copy: its length, and its steps in the source and in the target.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub len: usize,
    pub from: isize,
    pub to: usize,
}

impl View {
    /// A row-major array. Its shape has passed [`byte_count`](super::byte_count).
    pub fn dense(dtype: DType, shape: Shape) -> Self {
        let (mut strides, mut stride) = ([0; MAX_RANK], dtype.size());
        for (axis, &len) in shape.iter().enumerate().rev() {
            strides[axis] = stride as isize;
            stride *= len;
        }
        Self { dtype, shape, strides, offset: 0 }
    }

    /// An array with these [`steps`](Self::steps).
    pub(super) fn strided(dtype: DType, shape: Shape, offset: usize, steps: &[isize]) -> Self {
        let mut strides = [0; MAX_RANK];
        strides[..steps.len()].copy_from_slice(steps);
        Self { dtype, shape, strides, offset }
    }

    /// An array whose first axis varies fastest.
    pub fn column_major(dtype: DType, shape: &Shape) -> Self {
        let mut view = Self::dense(dtype, shape.iter().rev().copied().collect());
        view.shape.reverse();
        view.strides[..shape.len()].reverse();
        view
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The bytes of a copy.
    pub fn bytes(&self) -> usize {
        self.shape.iter().product::<usize>() * self.dtype.size()
    }

    /// Where the first element lies, and the step along each axis, in bytes.
    pub fn steps(&self) -> (usize, &[isize]) {
        (self.offset, &self.strides[..self.shape.len()])
    }

    /// From its first byte in the source to its last. If it has no elements, the source's first byte.
    pub fn span(&self) -> Range<usize> {
        let (mut first, mut last) = (self.offset, self.offset);
        for (&len, &stride) in self.shape.iter().zip(&self.strides) {
            let end = if stride < 0 { &mut first } else { &mut last };
            *end = end.wrapping_add_signed((len as isize - 1) * stride);
        }
        if self.bytes() == 0 { 0..1 } else { first..last + self.dtype.size() }
    }

    /// Keeps `len` places of `axis`, from `start`.
    pub fn narrow(&mut self, axis: usize, start: usize, len: usize) {
        self.offset = self.offset.wrapping_add_signed(start as isize * self.strides[axis]);
        self.shape[axis] = len;
    }

    /// Reverses `axis`.
    pub fn flip(&mut self, axis: usize) {
        self.narrow(axis, self.shape[axis].saturating_sub(1), self.shape[axis]);
        self.strides[axis] = -self.strides[axis];
    }

    /// Makes the last axis the first.
    pub fn rotate(&mut self) {
        self.strides[..self.shape.len()].rotate_right(1);
        self.shape.rotate_right(1);
    }

    /// Exchanges two axes.
    pub fn swap(&mut self, a: usize, b: usize) {
        self.strides.swap(a, b);
        self.shape.swap(a, b);
    }

    /// The same bytes in another shape with as many elements. It must be [dense](Self::within).
    pub fn reshaped(&self, shape: Shape) -> Self {
        Self { offset: self.offset, ..Self::dense(self.dtype, shape) }
    }

    /// What lies at place `at` of the first axis.
    pub fn at(&self, at: usize) -> Self {
        let mut strides = self.strides;
        strides.rotate_left(1);
        let offset = self.offset.wrapping_add_signed(at as isize * self.strides[0]);
        Self { dtype: self.dtype, shape: self.shape[1..].iter().copied().collect(), strides, offset }
    }

    /// The elements as one slice of `source`, if they lie there in row-major order with no gaps.
    pub fn within<'a>(&self, source: &'a [u8]) -> Option<&'a [u8]> {
        let (outer, run) = self.outer_axes();
        match self.bytes() {
            0 => Some(&source[..0]),
            _ => (outer == 0).then(|| &source[self.offset..][..run]),
        }
    }

    /// How many axes stand before those that lie in one run, and the bytes of that run.
    fn outer_axes(&self) -> (usize, usize) {
        let (mut outer, mut run) = (self.shape.len(), self.dtype.size());
        while outer > 0 && (self.shape[outer - 1] == 1 || self.strides[outer - 1] == run as isize) {
            outer -= 1;
            run *= self.shape[outer];
        }
        (outer, run)
    }

    /// Copies the elements out of `source` in row-major order.
    pub fn copy(&self, source: &[u8], target: &mut [u8]) {
        if let Some(dense) = self.within(source) {
            return target.copy_from_slice(dense);
        }
        let (outer, run) = self.outer_axes();
        let (mut axes, mut to) = ([Axis { len: 1, from: 0, to: 0 }; MAX_RANK], run);
        for axis in (0..outer).rev() {
            axes[axis] = Axis { len: self.shape[axis], from: self.strides[axis], to };
            to *= self.shape[axis];
        }
        // The target is written along its last axis. Taking the source's nearest axis next keeps its lines in the cache.
        if let Some(nearest) =
            (0..outer - 1).filter(|&at| axes[at].len > 1).min_by_key(|&at| axes[at].from.unsigned_abs())
        {
            axes[nearest..outer - 1].rotate_left(1);
        }
        copy_axes(&axes[..outer], run, source, self.offset, target);
    }
}

fn copy_axes(axes: &[Axis], run: usize, source: &[u8], offset: usize, target: &mut [u8]) {
    let Axis { len, from, to } = axes[0];
    let start = |at: usize| offset.wrapping_add_signed(at as isize * from);
    #[cfg(feature = "volume")]
    if axes.try_into().is_ok_and(|axes| super::transpose::plane(axes, run, source, offset, target)) {
        return;
    }
    if axes.len() > 1 {
        return (0..len).for_each(|at| copy_axes(&axes[1..], run, source, start(at), &mut target[at * to..]));
    }
    let target = &mut target[..len * run];
    match run {
        1 if from.abs() == 3 => copy_channel(&source[start(0).min(start(len - 1))..], from < 0, target),
        1 => copy_line::<1>(source, offset, from, target),
        2 => copy_line::<2>(source, offset, from, target),
        3 => copy_line::<3>(source, offset, from, target),
        4 => copy_line::<4>(source, offset, from, target),
        8 => copy_line::<8>(source, offset, from, target),
        _ => {
            for (at, target) in target.chunks_exact_mut(run).enumerate() {
                target.copy_from_slice(&source[start(at)..][..run]);
            }
        }
    }
}

/// One channel of a line of RGB pixels.
fn copy_channel(source: &[u8], backwards: bool, target: &mut [u8]) {
    let (done, len) = (simd::every_third(source, backwards, target), target.len());
    for (at, &value) in (done..len).zip(source[3 * done..].iter().step_by(3)) {
        target[if backwards { len - 1 - at } else { at }] = value;
    }
}

fn copy_line<const RUN: usize>(source: &[u8], mut offset: usize, step: isize, target: &mut [u8]) {
    for target in target.as_chunks_mut::<RUN>().0 {
        target.copy_from_slice(&source[offset..][..RUN]);
        offset = offset.wrapping_add_signed(step);
    }
}
