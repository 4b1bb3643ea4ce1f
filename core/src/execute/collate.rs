//! Stacks samples into a batch's fields, padding those that `pad` names.

use alloc::{format, string::String, sync::Arc, vec::Vec};
use core::{fmt, iter, mem, ops::Range, ptr};

use super::padding::Layout;
use crate::{
    Error, Result, ensure, error,
    options::Pad,
    tensor::{BufferPool, DType, Field, Item, Tensor, Value, byte_count, shape_of},
};

/// A tensor whose bytes lie anywhere.
#[derive(Clone, Copy)]
pub(super) struct TensorRef<'a> {
    pub dtype: DType,
    pub shape: &'a [usize],
    pub bytes: &'a [u8],
}

impl<'a> From<&'a Tensor> for TensorRef<'a> {
    fn from(tensor: &'a Tensor) -> Self {
        Self { dtype: tensor.dtype(), shape: tensor.shape(), bytes: tensor.bytes() }
    }
}

impl fmt::Debug for TensorRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.dtype, self.shape)
    }
}

pub(super) enum ValueRef<'a> {
    Tensor(TensorRef<'a>),
    /// The string is moved into the batch.
    Text(&'a mut [String]),
    Item(&'a (dyn Item + 'static)),
}

impl<'a> From<&'a mut Value> for ValueRef<'a> {
    fn from(value: &'a mut Value) -> Self {
        match value {
            Value::Tensor(own) => Self::Tensor((&*own).into()),
            Value::Text(strings) => Self::Text(strings),
            Value::Item(item) => Self::Item(&**item),
        }
    }
}

pub(super) struct FieldRef<'a> {
    pub name: &'a Arc<str>,
    pub value: ValueRef<'a>,
}

impl FieldRef<'_> {
    fn is_tensor(&self) -> bool {
        matches!(self.value, ValueRef::Tensor(_))
    }

    /// Samples mostly share their names' memory, which spares comparing the letters.
    fn is_called(&self, name: &str) -> bool {
        ptr::eq(&**self.name, name) || **self.name == *name
    }
}

/// The samples of one batch.
pub(super) struct Unstacked<'a> {
    pub fields: Vec<FieldRef<'a>>,
    /// The places of each sample's fields.
    pub samples: Vec<Range<usize>>,
}

/// Stacks `samples`, whose indices are `indices`. Fields keep the order that they have in the first sample.
pub(super) fn stack(
    Unstacked { fields: mut all, samples }: Unstacked,
    indices: &[u64],
    pads: &[Pad],
    pool: &BufferPool,
) -> Result<Vec<Field>> {
    let Some((first, others)) = samples.split_first() else { return Ok(Vec::new()) };
    let model: Vec<_> = all[first.clone()].iter().map(|field| field.name).collect();
    for (places, &index) in others.iter().zip(&indices[1..]) {
        if align(&mut all[places.clone()], &model).is_none() {
            let [own, first] = [places, first].map(|places| names(&all[places.clone()]));
            return Err(mismatch("its fields are", (index, own), (indices[0], first)));
        }
    }
    for pad in pads {
        let first = &all[first.clone()];
        let has = |name: &str| first.iter().any(|field| field.is_called(name));
        let padded = first.iter().any(|field| field.is_called(&pad.field) && field.is_tensor());
        ensure!(padded, InvalidOption, "pad names \"{}\", which is no numeric field among {}", pad.field, names(first));
        if let Some(mask) = &pad.padding.mask {
            ensure!(!has(mask), InvalidOption, "pad's mask \"{mask}\" has the name of a field");
        }
    }
    let stacker = Stacker { indices, pool, fields: model.len() + pads.len() };
    let mut fields = Vec::with_capacity(stacker.fields);
    for (at, name) in model.into_iter().cloned().enumerate() {
        let places = samples.iter().map(|places| places.start + at);
        if !all[first.start + at].is_tensor() {
            let strings = stacker.strings(&name, &mut all, places)?;
            fields.push(Field { name, value: Value::Text(strings) });
            continue;
        }
        let pad = pads.iter().find(|pad| *pad.field == *name);
        let tensors = stacker.alike(&name, places.map(|place| &all[place].value), pad.is_some())?;
        let Some(pad) = pad else {
            fields.push(Field::new(name, stacker.plain(&tensors)?));
            continue;
        };
        let layout = Layout::new(pad, &tensors, indices)?;
        fields.push(Field::new(name, layout.write(&tensors, stacker.allocate(tensors[0].dtype, &layout.shape)?)?));
        if let Some(mask) = pad.padding.mask.as_deref() {
            let target = stacker.allocate(pad.padding.mask_dtype, &layout.mask_shape())?;
            fields.push(Field::new(mask, layout.write_mask(&tensors, target)?));
        }
    }
    Ok(fields)
}

