//! Many strings in one allocation.

use alloc::{string::String, vec::Vec};

use crate::{Result, error::out_of_memory};

/// A list of strings that costs one word for each beyond their text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Strings {
    text: String,
    ends: Vec<usize>,
}

impl Strings {
    /// Copies `items`.
    pub fn collect(items: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut strings = Self::default();
        items.into_iter().try_for_each(|item| strings.push(item.as_ref()))?;
        Ok(strings)
    }

    /// Appends a string.
    pub fn push(&mut self, item: &str) -> Result<()> {
        let reserved = self.text.try_reserve(item.len()).and_then(|()| self.ends.try_reserve(1));
        reserved.map_err(|_| out_of_memory(2 * self.text.len() as u128))?;
        self.text.push_str(item);
        self.ends.push(self.text.len());
        Ok(())
    }

    /// The number of strings.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The string at place `at`.
    pub fn get(&self, at: usize) -> &str {
        &self.text[at.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[at]]
    }

    /// Each string in turn.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len()).map(|at| self.get(at))
    }
}
