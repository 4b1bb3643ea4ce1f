//! Parquet files. Only the chosen columns' bytes are read, page by page.

mod codec;
mod column;
mod footer;
mod framing;
mod pages;
mod schema;

use alloc::{boxed::Box, string::String, vec::Vec};

use column::ColumnRows;
use footer::Footer;
use pages::Fetcher;
use parquet::errors::ParquetError;
use schema::{Leaf, Stored};

use super::{
    AudioChannels, Channels, Io, Missing, Reader, Reading, StreamOptions,
    probing::MOST_PROBED,
    rows::{self, Decodings, Holding, Input, MAX_HELD_BYTES, Place, Row, RowFormat, Take, too_large},
    streaming,
};
use crate::{
    Error, Result,
    dataset::{Dataset, Mixing, Vocabulary},
    definition::{PerField, definition},
    ensure, error,
    file::FileArgument,
    schema::FieldSchema,
    tensor::DType,
};

const HELD_READ_BYTES: u64 = 8 << 20;
/// A reader lets others run after rows of so many bytes. Each cell counts for a few more than it has.
const PAUSE_BYTES: usize = 1 << 20;
const BYTES_FOR_A_CELL: usize = 64;

definition! {
    /// Parquet files. Each column gives a field of its own type, and a struct's members are called `parent.child`. The Hub's
    /// `Image`, `Audio` and `ClassLabel` columns give pictures, sound, and `int32` labels with classes.
    pub struct FromParquet as "fromParquet" () {
        /// The columns to read. Unset, all but pandas' index.
        columns: Option<Vec<String>> = None,
        /// What becomes of a row that has a null. `"nan"` gives NaN, an empty string or an empty list.
        missing: Missing = Missing::Error,
        /// What pictures are decoded to, as for `fromTar`.
        channels: PerField<Channels> = None.into(),
        /// The samples a second that all sound is resampled to. Unset, it is the one that the column states, and with none
        /// all clips must have the same.
        sample_rate: Option<usize> = None,
        /// The channels of sound, as `channels` is for `fromAudio`.
        audio_channels: AudioChannels = AudioChannels::Count(1),
    } and streaming: StreamOptions
}

impl Reader for FromParquet {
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

fn unsound(cause: ParquetError) -> Error {
    let (ParquetError::General(cause) | ParquetError::EOF(cause) | ParquetError::NYI(cause)) = &cause else {
        return error!(Format, "it is damaged ({cause})");
    };
    error!(Format, "it is damaged ({cause})")
}

struct Parquet {
    options: FromParquet,
    /// Those of the first file, which every other must have.
    leaves: Vec<Leaf>,
    /// Theirs, except that whole numbers may have become floats to have NaN.
    fields: Vec<FieldSchema>,
}

impl Parquet {
    fn new(options: &FromParquet, first: &Footer) -> Result<Self> {
        let leaves = schema::choose(&schema::columns_of(&first.metadata), options.columns.as_deref())?;
        Ok(Self { options: options.clone(), fields: leaves.iter().map(|leaf| leaf.field.clone()).collect(), leaves })
    }

    /// The leaf in `footer` for each field.
    fn leaves_in(&self, footer: &Footer) -> Result<Vec<Leaf>> {
        let mut found = schema::choose(&schema::columns_of(&footer.metadata), self.options.columns.as_deref())?;
        let mut leaves = Vec::new();
        for (first, field) in self.leaves.iter().zip(&self.fields) {
            let name = &field.name;
            let lack = || {
                error!(
                    Format,
                    "it has no column \"{name}\", unlike the first file: name those that all have with columns"
                )
            };
            let leaf = found.remove(found.iter().position(|leaf| leaf.field.name == *name).ok_or_else(lack)?);
            ensure!(leaf.field == first.field, Format, "the column \"{name}\" has another type than in the first file");
            ensure!(
                leaf.stored == first.stored,
                Format,
                "the column \"{name}\" has other classes or features than in the first file"
            );
            leaves.push(Leaf { field: field.clone(), ..leaf });
        }
        found.first().map_or(Ok(leaves), |Leaf { field, .. }| {
            Err(error!(
                Format,
                "it has a column \"{}\", unlike the first file: name those that are wanted with columns", field.name
            ))
        })
    }

