//! What a step sees when it is bound, and the kernels that it gives.

use alloc::{sync::Arc, vec::Vec};

use crate::{
    Result, ensure,
    random::Key,
    schema::{FieldSchema, Role},
    tensor::{LazyTensor, Pointwise, Tensor},
};

/// A step's work on one field.
pub trait Kernel: Send + Sync {
    /// Changes the tensor. `key` names the random stream of this sample and step, which all of the step's fields share.
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, key: Key) -> Result<()>;

    /// Itself, if it does nothing but [`LazyTensor::defer`].
    fn as_pointwise(&self) -> Option<&dyn Pointwise> {
        None
    }
}

impl<P: Pointwise> Kernel for P {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, _: Key) -> Result<()> {
        tensor.defer(self)
    }

    fn as_pointwise(&self) -> Option<&dyn Pointwise> {
        Some(self)
    }
}

/// A step's work that needs several fields at once.
pub trait JointKernel: Send + Sync {
    /// `tensors` are the fields that it changes, and then those that it only reads. `key` is as for a [`Kernel`].
    fn apply<'a>(&'a self, tensors: &mut [&mut LazyTensor<'a>], key: Key) -> Result<()>;
}

/// One listed field of a batch.
pub struct BatchField<'a> {
    /// Of one of its rows. A step sets it to what it gives.
    pub schema: FieldSchema,
    /// All the rows. It is `None` where the step is only asked whether it would take the field.
    pub tensor: Option<&'a mut Tensor>,
}

/// A step's work on a whole batch.
pub trait BatchKernel {
    /// Changes the fields, or refuses them. The dataset names so many `classes`, and `key` names the random stream of this
    /// batch and step.
    fn apply(&self, fields: &mut [BatchField<'_>], classes: usize, key: Key) -> Result<()>;
}

#[derive(Clone)]
pub(super) enum AnyKernel {
    Single(Arc<dyn Kernel>),
    Joint(Arc<dyn JointKernel>),
}

/// One of the fields that a transform lists.
pub struct Listed {
    /// As the steps before have left it. A step sets it to what it gives.
    pub schema: FieldSchema,
    /// Decided before the transform's first step, so that a `cast` within it does not turn a mask into an image.
    pub role: Role,
    /// Whether it held integers before that first step.
    was_integer: bool,
}

impl Listed {
    pub(super) fn new(schema: FieldSchema) -> Self {
        Self { role: schema.role(), was_integer: !schema.dtype.is_float(), schema }
    }

    pub(super) fn has_coordinates(&self) -> bool {
        matches!(self.role, Role::Boxes | Role::Points)
    }

    pub(super) fn has_pixels(&self) -> bool {
        matches!(self.schema.shape.len(), 2 | 3) && !self.has_coordinates()
    }

    /// Whether nothing tells if its values are intensities or labels, given that it has so many `channels`.
    pub fn may_hold_labels(&self, channels: usize) -> bool {
        self.role == Role::Values && self.was_integer && channels == 1
    }
}

/// A kernel, and the listed fields that it gets.
pub(super) struct Bound {
    pub kernel: AnyKernel,
    pub changes: Vec<usize>,
    pub reads: Vec<usize>,
}

/// One step being bound. Its kernels run in the order in which it gives them.
pub struct Binding<'a> {
    /// The fields that the transform lists.
    pub fields: &'a mut [Listed],
    pub(super) name: &'static str,
    pub(super) kernels: Vec<Bound>,
}

/// Gives a field its kernel, if it needs one, and sets its schema.
type BindField<'a> = &'a mut dyn FnMut(&mut Listed) -> Result<Option<Arc<dyn Kernel>>>;

impl Binding<'_> {
    /// The step's name, for errors.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Binds each field on its own. An error is given the field's name.
    pub fn each(&mut self, bind: BindField<'_>) -> Result<()> {
        for (at, field) in self.fields.iter_mut().enumerate() {
            let kernel = bind(field).map_err(|error| error.within(format_args!("\"{}\"", field.schema.name)))?;
            let bound =
                |kernel| Bound { kernel: AnyKernel::Single(kernel), changes: Vec::from([at]), reads: Vec::new() };
            self.kernels.extend(kernel.map(bound));
        }
        Ok(())
    }

    /// As [`each`](Self::each), for a step that changes intensities or colours. It passes over masks, boxes and points,
    /// except for a field that is listed alone.
    pub fn each_intensity(&mut self, bind: BindField<'_>) -> Result<()> {
        let is_alone = self.fields.len() == 1;
        let is_spared = |field: &Listed| !is_alone && matches!(field.role, Role::Mask | Role::Boxes | Role::Points);
        ensure!(
            !self.fields.iter().all(is_spared),
            InvalidOption,
            [with_roles],
            "{} would change none of its fields, since they count as masks, boxes or points: see {with_roles}",
            self.name
        );
        self.each(&mut |field| if is_spared(field) { Ok(None) } else { bind(field) })
    }

    /// Adds a kernel that `changes` some fields and `reads` others. One that changes none is a check, and is left out
    /// once any of its fields is no longer selected.
    pub fn joint(&mut self, changes: &[usize], reads: &[usize], kernel: Arc<dyn JointKernel>) {
        self.kernels.push(Bound { kernel: AnyKernel::Joint(kernel), changes: changes.into(), reads: reads.into() });
    }
}
