//! Takes the values of a volume or a picture at the places that an affine gives.

use alloc::{sync::Arc, vec, vec::Vec};
use core::array::from_fn;

use super::{cast::Conversion, cropping::pixel_of};
use crate::{
    Result,
    definition::choice,
    ensure,
    schema::space::{self, Affine},
    simd,
    tensor::{DType, Element, LazyTensor, View},
};

/// How a value is taken at a place between pixels or voxels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sampling {
    /// The nearest one.
    Nearest,
    /// A blend of the two nearest along each axis.
    Bilinear,
}

choice!(Sampling { Nearest: "nearest", Bilinear: "bilinear" });

/// What lies beyond the outer faces of the outermost voxels.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outside {
    Fill(f64),
    Edge,
    Mirror,
}

/// Adding this to a float leaves the nearest whole number in its last bits, and halves go to the even one.
const ROUNDER: f64 = (3u64 << 51) as f64;
/// The offset of a place that lies outside.
const NOWHERE: usize = usize::MAX;

/// Finds where the places of one line of the result lie in the source.
pub(super) struct Locator {
    /// From a place of the result to one of the source. Lines run along the last axis.
    to_source: Affine,
    size: [usize; 3],
    strides: [isize; 3],
    outside: Outside,
    sampling: Sampling,
    /// The numbers of a line's places, and the sums that become their offsets.
    numbers: Vec<f64>,
    sums: Vec<f64>,
    /// Of the nearest voxel, or for a blend of the first of eight.
    offsets: Vec<usize>,
    /// Along each axis, how much the later voxel counts in a blend.
    shares: [Vec<f32>; 3],
}

impl Locator {
    /// For a source of `size` whose steps are `strides`, and lines of `len` places.
    pub fn new(
        to_source: Affine,
        (size, strides): ([usize; 3], [isize; 3]),
        how: (Sampling, Outside),
        len: usize,
    ) -> Self {
        let (numbers, (sampling, outside)) = ((0..len).map(|at| at as f64).collect(), how);
        let (sums, offsets, shares) = (vec![0.0; len], vec![0; len], from_fn(|_| vec![0.0; len]));
        Self { to_source, size, strides, outside, sampling, numbers, sums, offsets, shares }
    }

