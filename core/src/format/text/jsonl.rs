//! JSON records, one on each line or all in one array.

use alloc::{
    boxed::Box,
    string::{String, ToString},
    sync::Arc,
    vec::Vec,
};

use super::{
    json::{Kind, Number, Parser, Value},
    scanner::{Scanner, check_text},
    sizes_to_hold,
};
use crate::{
    Error, Result,
    dataset::{Dataset, Mixing},
    definition::{self, Json, OptionValue, Path, definition},
    ensure, error,
    error::out_of_memory,
    file::FileArgument,
    format::{
        Io, Missing, Reader, Reading, StreamOptions,
        rows::{self, Cell, Holding, Input, MAX_HELD_BYTES, Place, Row, RowFormat, Take, is_within, too_large},
        streaming,
    },
    schema::{FieldSchema, VARIES},
    tensor::{DType, Element, Shape, Strings, with_element},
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

/// The text of each record of a file.
struct Records<'a> {
    scanner: Scanner<'a>,
    is_array: bool,
    /// The last record of an array has been read, and what follows it has not.
    is_after_record: bool,
}

impl<'a> Records<'a> {
    async fn open(input: Input<'a>) -> Result<Self> {
        let mut records = Self { scanner: Scanner::open(input).await?, is_array: false, is_after_record: false };
        records.is_array = records.peek().await? == Some(b'[');
        if records.is_array {
            records.scanner.pass();
        }
        records.scanner.skip_to(input.offset).await.map(|()| records)
    }

    /// Passes over white space, and gives the byte after it.
    async fn peek(&mut self) -> Result<Option<u8>> {
        let len = self.scanner.measure(|part| part.iter().position(|byte| !byte.is_ascii_whitespace())).await?;
        self.scanner.take(len);
        self.scanner.peek().await
    }

    async fn next(&mut self) -> Result<Option<(Place, &[u8])>> {
        let mut next = self.peek().await?;
        if !self.is_array {
            // Files that were joined may each have had a byte order mark.
            let line = self.scanner.line().await?;
            return Ok(line.map(|(place, line, _)| (place, line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line))));
        }
        let has_comma = next == Some(b',') && self.is_after_record;
        if has_comma {
            self.scanner.pass();
            next = self.peek().await?;
        }
        let place = self.scanner.place();
        let refusal = |cause: &str| Err(place.blame(error!(Format, "{cause}")));
        match next {
            Some(b'{') if has_comma || !self.is_after_record => {
                let len = self.scanner.measure(end_of_object()).await?;
                self.is_after_record = true;
                Ok(Some((place, self.scanner.take(len))))
            }
            Some(b']') => {
                self.scanner.pass();
                if self.peek().await?.is_none() { Ok(None) } else { refusal("something follows the array of records") }
            }
            Some(b'{') => refusal("a comma is missing before this record"),
            Some(_) => refusal("the file is an array, but this item of it is no object"),
            None => refusal("the file is cut short: its array has no end"),
        }
    }
}

/// Finds where the object ends that it begins with, by its brackets outside strings.
fn end_of_object() -> impl FnMut(&[u8]) -> Option<usize> {
    let (mut depth, mut is_quoted, mut is_escaped) = (0u64, false, false);
    move |part| {
        let is_last = |byte: &u8| {
            match (is_quoted, byte) {
                _ if is_escaped => is_escaped = false,
                (true, b'\\') => is_escaped = true,
                (_, b'"') => is_quoted = !is_quoted,
                (false, b'{' | b'[') => depth += 1,
                (false, b'}' | b']') => depth -= 1,
                _ => {}
            }
            depth == 0
        };
        part.iter().position(is_last).map(|at| at + 1)
    }
}

/// What some records have shown of one column.
#[derive(Clone, Copy, Default)]
struct Seen {
    kind: Option<Kind>,
    depth: usize,
    /// The records that have it.
    count: usize,
    has_null_item: bool,
}

/// Learns the fields from records.
struct Survey<'a> {
    options: &'a FromJsonl,
    parser: Parser<'a>,
    columns: Vec<Seen>,
    records: usize,
}

impl<'a> Survey<'a> {
    fn new(options: &'a FromJsonl) -> Self {
        Self {
            options,
            parser: Parser::new(options.columns.as_deref(), [].into_iter()),
            columns: Vec::new(),
            records: 0,
        }
    }

    fn stated(&self, name: &str) -> Option<JsonType> {
        self.options.types.iter().find(|(own, _)| own == name).map(|(_, stated)| *stated)
    }

