//! WebDataset: tar archives in which the members with one stem make a sample.

mod arrays;
mod labels;
mod members;
#[cfg(feature = "image")]
mod pictures;
mod released;
mod stems;

use alloc::{boxed::Box, collections::BTreeMap, string::String, sync::Arc, vec::Vec};
use core::ops::Range;

pub(crate) use arrays::DecodeArray;
#[cfg(feature = "pipeline")]
pub(crate) use labels::ParseLabel;
use members::{Shard, Stored};
use stems::Stems;

use super::{Channels, Io, Reader, Reading, stream::Stream, tar::Members};
use crate::{
    Error, Result,
    dataset::{Column, Dataset, Index, Table},
    definition::{PerField, definition},
    ensure, error,
    file::{Extent, FileArgument, Files},
    schema::FieldSchema,
    step::Step,
    tensor::Strings,
};

/// Of a sample's members with these extensions, the earliest here is its `image`. Those from `heic` to `jxl` are not read,
/// and say so.
const IMAGES: [&str; 10] = ["jpg", "jpeg", "webp", "png", "heic", "heif", "avif", "jxl", "gif", "bmp"];
const TEXTS: [&str; 5] = ["txt", "text", "json", "caption", "transcript"];
const LABEL: &str = "cls";

/// Every sample's stem, and the first sample of each shard.
#[derive(Default)]
struct Samples {
    keys: Strings,
    starts: Vec<u64>,
}

impl Samples {
    fn shard_of(&self, row: u64) -> usize {
        self.starts.partition_point(|&start| start <= row) - 1
    }
}

#[derive(Clone, Copy)]
struct Member<'a> {
    row: u64,
    stored: &'a Stored,
}

/// The members that make each field, in the order of their rows.
type Fields<'a> = BTreeMap<String, Vec<Member<'a>>>;

/// The members that make one field, each with its sample, in rising order.
struct FieldMembers {
    files: Arc<Files>,
    samples: Arc<Samples>,
    field: String,
    members: Vec<(u64, Range<u64>)>,
}

impl Index for FieldMembers {
    fn files(&self) -> &Arc<Files> {
        &self.files
    }

    fn extent(&self, row: u64) -> Result<Extent<'_>> {
        let file = self.samples.shard_of(row);
        let Ok(at) = self.members.binary_search_by_key(&row, |(row, _)| *row) else {
            let dots =
                if self.field.contains('.') { " (a field is all that follows the first dot of a name)" } else { "" };
            let lack = error!(
                Format,
                "unlike \"{}\", it has no member for the field \"{}\", which select can leave out{dots}",
                self.samples.keys.get(self.members[0].0 as usize),
                self.field
            );
            return Err(self.explain(row, lack.in_file(self.files.name(file))));
        };
        Ok(Extent { files: &self.files, file, range: Some(self.members[at].1.clone()) })
    }

    fn explain(&self, row: u64, error: Error) -> Error {
        error.within(format_args!("\"{}\"", self.samples.keys.get(row as usize)))
    }
}

definition! {
    /// WebDataset shards, plain or gzipped, in which the members with one stem make a sample. `image` is upright RGB, and
    /// `label` comes from `.cls`. Other members go by their extensions: pictures as they are stored, `.npy` as arrays,
    /// `.cls` as numbers, text as strings, and the rest as bytes.
    pub struct FromTar as "fromTar" () {
        /// Whether to hold the files in memory, or else read them by range. Unset, they are held if they total at most
        /// 128 MiB.
        preload: Option<bool> = None,
        /// The form of `image`: 3 for RGB, 1 for grey, or `"stored"`. An object sets it for each of some fields.
        channels: PerField<Channels> = None.into(),
    }
}

impl Reader for FromTar {
    const FILES: FileArgument = FileArgument::List;

    fn open(self, io: Io) -> Reading<Dataset> {
        Box::pin(read(io, self))
    }
}

fn last_ending(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or_default()
}

