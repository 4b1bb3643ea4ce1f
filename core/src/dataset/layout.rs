//! What one field of a sample is like.

use alloc::{format, string::String, sync::Arc};

use crate::tensor::{DType, Field, Shape};

/// The length of an axis that differs from sample to sample.
pub const VARIES: usize = usize::MAX;

/// The name, type and shape of one field of a sample.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs)]
pub struct Layout {
    pub name: Arc<str>,
    pub dtype: DType,
    /// Any axis may be [`VARIES`].
    pub shape: Shape,
    /// Its bytes are one string in UTF-8.
    pub is_text: bool,
}

impl Layout {
    /// A field of numbers.
    pub fn new(name: impl Into<Arc<str>>, dtype: DType, shape: impl Into<Shape>) -> Self {
        Self { name: name.into(), dtype, shape: shape.into(), is_text: false }
    }

    /// The layout that one sample's field has.
    pub fn of(field: &Field) -> Self {
        match field.tensor() {
            Some(tensor) => {
                Self::new(field.name.clone(), tensor.dtype(), tensor.shape().iter().copied().collect::<Shape>())
            }
            None => Self::text(field.name.clone()),
        }
    }

    /// A field of any number of bytes.
    pub fn raw(name: impl Into<Arc<str>>) -> Self {
        Self::new(name, DType::Uint8, [VARIES])
    }

    /// A field of one string.
    pub fn text(name: impl Into<Arc<str>>) -> Self {
        Self { is_text: true, ..Self::raw(name) }
    }

    /// The shape for a message, with a question mark for each axis that varies.
    pub fn shown_shape(&self) -> String {
        format!("{:?}", self.shape).replace(&format!("{VARIES}"), "?")
    }

    /// The field's bytes, if they are the same in every sample.
    pub fn bytes(&self) -> Option<usize> {
        let bytes = self.shape.iter().fold(self.dtype.size(), |bytes, &axis| bytes.saturating_mul(axis));
        (!self.shape.contains(&VARIES)).then_some(bytes)
    }
}