/// Puts `sample`'s fields in the order of the names `model`, if it has just those.
fn align(sample: &mut [FieldRef], model: &[&Arc<str>]) -> Option<()> {
    for (at, name) in model.iter().enumerate() {
        if !sample.get(at)?.is_called(name) {
            let found = sample[at..].iter().position(|other| other.is_called(name))?;
            sample.swap(at, at + found);
        }
    }
    (sample.len() == model.len()).then_some(())
}

fn names(sample: &[FieldRef]) -> String {
    format!("{:?}", sample.iter().map(|field| field.name).collect::<Vec<_>>())
}

fn describe(value: &ValueRef) -> String {
    match value {
        ValueRef::Tensor(tensor) => format!("{tensor:?}"),
        ValueRef::Text(_) => "text".into(),
        ValueRef::Item(item) => format!("an {item:?}"),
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
    fn strings(&self, name: &str, all: &mut [FieldRef], places: impl Iterator<Item = usize>) -> Result<Vec<String>> {
        let take = |(place, &index): (usize, &u64)| match &mut all[place].value {
            ValueRef::Text([string]) => Ok(mem::take(string)),
            value => Err(mismatch(
                &format!("\"{name}\" is"),
                (index, describe(value)),
                (self.indices[0], "one string".into()),
            )),
        };
        places.zip(self.indices).map(take).collect()
    }

    /// The tensors, if they can be stacked.
    fn alike<'a>(
        &self,
        name: &str,
        values: impl Iterator<Item = &'a ValueRef<'a>>,
        padded: bool,
    ) -> Result<Vec<TensorRef<'a>>> {
        let mut tensors = Vec::<TensorRef>::with_capacity(self.indices.len());
        for (value, &index) in values.zip(self.indices) {
            let refuse = |hint: &str| {
                let first = (self.indices[0], format!("{:?}{hint}", tensors[0]));
                Err(mismatch(&format!("\"{name}\" is"), (index, describe(value)), first))
            };
            let ValueRef::Tensor(tensor) = value else { return refuse("") };
            let first = tensors.first().unwrap_or(tensor);
            if tensor.dtype != first.dtype || tensor.shape.len() != first.shape.len() {
                return refuse("");
            }
            if !padded && tensor.shape != first.shape {
                return refuse(" (the option pad evens out shapes)");
            }
            tensors.push(*tensor);
        }
        Ok(tensors)
    }

    fn allocate(&self, dtype: DType, row_shape: &[usize]) -> Result<Tensor> {
        let shape = shape_of(iter::once(self.indices.len()).chain(row_shape.iter().copied()))?;
        let bytes = byte_count(dtype, &shape)?;
        Tensor::new(dtype, &shape, self.pool.take(bytes, bytes, self.fields)?)
    }

    /// Stacks tensors of one shape.
    fn plain(&self, tensors: &[TensorRef]) -> Result<Tensor> {
        let mut stacked = self.allocate(tensors[0].dtype, tensors[0].shape)?;
        let rows = stacked.bytes_mut().chunks_exact_mut(tensors[0].bytes.len().max(1));
        rows.zip(tensors).for_each(|(row, tensor)| row.copy_from_slice(tensor.bytes));
        Ok(stacked)
    }
}
