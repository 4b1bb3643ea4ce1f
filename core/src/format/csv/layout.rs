//! Finds a table's header among its first rows, and its columns by their names.

use alloc::{
    collections::BTreeMap,
    format,
    string::{String, ToString},
    vec::Vec,
};

use super::{
    CsvOptions, Header, delimiter,
    head::{Row, is_number, is_set_apart, rows, usual_width},
    marks::is_usual_mark,
};
use crate::{
    Result,
    dataset::{folded, numbered},
    ensure, error,
    format::names::composed,
};

pub(super) struct Layout {
    pub delimiter: u8,
    /// A column with no name has `None`.
    pub names: Vec<Option<String>>,
    /// The number of the first row that may hold data.
    pub first_row: u64,
    /// The first rows of data.
    pub head: Vec<Row>,
}

/// A name as it is compared: in any letter case and Unicode form, and with any spaces.
pub(super) fn comparable(name: &str) -> String {
    folded(&composed(name))
}

impl Layout {
    /// `None` while more text is needed.
    pub fn find(text: &str, ended: bool, options: &CsvOptions) -> Result<Option<Self>> {
        let from = if let Header::Row(row) = options.header { row } else { 1 };
        let delimiter = delimiter::find(text, ended, from, options)?;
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

    /// Whether a column holds the row labels that pandas or R wrote: it has no name and comes before all that have one,
    /// or it has the name that pandas gave to such a column when it read the file back.
    pub fn is_index(&self, column: usize) -> bool {
        match &self.names[column] {
            Some(name) => name.strip_prefix("Unnamed: 0").is_some_and(|rest| rest.is_empty() || rest.starts_with('.')),
            None => self.names[..column].iter().all(Option::is_none),
        }
    }

    /// Finds columns by the names that options give.
    pub fn finder(&self) -> impl Fn(&str, &str) -> Result<usize> {
        let mut places = BTreeMap::<String, Vec<usize>>::new();
        (0..self.names.len()).for_each(|at| places.entry(comparable(&self.name(at))).or_default().push(at));
        move |option, name| {
            let alike = places.get(&comparable(name)).map_or(&[][..], Vec::as_slice);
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
        let names_a_column = |at: usize| !is_number(&rows[at].cells[0]) && !is_usual_mark(&rows[at].cells[0]);
        let heads_numbers = |at: usize| rows.get(at + 1).is_some_and(|row| is_number(&row.cells[0]));
        return gaps.into_iter().find(|&at| at <= 3 && names_a_column(at) && heads_numbers(at)).unwrap_or(0);
    };
    let width = rows.iter().filter(|row| row.cells.len() == usual).map(Row::filled).max().unwrap_or(usual);
    let is_title = |at: usize| {
        let (set_apart, filled) = (is_set_apart(rows, at), rows[at].filled());
        let names_follow = || {
            heads_numbers(rows, at + 1)
                && !rows[at + 1].cells[..rows[at + 1].filled()].iter().any(|cell| is_usual_mark(cell))
        };
        (filled < width && (2 * filled <= width || set_apart))
            || (at == 0 && set_apart && heads_numbers(rows, 0) && names_follow())
            || (rows[at].cells.len() != usual && rows[at].cells[0].starts_with('#'))
    };
    (0..rows.len()).find(|&at| !is_title(at)).unwrap_or(0)
}

fn header(rows: &[Row], options: &CsvOptions) -> Result<usize> {
    let wanted: Vec<_> = options.names().map(comparable).collect();
    let has_all = |row: &Row| {
        let cells: Vec<_> = row.cells.iter().map(|cell| comparable(cell)).collect();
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
    let alike = |(a, b): (&String, &String)| is_usual_mark(a) || is_usual_mark(b) || is_number(a) == is_number(b);
    ensure!(
        !(cells.iter().any(|cell| is_number(cell)) && cells.iter().zip(below).all(alike)),
        Format,
        "row {number} has numbers, so it may be names or data: give header as {number} or as false"
    );
    Ok(start)
}
