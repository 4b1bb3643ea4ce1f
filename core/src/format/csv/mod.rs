//! Tables in CSV and TSV, as spreadsheets and programs save them.

mod layout;
mod numbers;
mod plan;
mod split;
mod text;
mod values;

use alloc::{boxed::Box, string::String, vec, vec::Vec};

use layout::Layout;
pub use numbers::Decimal;
use numbers::{Survey, is_missing};
use split::{Split, is_blank, split};
pub use text::Encoding;
use text::Text;
use values::Values;

use super::{Io, Reader, stream::Stream};
use crate::{
    Result,
    dataset::{Dataset, Vocabulary, numbered},
    ensure, error,
};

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

/// What becomes of a row with an empty or `NA` cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Missing {
    Error,
    Drop,
    Nan,
}

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ColumnType {
    Number,
    String,
}

/// What to take from a table, and what its file leaves open. Names match in any letter case and with any spaces.
#[derive(Clone, Debug, Default)]
pub struct CsvOptions {
    /// The columns of `x`. Unset, all but the label.
    pub features: Option<Vec<String>>,
    /// The column of `y`.
    pub label: Option<String>,
    /// The features that are made one-hot.
    pub categorical: Vec<String>,
    /// Unset, it is an error in `x` and `y`, and NaN or an empty string elsewhere.
    pub missing: Option<Missing>,
    /// An ASCII character.
    pub delimiter: Option<u8>,
    /// Whether quotes enclose cells. Unset, they do, except where that cannot be so in a tab-separated file.
    pub quoted: Option<bool>,
    /// Unset, the numbers must show it.
    pub decimal: Option<Decimal>,
    /// Which row names the columns.
    pub header: Header,
    /// A byte order mark overrules it.
    pub encoding: Encoding,
    /// The types of some columns.
    pub types: Vec<(String, ColumnType)>,
    /// The type of all the others. Unset, their cells decide.
    pub all_types: Option<ColumnType>,
    /// Classes and categories to number as another file's were. Any other value is then an error.
    pub known: Vocabulary,
}

impl CsvOptions {
    /// Whether the fields are `x` and `y`, as against one for each column.
    fn makes_x(&self) -> bool {
        self.features.is_some() || self.label.is_some() || !self.categorical.is_empty()
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        let typed = self.types.iter().map(|(name, _)| name);
        self.features.iter().flatten().chain(&self.label).chain(&self.categorical).chain(typed).map(String::as_str)
    }

    fn check(&self) -> Result<()> {
        let usable = |delimiter: u8| delimiter.is_ascii() && !b"\0\"\r\n".contains(&delimiter);
        ensure!(
            self.delimiter.is_none_or(usable),
            InvalidOption,
            "delimiter takes one ASCII character, but no quote or line end"
        );
        ensure!(
            self.header != Header::Row(0),
            InvalidOption,
            "header is 0, but rows count from 1, as in a spreadsheet"
        );
        ensure!(self.known.classes.is_empty() || self.label.is_some(), InvalidOption, "classes needs a label");
        for (name, _) in &self.known.categories {
            ensure!(
                self.categorical.contains(name),
                InvalidOption,
                "categories has \"{name}\", which categorical does not name"
            );
        }
        for names in self.known.categories.iter().map(|(_, names)| names).chain([&self.known.classes]) {
            let distinct = numbered(names.iter().map(String::as_str)).len() == names.len();
            ensure!(distinct, InvalidOption, "classes or categories has a name twice");
        }
        Ok(())
    }
}

/// Reads the one file, plain or gzipped, into memory.
pub fn csv(io: Io, options: CsvOptions) -> Reader<Dataset> {
    Box::pin(async move {
        options.check()?;
        read(&io, &options).await.map_err(io.files.blame(0))
    })
}

async fn read(io: &Io, options: &CsvOptions) -> Result<Dataset> {
    let size = io.size(0).await?;
    let mut text = Text::new(Stream::open(io, 0, size).await?, options.encoding);
    let layout = loop {
        text.grow(1).await?;
        if let Some(layout) = Layout::find(&text.buffer, text.ended, options)? {
            break layout;
        }
    };
    let uses = plan::uses(&layout, options)?;
    let mut surveys = vec![Survey::default(); uses.len()];
    for row in &layout.head {
        for (used, survey) in uses.iter().zip(&mut surveys) {
            row.cells.get(used.column).filter(|cell| !is_missing(cell)).map(|cell| survey.note(cell, row.number));
        }
    }
    // The first rows nearly always give the right types. Where the rest say otherwise, the file is read again.
    let (mut plan, _) = plan::decide(&uses, &surveys, layout.delimiter, options.decimal);
    loop {
        let mut values = Values::new(&uses, &plan, options);
        pass(&mut text, &layout, options.quoted, &mut values).await?;
        let (settled, verdict) = plan::decide(&uses, &values.surveys, layout.delimiter, options.decimal);
        verdict?;
        if settled == plan {
            return values.finish();
        }
        plan = settled;
        text = Text::new(Stream::open(io, 0, size).await?, options.encoding);
    }
}

async fn pass(text: &mut Text<'_>, layout: &Layout, quoted: Option<bool>, values: &mut Values<'_>) -> Result<()> {
    let (mut cells, mut row, mut at, width) = (Vec::new(), 1, 0, layout.names.len());
    loop {
        let (buffer, is_data) = (&*text.buffer, row >= layout.first_row);
        at = match split(buffer, at, (layout.delimiter, quoted), text.ended, &mut cells) {
            Split::Row(next) if !is_data || is_blank(&cells, buffer) => next,
            Split::Row(next) => {
                let count = cells.len();
                ensure!(
                    count >= width && cells[width..].iter().all(|cell| cell.trimmed(buffer).is_empty()),
                    Format,
                    "row {row} has {count} cells, but the table has {width} columns: mend the row, or see header and delimiter"
                );
                values.push(row, &cells, buffer)?;
                next
            }
            Split::Malformed(_) if !is_data => buffer[at..].find('\n').map_or(buffer.len(), |end| at + end + 1),
            Split::Malformed(what) => return Err(error!(Format, "row {row}, cell {}: {what}", cells.len() + 1)),
            Split::Incomplete if text.ended => return Ok(()),
            Split::Incomplete => {
                text.buffer.drain(..core::mem::take(&mut at));
                text.grow(row).await?;
                continue;
            }
        };
        row += 1;
    }
}
