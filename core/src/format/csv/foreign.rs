//! Recognises what is not a table of numbers at all, so that an error can say what it is.

use crate::{Result, error};

/// How files of other formats begin, what each is, and what to do about it.
const FORMATS: [(&[u8], &str); 6] = [
    (
        b"PK\x03\x04",
        "a zip archive, or a spreadsheet such as an Excel workbook: name its table in the option member, or save it as CSV",
    ),
    (b"PAR1\x15", "a Parquet file: convert it to CSV"),
    (b"ARROW1\0", "an Arrow or Feather file: convert it to CSV"),
    (b"SQLite format 3\0", "an SQLite database: export a table of it as CSV"),
    (b"\x89HDF\r\n", "an HDF5 file: convert it to CSV or NPY"),
    (b"\x93NUMPY", "an NPY array: open it with the reader for those"),
];

/// Refuses a file that starts as one of another format.
pub(super) fn refuse_binary(start: &[u8]) -> Result<()> {
    let format = FORMATS.iter().find(|(magic, _)| start.starts_with(magic));
    format.map_or(Ok(()), |(_, what)| Err(error!(Format, "this is {what}")))
}

/// Whether `text` starts as JSON does. Names such as `[id]` or `[0-5],[6-9]` do not, nor does a row of tab-separated cells.
pub(super) fn is_json(text: &str) -> bool {
    let text = text.trim_start();
    let line = text.lines().next().unwrap_or_default().trim_end();
    let is_list_of_numbers =
        || line[1..].trim_end_matches([']', ',']).bytes().all(|byte| b"0123456789.,-+eE ".contains(&byte));
    let second = text.get(1..).and_then(|rest| rest.trim_start().chars().next());
    !line.contains('\t')
        && match (text.chars().next(), second) {
            (Some('{'), Some('"' | '}')) | (Some('['), Some('{' | '[' | '"' | ']')) => true,
            (Some('['), Some('0'..='9' | '-')) => is_list_of_numbers(),
            _ => false,
        }
}

/// Whether a cell looks like a date or a time of day, in any of the usual spellings.
pub(super) fn is_date(cell: &str) -> bool {
    const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let is_digits = |part: &str| (1..=4).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit());
    let first = cell.split([' ', 'T']).next().unwrap_or(cell);
    let has_parts =
        |mark: char, least: usize| first.split(mark).take(3).filter(|part| is_digits(part)).count() >= least;
    let is_month =
        |word: &str| word.get(..3).is_some_and(|start| MONTHS.iter().any(|month| month.eq_ignore_ascii_case(start)));
    let words = || cell.split(|character: char| !character.is_ascii_alphanumeric());
    has_parts('-', 3)
        || has_parts('/', 3)
        || has_parts('.', 3)
        || has_parts(':', 2)
        || (first.len() == 7 && first.find('-') == Some(4) && has_parts('-', 2))
        || (words().any(is_month) && words().any(is_digits))
}
