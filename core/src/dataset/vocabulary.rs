//! The names behind a dataset's numbers.

use alloc::{collections::BTreeMap, string::String, sync::Arc, vec::Vec};

/// What labels and one-hot features stand for. Composed datasets keep it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Vocabulary {
    /// The name of each label.
    pub classes: Vec<String>,
    /// The field that holds those labels, where a reader has said so.
    pub label_field: Option<Arc<str>>,
    /// Each categorical column of a table, with the name of each of its one-hot places.
    pub categories: Vec<(String, Vec<String>)>,
    /// The name of each place in a table's `x`.
    pub features: Vec<String>,
    /// The table has no header, so the names of its features are only the numbers of their columns.
    pub has_no_header: bool,
}

impl Vocabulary {
    /// Which part gives the same numbers another meaning in `other`, if any does.
    pub(super) fn conflict(&self, other: &Self) -> Option<&'static str> {
        let differ = |a: &[String], b: &[String]| !a.is_empty() && !b.is_empty() && a != b;
        // The order of categories does not matter, since their places are lined up by name.
        let members_differ = |a: &[String], b: &[String]| {
            let members = numbered(a.iter().map(String::as_str));
            a.len() != b.len() || !b.iter().all(|name| members.contains_key(&**name))
        };
        let categories = self.categories.iter().any(|(column, own)| {
            other.categories.iter().any(|(name, theirs)| name == column && members_differ(own, theirs))
        });
        [("classes", differ(&self.classes, &other.classes)), ("categories", categories)]
            .into_iter()
            .find_map(|(name, differs)| differs.then_some(name))
    }
}

/// A column's name as it is compared: in any letter case, and with any spaces.
pub(crate) fn folded(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// Each distinct name, with its number in the order of their first coming.
pub(crate) fn numbered<'a>(names: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, i32> {
    // Collecting would sort, which costs the npm package several KB for each type.
    names.fold(Default::default(), |mut numbers, name| {
        let next = numbers.len() as i32;
        numbers.entry(name).or_insert(next);
        numbers
    })
}
