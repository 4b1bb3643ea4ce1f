//! Gives numbers to the classes of a label, or to the categories of a column.

use alloc::{borrow::Cow, collections::BTreeMap, format, string::String, vec, vec::Vec};

use super::numbers::{Decimal, Reading};
use crate::format::names::composed;

/// The most classes, and the most categories of one column. `float32` holds each of their numbers exactly.
pub const MAX_CATEGORIES: usize = 1 << 20;

/// Gives codes to names in the order in which they are met, unless they are known beforehand.
#[derive(Default)]
pub(super) struct Dictionary {
    /// Each code's name.
    names: Vec<String>,
    /// The code of each name in its [`canonical`] spelling.
    codes: BTreeMap<String, u32>,
    /// The code of each spelling that has been met or given.
    spellings: BTreeMap<String, u32>,
    pub is_closed: bool,
}

/// Spells a name that is a number with a decimal comma as it would be with a point.
pub(super) fn with_decimal_point(name: &str) -> Cow<'_, str> {
    let reading = name.contains(',').then(|| Reading::of(name));
    let has_decimal_comma =
        reading.is_some_and(|it| it.with(Decimal::Point).is_none() && it.with(Decimal::Comma).is_some());
    if has_decimal_comma && !name.contains('.') { name.replace(',', ".").into() } else { name.into() }
}

/// One spelling for all that look alike: in Unicode's form NFC, and with plain spaces for no-break and other ones.
fn canonical(name: &str) -> String {
    with_decimal_point(&composed(name))
        .replace(|character: char| character.is_whitespace() && !character.is_ascii(), " ")
}

impl Dictionary {
    pub fn of(known: &[String]) -> Self {
        let mut dictionary = Self { names: known.into(), is_closed: !known.is_empty(), ..Self::default() };
        for (name, code) in known.iter().zip(0..) {
            dictionary.codes.entry(canonical(name)).or_insert(code);
            dictionary.spellings.insert(name.clone(), code);
        }
        dictionary
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn has(&self, spelling: &str) -> bool {
        self.spellings.contains_key(spelling)
    }

    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        self.spellings.keys().map(String::as_str)
    }

    /// The error is a message.
    pub fn code(&mut self, spelling: &str) -> Result<u32, String> {
        if let Some(&code) = self.spellings.get(spelling) {
            return Ok(code);
        }
        let name = canonical(spelling);
        let code = match self.codes.get(&name) {
            Some(&code) => code,
            None if self.is_closed => {
                return Err(format!("\"{spelling}\" is not among the classes or categories that were given"));
            }
            None if self.names.len() == MAX_CATEGORIES => {
                return Err(format!("it has more than the limit of {MAX_CATEGORIES} different values"));
            }
            None => {
                self.codes.insert(name.clone(), self.names.len() as u32);
                self.names.push(name);
                self.names.len() as u32 - 1
            }
        };
        self.spellings.insert(spelling.into(), code);
        Ok(code)
    }

    /// The names in their final order, and the final number for each code. Numbers sort by value, and text by its bytes.
    pub fn finish(self) -> (Vec<String>, Vec<u32>) {
        if self.is_closed {
            let numbers = (0..self.names.len() as u32).collect();
            return (self.names, numbers);
        }
        let mut entries: Vec<_> = self.codes.into_iter().collect();
        let value = |name: &str| name.parse::<f64>().ok();
        if entries.iter().all(|(name, _)| value(name).is_some()) {
            let rank = |(name, _): &(String, u32)| value(name).unwrap_or(0.0);
            entries.sort_unstable_by(|a, b| rank(a).total_cmp(&rank(b)).then_with(|| a.cmp(b)));
        }
        let mut numbers = vec![0; entries.len()];
        entries.iter().zip(0..).for_each(|((_, code), number)| numbers[*code as usize] = number);
        (entries.into_iter().map(|(name, _)| name).collect(), numbers)
    }
}
