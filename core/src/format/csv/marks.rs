//! The cells that stand for a missing value.

use alloc::string::String;

/// Whether a trimmed cell is empty, or one of the marks that count unless `missing_values` lists others.
#[inline]
pub(super) fn is_usual_mark(cell: &str) -> bool {
    matches!(cell, "" | "?" | "NA" | "na" | "N/A" | "n/a" | "#N/A" | "<NA>" | "NaN" | "nan" | "NAN" | "null" | "NULL")
}

/// Whether a trimmed cell stands for no value, given the option `missing_values`.
#[inline]
pub(super) fn is_mark(cell: &str, listed: Option<&[String]>) -> bool {
    match listed {
        Some(marks) => cell.is_empty() || marks.iter().any(|mark| mark.trim() == cell),
        None => is_usual_mark(cell),
    }
}
