//! The options of the reader of tables, as users give them.

use alloc::{
    boxed::Box,
    string::{String, ToString},
    vec::Vec,
};

use super::{CsvOptions, Decimal, Encoding};
use crate::{
    Result,
    dataset::{Dataset, Vocabulary},
    definition::{Json, Kind, OptionValue, Path, PerField, definition},
    error,
    file::FileArgument,
    format::{Io, Missing, Reader, Reading},
};

definition! {
    /// A table in CSV or TSV, plain or gzipped, which is read into memory. With features, a label or categorical columns it
    /// gives `x` and `y`, and else a field for each column. Columns are named in any letter case and with any spaces. With
    /// no header they are called 0, 1, 2 and so on.
    pub struct FromCsv as "fromCsv" () {
        /// The columns of `x`. Unset, all but the label and pandas' index.
        features: Option<Vec<ColumnName>> = None,
        /// The column of `y`: `float32` for numbers, and `int32` named by the dataset's classes for text.
        label: Option<ColumnName> = None,
        /// The features that are made one-hot.
        categorical: Vec<ColumnName> = Vec::new(),
        /// What becomes of a missing value. Unset, it is an error in `x` and `y`, and else NaN or an empty string.
        missing: Option<Missing> = None,
        /// The cells that stand for a missing value, beside empty ones. Unset, they are `NA`, `?` and the like.
        missing_values: Option<Vec<String>> = None,
        /// One ASCII character. A space stands for any run of spaces and tabs. Unset, the rows show it.
        delimiter: Option<String> = None,
        /// Whether quotes enclose cells. Unset, they do, except where that cannot be so in a tab-separated file.
        quoted: Option<bool> = None,
        /// The mark before a fraction. Unset, the numbers must show it.
        decimal: Option<Decimal> = None,
        /// The row of the names, counted from 1, or false if there is none. Unset, titles above it are passed over.
        header: Header = Header::Found,
        /// `utf-8`, `utf-16le`, `utf-16be` or `windows-1252`. Unset, it is UTF-8. A byte order mark overrules it.
        encoding: Option<String> = None,
        /// A type for each of some columns, or one for all. Elsewhere the cells decide.
        types: ColumnTypes = None.into(),
        /// The names of the labels, in the order in which to number them. Any other is then an error.
        classes: Vec<String> = Vec::new(),
        /// The same for each of some categorical columns.
        categories: Vec<(String, Vec<String>)> = Vec::new(),
        /// Another table, whose options, columns, classes and categories this one takes where its own leave them unset.
        like: Option<Dataset> = None,
        /// The table's path, where the file is a zip archive that holds it.
        member: Option<String> = None,
    }
}

impl Reader for FromCsv {
    const FILES: FileArgument = FileArgument::One;

    fn open(self, io: Io) -> Reading<Dataset> {
        Box::pin(async move {
            let (member, options) = (self.member.clone(), self.resolve()?);
            options.check()?;
            let table = super::read(&io, member, options).await.map_err(io.files.blame(0))?;
            Ok(table.read_from(io.summary(1)))
        })
    }
}

impl FromCsv {
    fn resolve(self) -> Result<CsvOptions> {
        let names = |columns: Vec<ColumnName>| columns.into_iter().map(|column| column.0).collect();
        let character = |text: String| match *text.as_bytes() {
            [only] => Ok(only),
            _ => Err(error!(InvalidOption, "delimiter: expected one ASCII character, got {text:?}")),
        };
        let options = CsvOptions {
            features: self.features.map(names),
            label: self.label.map(|column| column.0),
            categorical: names(self.categorical),
            missing: self.missing,
            missing_values: self.missing_values,
            delimiter: self.delimiter.map(character).transpose()?,
            quoted: self.quoted,
            decimal: self.decimal,
            header: self.header,
            encoding: self.encoding.as_deref().map(Encoding::named).transpose()?,
            types: self.types.fields,
            all_types: self.types.all,
            known: Vocabulary { classes: self.classes, categories: self.categories, ..Vocabulary::default() },
            model: None,
        };
        Ok(self.like.iter().fold(options, CsvOptions::like))
    }
}

/// A column's name, for which its number may stand in a table with no header.
#[derive(Clone, Debug)]
pub struct ColumnName(String);

crate::definition::arguments! {
    [] &str => Option<ColumnName> = |name: &str| Some(name.into());
    [const N: usize] [&str; N] => Vec<ColumnName> = |names: [&str; N]| names.map(Into::into).into();
    [const N: usize] [&str; N] => Option<Vec<ColumnName>> = |names: [&str; N]| Some(names.map(Into::into).into());
}

impl<T: Into<String>> From<T> for ColumnName {
    fn from(name: T) -> Self {
        Self(name.into())
    }
}

impl OptionValue for ColumnName {
    const KIND: Kind = Kind::Either(&[Kind::Text, Kind::Number]);

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        u64::read(json, path).map(|number| number.to_string()).or_else(|_| String::read(json, path)).map(Self)
    }

    fn write(&self) -> Json {
        self.0.write()
    }
}

/// Which row names the columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Header {
    /// The first that is not a title.
    #[default]
    Found,
    /// This one, counted from 1.
    Row(u64),
    /// None: the columns are called 0, 1, 2 and so on.
    Absent,
}

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ColumnType {
    Number,
    String,
}

impl OptionValue for Header {
    const KIND: Kind = Kind::Either(&[Kind::Number, Kind::Flag]);

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        match json {
            Json::Bool(true) => Ok(Self::Row(1)),
            Json::Bool(false) => Ok(Self::Absent),
            _ => u64::read(json, path).map(Self::Row).map_err(|_| path.refusal(json, "a row's number, or false")),
        }
    }

    fn write(&self) -> Json {
        match self {
            Self::Found => Json::Null,
            Self::Row(row) => row.write(),
            Self::Absent => Json::Bool(false),
        }
    }
}

impl OptionValue for ColumnType {
    const KIND: Kind = Kind::Choice(&["number", "string"]);

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        json.choose(&["number", "string", "float64"], path).map(|at| [Self::Number, Self::String, Self::Number][at])
    }

    fn write(&self) -> Json {
        Json::String(if *self == Self::Number { "number" } else { "string" }.into())
    }
}

/// The types of a table's columns: those of some, or that of all.
pub type ColumnTypes = PerField<ColumnType>;
