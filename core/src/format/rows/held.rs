//! Rows that are gathered into columns in memory.

use alloc::vec::Vec;

use super::Row;
use crate::{
    Error, Result,
    dataset::Column,
    error,
    error::{out_of_memory, try_collect},
    schema::FieldSchema,
    tensor::{Buffer, Strings, Tensor},
};

/// The most that the fields of all rows may take: 2 GiB.
pub(in crate::format) const MAX_HELD_BYTES: u64 = 1 << 31;
/// What a value that varies in size takes beside its bytes.
const BYTES_FOR_AN_AXIS: u64 = 16;

pub(in crate::format) fn too_large() -> Error {
    error!(Format, "the data takes more than the limit of 2 GiB in memory: read it with stream: true")
}

#[derive(Default)]
struct Values {
    bytes: Buffer,
    strings: Strings,
    /// Each row's axes in turn, where they vary.
    axes: Vec<usize>,
    /// How many of those a row has.
    varying_rank: usize,
}

pub(super) struct Held<'a> {
    fields: &'a [FieldSchema],
    columns: Vec<Values>,
    pub rows: usize,
    bytes: u64,
}

impl<'a> Held<'a> {
    pub fn new(fields: &'a [FieldSchema]) -> Self {
        let values = |field: &FieldSchema| Values {
            varying_rank: if field.bytes().is_some() { 0 } else { field.shape.len() },
            ..Values::default()
        };
        Self { fields, columns: fields.iter().map(values).collect(), rows: 0, bytes: 0 }
    }

    /// Its cells have been checked.
    pub fn push(&mut self, row: &Row) -> Result<()> {
        for ((field, column), cell) in self.fields.iter().zip(&mut self.columns).zip(&row.cells) {
            let axes = column.varying_rank;
            self.bytes += cell.bytes.len() as u64 + BYTES_FOR_AN_AXIS * axes as u64;
            if self.bytes > MAX_HELD_BYTES {
                return Err(too_large());
            }
            if field.is_text {
                let not_text = |cause| error!(Format, "\"{}\" is not UTF-8 text: {cause}", field.name);
                column.strings.push(str::from_utf8(&cell.bytes).map_err(not_text)?)?;
                continue;
            }
            column.bytes.extend(&cell.bytes)?;
            if axes > 0 {
                column.axes.try_reserve(axes).map_err(|_| out_of_memory(self.bytes.into()))?;
                column.axes.extend(cell.shape(field));
            }
        }
        self.rows += 1;
        Ok(())
    }

    /// The bytes of `row` in the field number `field`, which has one axis of bytes.
    #[cfg(feature = "parquet")]
    pub fn bytes_of(&self, field: usize, row: usize) -> &[u8] {
        let Values { bytes, axes, .. } = &self.columns[field];
        &bytes[axes[..row].iter().sum()..][..axes[row]]
    }

    /// `stored` are its fields, with any roles that have been found since.
    pub fn into_columns(self, stored: impl Iterator<Item = FieldSchema>) -> Result<Vec<Column>> {
        let column = |(field, Values { mut bytes, strings, axes, .. }): (FieldSchema, Values)| {
            bytes.shrink();
            let column = match (field.is_text, field.bytes()) {
                (true, _) => Column::strings(field.name, strings),
                (_, Some(_)) => {
                    let shape: Vec<_> = [self.rows].into_iter().chain(field.shape).collect();
                    Column::new(field.name, Tensor::new(field.dtype, &shape, bytes)?)?
                }
                (_, None) => {
                    // An empty list says nothing of the lists that it might have held.
                    let shapes =
                        axes.chunks(field.shape.len()).map(|shape| if shape[0] == 0 { &shape[..1] } else { shape });
                    let values = Tensor::new(field.dtype, &[bytes.len() / field.dtype.size()], bytes)?;
                    Column::rows(field.name, values, &try_collect(shapes)?)?
                }
            };
            Ok(column.with_role(field.read_role))
        };
        stored.zip(self.columns).map(column).collect()
    }
}
