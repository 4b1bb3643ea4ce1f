//! Finds what separates a table's cells.

use alloc::vec::Vec;

use super::{
    CsvOptions, Decimal, Header,
    head::{HEAD_ROWS, Row, is_number, is_set_apart, rows, usual_width},
    marks::is_usual_mark,
    split::{BLANKS, NO_DELIMITER},
};
use crate::{Result, dataset::folded, error};

/// The earlier wins a tie, since it is the less likely to stand in a cell by chance.
const DELIMITERS: [u8; 4] = [b'\t', b';', b'|', b','];

/// Whether commas only seem to separate: a lone name, and below it numbers with decimal commas.
fn is_one_column(rows: &[Row], options: &CsvOptions) -> bool {
    let has_comma_number = |row: &Row| row.cells.len() == 2 && is_number(&row.cells.join(","));
    let named = options.header != Header::Absent && rows[0].cells.len() == 1;
    (named || options.decimal == Some(Decimal::Comma))
        && rows.iter().all(|row| row.cells.len() == 1 || has_comma_number(row))
}

/// The width of the `rows`, if all of them have it from the first that has the usual one.
fn even_width(rows: &[Row]) -> Option<usize> {
    let (width, _) = usual_width(rows)?;
    rows.iter().skip_while(|row| row.cells.len() != width).all(|row| row.cells.len() == width).then_some(width)
}

/// Whether `rows`, which were cut at blanks, are a table rather than one column of text with spaces in it.
fn is_aligned_table(rows: &[Row], is_padded: bool, options: &CsvOptions) -> bool {
    let Some((width, _)) = usual_width(rows) else { return false };
    let start = rows.iter().position(|row| row.cells.len() == width).unwrap_or(0);
    // A name with fewer words than the rows below it is that of their one column, and no title.
    let follows_titles = start == 0 || is_set_apart(rows, start - 1) || rows[start - 1].cells[0].starts_with('#');
    let is_one_name = options.names().any(|name| folded(name) == folded(&rows[start].cells.join(" ")));
    let data = &rows[(start + 1).min(rows.len() - 1)..];
    let is_value = |cell: &str| is_number(cell) || is_usual_mark(cell);
    let has_numbers = || (0..width).any(|column| data.iter().all(|row| is_value(&row.cells[column])));
    (follows_titles && !is_one_name)
        && match even_width(rows) {
            Some(_) => is_padded || has_numbers(),
            // A ragged table of numbers must be reported, not taken for a column of text.
            None => data.iter().all(|row| row.cells.iter().all(|cell| is_value(cell))),
        }
}

/// Whether a file in which tabs cut most rows evenly only pads its columns with them, given its `width` at blanks.
fn pads_with_tabs(by_tabs: &[Row], width: usize, options: &CsvOptions) -> bool {
    let is_gap = |column: usize| by_tabs.iter().all(|row| row.cells.get(column).is_none_or(|cell| cell.is_empty()));
    match even_width(by_tabs) {
        None => true,
        Some(tabs) if tabs < width => by_tabs.iter().any(|row| row.cells.iter().any(|cell| cell.contains("  "))),
        // Where columns have no names, an empty one still counts for the numbers of those after it.
        Some(tabs) => options.header != Header::Absent && (0..tabs).filter(|&column| !is_gap(column)).count() == width,
    }
}

/// The one that cuts the most rows evenly from row `from` on, or that the options name.
pub(super) fn find(text: &str, ended: bool, from: u64, options: &CsvOptions) -> Result<u8> {
    let cut_by = |delimiter: u8| rows(text, ended, (delimiter, options.quoted), from).map(|(rows, _)| rows);
    match options.delimiter {
        // Single spaces may leave an empty cell between them.
        Some(b' ') if even_width(&cut_by(BLANKS)?).is_none() && even_width(&cut_by(b' ')?).is_some() => {
            return Ok(b' ');
        }
        Some(b' ') => return Ok(BLANKS),
        Some(delimiter) => return Ok(delimiter),
        None => {}
    }
    let cut =
        DELIMITERS.into_iter().map(|delimiter| Ok((delimiter, cut_by(delimiter)?))).collect::<Result<Vec<_>>>()?;
    let score = |(delimiter, rows): &(u8, Vec<Row>)| {
        let (_, count) = usual_width(rows)?;
        let splits_header = !matches!(options.header, Header::Row(_)) || rows[0].cells.len() > 1;
        (splits_header && (*delimiter != b',' || !is_one_column(rows, options))).then_some((
            count,
            *delimiter,
            count == rows.len(),
        ))
    };
    let scores: Vec<_> = cut.iter().rev().filter_map(score).collect();
    if let [(_, b',', true), .., (_, other @ (b';' | b'|'), true)] = scores[..] {
        return Err(error!(Format, "both \",\" and \"{}\" cut every row evenly: give delimiter", char::from(other)));
    }
    let best = scores.iter().max_by_key(|(count, ..)| count).map(|best| best.1);
    if matches!(best, None | Some(b'\t')) {
        let by_blanks = cut_by(BLANKS).unwrap_or_default();
        let is_padded =
            text.lines().take(HEAD_ROWS).any(|line| ["  ", "\t"].iter().any(|pad| line.trim().contains(pad)));
        let beats_tabs = || even_width(&by_blanks).is_some_and(|width| pads_with_tabs(&cut[0].1, width, options));
        if is_aligned_table(&by_blanks, is_padded, options) && (best.is_none() || beats_tabs()) {
            return Ok(BLANKS);
        }
    }
    // A ragged table must not be taken for one column.
    let shown = cut.iter().find(|(_, rows)| rows.first().is_some_and(|row| row.cells.len() > 1));
    Ok(best.or(shown.map(|shown| shown.0)).unwrap_or(NO_DELIMITER))
}
