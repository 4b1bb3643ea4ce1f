//! Stacks samples into a batch's fields, padding those that `pad` names.

use alloc::{format, string::String, vec::Vec};
use core::{iter, mem};

use crate::{
    Error, Result, ensure, error,
    options::Pad,
    tensor::{BufferPool, DType, Element, Field, Shape, Tensor, Value, byte_count, shape_of, with_element},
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
        if let Some(mask) = &pad.mask {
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
        fields.push(Field::new(name, stacker.tensor(&tensors, pad)?));
        if let Some(mask) = pad.and_then(|pad| pad.mask.as_deref()) {
            fields.push(Field::new(mask, stacker.mask(&tensors)?));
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

    fn tensor(&self, tensors: &[&Tensor], pad: Option<&Pad>) -> Result<Tensor> {
        let (dtype, shape) = (tensors[0].dtype(), longest(tensors)?);
        let mut stacked = self.allocate(dtype, &shape)?;
        if let Some(pad) = pad {
            fill(&mut stacked, pad)?;
        }
        let row_bytes = byte_count(dtype, &shape)?.max(1);
        for (tensor, row) in tensors.iter().zip(stacked.bytes_mut().chunks_exact_mut(row_bytes)) {
            copy_to_corner(tensor.bytes(), tensor.shape(), row, &shape);
        }
        Ok(stacked)
    }

    fn mask(&self, tensors: &[&Tensor]) -> Result<Tensor> {
        let length = |tensor: &Tensor| tensor.shape().first().copied().unwrap_or(1);
        let longest = tensors.iter().map(|tensor| length(tensor)).max().unwrap_or(0);
        let mut mask = self.allocate(DType::Bool, &[longest])?;
        for (tensor, row) in tensors.iter().zip(mask.bytes_mut().chunks_exact_mut(longest.max(1))) {
            let (data, padding) = row.split_at_mut(length(tensor));
            data.fill(1);
            padding.fill(0);
        }
        Ok(mask)
    }
}

fn longest(tensors: &[&Tensor]) -> Result<Shape> {
    let longest = |axis: usize| tensors.iter().map(|tensor| tensor.shape()[axis]).max().unwrap_or(0);
    shape_of((0..tensors[0].shape().len()).map(longest))
}

fn fill(tensor: &mut Tensor, Pad { field, value, .. }: &Pad) -> Result<()> {
    let dtype = tensor.dtype();
    with_element!(dtype, T => {
        let element = <T as Element>::from_f64(*value);
        let fits = dtype.is_float() || element.convert::<f64>() == *value;
        ensure!(fits, InvalidOption, "pad's value for \"{field}\" is {value}, which {dtype} cannot hold");
        bytemuck::cast_slice_mut(tensor.bytes_mut()).fill(element);
    });
    Ok(())
}

/// Copies an array into the start of each axis of one that is no smaller. It recurses once for each axis.
fn copy_to_corner(source: &[u8], source_shape: &[usize], target: &mut [u8], target_shape: &[usize]) {
    if source.is_empty() || source_shape.get(1..) == target_shape.get(1..) {
        return target[..source.len()].copy_from_slice(source);
    }
    let target_step = target.len() / target_shape[0];
    for (source, target) in
        source.chunks_exact(source.len() / source_shape[0]).zip(target.chunks_exact_mut(target_step))
    {
        copy_to_corner(source, &source_shape[1..], target, &target_shape[1..]);
    }
}
