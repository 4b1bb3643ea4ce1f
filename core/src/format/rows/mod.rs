//! What the formats that are read row by row share. Each has one reader, whose rows are either held or streamed.

mod cell;
mod held;

use alloc::{boxed::Box, string::String, sync::Arc, vec::Vec};

pub(super) use cell::Cell;
use held::Held;
pub(super) use held::{MAX_HELD_BYTES, too_large};

use super::{
    Io, Missing,
    mailbox::Mailbox,
    streaming::{self, Shard, ShardFormat, ShardReading},
};
use crate::{
    Error, ErrorKind, Result,
    dataset::{Column, Dataset, Mixing, Table},
    ensure,
    file::Record,
    schema::FieldSchema,
    step::Step,
    tensor::Buffer,
};

/// Where a row lies in its file, for errors.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    /// The noun, such as "line", and its number.
    pub name: (&'static str, u64),
    /// What lets its format go on from here.
    pub offset: u64,
}

impl Place {
    pub fn blame(&self, error: Error) -> Error {
        error.within(format_args!("{} {}", self.name.0, self.name.1))
    }
}

/// It keeps its memory from row to row.
#[derive(Default)]
pub(super) struct Row {
    /// One for each field.
    pub cells: Vec<Cell>,
    pub place: Place,
    /// Why nothing could be read of it.
    pub error: Option<Error>,
    /// See [`Record::misfit`].
    pub misfit: Option<Error>,
}

impl Row {
    /// Empties it for the row at `place`.
    pub fn begin(&mut self, fields: usize, place: Place) {
        self.cells.resize_with(fields, Cell::default);
        (self.place, self.error, self.misfit) = (place, None, None);
        self.cells.iter_mut().for_each(Cell::clear);
    }

    fn is_dropped(&self, missing: Missing) -> bool {
        missing == Missing::Drop
            && self.error.is_none()
            && self.misfit.is_none()
            && self.cells.iter().any(Cell::is_missing)
    }

    fn check(&self, at: usize, field: &FieldSchema, missing: Missing) -> Result<()> {
        if self.error.is_none() && self.cells[at].is_whole() {
            return Ok(());
        }
        let checked = self.error.clone().map_or_else(|| self.cells[at].check(field, missing), Err);
        checked.map_err(|error| self.place.blame(error))
    }

    fn to_record(&self, file: usize, fields: &[FieldSchema], missing: Missing) -> Record {
        let stored = |(at, (field, cell)): (usize, (&FieldSchema, &Cell))| {
            self.check(at, field, missing)?;
            if field.bytes().is_some() || field.shape.len() == 1 {
                return Buffer::copied(&cell.bytes);
            }
            let axes = cell.shape(field).into_iter().flat_map(|axis| (axis as u64).to_le_bytes());
            Buffer::copied(&axes.chain(cell.bytes.iter().copied()).collect::<Vec<_>>())
        };
        let (fields, misfit) = (fields.iter().zip(&self.cells).enumerate().map(stored).collect(), self.misfit.clone());
        Record { file, name: String::new(), fields, misfit: misfit.map(|error| self.place.blame(error)) }
    }
}

/// The file that a format is to read.
#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    pub mailbox: &'a Mailbox,
    pub file: usize,
    /// Set where the file is read whole, and not as a shard of a stream.
    pub size: Option<u64>,
    /// That of a [`Place`], or 0.
    pub offset: u64,
}

impl Io {
    pub(super) fn input(&self, file: usize, size: Option<u64>) -> Input<'_> {
        Input { mailbox: &self.mailbox, file, size, offset: 0 }
    }
}

/// Takes a row, and says whether more are wanted.
pub(super) type Take<'a> = &'a mut (dyn FnMut(&Row) -> Result<bool> + Send);

pub(super) trait RowFormat: Send + Sync + 'static {
    /// As they are stored.
    fn fields(&self) -> &[FieldSchema];

    fn missing(&self) -> Missing;

    /// Gives each row of `input` in turn.
    fn read(&self, input: Input<'_>, take: Take<'_>) -> impl Future<Output = Result<()>> + Send;
}

struct Streamed<F>(F);

