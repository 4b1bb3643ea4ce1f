//! Numbers as people write them, and what the cells of a column say about its type.

use alloc::{string::String, vec::Vec};

/// The mark before a number's fraction. The other one may set off thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Decimal {
    Point,
    Comma,
}

/// Whether a trimmed cell stands for no value.
#[inline]
pub(super) fn is_missing(cell: &str) -> bool {
    matches!(cell, "" | "NA" | "na" | "N/A" | "n/a" | "#N/A" | "<NA>" | "NaN" | "nan" | "NAN" | "null" | "NULL")
}

/// What a cell means with a decimal point, and with a decimal comma.
#[derive(Clone, Copy)]
pub(super) struct Reading([Option<f64>; 2]);

impl Reading {
    #[inline]
    pub fn of(cell: &str) -> Self {
        match cell.parse::<f64>() {
            Ok(number) if number.is_nan() => Self([None; 2]),
            Ok(number) => Self([
                Some(number),
                match cell.bytes().rposition(|byte| byte == b'.') {
                    None => Some(number),
                    Some(point) => (point + 4 == cell.len()).then(|| spelt(cell, Decimal::Comma)).flatten(),
                },
            ]),
            Err(_) => Self([spelt(cell, Decimal::Point), spelt(cell, Decimal::Comma)]),
        }
    }

    pub fn with(self, decimal: Decimal) -> Option<f64> {
        self.0[decimal as usize]
    }
}

/// A number that may have its thousands set off, and a typographic minus.
fn spelt(cell: &str, decimal: Decimal) -> Option<f64> {
    let (mark, other) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let unsigned = cell.strip_prefix(['-', '+', '\u{2212}']).unwrap_or(cell);
    if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == mark) {
        return None;
    }
    let (whole, fraction) = unsigned.split_once(mark).map_or((unsigned, None), |(whole, rest)| (whole, Some(rest)));
    let mut plain = heapless::String::<64>::new();
    if let Some(separator) =
        whole.chars().find(|&found| [other, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'].contains(&found))
    {
        let last = whole.matches(separator).count();
        for (at, group) in whole.split(separator).enumerate() {
            // In India, groups before the last have two digits.
            let least = if at == 0 { 1 } else { 2 + usize::from(at == last) };
            let fits = (least..=3).contains(&group.len()) && group.bytes().all(|byte| byte.is_ascii_digit());
            plain.push_str(group).ok().filter(|()| fits && !whole.starts_with('0'))?;
        }
    } else {
        plain.push_str(whole).ok()?;
    }
    if let Some(fraction) = fraction {
        plain.push('.').and_then(|()| plain.push_str(fraction)).ok()?;
    }
    let number: f64 = plain.parse().ok()?;
    Some(if cell.starts_with(['-', '\u{2212}']) { -number } else { number })
}

#[cold]
fn loses_digits(cell: &str, number: f64) -> bool {
    cell[1..].bytes().all(|byte| byte.is_ascii_digit()) && cell.parse::<i128>().ok() != Some(number as i128)
}

/// What a cell can be.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    /// The same number with either mark.
    Plain,
    OnlyPoint,
    OnlyComma,
    /// Such as 1.234.
    EitherWithPoint,
    /// Such as 1,234.
    EitherWithComma,
    Word,
    /// A whole number with more digits than `float64` keeps.
    Huge,
}

/// The cells of one kind in a column, and the first of them.
#[derive(Clone, Default)]
pub(super) struct Tally {
    pub count: u64,
    pub row: u64,
    pub text: String,
}

/// What has been seen of one column.
#[derive(Clone, Default)]
pub(super) struct Survey {
    tallies: [Tally; 7],
    /// The first few words that differ.
    words: Vec<String>,
}

/// So few different words among numbers are marks for a missing value, not a column of text.
const MOST_MARKS: usize = 2;

impl Survey {
    #[inline]
    pub fn note(&mut self, cell: &str, row: u64) -> Reading {
        let reading = Reading::of(cell);
        let kind = match reading.0 {
            [Some(_), None] => Kind::OnlyPoint,
            [None, Some(_)] => Kind::OnlyComma,
            [None, None] => Kind::Word,
            [Some(a), Some(b)] if a != b && cell.contains('.') => Kind::EitherWithPoint,
            [Some(a), Some(b)] if a != b => Kind::EitherWithComma,
            [Some(number), _] if number.abs() >= (1u64 << 53) as f64 && loses_digits(cell, number) => Kind::Huge,
            _ => Kind::Plain,
        };
        let tally = &mut self.tallies[kind as usize];
        if tally.count == 0 {
            (tally.row, tally.text) = (row, cell.chars().take(40).collect());
        }
        tally.count += 1;
        if matches!(kind, Kind::Word) && self.words.len() <= MOST_MARKS && !self.words.iter().any(|word| word == cell) {
            self.words.push(cell.into());
        }
        reading
    }

    pub fn count(&self, kind: Kind) -> u64 {
        self.tallies[kind as usize].count
    }

    /// The earliest cell of any of these kinds.
    pub fn first(&self, kinds: &[Kind]) -> Option<&Tally> {
        kinds
            .iter()
            .map(|&kind| &self.tallies[kind as usize])
            .filter(|tally| tally.count > 0)
            .min_by_key(|tally| tally.row)
    }

    /// Whether it is a column of text, as against one of numbers with or without stray words.
    pub fn is_text(&self) -> bool {
        let words = self.count(Kind::Word);
        let numbers = self.tallies.iter().map(|tally| tally.count).sum::<u64>() - words;
        let are_identifiers = self.count(Kind::Huge) > 0 && words == 0 && self.decimal().is_none();
        are_identifiers || (words > numbers && (numbers == 0 || self.words.len() > MOST_MARKS))
    }

    /// Whether its first words are amounts of money or percentages.
    pub fn has_units(&self) -> bool {
        let is_amount =
            |word: &String| Reading::of(word.trim_matches(['$', '€', '£', '¥', '%', ' ', '\u{a0}'])).0 != [None; 2];
        !self.words.is_empty() && self.words.iter().all(is_amount)
    }

    /// The mark that most of its cells need, if any needs one.
    pub fn decimal(&self) -> Option<Decimal> {
        let (point, comma) = (self.count(Kind::OnlyPoint), self.count(Kind::OnlyComma));
        (point + comma > 0).then_some(if point >= comma { Decimal::Point } else { Decimal::Comma })
    }
}
