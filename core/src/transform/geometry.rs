//! What the geometric steps share: each moves all of its fields together, and each of those by its role.

use alloc::{sync::Arc, vec::Vec};
use core::ops::Range;

use super::{coordinates, cropping::crop, filtering, frame::Frame, warp::Warp, weights::Filter};
use crate::{
    Result,
    definition::choice,
    ensure, error,
    random::Key,
    schema::{FieldSchema, Role, VARIES},
    step::{Binding, JointKernel, Kernel, Listed},
    tensor::LazyTensor,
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
    /// Nearest for a mask, and for an image Pillow's cubic filter, with antialiasing.
    Bicubic,
}

choice!(Interpolation { ByRole: "byRole", Bilinear: "bilinear", Nearest: "nearest", Bicubic: "bicubic" });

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
    /// What it is then padded with: the pixels before it, and those after.
    pub margins: [[usize; 2]; 2],
    /// These come last. Only coordinates go by them, since a step that warps has a kernel of its own.
    pub warps: Vec<Warp>,
}

impl Plan {
    pub fn crop(start: [isize; 2], part: [usize; 2]) -> Self {
        Self { start, part, size: part, flips: [false; 2], margins: [[0; 2]; 2], warps: Vec::new() }
    }
}

/// A geometric step's rule.
pub(super) trait Movement: Send + Sync {
    /// The plan for pictures of the size `whole`. All fields draw from the same `key`, and so get the same plan.
    fn plan(&self, whole: [usize; 2], key: Key) -> Result<Plan>;

    /// The size that such pictures get. Any side may be [`VARIES`].
    fn size(&self, whole: [usize; 2]) -> [usize; 2] {
        whole
    }

    fn allows_scaled_decoding(&self) -> bool {
        false
    }

    /// What the margins of a picture with this `role` are filled with.
    fn fill(&self, _role: Role) -> &[f64] {
        &[0.0]
    }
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
        let is_by_role = matches!(interpolation, Some(Interpolation::ByRole | Interpolation::Bicubic));
        if is_by_role && !is_alone {
            refuse_doubtful(field, frame.channels(&field.schema.shape), step)?;
        }
        let Listed { schema, role, .. } = field;
        let filter = match interpolation {
            _ if is_by_role && *role == Role::Mask => None,
            Some(Interpolation::Nearest) => None,
            Some(Interpolation::Bicubic) => Some(Filter::Cubic),
            _ => Some(Filter::Triangle),
        };
        schema.shape = frame.resized(&schema.shape, movement.size(frame.size(&schema.shape)));
        // A crop may leave a side so short that the shape no longer shows where the channels are.
        schema.known_channel_axis = (schema.shape.len() == 3).then_some(2 - 2 * frame.rows);
        Ok(Some(Arc::new(MovePicture { movement: movement.clone(), frame, role: *role, filter })))
    })
}

/// Refuses a field of so many `channels` that may hold labels, which `step` would blend.
pub(super) fn refuse_doubtful(field: &Listed, channels: usize, step: &str) -> Result<()> {
    ensure!(
        !field.may_hold_labels(channels),
        InvalidOption,
        [with_roles],
        "one channel of integers may be an image, whose pixels {step} blends, or a mask, whose labels it must keep: say which \
         with {with_roles}"
    );
    Ok(())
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
    check_sizes(binding)?;
    coordinates::bind(binding, movement)
}

/// Sees that the listed pictures or volumes are of one size.
pub(super) fn check_sizes(binding: &mut Binding<'_>) -> Result<()> {
    let (step, fields) = (binding.name(), &*binding.fields);
    let pictures: Vec<_> = (0..fields.len()).filter(|&at| !are_coordinates(fields[at].role)).collect();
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
    role: Role,
    /// `None` for nearest neighbour.
    filter: Option<Filter>,
}

impl Kernel for MovePicture {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, key: Key) -> Result<()> {
        let Plan { start, part, size, margins: [before, after], .. } =
            self.movement.plan(self.frame.size(tensor.shape()), key)?;
        self.frame.with_channels_last(tensor, |tensor| {
            crop(tensor, 0, (&start, &part), &[0.0])?;
            if tensor.shape().get(2) == Some(&0) {
                tensor.remake(tensor.dtype(), [size[0], size[1], 0].into(), |_, _| Ok(()))?;
            } else if size != part {
                ensure!(
                    !tensor.shape().contains(&0),
                    InvalidData,
                    "an image of {:?} has nothing to resize",
                    tensor.shape()
                );
                match self.filter {
                    Some(filter) => {
                        filtering::antialiased(tensor, size, filter, self.movement.allows_scaled_decoding())?
                    }
                    None => filtering::nearest(tensor, size)?,
                }
            }
            if [before, after] == [[0; 2]; 2] {
                return Ok(());
            }
            let padded = [0, 1].map(|axis| before[axis] + size[axis] + after[axis]);
            crop(tensor, 0, (&before.map(|len| -(len as isize)), &padded), self.movement.fill(self.role))
        })
    }
}
