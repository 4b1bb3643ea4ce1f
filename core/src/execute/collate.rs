//! Stacks samples into a batch's fields, padding those that `pad` names.

use alloc::{format, string::String, vec::Vec};
use core::{iter, mem};

use super::padding::Layout;
use crate::{
    Error, Result, ensure, error,
    options::Pad,
    tensor::{BufferPool, DType, Field, Tensor, Value, byte_count, shape_of},
};

/// Stacks `samples`, whose indices are `indices`. Fields keep the order that they have in the first sample.
pub(super) fn stack(
    mut samples: Vec<Vec<Field>>,
    indices: &[u64],
    pads: &[Pad],
    pool: &BufferPool,
) -> Result<Vec<Field>> {
    let Some((first, others)) = samples.split_first_mut() else { return Ok(Vec::new()) };
    for (sample, &index) in others.iter_mut().zip(&indices[1..]) {
        align(sample, first)
            .ok_or_else(|| mismatch("its fields are", (index, names(sample)), (indices[0], names(first))))?;
    }
    for pad in pads {
        let has = |name: &str| first.iter().any(|field| *field.name == *name);
        let padded = first.iter().any(|field| *field.name == *pad.field && field.tensor().is_some());
        ensure!(padded, InvalidOption, "pad names \"{}\", which is no numeric field among {}", pad.field, names(first));
        if let Some(mask) = &pad.padding.mask {
            ensure!(!has(mask), InvalidOption, "pad's mask \"{mask}\" has the name of a field");
        }
    }
    let count = first.len();
    let stacker = Stacker { indices, pool, fields: count + pads.len() };
    let mut fields = Vec::with_capacity(stacker.fields);
    for at in 0..count {
        let name = samples[0][at].name.clone();
        if samples[0][at].tensor().is_none() {
            let strings = stacker.strings(&name, samples.iter_mut().map(|sample| &mut sample[at].value))?;
            fields.push(Field { name, value: Value::Text(strings) });
            continue;
        }
        let pad = pads.iter().find(|pad| *pad.field == *name);
        let tensors = stacker.alike(&name, samples.iter().map(|sample| &sample[at].value), pad.is_some())?;
        let Some(pad) = pad else {
            fields.push(Field::new(name, stacker.plain(&tensors)?));
            continue;
        };
        let layout = Layout::new(pad, &tensors, indices)?;
        fields.push(Field::new(name, layout.write(&tensors, stacker.allocate(tensors[0].dtype(), &layout.shape)?)?));
        if let Some(mask) = pad.padding.mask.as_deref() {
            let target = stacker.allocate(pad.padding.mask_dtype, &layout.mask_shape())?;
            fields.push(Field::new(mask, layout.write_mask(&tensors, target)?));
        }
    }
    Ok(fields)
}

/// Puts `sample`'s fields in the order of `model`'s, if the two have the same names.
fn align(sample: &mut [Field], model: &[Field]) -> Option<()> {
    for (at, field) in model.iter().enumerate() {
        let found = sample.get(at..)?.iter().position(|other| other.name == field.name)?;
        sample.swap(at, at + found);
    }
    (sample.len() == model.len()).then_some(())
}

fn names(sample: &[Field]) -> String {
    format!("{:?}", sample.iter().map(|field| &field.name).collect::<Vec<_>>())
}

fn describe(value: &Value) -> String {
    match value {
        Value::Tensor(tensor) => format!("{tensor:?}"),
        Value::Text(_) => "text".into(),
        Value::Item(item) => format!("an {item:?}"),
    }
}

fn mismatch(subject: &str, (index, this): (u64, String), (first_index, first): (u64, String)) -> Error {
    error!(InvalidData, "{subject} {this}, unlike sample {first_index} with {first}").at_sample(index)
}

struct Stacker<'a> {
    indices: &'a [u64],
    pool: &'a BufferPool,
    fields: usize,
}

impl Stacker<'_> {
    fn strings<'a>(&self, name: &str, values: impl Iterator<Item = &'a mut Value>) -> Result<Vec<String>> {
        let take = |(value, &index): (&mut Value, &u64)| match value {
            Value::Text(strings) if strings.len() == 1 => Ok(mem::take(&mut strings[0])),
            _ => Err(mismatch(
                &format!("\"{name}\" is"),
                (index, describe(value)),
                (self.indices[0], "one string".into()),
            )),
        };
        values.zip(self.indices).map(take).collect()
    }

    /// The tensors, if they can be stacked.
    fn alike<'a>(&self, name: &str, values: impl Iterator<Item = &'a Value>, padded: bool) -> Result<Vec<&'a Tensor>> {
        let mut tensors = Vec::<&Tensor>::with_capacity(self.indices.len());
        for (value, &index) in values.zip(self.indices) {
            let refuse = |hint: &str| {
                let first = (self.indices[0], format!("{:?}{hint}", tensors[0]));
                Err(mismatch(&format!("\"{name}\" is"), (index, describe(value)), first))
            };
            let Value::Tensor(tensor) = value else { return refuse("") };
            let first = tensors.first().copied().unwrap_or(tensor);
            if tensor.dtype() != first.dtype() || tensor.shape().len() != first.shape().len() {
                return refuse("");
            }
            if !padded && tensor.shape() != first.shape() {
                return refuse(" (the option pad evens out shapes)");
            }
            tensors.push(tensor);
        }
        Ok(tensors)
    }

    fn allocate(&self, dtype: DType, row_shape: &[usize]) -> Result<Tensor> {
        let shape = shape_of(iter::once(self.indices.len()).chain(row_shape.iter().copied()))?;
        let bytes = byte_count(dtype, &shape)?;
        Tensor::new(dtype, &shape, self.pool.take(bytes, bytes, self.fields)?)
    }

    /// Stacks tensors of one shape.
    fn plain(&self, tensors: &[&Tensor]) -> Result<Tensor> {
        let mut stacked = self.allocate(tensors[0].dtype(), tensors[0].shape())?;
        let rows = stacked.bytes_mut().chunks_exact_mut(tensors[0].bytes().len().max(1));
        rows.zip(tensors).for_each(|(row, tensor)| row.copy_from_slice(tensor.bytes()));
        Ok(stacked)
    }
}
