//! What a dataset tells about itself, in forms that C can point to for as long as its handle lasts.

use std::ffi::{CString, c_char};

use batchline_core::{
    dataset::{Dataset, Vocabulary},
    schema::FieldSchema,
};

use crate::c::{
    array::{BL_TEXT, bl_dtype, number_of},
    values::c_string,
};

/// One field of a sample.
#[repr(C)]
pub struct bl_field_schema {
    pub name: *const c_char,
    pub dtype: bl_dtype,
    /// The number of axes: 0 for a scalar, and for text.
    pub ndim: usize,
    /// SIZE_MAX stands for an axis that differs from sample to sample.
    pub shape: *const usize,
    /// "image", "mask", "boxes", "points", "volume", "audio", "text" or "values".
    pub role: *const c_char,
}

/// A `bl_field_schema`, and what its pointers point to.
pub(crate) struct SchemaView {
    pub view: bl_field_schema,
    _keep: (CString, Vec<usize>, CString),
}

// SAFETY: its pointers lead only to memory that it owns and never changes.
unsafe impl Send for SchemaView {}
// SAFETY: as above.
unsafe impl Sync for SchemaView {}

impl From<FieldSchema> for SchemaView {
    fn from(field: FieldSchema) -> Self {
        let (name, role) = (c_string(&field.name), c_string(field.role().name()));
        let (dtype, shape) =
            if field.is_text { (BL_TEXT, Vec::new()) } else { (number_of(field.dtype), field.shape.to_vec()) };
        let view = bl_field_schema {
            name: name.as_ptr(),
            dtype,
            ndim: shape.len(),
            shape: shape.as_ptr(),
            role: role.as_ptr(),
        };
        Self { view, _keep: (name, shape, role) }
    }
}

pub(crate) struct Metadata {
    pub classes: Vec<CString>,
    pub features: Vec<CString>,
    pub categories: Vec<(CString, Vec<CString>)>,
    pub schema: Vec<SchemaView>,
}

impl Metadata {
    pub fn of(dataset: &Dataset) -> Self {
        let Vocabulary { classes, categories, features, .. } = dataset.vocabulary();
        let convert = |names: &[String]| names.iter().map(|name| c_string(name)).collect();
        Self {
            classes: convert(classes),
            features: convert(features),
            categories: categories.iter().map(|(column, names)| (c_string(column), convert(names))).collect(),
            schema: dataset.schema().into_iter().flatten().map(Into::into).collect(),
        }
    }
}
