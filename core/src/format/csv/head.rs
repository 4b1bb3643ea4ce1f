//! A table's first rows, from which its delimiter and its header are found.

use alloc::{collections::BTreeMap, string::String, vec::Vec};

use super::{
    Decimal,
    numbers::Reading,
    split::{Dialect, MAX_COLUMNS, Split, is_blank, split},
};
use crate::{Result, ensure};

/// The rows that are looked at, beyond a header whose row is given.
pub(super) const HEAD_ROWS: usize = 200;

/// A row that is not blank, with its cells trimmed.
pub(super) struct Row {
    /// From 1, as a spreadsheet counts.
    pub number: u64,
    pub cells: Vec<String>,
}

impl Row {
    /// Its width without the empty cells at its end.
    pub fn filled(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }
}

pub(super) fn is_number(cell: &str) -> bool {
    [Decimal::Point, Decimal::Comma].into_iter().any(|decimal| Reading::of(cell).with(decimal).is_some())
}

/// The whole rows at the start of `text`, and whether they are all that is needed.
pub(super) fn rows(text: &str, ended: bool, dialect: Dialect, from: u64) -> Result<(Vec<Row>, bool)> {
    let (mut rows, mut spans, mut at) = (Vec::new(), Vec::new(), 0);
    for number in 1.. {
        at = match split(text, at, dialect, ended, &mut spans) {
            Split::Row(next) => next,
            Split::Incomplete => break,
            Split::Malformed(what) => {
                ensure!(spans.len() < MAX_COLUMNS, Format, "row {number}: {what}");
                spans.clear();
                text[at..].find('\n').map_or(text.len(), |end| at + end + 1)
            }
        };
        if number >= from && !is_blank(&spans, text) {
            let cells = spans.iter().map(|span| span.verbatim(text).trim().into());
            rows.push(Row { number, cells: cells.collect() });
        }
        if rows.len() == HEAD_ROWS {
            break;
        }
    }
    let enough = ended || rows.len() >= if text.len() < 1 << 22 { 20 } else { 2 };
    Ok((rows, enough))
}

/// The commonest width above 1 and how many rows have it, if they are most of the rows from the first of them.
pub(super) fn usual_width(rows: &[Row]) -> Option<(usize, usize)> {
    let mut counts = BTreeMap::new();
    rows.iter().filter(|row| row.cells.len() > 1).for_each(|row| *counts.entry(row.cells.len()).or_insert(0) += 1);
    let (width, count) = counts.into_iter().max_by_key(|&(_, count)| count)?;
    (2 * count >= rows.iter().skip_while(|row| row.cells.len() != width).count()).then_some((width, count))
}

/// Whether a blank row follows row `at`.
pub(super) fn is_set_apart(rows: &[Row], at: usize) -> bool {
    rows.get(at + 1).is_some_and(|next| next.number > rows[at].number + 1)
}
