//! What a built-in step is, and how a list of steps is bound to a sample's fields and evaluated.
//!
//! ```text
//! Step (options) ─in a Chain─▶ bound to a schema ─▶ Program (kernels, in groups of fields) ─for each row─▶ fields
//! ```

mod binder;
mod binding;
mod chain;
mod link;
mod program;

use alloc::sync::Arc;

pub use binding::{BatchField, BatchKernel, Binding, JointKernel, Kernel, Listed};
pub(crate) use chain::Chain;
pub(crate) use link::Link;
pub(crate) use program::{Computed, FieldError, Group, GroupResult, Program};

use crate::{
    Result,
    definition::{Definition, Json, Spec},
};

/// The type of the elements that a step gives, for the hosts' type declarations.
#[derive(Clone, Copy)]
pub enum ResultType {
    /// The one that it is given.
    Same,
    /// Always `float32`.
    Float32,
    /// The one that it is given, or `float32` where it blends values.
    SameOrFloat32,
    /// Always `int32`.
    Int32,
    /// The one that its first option names.
    Chosen,
}

/// What a step's file says about it, beside its options.
pub trait StepDefinition: Definition + Send + Sync + 'static {
    /// Whether it draws random numbers, so that ranks must agree on a seed.
    const IS_RANDOM: bool = false;
    /// Whether it takes far longer than copying its input and its output does, so that it is worth another thread.
    const IS_HEAVY: bool = false;
    /// Whether it may be given a field of text, which it then gets as bytes.
    const TAKES_TEXT: bool = false;
    /// Whether it gets the fields of one axis, such as labels, that are listed beside a picture and its boxes.
    const TAKES_BOX_VALUES: bool = false;
    /// Whether JavaScript may give its first option as an argument before the others, though that is not required.
    const HAS_LEADING_OPTION: bool = false;

    /// The type that it gives to a field that it changes.
    const RESULT_TYPE: ResultType = ResultType::Same;

    /// Refuses options that are out of range, whatever the data.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Gives the fields their kernels and their new schemas, or refuses them. It sees all the fields that are listed.
    fn bind(&self, binding: &mut Binding<'_>) -> Result<()>;

    /// Its work, if it takes whole batches. It then refuses to be [bound](Self::bind) to samples.
    fn batch_kernel(&self) -> Option<&dyn BatchKernel> {
        None
    }

    /// The memory that it needs for each of a field's values, beside its input and its output.
    fn scratch_bytes(&self) -> u64 {
        0
    }
}

/// A [`StepDefinition`] whose type is forgotten.
pub(crate) trait AnyStep: core::any::Any + Send + Sync {
    fn spec(&self) -> &'static Spec;
    fn options(&self) -> Json;
    fn is_random(&self) -> bool;
    fn is_heavy(&self) -> bool;
    fn takes_text(&self) -> bool;
    fn takes_box_values(&self) -> bool;
    fn check(&self) -> Result<()>;
    fn bind(&self, binding: &mut Binding<'_>) -> Result<()>;
    fn batch_kernel(&self) -> Option<&dyn BatchKernel>;
    #[cfg(feature = "volume")]
    fn result_type(&self) -> ResultType;
    #[cfg(feature = "volume")]
    fn scratch_bytes(&self) -> u64;
}

impl<S: StepDefinition> AnyStep for S {
    fn spec(&self) -> &'static Spec {
        S::SPEC
    }

    fn options(&self) -> Json {
        self.write()
    }

    fn is_random(&self) -> bool {
        S::IS_RANDOM
    }

    fn is_heavy(&self) -> bool {
        S::IS_HEAVY
    }

    fn takes_box_values(&self) -> bool {
        S::TAKES_BOX_VALUES
    }

    fn takes_text(&self) -> bool {
        S::TAKES_TEXT
    }

    fn check(&self) -> Result<()> {
        StepDefinition::check(self)
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        StepDefinition::bind(self, binding)
    }

    fn batch_kernel(&self) -> Option<&dyn BatchKernel> {
        StepDefinition::batch_kernel(self)
    }

    #[cfg(feature = "volume")]
    fn result_type(&self) -> ResultType {
        S::RESULT_TYPE
    }

    #[cfg(feature = "volume")]
    fn scratch_bytes(&self) -> u64 {
        StepDefinition::scratch_bytes(self)
    }
}

/// Any step with its options. Make one with `.into()`.
#[derive(Clone)]
pub struct Step(pub(crate) Arc<dyn AnyStep>);

impl<S: StepDefinition> From<S> for Step {
    fn from(step: S) -> Self {
        Self(Arc::new(step))
    }
}

impl Step {
    /// Refuses options that are out of range, whatever the data.
    pub fn checked(self) -> Result<Self> {
        self.0.check().map(|()| self)
    }

    /// Whether it is an `S`.
    pub fn is<S: StepDefinition>(&self) -> bool {
        self.options_as::<S>().is_some()
    }

    /// Its options, if it is an `S`.
    pub fn options_as<S: StepDefinition>(&self) -> Option<&S> {
        (&*self.0 as &dyn core::any::Any).downcast_ref()
    }

    /// Its name and its options, as a pipeline has them.
    pub fn to_json(&self) -> Json {
        Json::named(self.0.spec().name, self.0.options())
    }
}

/// The line for the step `$type` in a list of steps.
#[cfg(any(feature = "transform", feature = "pipeline"))]
macro_rules! step_entry {
    ($type:ty) => {
        $crate::definition::Entry {
            spec: <$type as $crate::definition::Definition>::SPEC,
            read: |given| <$type as $crate::definition::Definition>::from_given(given).map($crate::step::Step::from),
        }
    };
}
#[cfg(any(feature = "transform", feature = "pipeline"))]
pub(crate) use step_entry;