/// Lists each shard's members. A shard that is gzipped is held in memory, and with `hold` all are.
async fn list_all(io: &mut Io, sizes: &[u64], hold: bool) -> Result<Vec<Shard>> {
    let mut shards = Vec::new();
    for (file, &size) in sizes.iter().enumerate() {
        let index = async {
            let mut stream = Stream::open(io, file, size).await?;
            if !hold && stream.rest_in_file().is_some() {
                return Ok((members::list(Members::new(stream, size)).await?, None));
            }
            let content = stream.take(u64::MAX).await?;
            let inner = Stream::over(&content).await?;
            ensure!(inner.rest_in_file().is_some(), Format, "it is gzipped twice: unpack it once");
            Ok((members::list(Members::new(inner, content.len() as u64)).await?, Some(content)))
        };
        let (shard, content) = index.await.map_err(io.files.blame(file))?;
        content.into_iter().for_each(|content| io.files.hold(file, content));
        shards.push(shard);
    }
    Ok(shards)
}

fn gather<'a>(shards: &'a [Shard], files: &Files) -> Result<(Samples, Fields<'a>)> {
    let (stems, mut samples, mut fields) =
        (Stems::new(shards.iter().map(|shard| &shard.paths)), Samples::default(), Fields::new());
    for (file, shard) in shards.iter().enumerate() {
        samples.starts.push(samples.keys.len() as u64);
        for (key, mut found) in members::group(shard, stems.in_shard(&shard.paths)).map_err(files.blame(file))? {
            let image = IMAGES.iter().find_map(|extension| found.remove(*extension));
            for (name, stored) in image.map(|image| ("image".into(), image)).into_iter().chain(found) {
                fields.entry(name).or_default().push(Member { row: samples.keys.len() as u64, stored });
            }
            samples.keys.push(key)?;
        }
    }
    ensure!(
        samples.keys.len() > 0,
        InvalidData,
        "{} has no members with an extension, and so no samples",
        files.name(0)
    );
    Ok((samples, fields))
}

/// `picture` is how the field is stored and decoded, if it holds pictures.
fn column(
    field: String,
    members: &[Member<'_>],
    picture: Option<(FieldSchema, Step)>,
    samples: &Arc<Samples>,
    files: &Arc<Files>,
) -> Result<Column> {
    let (stored, decode) = match (picture, last_ending(&field)) {
        (Some((stored, decode)), _) => (stored, Some(decode)),
        (_, LABEL) => {
            return labels::column(if field == LABEL { "label" } else { &field }, &field, members, samples, files);
        }
        (_, arrays::EXTENSION) => (
            FieldSchema::raw(&*field),
            Some(DecodeArray::of(members.iter().map(|member| &*member.stored.start)).into()),
        ),
        (_, ending) if TEXTS.contains(&ending) => (FieldSchema::text(&*field), None),
        _ => (FieldSchema::raw(&*field), None),
    };
    let members = members.iter().map(|member| (member.row, member.stored.bytes.clone())).collect();
    let index = Arc::new(FieldMembers { files: files.clone(), samples: samples.clone(), field, members });
    Ok(decode.into_iter().fold(Column::in_files(stored, samples.keys.len() as u64, index), Column::decoded_by))
}

async fn read(mut io: Io, options: FromTar) -> Result<Dataset> {
    let (sizes, hold) = io.sizes(options.preload).await?;
    let shards = list_all(&mut io, &sizes, hold).await?;
    let (samples, mut fields) = gather(&shards, &io.files)?;
    let known = released::schemas(fields.keys());
    #[cfg(feature = "image")]
    let mut pictures = pictures::Shards { io: &io, sizes: &sizes, samples: &samples }
        .decodings(&mut fields, &options.channels)
        .await?;
    // With no decoders, a picture stays the bytes of its file.
    #[cfg(not(feature = "image"))]
    let mut pictures = BTreeMap::<String, _>::new();
    let (summary, files, samples, mut columns) = (io.summary(1), io.into_files(), Arc::new(samples), Vec::new());
    let label = fields.remove_entry(LABEL);
    for (field, members) in fields.into_iter().chain(label) {
        let picture = pictures.remove(&field);
        columns.push(column(field, &members, picture, &samples, &files)?);
    }
    let table = Table::new(columns)?.known_by(&known).with_names(samples.keys.clone());
    let has_dotted_stems = samples.keys.iter().any(|key| key.rsplit('/').next().is_some_and(|name| name.contains('.')));
    let table = if has_dotted_stems { released::with_first_dot_stems(table, &shards) } else { table };
    Ok(Dataset::from_table(table)?.read_from(summary))
}
