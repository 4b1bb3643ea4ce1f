//! Cuts text into rows of cells. A quote that is out of place is an error, since it would swallow rows in silence.

use alloc::{borrow::Cow, vec::Vec};

/// The most columns.
pub const MAX_COLUMNS: usize = 1 << 20;

/// One cell of a row, as a place in the text.
#[derive(Clone, Copy)]
pub(super) struct Span {
    start: usize,
    end: usize,
    quoted: bool,
}

impl Span {
    /// What it says, as it stands.
    pub fn verbatim(self, text: &str) -> Cow<'_, str> {
        let cell = &text[self.start..self.end];
        if self.quoted && cell.contains('"') { cell.replace("\"\"", "\"").into() } else { cell.into() }
    }

    /// What it says with no spaces around it, and with quotes still doubled.
    #[inline]
    pub fn trimmed(self, text: &str) -> &str {
        let cell = &text[self.start..self.end];
        let is_bare = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii_graphic);
        if is_bare(cell.as_bytes().first()) && is_bare(cell.as_bytes().last()) { cell } else { cell.trim() }
    }
}

/// Whether a row says nothing. A lone `""` is how writers mark a missing value in a table of one column.
pub(super) fn is_blank(cells: &[Span], text: &str) -> bool {
    cells.iter().all(|cell| cell.trimmed(text).is_empty()) && !matches!(cells, [Span { quoted: true, .. }])
}

pub(super) enum Split {
    /// The next row starts here.
    Row(usize),
    /// The text ends before the row does, or before any row begins.
    Incomplete,
    /// What is wrong with the cell after those that were split.
    Malformed(&'static str),
}

/// In place of a delimiter: each run of spaces and tabs is one. UTF-8 never has this byte.
pub(super) const BLANKS: u8 = 0xff;
/// In place of a delimiter: each line is one cell.
pub(super) const NO_DELIMITER: u8 = 0;

const TOO_MANY_COLUMNS: &str = "the row is over the limit of 2^20 columns";
const OPEN_QUOTE: &str = "a quote opens here and never closes";
const QUOTES_OVER_ROWS: &str = "these quotes may hold several rows, or be only text: give quoted as true or false";
const TEXT_AFTER_QUOTE: &str = "text follows the closing quote: write a quote within quotes twice";

/// The delimiter, and whether quotes enclose cells, if the user has said.
pub(super) type Dialect = (u8, Option<bool>);

/// Puts the cells of the row that starts at `at` in `cells`. `ended` says that no more text follows.
pub(super) fn split(
    text: &str,
    mut at: usize,
    (delimiter, quoting): Dialect,
    ended: bool,
    cells: &mut Vec<Span>,
) -> Split {
    let bytes = text.as_bytes();
    let is_end = |byte: u8| byte == delimiter || byte == b'\n' || byte == b'\r';
    let run_from =
        |at: usize, goes_on: &dyn Fn(u8) -> bool| at + bytes[at..].iter().take_while(|&&byte| goes_on(byte)).count();
    let past_spaces = |at: usize| run_from(at, &|byte| byte == b' ' && byte != delimiter);
    // Many tab-separated files never quote, so that their quotes are only text.
    let may_be_bare = delimiter == b'\t' && quoting.is_none();
    cells.clear();
    if at == bytes.len() {
        return Split::Incomplete;
    }
    if delimiter == BLANKS {
        return split_at_blanks(text, at, quoting, ended, cells);
    }
    loop {
        if cells.len() == MAX_COLUMNS {
            return Split::Malformed(TOO_MANY_COLUMNS);
        }
        let open = if bytes.get(at) == Some(&b' ') { past_spaces(at) } else { at };
        let mut quoted = None;
        if bytes.get(open) == Some(&b'"') && quoting != Some(false) {
            let close = closing_quote(text, open + 1);
            let after = close.map(|close| past_spaces(close + 1));
            quoted = close.zip(after).filter(|&(_, after)| bytes.get(after).is_none_or(|&byte| is_end(byte)));
            match (quoted, close) {
                (Some((close, _)), _)
                    if may_be_bare && b"\t\n".iter().all(|byte| bytes[open..close].contains(byte)) =>
                {
                    return Split::Malformed(QUOTES_OVER_ROWS);
                }
                (Some(_), _) => {}
                (None, None) if !ended => return Split::Incomplete,
                (None, _) if may_be_bare => {}
                (None, None) => return Split::Malformed(OPEN_QUOTE),
                (None, Some(_)) => return Split::Malformed(TEXT_AFTER_QUOTE),
            }
        }
        let end = match quoted {
            Some((close, after)) => {
                cells.push(Span { start: open + 1, end: close, quoted: true });
                after
            }
            None => {
                let end = bytes[at..].iter().position(|&byte| is_end(byte)).map_or(bytes.len(), |len| at + len);
                cells.push(Span { start: at, end, quoted: false });
                end
            }
        };
        if let Some(row) = end_of_row(bytes, end, ended) {
            return row;
        }
        at = end + 1;
    }
}

/// What the row comes to, if it ends at `end`.
#[inline]
fn end_of_row(bytes: &[u8], end: usize, ended: bool) -> Option<Split> {
    match bytes[end..] {
        [] | [b'\r'] if !ended => Some(Split::Incomplete),
        [] => Some(Split::Row(end)),
        [b'\r', b'\n', ..] => Some(Split::Row(end + 2)),
        [b'\r' | b'\n', ..] => Some(Split::Row(end + 1)),
        _ => None,
    }
}

/// As [`split`], for columns that are aligned with spaces or tabs. Such a row has no empty cell but `""`.
fn split_at_blanks(text: &str, mut at: usize, quoting: Option<bool>, ended: bool, cells: &mut Vec<Span>) -> Split {
    let bytes = text.as_bytes();
    let ends_cell = |byte: &u8| b" \t\r\n".contains(byte);
    loop {
        at += bytes[at..].iter().take_while(|byte| b" \t".contains(byte)).count();
        if let Some(row) = end_of_row(bytes, at, ended) {
            return row;
        }
        if cells.len() == MAX_COLUMNS {
            return Split::Malformed(TOO_MANY_COLUMNS);
        }
        let span = match (quoting != Some(false) && bytes[at] == b'"').then(|| closing_quote(text, at + 1)) {
            Some(Some(close)) if quoting.is_none() && bytes[at..close].contains(&b'\n') => {
                return Split::Malformed(QUOTES_OVER_ROWS);
            }
            Some(Some(close)) if bytes.get(close + 1).is_none_or(ends_cell) => {
                Span { start: at + 1, end: close, quoted: true }
            }
            Some(Some(_)) => return Split::Malformed(TEXT_AFTER_QUOTE),
            Some(None) => return if ended { Split::Malformed(OPEN_QUOTE) } else { Split::Incomplete },
            None => {
                let len = bytes[at..].iter().take_while(|byte| !ends_cell(byte)).count();
                Span { start: at, end: at + len, quoted: false }
            }
        };
        cells.push(span);
        at = span.end + usize::from(span.quoted);
    }
}

fn closing_quote(text: &str, mut at: usize) -> Option<usize> {
    loop {
        at += text[at..].find('"')?;
        if text.as_bytes().get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}