    /// Finds the line `[x, y]`, in a source whose first voxel lies at `origin`.
    pub fn locate(&mut self, [x, y]: [usize; 2], origin: usize) {
        let start = space::moved(&self.to_source, [x as f64, y as f64, 0.0]);
        simd::widest(
            #[inline(always)]
            || {
                self.sums.fill(origin as f64);
                for (axis, start) in start.into_iter().enumerate() {
                    self.add_axis(axis, start);
                }
                for (offset, &sum) in self.offsets.iter_mut().zip(&self.sums) {
                    let whole = (sum + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as usize;
                    *offset = if sum >= 0.0 { whole } else { NOWHERE };
                }
            },
        );
    }

    #[inline(always)]
    fn add_axis(&mut self, axis: usize, start: f64) {
        let (step, len, stride) = (self.to_source[4 * axis + 2], self.size[axis] as f64, self.strides[axis] as f64);
        let nearest = |number: f64| number + ROUNDER - ROUNDER;
        let within = |number: f64, most: f64| {
            let number = if number > 0.0 { number } else { 0.0 };
            if number < most { number } else { most }
        };
        let (mirrors, blends) = (self.outside == Outside::Mirror, self.sampling == Sampling::Bilinear);
        // Rounding must not put a place that lies on a face outside it.
        let reach = if let Outside::Fill(_) = self.outside { len / 2.0 + 1e-9 } else { f64::INFINITY };
        let (lead, most) = if blends { (0.5, (len - 2.0).max(0.0)) } else { (0.0, len - 1.0) };
        let frequency = 0.5 / len;
        for ((sum, share), number) in self.sums.iter_mut().zip(&mut self.shares[axis]).zip(&self.numbers) {
            let place = start + step * number;
            let mirrored = (place + 0.5 - 2.0 * len * nearest((place + 0.5) * frequency)).abs() - 0.5;
            let inside = within(if mirrors { mirrored } else { place }, len - 1.0);
            let first = within(nearest(inside - lead), most);
            *share = (inside - first) as f32;
            *sum += if (place + 0.5 - len / 2.0).abs() <= reach { first * stride } else { f64::NEG_INFINITY };
        }
    }

    /// Copies each place's element into `target`. An element is as long as `fill`.
    pub fn copy(&self, source: &[u8], fill: &[u8], target: &mut [u8]) {
        copy_elements(&self.offsets, source, fill, target);
    }

    /// Offsets and strides count elements here.
    fn blend<T: Element + Into<f32>>(&self, source: &[u8], fill: f32, target: &mut [f32]) {
        let source: &[T] = bytemuck::cast_slice(source);
        let [along_x, along_y, along_z] =
            [0, 1, 2].map(|axis| if self.size[axis] > 1 { self.strides[axis] } else { 0 });
        let [xs, ys, zs] = &self.shares;
        simd::widest(
            #[inline(always)]
            || {
                for ((((target, &offset), &x), &y), &z) in target.iter_mut().zip(&self.offsets).zip(xs).zip(ys).zip(zs)
                {
                    if offset == NOWHERE {
                        *target = fill;
                        continue;
                    }
                    let at = |step: isize| source[offset.wrapping_add_signed(step)].into();
                    let line = |step: isize| at(step) * (1.0 - z) + at(step + along_z) * z;
                    let (near, far) = ([line(0), line(along_y)], [line(along_x), line(along_x + along_y)]);
                    let value = (near[0] * (1.0 - y) + near[1] * y) * (1.0 - x) + (far[0] * (1.0 - y) + far[1] * y) * x;
                    // Hosts differ in the bits of the NaN that a sum gives.
                    *target = if value.is_nan() { f32::NAN } else { value };
                }
            },
        );
    }
}

/// Copies the element at each of `offsets` into `target`, or `fill` for one outside `source`. An element is as long as `fill`.
pub(super) fn copy_elements(offsets: &[usize], source: &[u8], fill: &[u8], target: &mut [u8]) {
    #[inline(always)]
    fn copy(len: usize, offsets: &[usize], source: &[u8], fill: &[u8], target: &mut [u8]) {
        for (target, &offset) in target.chunks_exact_mut(len).zip(offsets) {
            target.copy_from_slice(source.get(offset..offset.wrapping_add(len)).unwrap_or(&fill[..len]));
        }
    }
    simd::widest(
        #[inline(always)]
        || match fill.len() {
            1 => copy(1, offsets, source, fill, target),
            2 => copy(2, offsets, source, fill, target),
            3 => copy(3, offsets, source, fill, target),
            4 => copy(4, offsets, source, fill, target),
            len => copy(len, offsets, source, fill, target),
        },
    );
}

/// Gives it the type `float32`.
pub(super) fn to_float32(tensor: &mut LazyTensor<'_>) -> Result<()> {
    let dtype = tensor.dtype();
    if dtype == DType::Float32 {
        return Ok(());
    }
    tensor.defer_own(Arc::new(Conversion::new(dtype, DType::Float32)))
}

/// Gives a volume the new `size`. `to_source` takes each new voxel's place to one among the old. A blend is `float32`.
pub(crate) fn onto_grid(
    tensor: &mut LazyTensor<'_>,
    (mut size, mut to_source): ([usize; 3], Affine),
    (sampling, outside): (Sampling, Outside),
) -> Result<()> {
    ensure!(!tensor.shape().contains(&0), InvalidData, "a volume of {:?} has nothing to resample", tensor.shape());
    // Lines are made along the axis that runs through the source's memory, which in a file is x.
    let strides = tensor.along(1)?.steps().1;
    let is_reversed = strides[1].unsigned_abs() < strides[3].unsigned_abs();
    if is_reversed {
        let other = |axis: usize| if axis < 3 { 2 - axis } else { axis };
        to_source = from_fn(|at| to_source[4 * other(at / 4) + other(at % 4)]);
        size.reverse();
        tensor.along(1)?.swap(1, 3);
    }
    // Where every place is a voxel's own, there is nothing to blend.
    let is_exact = to_source.iter().all(|&number| (number - libm::rint(number)).abs() < 1e-9);
    let own_sampling = if is_exact { Sampling::Nearest } else { sampling };
    if own_sampling == Sampling::Bilinear && !matches!(tensor.dtype(), DType::Uint8 | DType::Int16) {
        to_float32(tensor)?;
    }
    let dtype = if own_sampling == Sampling::Bilinear { DType::Float32 } else { tensor.dtype() };
    let shape = [tensor.shape()[0], size[0], size[1], size[2]].into();
    tensor.replace(dtype, shape, |source, view, target| {
        write((source, view), (size, to_source), (own_sampling, outside), target)
    })?;
    if sampling == Sampling::Bilinear {
        to_float32(tensor)?;
    }
    if is_reversed {
        tensor.along(1)?.swap(1, 3);
    }
    Ok(())
}

fn write(
    (source, view): (&[u8], &View),
    (size, to_source): ([usize; 3], Affine),
    how: (Sampling, Outside),
    target: &mut [u8],
) -> Result<()> {
    let (dtype, blends) = (view.dtype(), how.0 == Sampling::Bilinear);
    let (unit, fill) =
        (if blends { dtype.size() } else { 1 }, if let Outside::Fill(fill) = how.1 { fill } else { 0.0 });
    let layout = (from_fn(|axis| view.shape()[1 + axis]), from_fn(|axis| view.steps().1[1 + axis] / unit as isize));
    let (mut locator, element) = (
        Locator::new(to_source, layout, how, size[2]),
        pixel_of(&[fill], if blends { DType::Float32 } else { dtype }, 1)?,
    );
    for (number, line) in target.chunks_exact_mut(size[2] * element.len()).enumerate() {
        let origin = view.at(number / size[1] / size[0]).steps().0 / unit;
        locator.locate([number / size[1] % size[0], number % size[1]], origin);
        match dtype {
            _ if !blends => locator.copy(source, &element, line),
            DType::Uint8 => locator.blend::<u8>(source, fill as f32, bytemuck::cast_slice_mut(line)),
            DType::Int16 => locator.blend::<i16>(source, fill as f32, bytemuck::cast_slice_mut(line)),
            _ => locator.blend::<f32>(source, fill as f32, bytemuck::cast_slice_mut(line)),
        }
    }
    Ok(())
}
