//! The built-in steps, and the stage that applies them to named fields.

mod cast;
mod normalize;
mod one_hot;
mod reshape;

use alloc::{format, string::String, sync::Arc, vec::Vec};

pub use normalize::Normalize;

use crate::{
    Result,
    dataset::{Cell, Context, Dataset, Kernel, Layout, Stage, Table, no_such_field},
    ensure,
    tensor::{DType, Field, Shape, View},
};

/// One change to a field.
#[derive(Clone, Debug)]
pub enum Step {
    /// Scales, centres and divides, giving `float32`.
    Normalize(Normalize),
    /// Converts to another type, by the rules of [`Element`](crate::tensor::Element).
    Cast(DType),
    /// Gives a sample another shape. One axis may be -1, for whatever is left.
    Reshape(Vec<i64>),
    /// Turns each label into `float32` zeros with a one in its place, along a new last axis of this length.
    OneHot(usize),
}

/// A step's kernel for one input, and the type and shape that it gives.
type Bound = (Arc<dyn Kernel>, DType, Shape);

/// Each step's kernel and output, for one field.
type Chain = Vec<(Arc<dyn Kernel>, Layout)>;

impl Step {
    fn bind(&self, input: &Layout) -> Result<(Arc<dyn Kernel>, Layout)> {
        ensure!(!input.is_text, InvalidOption, "transform needs numbers, but \"{}\" holds text", input.name);
        let bound = match self {
            Self::Normalize(normalize) => normalize.bind(input),
            Self::Cast(dtype) => Ok(cast::bind(input, *dtype)),
            Self::Reshape(shape) => reshape::bind(input, shape),
            Self::OneHot(classes) => one_hot::bind(input, *classes),
        };
        let (kernel, dtype, shape) =
            bound.map_err(|error| error.reworded(|message| format!("\"{}\": {message}", input.name)))?;
        Ok((kernel, Layout::new(input.name.clone(), dtype, shape)))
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

    /// `inputs` are the layouts of its fields.
    fn bind(&self, inputs: &[Layout]) -> Result<Vec<Chain>> {
        let chain = |input: &Layout| {
            let mut chain = Chain::new();
            for step in &self.steps {
                chain.push(step.bind(chain.last().map_or(input, |(_, layout)| layout))?);
            }
            Ok(chain)
        };
        inputs.iter().map(chain).collect()
    }
}

impl Stage for Transform {
    fn apply(&self, fields: &mut Vec<Field>, context: &mut Context<'_>) -> Result<()> {
        let place = |name: &String| {
            let found = fields.iter().position(|field| *field.name == **name);
            found.ok_or_else(|| no_such_field(name, fields.iter().map(|field| &field.name)))
        };
        let places = self.fields.iter().map(place).collect::<Result<Vec<_>>>()?;
        let chains = self.bind(&places.iter().map(|&at| Layout::of(&fields[at])).collect::<Vec<_>>())?;
        let (mut cell, mut outputs) = (Cell::default(), Vec::new());
        for (&at, chain) in places.iter().zip(&chains) {
            let Some(tensor) = fields[at].tensor() else { continue };
            cell.load(tensor.bytes(), View::dense(tensor.dtype(), tensor.shape().iter().copied().collect()))?;
            chain.iter().try_for_each(|(kernel, _)| kernel.apply(&mut cell, context.random.key()))?;
            outputs.push((at, Field::new(fields[at].name.clone(), cell.to_tensor()?)));
        }
        outputs.into_iter().for_each(|(at, field)| fields[at] = field);
        Ok(())
    }

    fn fuse(&self, table: &Table, place: u32) -> Result<Option<Table>> {
        let mut fused = table.clone();
        let inputs = self.fields.iter().map(|name| Ok(fused.column_mut(name)?.layout().clone()));
        let chains = self.bind(&inputs.collect::<Result<Vec<_>>>()?)?;
        for (name, chain) in self.fields.iter().zip(chains) {
            let column = fused.column_mut(name)?;
            chain.into_iter().for_each(|(kernel, layout)| column.push(place, kernel, layout));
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