    /// Takes in the record that has been parsed.
    fn add(&mut self) -> Result<()> {
        self.columns.resize(self.parser.values.len(), Seen::default());
        self.records += 1;
        for (at, value) in self.parser.values.iter().enumerate().filter(|(_, value)| !value.is_missing()) {
            let (name, seen) = (&self.parser.names[at], self.columns[at]);
            let kind = match (seen.kind, value.kind) {
                (_, Some(Kind::Unfit(what))) => return Err(unfit(name, what)),
                (Some(known), Some(own)) if self.stated(name).is_none() => Some(known.with(own).ok_or_else(|| {
                    let (own, known) = (own.name(), known.name());
                    error!(Format, "\"{name}\" holds {own} here, but {known} before: give its type in types, or leave it out with columns")
                })?),
                (known, own) => known.or(own),
            };
            let has_null = value.numbers.iter().any(|number| matches!(number, Number::Null(_)));
            let depth = if seen.kind.is_some() { seen.depth } else { seen.depth.max(value.depth) };
            self.columns[at] =
                Seen { kind, depth, count: seen.count + 1, has_null_item: seen.has_null_item || has_null };
        }
        Ok(())
    }

    fn into_format(mut self) -> Result<Jsonl> {
        ensure!(self.records > 0, Format, "there are no records");
        let (FromJsonl { columns, types, missing, streaming }, mut names) = (self.options, self.parser.names.clone());
        for (name, _) in types.iter().filter(|(name, _)| !self.parser.names.iter().any(|own| **own == **name)) {
            // A stream may meet it later.
            ensure!(
                streaming.stream,
                InvalidOption,
                "types names \"{name}\", which is none of the columns that are read"
            );
            names.push((**name).into());
        }
        self.columns.resize(names.len(), Seen::default());
        let places =
            columns.as_ref().map_or_else(|| Ok((0..names.len()).collect()), |chosen| rows::choose(&names, chosen))?;
        let mut fields = Vec::new();
        for (name, Seen { kind, depth, count, has_null_item }) in
            places.into_iter().map(|at| (&names[at], self.columns[at]))
        {
            let (records, is_object) =
                (self.records, names.iter().any(|other| other != name && is_within(other, name)));
            ensure!(
                *missing != Missing::Drop || columns.is_some() || 2 * count >= records || (is_object && kind.is_none()),
                Format,
                "only {count} of {records} records have \"{name}\", so most would be dropped: name the keys that are wanted with columns"
            );
            let needs_nan = *missing == Missing::Nan && (has_null_item || (depth == 0 && count < self.records));
            let dtype = match (self.stated(name), kind) {
                (Some(JsonType::String), _) | (None, Some(Kind::Text)) => {
                    fields.push(FieldSchema::text(name.clone()));
                    continue;
                }
                (Some(JsonType::Number(dtype)), _) => dtype,
                (None, Some(Kind::Whole)) if !needs_nan => DType::Int64,
                (None, Some(Kind::Flag)) if !needs_nan => DType::Bool,
                (None, Some(_)) => DType::Float64,
                // It is an object in other records.
                (None, None) if is_object => continue,
                (None, None) => {
                    return Err(error!(
                        Format,
                        "\"{name}\" shows no value: give its type in types, or leave it out with columns"
                    ));
                }
            };
            fields.push(FieldSchema::new(name.clone(), dtype, (0..depth).map(|_| VARIES).collect::<Shape>()));
        }
        Ok(Jsonl { fields, columns: columns.clone(), missing: *missing })
    }
}

fn unfit(name: &str, what: &str) -> Error {
    error!(Format, "\"{name}\" holds {what}, which no field can: leave it out with columns")
}

struct Jsonl {
    fields: Vec<FieldSchema>,
    columns: Option<Vec<String>>,
    missing: Missing,
}

