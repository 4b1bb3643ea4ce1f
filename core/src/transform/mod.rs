//! The built-in steps, and the stage that applies them to named fields.

mod cast;
mod color;
mod frame;
mod geometry;
mod intensity;
mod normalize;
mod one_hot;
mod resample;
mod reshape;
mod resize;

use alloc::{format, string::String, sync::Arc, vec::Vec};

pub use color::ColorJitter;
pub use intensity::Intensity;
#[cfg(feature = "volume")]
pub(crate) use intensity::widened;
pub use normalize::Normalize;
pub use resize::{Interpolation, Resize};
use serde::{Deserialize, Serialize};

use crate::{
    Result,
    dataset::{Cell, Context, Dataset, Kernel, Layout, Stage, Table, no_such_field},
    ensure,
    random::Key,
    tensor::{DType, Field, Shape, View},
};

/// One change to a field.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    /// Scales, centres and divides, giving `float32`.
    Normalize(Normalize),
    /// Converts to another type, by the rules of [`Element`](crate::tensor::Element).
    Cast(DType),
    /// Gives a sample another shape. One axis may be -1, for whatever is left.
    Reshape(Vec<i64>),
    /// Turns each label into `float32` zeros with a one in its place, along a new last axis of this length.
    OneHot(usize),
    /// Gives an image, or a random part of it, another size.
    Resize(Resize, Interpolation),
    /// Keeps this height and width at an image's centre. Where the image is smaller, it is padded with zeros.
    CenterCrop([usize; 2]),
    /// Pads an image with zeros, and keeps a part at a random place.
    RandomCrop {
        /// The height and the width.
        size: [usize; 2],
        /// Left, top, right and bottom.
        padding: [usize; 4],
    },
    /// Reverses each of some axes, by a draw of its own.
    RandomFlip {
        /// With none: an image's width, or a volume's x.
        axes: Vec<usize>,
        /// The chance.
        p: f64,
    },
    /// Changes an image's colours at random. A label map stays as it is.
    ColorJitter(ColorJitter),
    /// Turns [height, width, channels] into [channels, height, width].
    ChannelsFirst,
    /// Scales each sample by its own values. A label map that is listed with other fields stays as it is.
    Intensity(Intensity),
}

/// Where a step stands within its transform.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Place {
    number: u32,
    is_label_map: bool,
    is_alone: bool,
}

impl Place {
    #[cfg(feature = "volume")]
    pub(crate) fn alone(number: u32) -> Self {
        Self { number, is_label_map: false, is_alone: true }
    }

    /// The step's own stream, which all the transform's fields share.
    fn key(self, stage: Key) -> Key {
        stage.with(self.number.into())
    }
}

/// What a helper builds a kernel from.
#[derive(Serialize, Deserialize)]
pub(crate) enum Recipe {
    Step(Step, Place),
    Image,
}

/// A step's kernel for one input, and the type and shape that it gives.
type Bound = (Arc<dyn Kernel>, DType, Shape);

/// Each step's kernel, output and place, for one field.
type Chain = Vec<(Arc<dyn Kernel>, Layout, Place)>;

impl Step {
    pub(crate) fn bind(&self, input: &Layout, place: Place) -> Result<(Arc<dyn Kernel>, Layout)> {
        ensure!(!input.is_text, InvalidOption, "transform needs numbers, but \"{}\" holds text", input.name);
        let bound = match self {
            Self::Normalize(normalize) => normalize.bind(input),
            Self::Cast(dtype) => Ok(cast::bind(input, *dtype)),
            Self::Reshape(shape) => reshape::bind(input, shape),
            Self::OneHot(classes) => one_hot::bind(input, *classes),
            Self::Resize(resize, interpolation) => resize.bind(input, *interpolation, place),
            Self::CenterCrop(size) => geometry::bind_crop(input, *size, None, place),
            Self::RandomCrop { size, padding } => geometry::bind_crop(input, *size, Some(*padding), place),
            Self::RandomFlip { axes, p } => geometry::bind_flip(input, axes, *p, place),
            Self::ColorJitter(jitter) => jitter.bind(input, place),
            Self::Intensity(intensity) => intensity.bind(input, place),
            Self::ChannelsFirst => geometry::bind_channels_first(input),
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
        let chain = |(at, input): (usize, &Layout)| {
            let (mut chain, is_label_map) = (Chain::new(), frame::is_label_map(inputs, at));
            for (number, step) in (0..).zip(&self.steps) {
                let place = Place { number, is_label_map, is_alone: inputs.len() == 1 };
                let (kernel, output) = step.bind(chain.last().map_or(input, |(_, layout, _)| layout), place)?;
                chain.push((kernel, output, place));
            }
            Ok(chain)
        };
        inputs.iter().enumerate().map(chain).collect()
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
            chain.iter().try_for_each(|(kernel, ..)| kernel.apply(&mut cell, context.random.key()))?;
            outputs.push((at, Field::new(fields[at].name.clone(), cell.to_tensor()?)));
        }
        outputs.into_iter().for_each(|(at, field)| fields[at] = field);
        Ok(())
    }

    fn is_built_in(&self) -> bool {
        true
    }

    fn is_random(&self) -> bool {
        self.steps.iter().any(|step| {
            matches!(
                step,
                Step::Resize(Resize::RandomPart { .. }, _)
                    | Step::RandomCrop { .. }
                    | Step::RandomFlip { .. }
                    | Step::ColorJitter(_)
            )
        })
    }

    fn fuse(&self, table: &Table, place: u32) -> Result<Option<Table>> {
        let mut fused = table.clone();
        let inputs = self.fields.iter().map(|name| Ok(fused.column_mut(name)?.layout().clone()));
        let chains = self.bind(&inputs.collect::<Result<Vec<_>>>()?)?;
        for (name, chain) in self.fields.iter().zip(chains) {
            let column = fused.column_mut(name)?;
            for ((kernel, layout, within), step) in chain.into_iter().zip(&self.steps) {
                column.push_portable(place, kernel, layout, &Recipe::Step(step.clone(), within))?;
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