    /// Makes room for NaN where `footer` counts nulls among whole numbers. It gives about the bytes that the file's fields take.
    fn survey(&mut self, footer: &Footer) -> Result<u64> {
        let mut bytes = 0u64;
        for (leaf, field) in self.leaves_in(footer)?.iter().zip(&mut self.fields) {
            for (group, rows) in footer.row_counts()?.into_iter().enumerate() {
                let (chunk, _) = footer.chunk(group, leaf.column)?;
                let has_nulls = chunk.statistics().and_then(|statistics| statistics.null_count_opt()) > Some(0);
                let is_number = field.shape.is_empty() && !matches!(leaf.stored, Stored::Label(_));
                if has_nulls && is_number && !field.dtype.is_float() && self.options.missing == Missing::Nan {
                    field.dtype = DType::Float64;
                }
                let least = rows.max(chunk.num_values().max(0) as u64).saturating_mul(field.dtype.size() as u64);
                bytes = bytes.saturating_add(least.max(chunk.uncompressed_size().max(0) as u64));
            }
        }
        Ok(bytes)
    }

    fn pictures(&self) -> impl Iterator<Item = usize> {
        (0..self.leaves.len()).filter(|&at| self.leaves[at].stored == Stored::Picture)
    }

    /// `probes` gives some of the files in the field of its number, with their rows. With no decoders, a picture or a sound stays the bytes of its file.
    #[cfg_attr(not(feature = "image"), allow(unused))]
    fn decodings<'a>(&self, probes: impl Fn(usize) -> Vec<(usize, &'a [u8])>) -> Result<Decodings> {
        let mut decodings = rows::undecoded(&self.fields);
        let names: Vec<_> = self.pictures().map(|at| self.fields[at].name.clone()).collect();
        self.options.channels.check_names("channels", &names)?;
        #[cfg(feature = "image")]
        for (at, name) in self.pictures().zip(&names) {
            use super::image::forms::{self, Form};
            let asked = self.options.channels.asked_for(name, &names);
            let probes = if forms::depends_on_files(name, asked) { probes(at) } else { Vec::new() };
            let (stored, decode) = forms::choose(
                name,
                asked,
                &probes.into_iter().filter_map(|(_, file)| Form::of(file)).collect::<Vec<_>>(),
            );
            decodings[at] = (stored, Some(decode.into()));
        }
        #[cfg(feature = "audio")]
        for (at, leaf) in self.leaves.iter().enumerate() {
            let Stored::Sound(stated) = leaf.stored else { continue };
            let mut probe = super::audio::RateProbe::new(self.options.sample_rate.or(stated))?;
            for (row, file) in if probe.needs_clips() { probes(at) } else { Vec::new() } {
                probe.look(&alloc::format!("row {row} of the column \"{}\"", leaf.field.name), file);
            }
            let (stored, decode) = probe.finish(&leaf.field.name, self.options.audio_channels)?;
            decodings[at] = (stored, Some(decode));
        }
        Ok(decodings)
    }

    /// The classes are those of the column `label`, or else of the first that has any.
    fn vocabulary(&self) -> Vocabulary {
        let labels = self.leaves.iter().filter_map(|leaf| match &leaf.stored {
            Stored::Label(classes) => Some((leaf.field.name.clone(), classes.clone())),
            _ => None,
        });
        let (label_field, classes) = labels.min_by_key(|(name, _)| &**name != "label").unzip();
        Vocabulary { classes: classes.unwrap_or_default(), label_field, ..Vocabulary::default() }
    }

    async fn read_rows(&self, footer: &Footer, input: Input<'_>, take: Take<'_>) -> Result<()> {
        let (leaves, mut groups, mut first, mut wanted) = (self.leaves_in(footer)?, Vec::new(), 0u64, Vec::new());
        for (group, count) in footer.row_counts()?.into_iter().enumerate() {
            let numbers = first..first.saturating_add(count);
            first = numbers.end;
            if count > 0 && numbers.end > input.offset {
                leaves
                    .iter()
                    .try_for_each(|leaf| footer.chunk(group, leaf.column).map(|(_, bytes)| wanted.push(bytes)))?;
                groups.push((group, numbers));
            }
        }
        let (mut fetcher, mut row, mut bytes) =
            (Fetcher::new(input.mailbox, (input.file, footer.size), wanted), Row::default(), 0);
        for (group, numbers) in groups {
            let mut columns = Vec::new();
            for leaf in &leaves {
                let (chunk, bytes) = footer.chunk(group, leaf.column)?;
                columns.push(ColumnRows::new(leaf, chunk, bytes));
            }
            let blame = |at: usize, row: u64| {
                let name = &self.fields[at].name;
                move |error: Error| error.within(format_args!("row {row} of the column \"{name}\""))
            };
            for number in numbers.clone() {
                row.begin(leaves.len(), Place { name: ("row", number), offset: number });
                for (at, (column, cell)) in columns.iter_mut().zip(&mut row.cells).enumerate() {
                    let read = match column.read_number(cell) {
                        Some(read) => read,
                        None => column.read(&mut fetcher, cell).await,
                    };
                    read.map_err(|error| blame(at, number)(error))?;
                    bytes += cell.bytes.len() + BYTES_FOR_A_CELL;
                    if cell.is_missing()
                        && let Some(medium) = leaves[at].stored.medium()
                    {
                        cell.error = Some(error!(Format, "the {medium} is missing, or is only named and not embedded"));
                    }
                }
                if number >= input.offset && !take(&row)? {
                    return Ok(());
                }
                if bytes > PAUSE_BYTES {
                    bytes = 0;
                    input.mailbox.pause().await;
                }
            }
            for (at, column) in columns.iter_mut().enumerate() {
                column.finish(&mut fetcher).await.map_err(blame(at, numbers.end))?;
            }
        }
        if input.size.is_none() {
            // A host keeps what it knows of a shard until the last byte has been read.
            input.mailbox.bytes(input.file, footer.size - 1..footer.size, footer.size).await?;
        }
        Ok(())
    }
}

