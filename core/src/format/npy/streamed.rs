//! NPY files as a stream. A shard has one file for each field, and they are read side by side.

use alloc::{boxed::Box, string::String, sync::Arc, vec::Vec};

use super::{opening, strings};
use crate::{
    Error, Result,
    dataset::{Dataset, Mixing},
    ensure, error,
    file::{Files, Record},
    format::{
        Io,
        dense::{Header, files_by_field, swap_bytes},
        mailbox::Mailbox,
        stream::Stream,
        streaming::{self, MAX_RECORD_BYTES, Shard, ShardFormat, ShardReading},
    },
    schema::FieldSchema,
    tensor::Buffer,
};

/// One file, which stands at the start of a row.
struct Rows<'a> {
    file: usize,
    stream: Stream<'a>,
    header: Header,
    /// Where its values start.
    start: u64,
    row: FieldSchema,
    row_bytes: u64,
}

impl<'a> Rows<'a> {
    async fn open(mailbox: &'a Mailbox, (name, file): (&str, usize), first_row: u64) -> Result<Self> {
        let mut stream = Stream::of_shard(mailbox, file, false).await?;
        let (header, has_strings) = opening(&mut stream).await?;
        let stored = FieldSchema::new(name, header.dtype, header.axes(1)?);
        let row_bytes = stored.bytes().unwrap_or(0) as u64;
        ensure!(row_bytes <= MAX_RECORD_BYTES, Format, "it holds {header}, whose rows are over the limit of 1 GiB");
        ensure!(row_bytes > 0, Format, "it holds {header}, whose rows are empty");
        ensure!(
            !header.column_major || header.shape.iter().filter(|&&axis| axis > 1).count() < 2,
            Format,
            "it is in Fortran order, so no row lies in one piece: save it with numpy.ascontiguousarray, or read it without stream"
        );
        let (start, row) = (stream.position(), if has_strings { FieldSchema::text(name) } else { stored });
        stream.skip(first_row.min(header.shape[0]).saturating_mul(row_bytes)).await?;
        Ok(Self { file, stream, header, start, row, row_bytes })
    }

    async fn next(&mut self) -> Result<Result<Buffer>> {
        let mut values = self.stream.take(self.row_bytes).await?;
        if (values.len() as u64) < self.row_bytes {
            self.check_end().await?;
        }
        if self.row.is_text {
            return Ok(strings(&self.header, &values).and_then(|only| Buffer::copied(only.get(0).as_bytes())));
        }
        if self.header.is_swapped() {
            swap_bytes(&mut values, self.header.dtype);
        }
        Ok(Ok(values))
    }

    async fn check_end(&mut self) -> Result<()> {
        self.stream.has_ended().await?;
        self.header.check_length(self.stream.position() - self.start)
    }

    fn blame(&self, files: &Files, error: Error) -> Error {
        files.blame(self.file)(self.stream.locate(error))
    }
}

struct Arrays {
    /// Each field's name, and its file in each shard.
    files: Vec<(String, Vec<usize>)>,
    /// A row of each, as the first shard has it.
    fields: Vec<FieldSchema>,
}

impl Arrays {
    /// Opens the files of `shard` at `first_row`.
    async fn open<'a>(&self, files: &Files, mailbox: &'a Mailbox, shard: u64, first_row: u64) -> Result<Vec<Rows<'a>>> {
        let mut all = Vec::<Rows<'_>>::new();
        for (at, (name, own)) in self.files.iter().enumerate() {
            let file = own[shard as usize];
            let rows = Rows::open(mailbox, (name, file), first_row).await.map_err(files.blame(file))?;
            let (header, refusal) = (&rows.header, |error| Err(files.blame(file)(error)));
            if let Some(first) = self.fields.get(at).filter(|first| **first != rows.row) {
                let (dtype, shape) = (first.dtype, first.shown_shape());
                return refusal(error!(Format, "it holds {header}, but the first shard's rows are {dtype} {shape}"));
            }
            if let Some(other) = all.first().filter(|other| other.header.shape[0] != header.shape[0]) {
                let (own, count, name) = (header.shape[0], other.header.shape[0], files.name(other.file));
                return refusal(error!(Format, "it has {own} samples, but {name} has {count}"));
            }
            all.push(rows);
        }
        Ok(all)
    }
}

pub(super) async fn open(io: Io, mixing: Mixing) -> Result<Dataset> {
    let files: Vec<_> =
        files_by_field(&io.files)?.into_iter().map(|(name, files)| (String::from(name), files)).collect();
    if let Some([(first, a), (name, b)]) = files.array_windows().find(|[a, b]| a.1.len() != b.1.len()) {
        return Err(error!(InvalidOption, "\"{first}\" has {} files, but \"{name}\" has {}", a.len(), b.len()));
    }
    let shard_count = files.first().map_or(0, |(_, files)| files.len() as u64);
    let mut arrays = Arrays { files, fields: Vec::new() };
    let look = async |shard: u64| arrays.open(&io.files, &io.mailbox, shard, 0).await;
    let fields: Vec<_> =
        streaming::first_look(&io, shard_count, look).await?.into_iter().map(|rows| rows.row).collect();
    arrays.fields.clone_from(&fields);
    streaming::dataset_of(
        io,
        Arc::new(arrays),
        (shard_count, mixing),
        fields.into_iter().map(|row| (row, None)).collect(),
    )
}

impl ShardFormat for Arrays {
    fn file_of(&self, shard: u64) -> usize {
        self.files[0].1[shard as usize]
    }

    fn read(self: Arc<Self>, shard: Arc<Shard>) -> ShardReading {
        Box::pin(async move {
            let mut all = self.open(&shard.files, &shard.mailbox, shard.number, shard.from.record).await?;
            for _ in shard.from.record..all[0].header.shape[0] {
                let mut fields = Vec::with_capacity(all.len());
                for rows in &mut all {
                    fields.push(rows.next().await.map_err(|error| rows.blame(&shard.files, error))?);
                }
                shard.give(0, Record { file: all[0].file, name: String::new(), fields, misfit: None });
            }
            for rows in &mut all {
                rows.check_end().await.map_err(|error| rows.blame(&shard.files, error))?;
            }
            Ok(())
        })
    }
}
