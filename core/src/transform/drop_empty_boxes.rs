//! Removes the boxes that a crop has cut away.

use alloc::{sync::Arc, vec::Vec};

use super::coordinates;
use crate::{
    Result,
    definition::definition,
    ensure, error,
    random::Key,
    schema::{FieldSchema, Role, VARIES},
    step::{Binding, JointKernel, Listed, StepDefinition},
    tensor::{LazyTensor, widened},
};

definition! {
    /// Removes the boxes that are too small, as those are that a crop has cut away, and the same rows of the other listed
    /// fields. It passes over pictures.
    pub struct DropEmptyBoxes as "dropEmptyBoxes" () {
        /// The least width and height that a box may have.
        min_size: f64 = 1.0,
    }
}

impl StepDefinition for DropEmptyBoxes {
    const TAKES_BOX_VALUES: bool = true;

    fn check(&self) -> Result<()> {
        let least = self.min_size;
        ensure!(
            least > 0.0,
            InvalidOption,
            [min_size],
            "dropEmptyBoxes's {min_size}: expected a number above 0, got {least}"
        );
        Ok(())
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        let is_picture = |Listed { role, schema, .. }: &Listed| {
            *role == Role::Image || schema.known_channel_axis == Some(2) || schema.had_channels_last
        };
        let (mut listed, others): (Vec<_>, Vec<_>) = (0..binding.fields.len())
            .filter(|&at| binding.fields[at].role == Role::Boxes || !is_picture(&binding.fields[at]))
            .partition(|&at| binding.fields[at].role == Role::Boxes);
        let [boxes] = listed[..] else {
            let count = listed.len();
            return Err(error!(
                InvalidOption,
                [with_roles],
                "dropEmptyBoxes needs one field of boxes, but has {count}: see {with_roles}"
            ));
        };
        coordinates::settle_shape(&mut binding.fields[boxes].schema, Role::Boxes);
        let schema = binding.fields[boxes].schema.clone();
        ensure!(
            schema.shape.len() == 2,
            InvalidOption,
            "dropEmptyBoxes needs the shape [count, 4], but \"{}\" is one box",
            schema.name
        );
        listed.extend(others);
        let mut names = Vec::new();
        for &at in &listed {
            let FieldSchema { name, shape, .. } = &mut binding.fields[at].schema;
            ensure!(
                !shape.is_empty(),
                InvalidOption,
                "dropEmptyBoxes needs a row for each box, but \"{name}\" is one value"
            );
            shape[0] = VARIES;
            names.push(name.clone());
        }
        binding.joint(&listed, &[], Arc::new(Dropping { least: self.min_size, boxes: schema, names }));
        Ok(())
    }
}

struct Dropping {
    least: f64,
    boxes: FieldSchema,
    /// Of the boxes, and then of the other fields.
    names: Vec<Arc<str>>,
}

impl JointKernel for Dropping {
    fn apply<'a>(&'a self, tensors: &mut [&mut LazyTensor<'a>], _: Key) -> Result<()> {
        let (shape, dtype, mut kept) =
            (coordinates::shape_of(tensors[0], &self.boxes, Role::Boxes)?, tensors[0].dtype(), Vec::new());
        tensors[0].reshape(shape)?;
        widened(tensors[0].dense()?, dtype, |values| {
            let is_kept =
                |[left, top, right, bottom]: &[f64; 4]| right - left >= self.least && bottom - top >= self.least;
            kept.extend(values.as_chunks().0.iter().map(is_kept));
        });
        for (tensor, name) in tensors.iter_mut().zip(&self.names) {
            let mut shape = tensor.shape().clone();
            ensure!(
                shape[0] == kept.len(),
                InvalidData,
                "dropEmptyBoxes needs a row for each of the {} boxes, but \"{name}\" is {shape:?}",
                kept.len()
            );
            shape[0] = kept.iter().filter(|&&is_kept| is_kept).count();
            tensor.remake(tensor.dtype(), shape, |source, target| {
                let len = (source.len() / kept.len().max(1)).max(1);
                let rows = source.chunks_exact(len).zip(&kept).filter(|(_, is_kept)| **is_kept);
                target.chunks_exact_mut(len).zip(rows).for_each(|(target, (row, _))| target.copy_from_slice(row));
                Ok(())
            })?;
        }
        Ok(())
    }
}
