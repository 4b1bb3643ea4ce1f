//! One field of one row, as a reader puts it together.

use alloc::vec::Vec;

use crate::{
    Error, Result, ensure, error,
    format::Missing,
    schema::FieldSchema,
    tensor::{Buffer, DType, Element, Shape, with_element},
};

/// What stands where a value is missing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    /// NaN, or nothing in the place of a string or a list.
    Filled,
    Open,
}

/// It keeps its memory from row to row.
#[derive(Default)]
pub(in crate::format) struct Cell {
    pub bytes: Buffer,
    /// The length of the lists along each axis, once one has ended.
    lengths: Vec<Option<usize>>,
    gap: Option<Gap>,
    pub error: Option<Error>,
}

impl Cell {
    pub fn clear(&mut self) {
        self.lengths.clear();
        (self.gap, self.error) = (None, None);
        self.bytes.clear();
    }

    pub fn push<T: Element>(&mut self, value: T, dtype: DType) -> Result<()> {
        with_element!(dtype, U => self.bytes.extend(bytemuck::bytes_of(&value.convert::<U>())))
    }

    /// One number is missing.
    pub fn miss_number(&mut self, dtype: DType) -> Result<()> {
        self.gap = self.gap.max(Some(if dtype.is_float() { Gap::Filled } else { Gap::Open }));
        self.push(f64::NAN, dtype)
    }

    /// The whole value of `field` is missing.
    pub fn miss(&mut self, field: &FieldSchema) -> Result<()> {
        if field.shape.is_empty() {
            return self.miss_number(field.dtype);
        }
        self.gap = Some(if field.bytes().is_none() { Gap::Filled } else { Gap::Open });
        Ok(())
    }

    /// A list within a list is missing.
    pub fn miss_inner_list(&mut self) {
        self.gap = Some(Gap::Open);
    }

    pub fn is_missing(&self) -> bool {
        self.gap.is_some()
    }

    /// Whether nothing at all is wrong with it or missing from it.
    pub fn is_whole(&self) -> bool {
        self.gap.is_none() && self.error.is_none()
    }

    /// A list along `axis` has ended with `len` items.
    pub fn end_list(&mut self, axis: usize, len: usize) {
        self.lengths.resize(self.lengths.len().max(axis + 1), None);
        let first = *self.lengths[axis].get_or_insert(len);
        if first != len && self.gap != Some(Gap::Open) {
            self.error =
                Some(error!(Format, "it has lists of {first} and of {len} items side by side, and so is no array"));
        }
    }

    /// Its shape as `field`, which varies.
    pub fn shape(&self, field: &FieldSchema) -> Shape {
        match field.shape.len() {
            1 => [self.bytes.len() / field.dtype.size()].into(),
            rank => (0..rank).map(|axis| self.lengths.get(axis).copied().flatten().unwrap_or(0)).collect(),
        }
    }

    /// Refuses it unless it has a value, or `missing` allows what stands in the place of one.
    pub fn check(&self, field: &FieldSchema, missing: Missing) -> Result<()> {
        let name = &field.name;
        if let Some(error) = &self.error {
            return Err(error.clone().within(format_args!("\"{name}\"")));
        }
        ensure!(
            self.gap != Some(Gap::Filled) || missing == Missing::Nan,
            Format,
            "\"{name}\" has a missing value: set missing to \"drop\" or \"nan\", or leave the column out with columns"
        );
        ensure!(
            self.gap != Some(Gap::Open),
            Format,
            "\"{name}\" has a missing value{}: set missing to \"drop\"{}, or leave the column out with columns",
            if missing == Missing::Nan { ", for which its type has no NaN" } else { "" },
            if missing == Missing::Nan { "" } else { " or \"nan\"" }
        );
        Ok(())
    }
}
