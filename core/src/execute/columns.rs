//! A batch's fields, made as soon as the user's code has given one sample, so that the host can write the other samples
//! straight into them.

use alloc::{string::String, vec, vec::Vec};
use core::{iter, ops::Range};

use super::collate::{FieldRef, TensorRef, ValueRef};
use crate::{
    Result, error,
    tensor::{BufferPool, Field, Tensor, Value, byte_count, shape_of},
};

pub(super) struct Columns {
    fields: Vec<Field>,
    /// Which rows have been written.
    filled: Vec<bool>,
}

impl Columns {
    /// Room for `rows` samples like `model`, which becomes the row of the number `row`.
    pub fn like(model: &[Field], row: usize, rows: usize, pool: &BufferPool) -> Result<Self> {
        let column = |Field { name, value }: &Field| {
            let value = match value {
                Value::Tensor(own) => {
                    let shape = shape_of(iter::once(rows).chain(own.shape().iter().copied()))?;
                    let (bytes, row_bytes) = (byte_count(own.dtype(), &shape)?, own.bytes().len());
                    let mut buffer = pool.take(bytes, bytes, model.len())?;
                    buffer[row * row_bytes..][..row_bytes].copy_from_slice(own.bytes());
                    Value::Tensor(Tensor::new(own.dtype(), &shape, buffer)?)
                }
                Value::Text(own) if own.len() == 1 => {
                    let mut strings = vec![String::new(); rows];
                    strings[row].clone_from(&own[0]);
                    Value::Text(strings)
                }
                _ => return Err(error!(InvalidData, "\"{name}\" cannot be stacked")),
            };
            Ok(Field { name: name.clone(), value })
        };
        let filled = (0..rows).map(|at| at == row).collect();
        Ok(Self { fields: model.iter().map(column).collect::<Result<_>>()?, filled })
    }

    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// Says that the host has written the numbers of `row`. It takes one of `strings` for each field of text.
    pub fn fill(&mut self, row: usize, strings: &mut impl Iterator<Item = String>) {
        self.filled[row] = true;
        for field in &mut self.fields {
            if let Value::Text(column) = &mut field.value {
                column[row] = strings.next().unwrap_or_default();
            }
        }
    }

    /// Whether they have every row of the batch, and so are its fields.
    pub fn are_full(&self) -> bool {
        !self.filled.contains(&false)
    }

    pub fn into_fields(self) -> Vec<Field> {
        self.fields
    }

    /// Appends the fields of each written row to `lent`, and tells `found` the row and its places there.
    pub fn lend<'a>(&'a mut self, lent: &mut Vec<FieldRef<'a>>, mut found: impl FnMut(usize, Range<usize>)) {
        let rows = self.filled.len();
        let cells = |Field { name, value }: &'a mut Field| {
            let (tensor, strings) = match value {
                Value::Tensor(tensor) => (Some(&*tensor), &mut [][..]),
                Value::Text(strings) => (None, &mut strings[..]),
                Value::Item(_) => unreachable!("a column holds numbers or strings"),
            };
            (&*name, tensor, strings.chunks_mut(1))
        };
        let mut columns: Vec<_> = self.fields.iter_mut().map(cells).collect();
        for (row, &is_filled) in self.filled.iter().enumerate() {
            let first = lent.len();
            for (name, tensor, strings) in &mut columns {
                let value = match tensor {
                    Some(own) => {
                        let row_bytes = own.bytes().len() / rows;
                        let bytes = &own.bytes()[row * row_bytes..][..row_bytes];
                        ValueRef::Tensor(TensorRef { dtype: own.dtype(), shape: &own.shape()[1..], bytes })
                    }
                    None => ValueRef::Text(strings.next().unwrap_or_default()),
                };
                lent.extend(is_filled.then_some(FieldRef { name, value }));
            }
            if is_filled {
                found(row, first..lent.len());
            }
        }
    }
}
