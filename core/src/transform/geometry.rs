//! What the geometric steps share: each moves all of its fields together, and each of those by its role.

use alloc::{sync::Arc, vec::Vec};
use core::ops::Range;

use super::{frame::Frame, resample};
use crate::{
    Result,
    definition::choice,
    ensure, error,
    random::Key,
    schema::{FieldSchema, Role, VARIES},
    step::{Binding, JointKernel, Kernel, Listed},
    tensor::{DType, LazyTensor, widened},
};

/// The longest side that a step may give.
const MAX_SIDE: usize = 1 << 16;

/// How new pixels are made from old ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    /// Nearest for a mask, and bilinear for an image.
    ByRole,
    /// With antialiasing, as in Pillow and torchvision.
    Bilinear,
    /// The pixel under each new one's centre.
    Nearest,
}

choice!(Interpolation { ByRole: "byRole", Bilinear: "bilinear", Nearest: "nearest" });

pub(super) fn check_sides(step: &str, sides: &[usize]) -> Result<()> {
    let are_valid = sides.iter().all(|side| (1..=MAX_SIDE).contains(side));
    ensure!(are_valid, InvalidOption, "{step} takes sides from 1 to {MAX_SIDE}, not {sides:?}");
    Ok(())
}

/// What becomes of one sample's pictures. Each pair is the height's and then the width's.
pub(super) struct Plan {
    /// The part that is kept. What lies outside the picture is zero.
    pub start: [isize; 2],
    pub part: [usize; 2],
    /// What the part is then resized to.
    pub size: [usize; 2],
    /// Whether it is then reversed. Only coordinates go by this, since a flip of pixels takes any axis.
    pub flips: [bool; 2],
}

impl Plan {
    pub fn crop(start: [isize; 2], part: [usize; 2]) -> Self {
        Self { start, part, size: part, flips: [false; 2] }
    }
}

/// A geometric step's rule.
pub(super) trait Movement: Send + Sync {
    /// The plan for pictures of the size `whole`. All fields draw from the same `key`, and so get the same plan.
    fn plan(&self, whole: [usize; 2], key: Key) -> Result<Plan>;

    /// The size that such pictures get. Any side may be [`VARIES`].
    fn size(&self, whole: [usize; 2]) -> [usize; 2];
}

/// Binds a step that crops or resizes. `interpolation` is `None` for one that never resizes.
pub(super) fn bind(
    binding: &mut Binding<'_>,
    movement: Arc<dyn Movement>,
    interpolation: Option<Interpolation>,
) -> Result<()> {
    let (step, is_alone) = (binding.name(), binding.fields.len() == 1);
    tie_together(binding, &movement)?;
    binding.each(&mut |field| {
        if are_coordinates(field.role) {
            return Ok(None);
        }
        let frame = Frame::of(&field.schema, step)?;
        let is_by_role = interpolation == Some(Interpolation::ByRole);
        let may_hold_labels = field.may_hold_labels(frame.channels(&field.schema.shape));
        let Listed { schema, role, .. } = field;
        ensure!(
            !(is_by_role && may_hold_labels) || is_alone,
            InvalidOption,
            [with_roles],
            "one channel of integers may be an image, whose pixels {step} blends, or a mask, whose labels it must \
             keep: say which with {with_roles}"
        );
        let is_nearest = interpolation == Some(Interpolation::Nearest) || (is_by_role && *role == Role::Mask);
        schema.shape = frame.resized(&schema.shape, movement.size(frame.size(&schema.shape)));
        // A crop may leave a side so short that the shape no longer shows where the channels are.
        schema.known_channel_axis = (schema.shape.len() == 3).then_some(2 - 2 * frame.rows);
        Ok(Some(Arc::new(MovePicture { movement: movement.clone(), frame, is_nearest })))
    })
}

pub(super) fn are_coordinates(role: Role) -> bool {
    matches!(role, Role::Boxes | Role::Points)
}

/// The axes that are not channels.
pub(super) fn spatial_axes(field: &FieldSchema) -> Range<usize> {
    match Frame::of(field, "") {
        Ok(Frame { rows }) => rows..rows + 2,
        Err(_) => usize::from(field.shape.len() == 4)..field.shape.len(),
    }
}

/// Sees that the listed pictures or volumes are of one size, and moves the boxes and points that lie in them. It must
/// come before the step's other kernels, since it goes by the pictures as they were.
pub(super) fn tie_together(binding: &mut Binding<'_>, movement: &Arc<dyn Movement>) -> Result<()> {
    let (step, fields) = (binding.name(), &*binding.fields);
    let (coordinates, pictures): (Vec<_>, Vec<_>) = (0..fields.len()).partition(|&at| are_coordinates(fields[at].role));
    let schemas: Vec<_> = fields.iter().map(|field| field.schema.clone()).collect();
    for &other in pictures.iter().skip(1) {
        let pair = [pictures[0], other];
        if let Some(sound) = pair.into_iter().find(|&at| binding.fields[at].role == Role::Audio) {
            return Err(error!(
                InvalidOption,
                "{step} cannot move the sound \"{}\" with other fields", schemas[sound].name
            ));
        }
        let check = SameSize { step, fields: pair.map(|at| (schemas[at].name.clone(), spatial_axes(&schemas[at]))) };
        let shapes = pair.map(|at| &schemas[at].shape[..]);
        match shapes.iter().any(|shape| shape.contains(&VARIES)) {
            true => binding.joint(&[], &pair, Arc::new(check)),
            false => check.compare(shapes)?,
        }
    }
    for at in coordinates {
        let picture = pictures.first().and_then(|&picture| Some((picture, Frame::of(&schemas[picture], step).ok()?)));
        let Some((picture, frame)) = picture else {
            return Err(error!(
                InvalidOption,
                [with_roles],
                "\"{}\" holds coordinates, which {step} can move only if their image is listed too. If it holds \
                 something else, see {with_roles}",
                schemas[at].name
            ));
        };
        let are_boxes = binding.fields[at].role == Role::Boxes;
        binding.fields[at].schema.dtype = DType::Float32;
        binding.joint(&[at], &[picture], Arc::new(MoveCoordinates { movement: movement.clone(), frame, are_boxes }));
    }
    Ok(())
}