impl<F: RowFormat> ShardFormat for Streamed<F> {
    fn read(self: Arc<Self>, shard: Arc<Shard>) -> ShardReading {
        Box::pin(async move {
            let (file, format) = (shard.number as usize, &self.0);
            let take = &mut |row: &Row| {
                if !row.is_dropped(format.missing()) {
                    shard.give(row.place.offset, row.to_record(file, format.fields(), format.missing()));
                }
                Ok(true)
            };
            format.read(Input { mailbox: &shard.mailbox, file, size: None, offset: shard.from.offset }, take).await
        })
    }
}

/// Each field as it is stored, with any step that decodes it.
pub(super) type Decodings = Vec<(FieldSchema, Option<Step>)>;

pub(super) fn undecoded(fields: &[FieldSchema]) -> Decodings {
    fields.iter().map(|field| (field.clone(), None)).collect()
}

/// The stream that has a shard for each file.
pub(super) fn stream(io: Io, format: impl RowFormat, mixing: Mixing, fields: Decodings) -> Result<Dataset> {
    let shard_count = io.files.len() as u64;
    streaming::dataset_of(io, Arc::new(Streamed(format)), (shard_count, mixing), fields)
}

/// The rows of some files, while they are read into memory.
pub(super) struct Holding<'a> {
    held: Held<'a>,
    fields: &'a [FieldSchema],
    missing: Missing,
}

impl<'a> Holding<'a> {
    pub fn new(fields: &'a [FieldSchema], missing: Missing) -> Self {
        Self { held: Held::new(fields), fields, missing }
    }

    /// All rows of the files of `io`, which have `sizes`.
    pub async fn of_files(io: &Io, format: &'a impl RowFormat, sizes: &[u64]) -> Result<Self> {
        let mut holding = Self::new(format.fields(), format.missing());
        for (file, &size) in sizes.iter().enumerate() {
            let take = &mut |row: &Row| holding.push(row).map(|()| true);
            format.read(io.input(file, Some(size)), take).await.map_err(io.files.blame(file))?;
        }
        Ok(holding)
    }

    pub fn push(&mut self, row: &Row) -> Result<()> {
        if row.is_dropped(self.missing) {
            return Ok(());
        }
        self.fields.iter().enumerate().try_for_each(|(at, field)| row.check(at, field, self.missing))?;
        self.held.push(row).map_err(|error| match error.kind() {
            ErrorKind::Memory => error.followed_by(format_args!("read the data with stream: true")),
            _ => row.place.blame(error),
        })
    }

    /// The numbers and the values of a few rows, evenly spread, in the field number `field`, which holds bytes.
    #[cfg(feature = "parquet")]
    pub fn probes(&self, field: usize) -> Vec<(usize, &[u8])> {
        super::to_probe(self.held.rows).map(|row| (row, self.held.bytes_of(field, row))).collect()
    }

    pub fn into_dataset(self, io: &Io, fields: Decodings) -> Result<Dataset> {
        let dropped = if self.missing == Missing::Drop { ", or none without a missing value" } else { "" };
        ensure!(self.held.rows > 0, Format, "the files have no samples{dropped}");
        let (stored, steps): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
        let decoded = |(column, step): (Column, Option<Step>)| step.into_iter().fold(column, Column::decoded_by);
        let columns = self.held.into_columns(stored.into_iter())?.into_iter().zip(steps).map(decoded);
        Ok(Dataset::from_table(Table::new(columns.collect())?)?.read_from(io.summary(1)))
    }
}

/// Whether the option `columns` has chosen the field `name` by `chosen`, which may name the struct that it is in.
pub(super) fn is_within(name: &str, chosen: &str) -> bool {
    name.strip_prefix(chosen).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// The places among `names` of the fields that `columns` chooses, in its order.
pub(super) fn choose(names: &[Arc<str>], columns: &[String]) -> Result<Vec<usize>> {
    ensure!(!columns.is_empty(), InvalidOption, "columns needs the name of at least one column");
    let mut places = Vec::new();
    for column in columns {
        let count = places.len();
        places.extend((0..names.len()).filter(|&at| is_within(&names[at], column)));
        if places.len() == count {
            return Err(crate::schema::no_such_field(column, names.iter()).within(format_args!("columns")));
        }
    }
    Ok(places)
}
