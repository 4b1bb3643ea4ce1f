//! Writes samples of different shapes into one array, and the mask that says where they lie.

use alloc::vec::Vec;

use super::collate::TensorRef;
use crate::{
    Result,
    definition::OneOrMore,
    ensure, error,
    message::OptionName,
    options::{Pad, Padding, Side},
    schema::FieldSchema,
    tensor::{Element, Shape, Tensor, byte_count, shape_of, with_element},
};

/// How one field of one batch is padded.
pub(super) struct Layout<'a> {
    pad: &'a Pad,
    /// Of each row.
    pub shape: Shape,
    /// In rising order.
    mask_axes: Vec<usize>,
}

impl<'a> Layout<'a> {
    /// `tensors` have one type and one number of axes, and are the samples at `indices`.
    pub fn new(pad: &'a Pad, tensors: &[TensorRef], indices: &[u64]) -> Result<Self> {
        let (Pad { field, padding: Padding { length, multiple_of, mask_axis, .. } }, rank) =
            (pad, tensors[0].shape.len());
        let longest = |axis: usize| tensors.iter().map(|tensor| tensor.shape[axis]).max().unwrap_or(0);
        let asked = mask_axis.as_ref().map_or(&[0][..rank.min(1)], |OneOrMore(axes)| axes);
        let mask_axes: Vec<_> = (0..rank)
            .filter(|&axis| asked.contains(&(axis as i64)) || asked.contains(&(axis as i64 - rank as i64)))
            .collect();
        ensure!(
            mask_axes.len() == asked.len(),
            InvalidOption,
            [mask_axis],
            "pad's {mask_axis} is {asked:?}, but a sample's \"{field}\" has {rank} axes"
        );
        let mut layout = Self { pad, shape: shape_of((0..rank).map(longest))?, mask_axes };
        let (lengths, multiples) =
            (layout.for_each_axis("length", length)?, layout.for_each_axis("multiple_of", multiple_of)?);
        for (axis, (length, multiple)) in lengths.into_iter().zip(multiples).enumerate() {
            if let Some(row) = tensors.iter().position(|tensor| length > 0 && tensor.shape[axis] > length) {
                let error = error!(
                    InvalidData,
                    "\"{field}\" is {:?}, which is longer than pad's length of {length}", tensors[row].shape
                );
                return Err(error.at_sample(indices[row]));
            }
            layout.shape[axis] =
                layout.shape[axis].max(length).checked_next_multiple_of(multiple.max(1)).unwrap_or(usize::MAX);
        }
        Ok(layout)
    }

    /// The value of the option `name` for each axis, which is 0 where it has none.
    fn for_each_axis(&self, name: &str, given: &Option<OneOrMore<usize>>) -> Result<Shape> {
        let (Pad { field, padding }, rank, name) = (self.pad, self.shape.len(), OptionName(name));
        let only = match given.as_ref().map(|OneOrMore(numbers)| &numbers[..]) {
            None => return shape_of((0..rank).map(|_| 0)),
            Some(&[only]) if rank > 0 => only,
            Some(numbers) => {
                ensure!(
                    numbers.len() == rank,
                    InvalidOption,
                    "pad's {name} is {numbers:?}, but a sample's \"{field}\" has {rank} axes"
                );
                return shape_of(numbers.iter().copied());
            }
        };
        ensure!(only > 0, InvalidOption, "pad's {name}: expected at least 1, got 0");
        if padding.mask_axis.is_some() || rank < 3 {
            return shape_of((0..rank).map(|axis| if self.mask_axes.contains(&axis) { only } else { 0 }));
        }
        let channels = FieldSchema::new("", padding.mask_dtype, self.shape.clone()).channel_axis(None);
        ensure!(
            channels.is_some(),
            InvalidOption,
            "pad's {name} needs a number for each of the {rank} axes of \"{field}\""
        );
        shape_of((0..rank).map(|axis| if channels == Some(axis) { 0 } else { only }))
    }

    /// Fills `target`, which has a row for each of `tensors`.
    pub fn write(&self, tensors: &[TensorRef], mut target: Tensor) -> Result<Tensor> {
        let (Pad { field, padding: Padding { value, side, .. } }, dtype) = (self.pad, target.dtype());
        ensure!(
            fill(&mut target, *value),
            InvalidOption,
            "pad's value for \"{field}\" is {value}, which {dtype} cannot hold"
        );
        for (tensor, row) in
            tensors.iter().zip(target.bytes_mut().chunks_exact_mut(byte_count(dtype, &self.shape)?.max(1)))
        {
            copy_to_corner((tensor.bytes, tensor.shape), (row, &self.shape), *side);
        }
        Ok(target)
    }

    /// The axes of `shape` that the mask runs along. A scalar counts as one place.
    fn along_mask(&self, shape: &[usize]) -> Shape {
        self.mask_axes.iter().map(|&axis| shape[axis]).chain(self.mask_axes.is_empty().then_some(1)).collect()
    }

    pub fn mask_shape(&self) -> Shape {
        self.along_mask(&self.shape)
    }

    /// As [`write`](Self::write), for the mask.
    pub fn write_mask(&self, tensors: &[TensorRef], mut target: Tensor) -> Result<Tensor> {
        let (dtype, shape) = (target.dtype(), self.mask_shape());
        let mut ones = Tensor::zeroed(dtype, &shape)?;
        fill(&mut ones, 1.0);
        target.bytes_mut().fill(0);
        for (tensor, row) in tensors.iter().zip(target.bytes_mut().chunks_exact_mut(ones.bytes().len().max(1))) {
            let own = self.along_mask(tensor.shape);
            copy_to_corner((&ones.bytes()[..byte_count(dtype, &own)?], &own), (row, &shape), self.pad.padding.side);
        }
        Ok(target)
    }
}

/// Sets every element to `value`, and says whether the type can hold that.
fn fill(tensor: &mut Tensor, value: f64) -> bool {
    with_element!(tensor.dtype(), T => {
        let element = <T as Element>::from_f64(value);
        bytemuck::cast_slice_mut(tensor.bytes_mut()).fill(element);
        tensor.dtype().is_float() || element.convert::<f64>() == value
    })
}

/// Copies an array into one that is no smaller, and leaves the `side` of each axis free. It recurses once for each axis.
fn copy_to_corner(
    (source, source_shape): (&[u8], &[usize]),
    (target, target_shape): (&mut [u8], &[usize]),
    side: Side,
) {
    if source.is_empty() || source_shape.get(1..) == target_shape.get(1..) {
        let start = if side == Side::Start { target.len() - source.len() } else { 0 };
        return target[start..][..source.len()].copy_from_slice(source);
    }
    let skipped = if side == Side::Start { target_shape[0] - source_shape[0] } else { 0 };
    let targets = target.chunks_exact_mut(target.len() / target_shape[0]).skip(skipped);
    for (source, target) in source.chunks_exact(source.len() / source_shape[0]).zip(targets) {
        copy_to_corner((source, &source_shape[1..]), (target, &target_shape[1..]), side);
    }
}