struct SameSize {
    step: &'static str,
    /// Each one's name and spatial axes.
    fields: [(Arc<str>, Range<usize>); 2],
}

impl SameSize {
    fn compare(&self, shapes: [&[usize]; 2]) -> Result<()> {
        let [(first, size), (other, other_size)] =
            [0, 1].map(|at| (&self.fields[at].0, &shapes[at][self.fields[at].1.clone()]));
        ensure!(
            size == other_size,
            InvalidData,
            [with_roles],
            "{} moves its fields together, so they must be of one size, but \"{first}\" is {size:?} and \"{other}\" is \
             {other_size:?} (if one holds no pixels, see {with_roles})",
            self.step
        );
        Ok(())
    }
}

impl JointKernel for SameSize {
    fn apply<'a>(&'a self, tensors: &mut [&mut LazyTensor<'a>], _: Key) -> Result<()> {
        self.compare([tensors[0].shape(), tensors[1].shape()])
    }
}

struct MovePicture {
    movement: Arc<dyn Movement>,
    frame: Frame,
    is_nearest: bool,
}

impl Kernel for MovePicture {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, key: Key) -> Result<()> {
        let Plan { start, part, size, .. } = self.movement.plan(self.frame.size(tensor.shape()), key)?;
        crop(tensor, self.frame, start, part)?;
        if size == part {
            return Ok(());
        }
        ensure!(!tensor.shape().contains(&0), InvalidData, "an image of {:?} has nothing to resize", tensor.shape());
        let resample = if self.is_nearest { resample::nearest } else { resample::bilinear };
        self.frame.with_channels_last(tensor, |tensor| resample(tensor, size))
    }
}

/// Keeps `size` from `start` on. That moves no byte, unless it reaches outside the image, where it is zero.
fn crop(tensor: &mut LazyTensor<'_>, frame: Frame, start: [isize; 2], size: [usize; 2]) -> Result<()> {
    let whole = frame.size(tensor.shape());
    let edge = |axis: usize, place: isize| place.clamp(0, whole[axis] as isize) as usize;
    let kept = [0, 1].map(|axis| edge(axis, start[axis])..edge(axis, start[axis] + size[axis] as isize));
    for (axis, kept) in kept.iter().enumerate() {
        tensor.along(frame.rows + axis)?.narrow(frame.rows + axis, kept.start, kept.len());
    }
    if frame.size(tensor.shape()) == size {
        return Ok(());
    }
    let [top, left] = start.map(|start| start.min(0).unsigned_abs());
    frame.with_channels_last(tensor, |tensor| {
        tensor.replace(tensor.dtype(), Frame { rows: 0 }.resized(tensor.shape(), size), |source, view, target| {
            let pixel = target.len() / (size[0] * size[1]);
            target.fill(0);
            for row in (0..kept[0].len()).filter(|_| view.bytes() > 0) {
                view.at(row)
                    .copy(source, &mut target[((top + row) * size[1] + left) * pixel..][..kept[1].len() * pixel]);
            }
            Ok(())
        })
    })
}

/// As in torchvision, a box lies on the edges of pixels and is clipped to the picture, while a point is a pixel's own
/// column and row, and may leave the picture.
struct MoveCoordinates {
    movement: Arc<dyn Movement>,
    frame: Frame,
    are_boxes: bool,
}

impl JointKernel for MoveCoordinates {
    fn apply<'a>(&'a self, tensors: &mut [&mut LazyTensor<'a>], key: Key) -> Result<()> {
        let Plan { start, part, size, flips } = self.movement.plan(self.frame.size(tensors[1].shape()), key)?;
        let moved = |value: f64, axis: usize| {
            let side = size[axis] as f64;
            let value = (value - start[axis] as f64) * (side / part[axis] as f64);
            match (self.are_boxes, flips[axis]) {
                (true, true) => side - value.clamp(0.0, side),
                (true, false) => value.clamp(0.0, side),
                (false, true) => side - 1.0 - value,
                (false, false) => value,
            }
        };
        let (dtype, shape) = (tensors[0].dtype(), tensors[0].shape().clone());
        tensors[0].remake(DType::Float32, shape, |source, target| {
            let (target, mut at) = (bytemuck::cast_slice_mut::<_, f32>(target), 0);
            widened(source, dtype, |values| {
                for &value in values {
                    // x comes first, and lies along the width. A flip makes a box's left its right.
                    let axis = 1 - at % 2;
                    target[if self.are_boxes && flips[axis] { at ^ 2 } else { at }] = moved(value, axis) as f32;
                    at += 1;
                }
            });
            Ok(())
        })
    }
}