impl RowFormat for Parquet {
    fn fields(&self) -> &[FieldSchema] {
        &self.fields
    }

    fn missing(&self) -> Missing {
        self.options.missing
    }

    async fn read(&self, input: Input<'_>, take: Take<'_>) -> Result<()> {
        self.read_rows(&Footer::read(input).await?, input, take).await
    }
}

async fn stream(io: Io, options: FromParquet, mixing: Mixing) -> Result<Dataset> {
    let look = async |shard: u64| {
        let input = io.input(shard as usize, None);
        let footer = Footer::read(input).await?;
        let (mut format, mut rows) = (Parquet::new(&options, &footer)?, Vec::new());
        format.survey(&footer)?;
        if format.leaves.iter().any(|leaf| leaf.stored.medium().is_some()) {
            let take = &mut |row: &Row| {
                rows.push(row.cells.iter().map(|cell| cell.bytes.to_vec()).collect::<Vec<_>>());
                Ok(rows.len() < MOST_PROBED)
            };
            format.read_rows(&footer, input, take).await?;
        }
        let fields = format.decodings(|field| rows.iter().map(|row| &*row[field]).enumerate().collect())?;
        Ok((format, fields))
    };
    let look = async |shard: u64| look(shard).await.map_err(io.files.blame(shard as usize));
    let (format, fields) = streaming::first_look(&io, io.files.len() as u64, look).await?;
    let vocabulary = format.vocabulary();
    Ok(rows::stream(io, format, mixing, fields)?.named_by(vocabulary))
}

async fn hold(io: &Io, options: FromParquet) -> Result<Dataset> {
    let (mut format, mut sizes, mut bytes) = (None, Vec::new(), 0u64);
    io.mailbox.set_read_bytes(HELD_READ_BYTES);
    for file in 0..io.files.len() {
        sizes.push(io.size_for(file, false).await?);
        let survey = async {
            let footer = Footer::read(io.input(file, sizes.last().copied())).await?;
            let known = format.take().map_or_else(|| Parquet::new(&options, &footer), Ok)?;
            bytes = bytes.saturating_add(format.insert(known).survey(&footer)?);
            if bytes > MAX_HELD_BYTES { Err(too_large()) } else { Ok(()) }
        };
        survey.await.map_err(io.files.blame(file))?;
    }
    let format = format.ok_or_else(|| error!(InvalidOption, "a reader needs at least one file"))?;
    let holding = Holding::of_files(io, &format, &sizes).await?;
    let fields = format.decodings(|field| holding.probes(field))?;
    Ok(holding.into_dataset(io, fields)?.named_by(format.vocabulary()))
}
