//! Labels as vectors.

use alloc::sync::Arc;

use crate::{
    Result,
    definition::{Json, Kind, OptionValue, Path, definition},
    ensure,
    random::Key,
    step::{Binding, Kernel, Listed, ResultType, StepDefinition},
    tensor::{DType, Element, LazyTensor, Shape, shape_of, with_element},
};

definition! {
    /// Turns each label into `float32` zeros with a one in its place, along a new last axis.
    pub struct OneHot as "oneHot" (
        /// The number of classes, or their names.
        classes: ClassCount,
    ) {}
}

/// A number, for which a list of so many names may stand.
#[derive(Clone, Copy)]
pub struct ClassCount(usize);

impl From<usize> for ClassCount {
    fn from(count: usize) -> Self {
        Self(count)
    }
}

crate::definition::arguments! {
    [] usize => ClassCount = ClassCount::from;
    [] usize => Option<ClassCount> = |count: usize| Some(count.into());
}

impl From<ClassCount> for usize {
    fn from(classes: ClassCount) -> Self {
        classes.0
    }
}

impl ClassCount {
    pub(super) fn check(self, step: &str) -> Result<()> {
        ensure!((1..=1 << 24).contains(&self.0), InvalidOption, "{step} takes 1 to 2^24 classes, not {}", self.0);
        Ok(())
    }
}

impl OptionValue for ClassCount {
    const KIND: Kind = Kind::Either(&[Kind::Number, Kind::List(&Kind::Text)]);

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        match json {
            Json::List(names) => Ok(Self(names.len())),
            Json::Numbers(names) => Ok(Self(names.len())),
            _ => usize::read(json, path).map(Self),
        }
    }

    fn write(&self) -> Json {
        self.0.write()
    }
}

impl StepDefinition for OneHot {
    const TAKES_BOX_VALUES: bool = true;
    const RESULT_TYPE: ResultType = ResultType::Float32;

    fn check(&self) -> Result<()> {
        self.classes.check("oneHot")
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        binding.each(&mut |Listed { schema, .. }| {
            let kernel = Encode(self.classes.0);
            schema.known_channel_axis = Some(schema.shape.len());
            (schema.dtype, schema.shape) = (DType::Float32, kernel.shape(&schema.shape)?);
            Ok(Some(Arc::new(kernel)))
        })
    }
}

/// It has the number of classes.
pub(super) struct Encode(pub usize);

impl Encode {
    fn shape(&self, input: &[usize]) -> Result<Shape> {
        shape_of(input.iter().copied().chain([self.0]))
    }

    fn write<T: Element>(&self, labels: &[T], target: &mut [f32]) -> Result<()> {
        target.fill(0.0);
        for (label, places) in labels.iter().map(|label| label.convert::<f64>()).zip(target.chunks_exact_mut(self.0)) {
            let (place, last) = (label as usize, self.0 - 1);
            ensure!(
                place as f64 == label && place <= last,
                InvalidData,
                "a label is {label}, but one-hot takes 0 to {last}"
            );
            places[place] = 1.0;
        }
        Ok(())
    }
}

impl Kernel for Encode {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, _: Key) -> Result<()> {
        let dtype = tensor.dtype();
        tensor.remake(DType::Float32, self.shape(tensor.shape())?, |source, target| {
            with_element!(dtype, T => self.write::<T>(bytemuck::cast_slice(source), bytemuck::cast_slice_mut(target)))
        })
    }
}
