//! Moves boxes and points with their picture.
//!
//! As in torchvision, a box lies on the edges of pixels, while a point is a pixel's own column and row.

use alloc::sync::Arc;

use super::{
    frame::Frame,
    geometry::{Movement, Plan, are_coordinates},
};
use crate::{
    Result, ensure, error,
    random::Key,
    schema::{
        FieldSchema, Role, VARIES,
        space::{self, Affine},
    },
    step::{Binding, JointKernel},
    tensor::{DType, Element, LazyTensor, Shape, widened},
};

/// The numbers in one box or point.
fn width_of(role: Role) -> usize {
    if role == Role::Boxes { 4 } else { 2 }
}

/// Makes the shape of boxes or points show the length of their rows, which a list of lists or an empty list does not.
pub(super) fn settle_shape(schema: &mut FieldSchema, role: Role) {
    match schema.shape[..] {
        [0] => schema.shape = [0, width_of(role)].into(),
        [_, .., ref mut last] => *last = width_of(role),
        _ => {}
    }
}

/// The shape that the boxes or points in `tensor` have, whose field is `settled`.
pub(super) fn shape_of(tensor: &LazyTensor<'_>, settled: &FieldSchema, role: Role) -> Result<Shape> {
    let (shape, width) = (tensor.shape(), width_of(role));
    if shape.contains(&0) {
        let known = |(at, &len): (usize, &usize)| if len == VARIES { shape[at] } else { len };
        return Ok(settled.shape.iter().enumerate().map(known).collect());
    }
    ensure!(
        shape.last() == Some(&width),
        InvalidData,
        "\"{}\" is {shape:?}, but each of its {} needs {width} numbers",
        settled.name,
        role.name()
    );
    Ok(shape.clone())
}

/// Sets `schema` to what [`rewrite`] gives, and returns a copy for that.
pub(super) fn as_floats(schema: &mut FieldSchema, role: Role) -> FieldSchema {
    schema.dtype = DType::Float32;
    settle_shape(schema, role);
    schema.clone()
}

/// Puts what `change` makes of each box or point in its place.
pub(super) fn rewrite(
    tensor: &mut LazyTensor<'_>,
    settled: &FieldSchema,
    role: Role,
    change: &dyn Fn(Extent) -> Result<Extent>,
) -> Result<()> {
    let (dtype, width, shape) = (tensor.dtype(), width_of(role), shape_of(tensor, settled, role)?);
    tensor.remake(DType::Float32, shape, |source, target| {
        let (mut targets, mut outcome) = (bytemuck::cast_slice_mut::<_, f32>(target).chunks_exact_mut(width), Ok(()));
        widened(source, dtype, |values| {
            for (row, target) in values.chunks_exact(width).zip(&mut targets) {
                match change([[row[0], row[1]], [row[width - 2], row[width - 1]]]) {
                    Ok(extent) => target
                        .iter_mut()
                        .zip(extent.as_flattened())
                        .for_each(|(target, &value)| *target = Element::from_f64(value)),
                    Err(error) => outcome = Err(error),
                }
            }
        });
        outcome
    })
}

/// Gives each listed field of boxes or points its kernel.
pub(super) fn bind(binding: &mut Binding<'_>, movement: &Arc<dyn Movement>) -> Result<()> {
    let (step, first) = (binding.name(), binding.fields.iter().position(|field| !are_coordinates(field.role)));
    let picture = first.and_then(|at| Some((at, Frame::of(&binding.fields[at].schema, step).ok()?)));
    for at in 0..binding.fields.len() {
        let (role, schema) = (binding.fields[at].role, &mut binding.fields[at].schema);
        if !are_coordinates(role) {
            continue;
        }
        let Some((picture, frame)) = picture else {
            return Err(error!(
                InvalidOption,
                [with_roles],
                "\"{}\" holds coordinates, which {step} can move only if their image is listed too. If it holds \
                 something else, see {with_roles}",
                schema.name
            ));
        };
        let kernel = Move { movement: movement.clone(), frame, role, schema: as_floats(schema, role) };
        binding.joint(&[at], &[picture], Arc::new(kernel));
    }
    Ok(())
}

struct Move {
    movement: Arc<dyn Movement>,
    frame: Frame,
    role: Role,
    schema: FieldSchema,
}

/// A box's least and most x and y. A point has the same for both.
type Extent = [[f64; 2]; 2];

impl Move {
    /// Keeps `extent` within a picture of `size`. NaN stays what it is.
    fn clip(&self, extent: Extent, size: [usize; 2]) -> Extent {
        let last = |axis: usize| (size[1 - axis] as f64 - f64::from(self.role == Role::Points)).max(0.0);
        extent.map(|corner| [0, 1].map(|axis| corner[axis].clamp(0.0, last(axis))))
    }

    fn moved(&self, extent: Extent, Plan { start, part, size, flips, margins, .. }: &Plan) -> Extent {
        let scaled = |value: f64, axis: usize| (value - start[axis] as f64) * (size[axis] as f64 / part[axis] as f64);
        let mut extent = self.clip(extent.map(|[x, y]| [scaled(x, 1), scaled(y, 0)]), *size);
        for (place, axis) in [(0, 1), (1, 0)] {
            let (end, margin) = (size[axis] as f64 - f64::from(self.role == Role::Points), margins[0][axis] as f64);
            let [least, most] = extent.map(|corner| corner[place]);
            [extent[0][place], extent[1][place]] =
                if flips[axis] { [end - most, end - least] } else { [least, most] }.map(|own| own + margin);
        }
        extent
    }
}

/// The box around the four corners of `extent`, once `affine` has moved them.
fn around(extent: Extent, affine: &Affine) -> Extent {
    let corners = [0, 1, 2, 3].map(|at| space::moved(affine, [0.0, extent[at / 2][1], extent[at % 2][0]]));
    // A box that has been cut away must not gain an area by being turned.
    let is_empty = (0..2).any(|axis| extent[0][axis] == extent[1][axis]);
    let corners = if is_empty { &corners[..1] } else { &corners };
    [f64::min, f64::max].map(|pick| [2, 1].map(|axis| corners.iter().map(|corner| corner[axis]).fold(f64::NAN, pick)))
}

impl JointKernel for Move {
    fn apply<'a>(&'a self, tensors: &mut [&mut LazyTensor<'a>], key: Key) -> Result<()> {
        let plan = self.movement.plan(self.frame.size(tensors[1].shape()), key)?;
        rewrite(tensors[0], &self.schema, self.role, &|stored @ [[left, top], [right, bottom]]| {
            // Nearly every dataset whose boxes have a width and a height shows it in this way within a few samples.
            let is_inverted = right < left || bottom < top;
            ensure!(
                !is_inverted,
                InvalidData,
                [convert_boxes],
                "\"{}\" has the box {:?}, which cannot be left, top, right and bottom. If its last two numbers are a \
                 width and a height, use {convert_boxes} first",
                self.schema.name,
                [left, top, right, bottom].map(|edge| edge as f32)
            );
            Ok(plan.warps.iter().fold(self.moved(stored, &plan), |extent, warp| {
                self.clip(around(extent, &warp.forward(plan.size)), plan.size)
            }))
        })
    }
}
