//! An option that has a name or a number for each sample.

use alloc::{collections::BTreeMap, string::String, vec::Vec};

use super::{Json, Kind, OptionValue, Path};
use crate::Result;

/// A name for each of some things, or a number for each. As data it is a list, or a tensor.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Labels {
    Names(Vec<String>),
    Numbers(Vec<f64>),
}

impl Labels {
    /// How many there are.
    pub fn len(&self) -> usize {
        match self {
            Self::Names(names) => names.len(),
            Self::Numbers(numbers) => numbers.len(),
        }
    }

    /// For each one, the number of its kind. Kinds are numbered in the order in which they first come, and NaN is one kind.
    pub fn numbered(&self) -> Vec<usize> {
        fn number<K: Ord>(keys: impl Iterator<Item = K>) -> Vec<usize> {
            let mut numbers = BTreeMap::new();
            let number = |key| {
                let next = numbers.len();
                *numbers.entry(key).or_insert(next)
            };
            keys.map(number).collect()
        }
        match self {
            Self::Names(names) => number(names.iter().map(String::as_str)),
            // Adding zero makes the two zeros one.
            Self::Numbers(numbers) => {
                number(numbers.iter().map(|&value| if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() }))
            }
        }
    }
}

impl OptionValue for Labels {
    const KIND: Kind = Kind::Named("Labels");

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        let is_name = |item: &Json| matches!(item, Json::String(_)) && f64::read(item, path).is_err();
        match json.get("data").unwrap_or(json) {
            list @ Json::List(items) if items.iter().any(is_name) => Vec::read(list, path).map(Self::Names),
            list => Vec::read(list, path).map(Self::Numbers),
        }
    }

    fn write(&self) -> Json {
        match self {
            Self::Names(names) => names.write(),
            Self::Numbers(numbers) => Json::Numbers(numbers.clone()),
        }
    }
}
