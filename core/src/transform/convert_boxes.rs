//! Turns boxes of other conventions into the corners that every other step takes.

use alloc::sync::Arc;

use super::coordinates;
use crate::{
    Result,
    definition::{choice, definition},
    ensure,
    random::Key,
    schema::{FieldSchema, Role},
    step::{Binding, JointKernel, StepDefinition},
    tensor::LazyTensor,
};

/// What a box's four numbers are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoxFormat {
    /// Left, top, width and height.
    Xywh,
    /// The centre, the width and the height.
    Cxcywh,
}

choice!(BoxFormat { Xywh: "xywh", Cxcywh: "cxcywh" });

definition! {
    /// Turns boxes that have a width and a height into left, top, right and bottom, as `float32`. Use it before any step that
    /// moves them. It leaves the other listed fields.
    pub struct ConvertBoxes as "convertBoxes" (
        /// `"xywh"` where a box begins with its left and its top, as in COCO, or `"cxcywh"` where it begins with its centre.
        from: BoxFormat,
    ) {}
}

impl StepDefinition for ConvertBoxes {
    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        ensure!(
            binding.fields.iter().any(|field| field.role == Role::Boxes),
            InvalidOption,
            [with_roles],
            "convertBoxes needs a field of boxes, but has none: see {with_roles}"
        );
        for at in 0..binding.fields.len() {
            if binding.fields[at].role == Role::Boxes {
                let schema = coordinates::as_floats(&mut binding.fields[at].schema, Role::Boxes);
                binding.joint(&[at], &[], Arc::new(Conversion { from: self.from, schema }));
            }
        }
        Ok(())
    }
}

struct Conversion {
    from: BoxFormat,
    schema: FieldSchema,
}

impl JointKernel for Conversion {
    fn apply<'a>(&'a self, tensors: &mut [&mut LazyTensor<'a>], _: Key) -> Result<()> {
        let share_before = if self.from == BoxFormat::Cxcywh { 0.5 } else { 0.0 };
        coordinates::rewrite(tensors[0], &self.schema, Role::Boxes, &|[[x, y], [width, height]]| {
            let (left, top) = (x - share_before * width, y - share_before * height);
            Ok([[left, top], [left + width, top + height]])
        })
    }
}
