//! Finds a table's delimiter and its header from its first rows.

use alloc::{
    collections::BTreeMap,
    format,
    string::{String, ToString},
    vec::Vec,
};

use super::{
    CsvOptions, Decimal, Header,
    numbers::{Reading, is_missing},
    split::{Dialect, MAX_COLUMNS, Split, is_blank, split},
};
use crate::{Result, dataset::numbered, ensure, error};

/// The earlier wins a tie, since it is the less likely to stand in a cell by chance.
const DELIMITERS: [u8; 4] = [b'\t', b';', b'|', b','];
/// The rows that are looked at, beyond a header whose row is given.
const HEAD_ROWS: usize = 200;

/// A row that is not blank, with its cells trimmed.
pub(super) struct Row {
    /// From 1, as a spreadsheet counts.
    pub number: u64,
    pub cells: Vec<String>,
}

impl Row {
    /// Its width without the empty cells at its end.
    fn filled(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }
}

pub(super) struct Layout {
    pub delimiter: u8,
    /// A column with no name has `None`.
    pub names: Vec<Option<String>>,
    /// The number of the first row that may hold data.
    pub first_row: u64,
    /// The first rows of data.
    pub head: Vec<Row>,
}

/// A name as it is compared: in any letter case, and with any spaces.
fn folded(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

fn is_number(cell: &str) -> bool {
    [Decimal::Point, Decimal::Comma].into_iter().any(|decimal| Reading::of(cell).with(decimal).is_some())
}

/// The whole rows at the start of `text`, and whether they are all that is needed.
fn rows(text: &str, ended: bool, dialect: Dialect, from: u64) -> Result<(Vec<Row>, bool)> {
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
fn usual_width(rows: &[Row]) -> Option<(usize, usize)> {
    let mut counts = BTreeMap::new();
    rows.iter().filter(|row| row.cells.len() > 1).for_each(|row| *counts.entry(row.cells.len()).or_insert(0) += 1);
    let (width, count) = counts.into_iter().max_by_key(|&(_, count)| count)?;
    (2 * count >= rows.iter().skip_while(|row| row.cells.len() != width).count()).then_some((width, count))
}

/// Whether commas only seem to separate: a lone name, and below it numbers with decimal commas.
fn is_one_column(rows: &[Row], options: &CsvOptions) -> bool {
    let has_comma_number = |row: &Row| row.cells.len() == 2 && is_number(&row.cells.join(","));
    let named = options.header != Header::Absent && rows[0].cells.len() == 1;
    (named || options.decimal == Some(Decimal::Comma))
        && rows.iter().all(|row| row.cells.len() == 1 || has_comma_number(row))
}

/// The one that cuts the most rows evenly, or 0 for a table of one column.
fn find_delimiter(text: &str, ended: bool, from: u64, options: &CsvOptions) -> Result<u8> {
    let cut = DELIMITERS.map(|delimiter| Ok((delimiter, rows(text, ended, (delimiter, options.quoted), from)?.0)));
    let cut = cut.into_iter().collect::<Result<Vec<_>>>()?;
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
    // A ragged table must not be taken for one column.
    let shown = cut.iter().find(|(_, rows)| rows.first().is_some_and(|row| row.cells.len() > 1));
    Ok(scores.iter().max_by_key(|(count, ..)| count).map(|best| best.1).or(shown.map(|shown| shown.0)).unwrap_or(0))
}

impl Layout {
    /// `None` while more text is needed.
    pub fn find(text: &str, ended: bool, options: &CsvOptions) -> Result<Option<Self>> {
        let from = if let Header::Row(row) = options.header { row } else { 1 };
        let delimiter = match options.delimiter {
            Some(delimiter) => delimiter,
            None => find_delimiter(text, ended, from, options)?,
        };
        let (mut head, enough) = rows(text, ended, (delimiter, options.quoted), from)?;
        if !enough {
            return Ok(None);
        }
        ensure!(!head.is_empty(), Format, "the table has no rows from row {from} on");
        let start = match options.header {
            Header::Row(row) => {
                ensure!(
                    head[0].number == row,
                    InvalidOption,
                    "header is {row}, but that row is blank: rows count from 1"
                );
                0
            }
            // With no names to find, a short row is a title only if it has no number and a blank row follows.
            Header::Absent => Some(past_titles(&head))
                .filter(|&start| start > 0 && is_set_apart(&head, start - 1))
                .filter(|&start| !head[..start].iter().any(|row| is_number(&row.cells[0])))
                .unwrap_or(0),
            Header::Found => header(&head, options)?,
        };
        head.drain(..start);
        let widest = head.iter().filter(|row| row.cells.len() == head[0].cells.len()).map(Row::filled).max();
        let width = widest.unwrap_or(0).max(1);
        if options.header == Header::Absent {
            let names = (0..width).map(|at| Some(at.to_string())).collect();
            return Ok(Some(Self { delimiter, names, first_row: head[0].number, head }));
        }
        let Row { number, cells } = head.remove(0);
        let names = cells.into_iter().take(width).map(|name| (!name.is_empty()).then_some(name)).collect();
        Ok(Some(Self { delimiter, names, first_row: number + 1, head }))
    }

    /// The name of a column's field. One with none in the file goes by its place, from 0.
    pub fn name(&self, column: usize) -> String {
        self.names[column].clone().unwrap_or_else(|| column.to_string())
    }

    /// Finds columns by the names that options give.
    pub fn finder(&self) -> impl Fn(&str, &str) -> Result<usize> {
        let mut places = BTreeMap::<String, Vec<usize>>::new();
        (0..self.names.len()).for_each(|at| places.entry(folded(&self.name(at))).or_default().push(at));
        move |option, name| {
            let alike = places.get(&folded(name)).map_or(&[][..], Vec::as_slice);
            let exact: Vec<_> = alike.iter().copied().filter(|&at| self.name(at) == name).collect();
            match (alike, &exact[..]) {
                (&[at], _) | (_, &[at]) => Ok(at),
                ([], _) => {
                    let known =
                        format!("{:?}", (0..self.names.len().min(50)).map(|at| self.name(at)).collect::<Vec<_>>());
                    Err(error!(
                        InvalidOption,
                        "{option} names \"{name}\", but the columns are {known} (see header and delimiter)"
                    ))
                }
                _ => {
                    Err(error!(InvalidOption, "{option} names \"{name}\", but {} columns are called that", alike.len()))
                }
            }
        }
    }
}

fn is_set_apart(rows: &[Row], at: usize) -> bool {
    rows.get(at + 1).is_some_and(|next| next.number > rows[at].number + 1)
}

/// Whether row `at` has only words, and a row below it has a number.
fn heads_numbers(rows: &[Row], at: usize) -> bool {
    let has_number = |row: &Row| row.cells.iter().any(|cell| is_number(cell));
    rows.get(at).is_some_and(|row| !has_number(row)) && rows[at..].iter().any(has_number)
}

/// How many rows stand above the table: those that are far narrower than it.
fn past_titles(rows: &[Row]) -> usize {
    let Some((usual, _)) = usual_width(rows) else {
        // Above one column, only a blank row that none follows sets a title apart.
        let gaps: Vec<_> = (1..rows.len()).filter(|&at| rows[at].number > rows[at - 1].number + 1).collect();
        let names_a_column = |at: usize| !is_number(&rows[at].cells[0]) && !is_missing(&rows[at].cells[0]);
        let heads_numbers = |at: usize| rows.get(at + 1).is_some_and(|row| is_number(&row.cells[0]));
        return gaps.into_iter().find(|&at| at <= 3 && names_a_column(at) && heads_numbers(at)).unwrap_or(0);
    };
    let width = rows.iter().filter(|row| row.cells.len() == usual).map(Row::filled).max().unwrap_or(usual);
    let is_title = |at: usize| {
        let (set_apart, filled) = (is_set_apart(rows, at), rows[at].filled());
        let names_follow = || {
            heads_numbers(rows, at + 1)
                && !rows[at + 1].cells[..rows[at + 1].filled()].iter().any(|cell| is_missing(cell))
        };
        (filled < width && (2 * filled <= width || set_apart))
            || (at == 0 && set_apart && heads_numbers(rows, 0) && names_follow())
            || (rows[at].cells.len() != usual && rows[at].cells[0].starts_with('#'))
    };
    (0..rows.len()).find(|&at| !is_title(at)).unwrap_or(0)
}

fn header(rows: &[Row], options: &CsvOptions) -> Result<usize> {
    let wanted: Vec<_> = options.names().map(folded).collect();
    let has_all = |row: &Row| {
        let cells: Vec<_> = row.cells.iter().map(|cell| folded(cell)).collect();
        let cells = numbered(cells.iter().map(String::as_str));
        wanted.iter().all(|name| cells.contains_key(&**name))
    };
    let start = past_titles(rows);
    if wanted.iter().any(|name| !is_number(name))
        && let Some(at) = (start..rows.len()).find(|&at| has_all(&rows[at]))
    {
        return Ok(at);
    }
    let Row { number, cells } = &rows[start];
    if let Some(above) = start.checked_sub(1).filter(|&above| !is_set_apart(rows, above)) {
        let (title, has_numbers) =
            (rows[above].number, rows[start..].iter().any(|row| row.cells.iter().any(|cell| is_number(cell))));
        ensure!(has_numbers, Format, "row {title} may be a title or the names: give header as {title} or as {number}");
    }
    let below = rows.get(start + 1).map_or(cells, |row| &row.cells);
    let alike = |(a, b): (&String, &String)| is_missing(a) || is_missing(b) || is_number(a) == is_number(b);
    ensure!(
        !(cells.iter().any(|cell| is_number(cell)) && cells.iter().zip(below).all(alike)),
        Format,
        "row {number} has numbers, so it may be names or data: give header as {number} or as false"
    );
    Ok(start)
}
