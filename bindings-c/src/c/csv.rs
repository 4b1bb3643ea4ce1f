//! Datasets from tables.

use std::ffi::c_char;

use batchline_core::{
    Result, ensure,
    format::{ColumnName, ColumnType, ColumnTypes, Decimal, FromCsv, Header, Missing},
};

use crate::c::{
    boundary::{list, text, texts},
    dataset::{bl_dataset, make},
    files::{adopt, bl_file, bl_read_options, open_dataset, preload_of},
    sized::{Growing, sized},
    status::bl_status,
    values::{choice, number},
};

/// What becomes of a row with a missing value.
pub type bl_missing = i32;
/// An error in `x` and `y`, and else as BL_MISSING_NAN.
pub const BL_MISSING_DEFAULT: bl_missing = 0;
pub const BL_MISSING_ERROR: bl_missing = 1;
pub const BL_MISSING_DROP: bl_missing = 2;
pub const BL_MISSING_NAN: bl_missing = 3;

/// What a table's column holds.
pub type bl_column_type = i32;
/// Its cells decide.
pub const BL_COLUMN_INFERRED: bl_column_type = 0;
pub const BL_COLUMN_NUMBER: bl_column_type = 1;
pub const BL_COLUMN_STRING: bl_column_type = 2;

/// Columns are named in any letter case and with any spaces. With no header they are called "0", "1" and so on.
#[repr(C)]
pub struct bl_csv_options {
    pub struct_size: usize,
    /// The columns of `x`, which is BL_FLOAT32. With none, all but the label and pandas' index.
    pub features: *const *const c_char,
    pub feature_count: usize,
    /// The column of `y`: BL_FLOAT32 for numbers, and BL_INT32 named by bl_dataset_class() for text.
    pub label: *const c_char,
    /// The features that are made one-hot.
    pub categorical: *const *const c_char,
    pub categorical_count: usize,
    /// Some columns, and the type of each.
    pub typed: *const *const c_char,
    pub types: *const bl_column_type,
    pub typed_count: usize,
    /// The type of all the others.
    pub all_types: bl_column_type,
    pub missing: bl_missing,
    /// The row of the names, counted from 1. It is 0 if there is none, and BL_UNSET to find it.
    pub header: i64,
    /// 1 if quotes enclose cells, and 0 if they are text. With BL_UNSET they do, unless a tab-separated file shows otherwise.
    pub quoted: i64,
    /// "utf-8" (or NULL), "utf-16le", "utf-16be" or "windows-1252". A byte order mark overrules it.
    pub encoding: *const c_char,
    /// Optional. Another table, whose options, columns, classes and categories are taken where these leave them unset.
    pub like: *const bl_dataset,
    /// 0 finds it. A space stands for any run of spaces and tabs.
    pub delimiter: c_char,
    /// '.' or ',', or 0 to find it.
    pub decimal: c_char,
    /// The cells that stand for a missing value, beside empty ones. With NULL they are "NA", "?" and the like.
    pub missing_values: *const *const c_char,
    pub missing_value_count: usize,
}

// SAFETY: it starts with its size, and has only numbers and pointers that may be NULL.
unsafe impl Growing for bl_csv_options {
    const FIRST_END: usize = std::mem::offset_of!(Self, missing_values);
}

impl bl_csv_options {
    unsafe fn read(&self) -> Result<FromCsv> {
        let optional = |pointer: *const c_char, name| (!pointer.is_null()).then(|| text(pointer, name)).transpose();
        let columns = |pointer, count, name| {
            texts(pointer, count, name).map(|names| names.into_iter().map(ColumnName::from).collect::<Vec<_>>())
        };
        let column_type = |number| choice("a column's type", number, &[ColumnType::Number, ColumnType::String]);
        let (typed, mut by_column) = (texts(self.typed, self.typed_count, "typed")?, Vec::new());
        for (name, &number) in typed.into_iter().zip(list(self.types, self.typed_count, "types")?) {
            by_column.extend(column_type(number)?.map(|stated| (name, stated)));
        }
        let [delimiter, decimal] = [self.delimiter, self.decimal].map(|mark| mark.to_ne_bytes()[0]);
        ensure!(b"\0.,".contains(&decimal), InvalidOption, "decimal takes '.', ',' or 0");
        let has_marks = !self.missing_values.is_null() || self.missing_value_count > 0;
        Ok(FromCsv {
            features: Some(columns(self.features, self.feature_count, "features")?).filter(|names| !names.is_empty()),
            label: optional(self.label, "label")?.map(Into::into),
            categorical: columns(self.categorical, self.categorical_count, "categorical")?,
            missing: choice("missing", self.missing, &[Missing::Error, Missing::Drop, Missing::Nan])?,
            missing_values: has_marks
                .then(|| texts(self.missing_values, self.missing_value_count, "missing_values"))
                .transpose()?,
            delimiter: (delimiter != 0).then(|| char::from(delimiter).into()),
            decimal: (decimal != 0).then_some(if decimal == b',' { Decimal::Comma } else { Decimal::Point }),
            header: number("header", self.header)?
                .map_or(Header::Found, |row| if row == 0 { Header::Absent } else { Header::Row(row) }),
            quoted: number("quoted", self.quoted)?.map(|quoted| quoted > 0),
            encoding: optional(self.encoding, "encoding")?.map(Into::into),
            types: ColumnTypes { fields: by_column, all: column_type(self.all_types)? },
            like: self.like.as_ref().map(|like| like.0.clone()),
            ..FromCsv::new()
        })
    }
}

/// A table in CSV or TSV, plain or gzipped, read into memory. It gives `x` and `y`; or, with no features, label or
/// categorical columns, a BL_FLOAT64 or BL_TEXT field for each column. `table` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_csv(
    file: *const bl_file,
    table: *const bl_csv_options,
    options: *const bl_read_options,
    out: *mut *mut bl_dataset,
) -> bl_status {
    let adopted = adopt(file, 1);
    make(out, || {
        let table = if table.is_null() { FromCsv::new() } else { sized(table, "table")?.read()? };
        ensure!(
            preload_of(options)? != Some(false),
            InvalidOption,
            "preload is 0, but a table is always held in memory"
        );
        open_dataset(adopted?, options, table)
    })
}
