//! The names behind a dataset's numbers.

use alloc::{string::String, vec::Vec};

/// What labels and one-hot features stand for. Composed datasets keep it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Vocabulary {
    /// The name of each label.
    pub classes: Vec<String>,
    /// Each categorical column of a table, with the name of each of its one-hot places.
    pub categories: Vec<(String, Vec<String>)>,
    /// The name of each place in a table's `x`.
    pub features: Vec<String>,
}

impl Vocabulary {
    /// Which part gives the same numbers another meaning in `other`, if any does.
    pub(super) fn conflict(&self, other: &Self) -> Option<&'static str> {
        let differ = |a: &[String], b: &[String]| !a.is_empty() && !b.is_empty() && a != b;
        let categories = self.categories.iter().zip(&other.categories).any(|(a, b)| differ(&a.1, &b.1));
        [("classes", differ(&self.classes, &other.classes)), ("categories", categories)]
            .into_iter()
            .find_map(|(name, differs)| differs.then_some(name))
    }
}

/// Each distinct name, with its number in the order of their first coming.
#[cfg(any(feature = "csv", feature = "image"))]
pub(crate) fn numbered<'a>(names: impl Iterator<Item = &'a str>) -> alloc::collections::BTreeMap<&'a str, i32> {
    // Collecting would sort, which costs the npm package several KB for each type.
    names.fold(Default::default(), |mut numbers, name| {
        let next = numbers.len() as i32;
        numbers.entry(name).or_insert(next);
        numbers
    })
}
