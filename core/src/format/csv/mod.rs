//! Tables in CSV and TSV, as spreadsheets and programs save them.

mod definition;
mod delimiter;
mod dictionary;
mod expand;
mod foreign;
mod head;
mod layout;
mod marks;
mod numbers;
mod options;
mod plan;
mod scan;
mod split;
mod text;
mod uses;
mod values;

use alloc::{string::String, sync::Arc, vec, vec::Vec};

use super::Missing;
pub use definition::{ColumnName, ColumnType, ColumnTypes, FromCsv, Header};
pub(crate) use expand::ExpandCategories;
use layout::Layout;
use marks::is_mark;
pub use numbers::Decimal;
use options::{CsvOptions, Model};
use scan::Scan;
use split::{Split, is_blank, split};
use text::{Encoding, Text};
use values::Values;

use super::{
    Io,
    stream::Stream,
    zip::{Archive, Member},
};
use crate::{Result, dataset::Dataset, ensure, error};

async fn read(io: &Io, member: Option<String>, options: CsvOptions) -> Result<Dataset> {
    let size = io.size_for(0, member.is_none()).await?;
    let Some(path) = member else { return read_table(io, size, None, options).await };
    let foreign = |_: &[u8]| error!(Format, "member is set, but this is no zip archive");
    let archive = Archive::open(io, 0, size, foreign).await?;
    let member = archive.find(&path)?;
    archive.check([member].into_iter())?;
    read_table(io, size, Some((&archive, member)), options).await.map_err(|error| member.blame(error))
}

async fn read_table(io: &Io, size: u64, member: Option<(&Archive, &Member)>, options: CsvOptions) -> Result<Dataset> {
    let encoding = options.encoding.unwrap_or_default();
    let open = async || match member {
        Some((archive, member)) => archive.stream(io, member).await,
        None => Stream::open(io, 0, size).await,
    };
    let mut text = Text::new(open().await?, encoding);
    let layout = loop {
        text.grow(1).await?;
        ensure!(!foreign::is_json(&text.buffer), Format, "this is JSON or JSON Lines, not a table: convert it to CSV");
        if let Some(layout) = Layout::find(&text.buffer, text.ended, &options)? {
            break layout;
        }
    };
    let uses = uses::find(&layout, &options)?;
    let mut scans = vec![Scan::default(); uses.len()];
    for row in &layout.head {
        for (used, scan) in uses.iter().zip(&mut scans) {
            let cell = row.cells.get(used.column).filter(|cell| !is_mark(cell, options.missing_values.as_deref()));
            cell.map(|cell| scan.note(cell, row.number));
        }
    }
    // The first rows nearly always give the right types. Where the rest say otherwise, the file is read again.
    let (mut plan, _) = plan::decide(&uses, &scans, layout.delimiter, options.decimal);
    loop {
        let mut values = Values::new(&uses, &plan, &options);
        pass(&mut text, &layout, options.quoted, &mut values).await?;
        let (settled, verdict) = plan::decide(&uses, &values.scans, layout.delimiter, options.decimal);
        if settled == plan {
            verdict?;
            let (table, columns) = (values.finish(&layout)?, uses.iter().zip(&plan).map(plan::model_column).collect());
            return Ok(table.with_about(Arc::new(Model { options: CsvOptions { model: None, ..options }, columns })));
        }
        plan = settled;
        text = Text::new(open().await?, encoding);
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
