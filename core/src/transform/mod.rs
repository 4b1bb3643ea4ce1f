//! The built-in steps, and the stage that applies them to named fields.

mod cast;
mod normalize;

use alloc::{format, string::String, sync::Arc, vec::Vec};

pub use normalize::Normalize;

use crate::{
    Error, Result,
    dataset::{Arrays, Context, Dataset, Layout, RowKernel, Stage},
    ensure, error,
    tensor::{DType, Field, Tensor, Value, shape_of},
};

/// One change to a field.
#[derive(Clone, Debug)]
pub enum Step {
    /// Scales, centres and divides, giving `float32`.
    Normalize(Normalize),
    /// Converts to another type, by the rules of [`Element`](crate::tensor::Element).
    Cast(DType),
}

impl Step {
    /// The kernel that does this step for one input layout, and the layout that it gives.
    fn bind(&self, input: &Layout) -> Result<(Arc<dyn RowKernel>, Layout)> {
        let (kernel, dtype) = match self {
            Self::Normalize(normalize) => (normalize.kernel(input)?, DType::Float32),
            Self::Cast(dtype) => (cast::kernel(input.dtype, *dtype), *dtype),
        };
        Ok((kernel, Layout { dtype, ..input.clone() }))
    }
}

/// Steps applied in turn to each of some fields.
#[derive(Clone, Debug)]
pub struct Transform {
    fields: Vec<String>,
    steps: Vec<Step>,
}

impl Transform {
    /// Refuses no fields, and a field named twice.
    pub fn new(fields: Vec<String>, steps: Vec<Step>) -> Result<Self> {
        ensure!(!fields.is_empty(), InvalidOption, "transform needs the name of at least one field");
        for (at, name) in fields.iter().enumerate() {
            ensure!(!fields[..at].contains(name), InvalidOption, "transform names \"{name}\" twice");
        }
        Ok(Self { fields, steps })
    }
}

fn no_such_field<'a>(name: &str, known: impl Iterator<Item = &'a Arc<str>>) -> Error {
    let known = format!("{:?}", known.collect::<Vec<_>>());
    error!(InvalidOption, "transform names the field \"{name}\", but the fields are {known}")
}

impl Stage for Transform {
    fn apply(&self, fields: &mut Vec<Field>, _context: &mut Context<'_>) -> Result<()> {
        for name in &self.fields {
            let at = fields.iter().position(|field| *field.name == **name);
            let at = at.ok_or_else(|| no_such_field(name, fields.iter().map(|field| &field.name)))?;
            let Field { name, value: Value::Tensor(tensor) } = &mut fields[at] else {
                return Err(error!(InvalidOption, "transform needs numbers, but \"{name}\" holds text"));
            };
            for step in &self.steps {
                let shape = shape_of(tensor.shape().iter().copied())?;
                let (kernel, layout) = step.bind(&Layout { name: name.clone(), dtype: tensor.dtype(), shape })?;
                let mut output = Tensor::zeroed(layout.dtype, &layout.shape)?;
                kernel.apply(tensor.bytes(), output.bytes_mut());
                *tensor = output;
            }
        }
        Ok(())
    }

    fn fuse(&self, arrays: &Arrays) -> Result<Option<Arrays>> {
        let mut fused = arrays.clone();
        for name in &self.fields {
            let known = arrays.columns().iter().map(|column| &column.layout().name);
            let column = fused.column_mut(name).ok_or_else(|| no_such_field(name, known))?;
            for step in &self.steps {
                let (kernel, layout) = step.bind(column.layout())?;
                column.push(kernel, layout);
            }
        }
        Ok(Some(fused))
    }
}

impl Dataset {
    /// Applies `steps` in turn to each of `fields`.
    pub fn transform(&self, fields: &[&str], steps: Vec<Step>) -> Result<Self> {
        self.then(Arc::new(Transform::new(fields.iter().map(|&name| name.into()).collect(), steps)?))
    }
}