/// Puts `value` into `cell` as `field`.
fn convert(value: &Value, field: &FieldSchema, cell: &mut Cell) -> Result<()> {
    let (dtype, depth) = (field.dtype, if field.is_text { 0 } else { field.shape.len() });
    let misfit = |what: &str| {
        let own = if field.is_text { "string" } else { dtype.name() };
        error!(Format, "it holds {what}, but its type is {own}: give one that fits in types")
    };
    match (value.kind, &value.numbers[..]) {
        _ if value.is_missing() => return cell.miss(field),
        (Some(Kind::Unfit(what)), _) => return Err(error!(Format, "it holds {what}, which no field can")),
        _ if value.depth > depth || (value.kind.is_some() && value.depth < depth) => {
            return Err(error!(
                Format,
                "its values lie within {} lists here, but within {depth} in other records", value.depth
            ));
        }
        (Some(Kind::Text), _) if field.is_text => return cell.bytes.extend(value.text.as_bytes()),
        (Some(Kind::Whole), [Number::Whole(number)]) if field.is_text => {
            return cell.bytes.extend(number.to_string().as_bytes());
        }
        (Some(kind), _) if field.is_text || kind == Kind::Text => return Err(misfit(kind.name())),
        _ => {}
    }
    for &number in &value.numbers {
        let is_kept: fn(Number) -> bool = with_element!(dtype, T => is_kept::<T>);
        match number {
            Number::Null(own) if own < depth => cell.miss_inner_list(),
            Number::Null(_) => cell.miss_number(dtype)?,
            Number::Whole(whole) if !is_kept(number) => return Err(misfit(&whole.to_string())),
            Number::Fraction(fraction) if !is_kept(number) => return Err(misfit(&Json::Number(fraction).shown())),
            Number::Whole(whole) if whole < 0 => cell.push(whole as i64, dtype)?,
            Number::Whole(whole) => cell.push(whole as u64, dtype)?,
            Number::Fraction(fraction) => cell.push(fraction, dtype)?,
        }
    }
    value.lists.iter().for_each(|&(axis, len)| cell.end_list(axis, len));
    Ok(())
}

/// Whether `T` holds `number`. Only a narrow float, which the user has asked for, may round it.
fn is_kept<T: Element>(number: Number) -> bool {
    const MOST_EXACT: u64 = 1 << 53;
    let is_in_range = |number: f64| T::from_f64(number).convert::<f64>().is_finite();
    match number {
        Number::Fraction(fraction) if T::DTYPE.is_float() => is_in_range(fraction),
        Number::Fraction(fraction) => {
            fraction.abs() < MOST_EXACT as f64 && T::from_f64(fraction).convert::<f64>() == fraction
        }
        Number::Whole(whole) if T::DTYPE == DType::Float64 => whole.unsigned_abs() <= MOST_EXACT.into(),
        Number::Whole(whole) if T::DTYPE.is_float() => is_in_range(whole as f64),
        Number::Whole(whole) if whole < 0 => T::from_i64(whole as i64).convert::<i64>() == whole as i64,
        Number::Whole(whole) => T::from_u64(whole as u64).convert::<u64>() == whole as u64,
        Number::Null(_) => true,
    }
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
        let (mut survey, mut first_error) = (Survey::new(&options), None);
        let mut records = Records::open(io.input(shard as usize, None)).await?;
        for _ in 0..FIRST_RECORDS {
            // What is damaged is reported when the stream comes to it.
            let (place, record) = match records.next().await {
                Ok(Some(found)) => found,
                Err(error) if survey.records == 0 || !error.kind().is_skippable() => return Err(error),
                _ => break,
            };
            match parse(&mut survey.parser, record) {
                Ok(()) => survey.add().map_err(|error| place.blame(error))?,
                Err(error) => _ = first_error.get_or_insert(place.blame(error)),
            }
        }
        first_error.filter(|_| survey.records == 0).map_or_else(|| survey.into_format(), Err)
    };
    let look = async |shard: u64| look(shard).await.map_err(io.files.blame(shard as usize));
    let format = streaming::first_look(&io, io.files.len() as u64, look).await?;
    let fields = rows::undecoded(&format.fields);
    rows::stream(io, format, mixing, fields)
}

/// The types follow from all records, so those are kept as text until the last has been seen.
async fn hold(io: &Io, options: FromJsonl) -> Result<Dataset> {
    let (mut survey, mut texts, mut places, mut bytes) = (Survey::new(&options), Strings::default(), Vec::new(), 0);
    for (file, size) in sizes_to_hold(io).await?.into_iter().enumerate() {
        let read = async {
            let mut records = Records::open(io.input(file, Some(size))).await?;
            while let Some((place, record)) = records.next().await? {
                let text = check_text(record).map_err(|error| place.blame(error))?;
                let surveyed = survey.parser.parse(record).and_then(|()| survey.add());
                surveyed.map_err(|error| place.blame(error))?;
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
    let format = survey.into_format().map_err(io.files.blame(0))?;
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
