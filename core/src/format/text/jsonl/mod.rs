//! JSON records, one on each line or all in one array.

mod convert;
mod fields;
mod parser;
mod records;

use alloc::{boxed::Box, string::String, sync::Arc, vec::Vec};

use self::{convert::convert, fields::FieldScan, parser::Parser, records::Records};
use super::{scanner::check_text, sizes_to_hold};
use crate::{
    Result,
    dataset::{Dataset, Mixing},
    definition::{self, Json, OptionValue, Path, definition},
    error,
    error::out_of_memory,
    file::FileArgument,
    format::{
        Io, Missing, Reader, Reading, StreamOptions,
        rows::{self, Holding, Input, MAX_HELD_BYTES, Place, Row, RowFormat, Take, too_large},
        streaming,
    },
    schema::FieldSchema,
    tensor::{DType, Strings},
};

/// A stream's fields are those of its first records.
const FIRST_RECORDS: usize = 1000;
/// A reader lets others run after so many records that it has held.
const RECORDS_AT_ONCE: usize = 4096;

/// What a column is read as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum JsonType {
    Number(DType),
    String,
}

impl OptionValue for JsonType {
    const KIND: definition::Kind =
        definition::Kind::Either(&[DType::KIND, definition::Kind::Choice(&["number", "string"])]);

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        match json {
            Json::String(word) if word == "string" => Ok(Self::String),
            Json::String(word) if word == "number" => Ok(Self::Number(DType::Float64)),
            _ => DType::read(json, path).map(Self::Number).map_err(|_| path.refusal(json, "a dtype, or \"string\"")),
        }
    }

    fn write(&self) -> Json {
        if let Self::Number(dtype) = self { dtype.write() } else { Json::String("string".into()) }
    }
}

definition! {
    /// JSON objects, one on each line or all in one array. Each key gives a field, and an inner object's are called
    /// `parent.child`. Whole numbers are `int64`, and a column with any fraction is `float64`.
    pub struct FromJsonl as "fromJsonl" () {
        /// The keys to read. Unset, all are.
        columns: Option<Vec<String>> = None,
        /// The type of each of some columns, or of the numbers in its lists.
        types: Vec<(String, JsonType)> = Vec::new(),
        /// What becomes of a record that has `null`, or lacks a key. `"nan"` gives NaN, an empty string or an empty list.
        missing: Missing = Missing::Error,
    } and streaming: StreamOptions
}

impl Reader for FromJsonl {
    const FILES: FileArgument = FileArgument::List;

    fn open(self, io: Io) -> Reading<Dataset> {
        Box::pin(async move {
            match self.streaming.mixing(None)? {
                Some(mixing) => stream(io, self, mixing).await,
                None => hold(&io, self).await,
            }
        })
    }
}

struct Jsonl {
    fields: Vec<FieldSchema>,
    columns: Option<Vec<String>>,
    missing: Missing,
}

impl Jsonl {
    fn parser(&self) -> Parser<'_> {
        Parser::new(self.columns.as_deref(), self.fields.iter().map(|field| Arc::clone(&field.name)))
    }

    fn fill(&self, row: &mut Row, parser: &mut Parser<'_>, (place, record): (Place, &[u8])) -> Result<()> {
        row.begin(self.fields.len(), place);
        row.error = parse(parser, record).err();
        for ((value, field), cell) in parser.values.iter().zip(&self.fields).zip(&mut row.cells) {
            if let Err(error) = convert(value, field, cell) {
                cell.error = Some(error);
            }
        }
        let mut others = parser.values.iter().zip(&parser.names).skip(self.fields.len());
        row.misfit = others.find(|(value, _)| !value.is_missing()).map(|(_, name)| {
            error!(Format, "it has \"{name}\", unlike the first records of the stream: give its type in types, or leave it out with columns")
        });
        Ok(())
    }
}

fn parse(parser: &mut Parser<'_>, record: &[u8]) -> Result<()> {
    parser.parse(record).or_else(|error| check_text(record).and(Err(error)))
}

impl RowFormat for Jsonl {
    fn fields(&self) -> &[FieldSchema] {
        &self.fields
    }

    fn missing(&self) -> Missing {
        self.missing
    }

    async fn read(&self, input: Input<'_>, take: Take<'_>) -> Result<()> {
        let (mut records, mut parser, mut row) = (Records::open(input).await?, self.parser(), Row::default());
        while let Some(record) = records.next().await? {
            self.fill(&mut row, &mut parser, record)?;
            take(&row)?;
        }
        Ok(())
    }
}

async fn stream(io: Io, options: FromJsonl, mixing: Mixing) -> Result<Dataset> {
    let look = async |shard: u64| {
        let (mut scan, mut first_error) = (FieldScan::new(&options), None);
        let mut records = Records::open(io.input(shard as usize, None)).await?;
        for _ in 0..FIRST_RECORDS {
            // What is damaged is reported when the stream comes to it.
            let (place, record) = match records.next().await {
                Ok(Some(found)) => found,
                Err(error) if scan.records == 0 || !error.kind().is_skippable() => return Err(error),
                _ => break,
            };
            match parse(&mut scan.parser, record) {
                Ok(()) => scan.add().map_err(|error| place.blame(error))?,
                Err(error) => _ = first_error.get_or_insert(place.blame(error)),
            }
        }
        first_error.filter(|_| scan.records == 0).map_or_else(|| scan.into_format(), Err)
    };
    let look = async |shard: u64| look(shard).await.map_err(io.files.blame(shard as usize));
    let format = streaming::first_look(&io, io.files.len() as u64, look).await?;
    let fields = rows::undecoded(&format.fields);
    rows::stream(io, format, mixing, fields)
}

/// The types follow from all records, so those are kept as text until the last has been seen.
async fn hold(io: &Io, options: FromJsonl) -> Result<Dataset> {
    let (mut scan, mut texts, mut places, mut bytes) = (FieldScan::new(&options), Strings::default(), Vec::new(), 0);
    for (file, size) in sizes_to_hold(io).await?.into_iter().enumerate() {
        let read = async {
            let mut records = Records::open(io.input(file, Some(size))).await?;
            while let Some((place, record)) = records.next().await? {
                let text = check_text(record).map_err(|error| place.blame(error))?;
                let scanned = scan.parser.parse(record).and_then(|()| scan.add());
                scanned.map_err(|error| place.blame(error))?;
                bytes += record.len() as u64 + 24;
                if bytes > MAX_HELD_BYTES {
                    return Err(too_large());
                }
                places.try_reserve(1).map_err(|_| out_of_memory(bytes.into()))?;
                places.push((file, place.name.1));
                texts.push(text)?;
            }
            Ok(())
        };
        read.await.map_err(io.files.blame(file))?;
    }
    let format = scan.into_format().map_err(io.files.blame(0))?;
    let (mut holding, mut parser, mut row) =
        (Holding::new(&format.fields, format.missing), format.parser(), Row::default());
    for (at, (text, (file, line))) in texts.iter().zip(places).enumerate() {
        format.fill(&mut row, &mut parser, (Place { name: ("line", line), offset: 0 }, text.as_bytes()))?;
        holding.push(&row).map_err(io.files.blame(file))?;
        if at % RECORDS_AT_ONCE == 0 {
            io.mailbox.pause().await;
        }
    }
    holding.into_dataset(io, rows::undecoded(&format.fields))
}
