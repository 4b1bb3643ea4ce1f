//! Which samples meet a condition on one of their fields.

use alloc::{collections::BTreeSet, string::String, vec::Vec};

use super::Dataset;
use crate::{
    Result,
    definition::{Labels, definition},
    ensure, error,
    random::Key,
    tensor::{Batch, Content, DType, Element, Field, Sample, Value, with_element},
};

definition! {
    /// What a field must be like for its sample to be kept. All that is set must hold.
    pub struct Condition as "filter" () {
        /// The least that each of its numbers may be. NaN never passes.
        min: Option<f64> = None,
        /// The most that each of its numbers may be.
        max: Option<f64> = None,
        /// The fewest places along its first axis, or characters in its text.
        min_length: Option<usize> = None,
        /// The most of those.
        max_length: Option<usize> = None,
        /// The numbers or the strings that it may hold. For a label, these may be the names of its classes.
        one_of: Option<Labels> = None,
    }
}

impl Condition {
    /// Adds it to the hash by which a checkpoint knows a stream.
    pub(super) fn fingerprint(&self, key: Key) -> Key {
        let lengths = [self.min_length, self.max_length].map(|length| length.map(|length| length as f64));
        let key =
            key.with_all([self.min, self.max].into_iter().chain(lengths).map(|bound| bound.map_or(u64::MAX, bits)));
        key.with_all(match &self.one_of {
            Some(Labels::Names(names)) => names.iter().map(|name| crc32fast::hash(name.as_bytes()).into()).collect(),
            Some(Labels::Numbers(numbers)) => numbers.iter().copied().map(bits).collect(),
            None => Vec::new(),
        })
    }
}

/// Tests samples against a condition, and can collect the indices of those that meet it.
pub(crate) struct Matches {
    condition: Condition,
    names: BTreeSet<String>,
    /// The bits of the numbers that `one_of` allows, as they are and [`narrowed`]; or why it suits no field of numbers.
    numbers: Result<[BTreeSet<u64>; 2]>,
    pub indices: Vec<u64>,
}

/// `number` as a field of `float32` would hold it, so that 0.1 in a condition means that field's 0.1.
fn narrowed(number: f64) -> f64 {
    number as f32 as f64
}

/// Adding zero makes the two zeros one.
fn bits(number: f64) -> u64 {
    (number + 0.0).to_bits()
}

impl Matches {
    /// For the field `name` of `dataset`.
    pub fn of(dataset: &Dataset, name: &str, condition: Condition) -> Result<Self> {
        let names = dataset.vocabulary();
        let classes =
            if names.label_field.as_deref().is_none_or(|label| label == name) { &names.classes[..] } else { &[] };
        let Condition { min, max, min_length, max_length, one_of } = &condition;
        let is_set = min.or(*max).is_some() || min_length.or(*max_length).is_some() || one_of.is_some();
        ensure!(
            is_set,
            InvalidOption,
            [min_length, max_length, one_of],
            "filter needs min, max, {min_length}, {max_length} or {one_of}"
        );
        let label = |name: &String| match classes.iter().position(|class| class == name) {
            Some(label) => Ok(label as f64),
            None => Err(error!(
                InvalidOption,
                [one_of],
                "{one_of} has \"{name}\", but the field holds numbers, and no class has that name"
            )),
        };
        let mut names = BTreeSet::new();
        let numbers = match one_of {
            Some(Labels::Names(given)) => {
                names.extend(given.iter().cloned());
                given.iter().map(label).collect()
            }
            Some(Labels::Numbers(numbers)) => {
                let is_misleading = |(class, label): &(&String, u32)| {
                    class.parse().is_ok_and(|name: f64| name != f64::from(*label) && numbers.contains(&name))
                };
                match classes.iter().zip(0..).find(is_misleading) {
                    Some((class, label)) => Err(error!(
                        InvalidOption,
                        [one_of],
                        "{one_of} has the number {class}, but the class \"{class}\" has the label {label}: name the classes by strings"
                    )),
                    None => Ok(numbers.clone()),
                }
            }
            None => Ok(Vec::new()),
        };
        let numbers = numbers.map(|numbers: Vec<f64>| {
            let mut sets = [BTreeSet::new(), BTreeSet::new()];
            sets[0].extend(numbers.iter().map(|&number| bits(number)));
            sets[1].extend(numbers.iter().map(|&number| bits(narrowed(number))));
            sets
        });
        Ok(Self { condition, names, numbers, indices: Vec::new() })
    }

    /// Takes in a batch of one field, stacked or not.
    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        for (row, &index) in batch.indices.iter().enumerate() {
            let meets = match &batch.content {
                Content::Samples(samples) if let Sample::Fields(fields) = &samples[row] => {
                    self.test(&fields[0], None)?
                }
                _ => self.test(&batch.fields()[0], Some(row))?,
            };
            self.indices.extend(meets.then_some(index));
        }
        Ok(())
    }

    /// `row` is set where `field` is a whole batch's.
    pub fn test(&self, Field { name, value }: &Field, row: Option<usize>) -> Result<bool> {
        let Condition { min, max, min_length, max_length, one_of } = &self.condition;
        let (length, has_right_values) = match value {
            Value::Text(strings) => {
                let is_for_text =
                    min.or(*max).is_none() && !matches!(one_of, Some(Labels::Numbers(any)) if !any.is_empty());
                ensure!(is_for_text, InvalidOption, "filter compares \"{name}\" with numbers, but it holds text");
                let text = &strings[row.unwrap_or(0)];
                (Some(text.chars().count()), one_of.is_none() || self.names.contains(text))
            }
            Value::Tensor(tensor) => {
                let size = tensor.bytes().len() / row.map_or(1, |_| tensor.shape()[0]);
                let bytes = &tensor.bytes()[row.unwrap_or(0) * size..][..size];
                (tensor.shape().get(usize::from(row.is_some())).copied(), self.allows(bytes, tensor.dtype())?)
            }
            Value::Item(_) => return Err(error!(InvalidData, "filter cannot look into \"{name}\"")),
        };
        let lacks_length = length.is_none() && min_length.or(*max_length).is_some();
        ensure!(
            !lacks_length,
            InvalidOption,
            "filter asks for the length of \"{name}\", but that is one number: use min and max"
        );
        Ok(has_right_values
            && (min_length.unwrap_or(0)..=max_length.unwrap_or(usize::MAX)).contains(&length.unwrap_or(0)))
    }

    fn allows(&self, bytes: &[u8], dtype: DType) -> Result<bool> {
        let (Condition { min, max, one_of, .. }, is_narrow) = (&self.condition, dtype == DType::Float32);
        let [least, most] = [min.unwrap_or(f64::NEG_INFINITY), max.unwrap_or(f64::INFINITY)]
            .map(|bound| if is_narrow { narrowed(bound) } else { bound });
        let allowed = &self.numbers.as_ref().map_err(Clone::clone)?[usize::from(is_narrow)];
        let number: fn(&[u8]) -> f64 =
            with_element!(dtype, T => |bytes| bytemuck::pod_read_unaligned::<T>(bytes).convert());
        let passes =
            |value: f64| (least..=most).contains(&value) && (one_of.is_none() || allowed.contains(&bits(value)));
        Ok((min.or(*max).is_none() && one_of.is_none()) || bytes.chunks_exact(dtype.size()).map(number).all(passes))
    }
}
