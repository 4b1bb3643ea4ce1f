//! What the cells of a column say about its type and its decimal mark.

use alloc::{string::String, vec::Vec};

use super::numbers::{Decimal, Reading};

/// What a cell can be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// The same number with either decimal mark.
    Plain,
    /// A number only with a decimal point, such as 2.5 or 1,250.5.
    OnlyPoint,
    OnlyComma,
    /// Such as 1.234, which may have a fraction or thousands.
    EitherWithPoint,
    /// Such as 1,234.
    EitherWithComma,
    /// Such as 170.180.182, which may be one number or several.
    GroupedByPoints,
    /// Such as 170,180,182.
    GroupedByCommas,
    /// Such as 170 180 182.
    GroupedBySpaces,
    /// A whole number with more digits than `float64` keeps.
    Huge,
    /// True or false.
    Flag,
    Word,
}

/// The cells of one kind in a column, and the first of them.
#[derive(Clone, Default)]
pub(super) struct Tally {
    pub count: u64,
    pub row: u64,
    pub text: String,
}

/// What has been seen of one column, apart from its missing values.
#[derive(Clone, Default)]
pub(super) struct Scan {
    tallies: [Tally; Kind::Word as usize + 1],
    /// The first few words that differ.
    words: Vec<String>,
    /// The first few that have a digit in them.
    codes: Vec<String>,
    /// Some cell leaves no doubt that this column sets off its thousands, as 1,250.5 and 1,234,567 do.
    pub shows_thousands: bool,
}

/// So few different words among numbers are marks for a missing value, not a column of text.
const MOST_MARKS: usize = 2;
/// So many different codes among numbers are no typing errors, however long the column is.
const MANY_CODES: usize = 16;

#[cold]
fn loses_digits(cell: &str, number: f64) -> bool {
    cell[1..].bytes().all(|byte| byte.is_ascii_digit()) && cell.parse::<i128>().ok() != Some(number as i128)
}

fn remember(seen: &mut Vec<String>, cell: &str, most: usize) {
    if seen.len() < most && !seen.iter().any(|other| other == cell) {
        seen.push(cell.into());
    }
}

impl Scan {
    #[inline]
    pub fn note(&mut self, cell: &str, row: u64) -> Reading {
        let mut reading = Reading::of(cell);
        let kind = match reading.values {
            [None, None] => match ["false", "true"].iter().position(|flag| flag.eq_ignore_ascii_case(cell)) {
                Some(value) => {
                    reading = Reading::plain([Some(value as f64); 2]);
                    Kind::Flag
                }
                None => self.note_word(cell),
            },
            [Some(_), None] if !reading.is_formatted => Kind::OnlyPoint,
            [Some(_), None] => self.note_marks(cell, [Kind::OnlyPoint, Kind::GroupedByCommas], ['.', ',']),
            [None, Some(_)] => self.note_marks(cell, [Kind::OnlyComma, Kind::GroupedByPoints], [',', '.']),
            [Some(a), Some(b)] if a != b && cell.contains('.') => Kind::EitherWithPoint,
            [Some(a), Some(b)] if a != b => Kind::EitherWithComma,
            // No-break spaces and apostrophes are written only by programs that format a number.
            _ if reading.is_formatted && cell.contains(' ') => Kind::GroupedBySpaces,
            [Some(number), _] if number.abs() >= (1u64 << 53) as f64 && loses_digits(cell, number) => Kind::Huge,
            _ => Kind::Plain,
        };
        let tally = &mut self.tallies[kind as usize];
        if tally.count == 0 {
            (tally.row, tally.text) = (row, cell.chars().take(40).collect());
        }
        tally.count += 1;
        reading
    }

    fn note_word(&mut self, cell: &str) -> Kind {
        remember(&mut self.words, cell, MOST_MARKS + 1);
        if self.codes.len() < MANY_CODES && cell.bytes().any(|byte| byte.is_ascii_digit()) {
            remember(&mut self.codes, cell, MANY_CODES);
        }
        Kind::Word
    }

    /// For a cell that is a number with only one decimal mark, `mark`.
    fn note_marks(&mut self, cell: &str, [certain, grouped]: [Kind; 2], [mark, other]: [char; 2]) -> Kind {
        if cell.contains(mark) {
            self.shows_thousands |= cell.contains([other, ' ']);
            return certain;
        }
        // A list whose first number alone is shorter than three digits would be a strange one.
        let first_digits = cell.split(other).next().unwrap_or(cell).bytes().filter(u8::is_ascii_digit).count();
        self.shows_thousands |= first_digits < 3;
        if first_digits < 3 { certain } else { grouped }
    }

    pub fn count(&self, kinds: &[Kind]) -> u64 {
        kinds.iter().map(|&kind| self.tallies[kind as usize].count).sum()
    }

    /// The cells that are written with digits, as against words and flags.
    pub fn numbers(&self) -> u64 {
        self.tallies[..Kind::Flag as usize].iter().map(|tally| tally.count).sum()
    }

    /// The earliest cell of any of these kinds.
    pub fn first(&self, kinds: &[Kind]) -> Option<&Tally> {
        kinds
            .iter()
            .map(|&kind| &self.tallies[kind as usize])
            .filter(|tally| tally.count > 0)
            .min_by_key(|tally| tally.row)
    }

    /// Whether it is whole numbers, some of which `float64` would round.
    pub fn has_identifiers(&self) -> bool {
        self.count(&[Kind::Huge]) > 0 && self.count(&[Kind::Word]) == 0 && self.decimal().is_none()
    }

    /// Whether it is a column of text, as against one of numbers with or without stray words.
    pub fn is_text(&self) -> bool {
        let (words, numbers) = (self.count(&[Kind::Word]), self.numbers());
        let is_mostly_words = words > numbers && (numbers == 0 || self.words.len() > MOST_MARKS);
        // Tickets and postcodes are often digits alone, but never have a fraction.
        let has_many_codes = self.codes.len() == MANY_CODES || (self.codes.len() > MOST_MARKS && 10 * words > numbers);
        let are_codes = has_many_codes && self.decimal().is_none() && !self.has_units();
        self.has_identifiers() || is_mostly_words || are_codes
    }

    /// Whether its first words are amounts of money or percentages.
    pub fn has_units(&self) -> bool {
        let is_amount = |word: &String| {
            Reading::of(word.trim_matches(['$', '€', '£', '¥', '%', ' ', '\u{a0}'])).values != [None; 2]
        };
        !self.words.is_empty() && self.words.iter().all(is_amount)
    }

    /// The mark that most of its cells need, if any needs one.
    pub fn decimal(&self) -> Option<Decimal> {
        let (point, comma) = (self.count(&[Kind::OnlyPoint]), self.count(&[Kind::OnlyComma]));
        (point + comma > 0).then_some(if point >= comma { Decimal::Point } else { Decimal::Comma })
    }
}
