//! WebDataset: tar archives in which the members with one stem make a sample.

mod arrays;
mod labels;
mod members;
#[cfg(feature = "image")]
mod pictures;
mod released;
#[cfg(feature = "audio")]
mod sounds;
mod stems;
mod streamed;

use alloc::{boxed::Box, collections::BTreeMap, string::String, sync::Arc, vec::Vec};
use core::ops::Range;

pub(crate) use arrays::DecodeArray;
#[cfg(feature = "pipeline")]
pub(crate) use labels::ParseLabel;
use members::{Found, Shard, Stored};
use stems::Stems;

use super::{AudioChannels, Channels, Io, Reader, Reading, StreamOptions, stream::Stream, tar::Members};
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
/// These hold measurements as often as photographs. They are a sample's `image` only where it has no other, and where
/// that loses none of their bits.
const RASTERS: [&str; 6] = ["tif", "tiff", "ppm", "pgm", "pbm", "pnm"];
/// Of a sample's members with these extensions, the earliest here is its `audio`.
const SOUNDS: [&str; 4] = ["flac", "wav", "ogg", "mp3"];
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
    /// WebDataset shards, plain or in gzip or zstd, in which the members with one stem make a sample. `image` is upright RGB,
    /// `audio` is a waveform, and `label` comes from `.cls`. Other members go by their extensions: pictures as they are stored, sound, `.npy` as arrays,
    /// `.cls` as numbers, text as strings, and the rest as bytes.
    pub struct FromTar as "fromTar" () {
        /// Whether to hold the files in memory, or else read them by range. Unset, they are held if they total at most
        /// 128 MiB.
        preload: Option<bool> = None,
        /// The form of `image`: 3 for RGB, 1 for grey, or `"stored"`. An object sets it for each of some fields.
        channels: PerField<Channels> = None.into(),
        /// The samples a second that all sound is resampled to. Unset, all clips must have the same.
        sample_rate: Option<usize> = None,
        /// The channels of sound, as `channels` is for `fromAudio`.
        audio_channels: AudioChannels = AudioChannels::Count(1),
    } and streaming: StreamOptions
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

/// Lists each shard's members. A shard that is compressed is held in memory, and with `hold` all are.
async fn list_all(io: &mut Io, sizes: &[u64], hold: bool) -> Result<Vec<Shard>> {
    let mut shards = Vec::new();
    for (file, &size) in sizes.iter().enumerate() {
        let index = async {
            let mut stream = Stream::open(io, file, size).await?;
            if !hold && stream.rest_in_file().is_some() {
                return Ok((members::list(Members::new(stream, 0)).await?, None));
            }
            let content = stream.take(u64::MAX).await?;
            let inner = Stream::over(&content).await?;
            ensure!(inner.rest_in_file().is_some(), Format, "it is compressed twice: unpack it once");
            Ok((members::list(Members::new(inner, 0)).await?, Some(content)))
        };
        let (shard, content) = index.await.map_err(io.files.blame(file))?;
        content.into_iter().for_each(|content| io.files.hold(file, content));
        shards.push(shard);
    }
    Ok(shards)
}

/// Each of a sample's members with the name of its field.
fn name_fields(mut found: Found<'_>) -> impl Iterator<Item = (String, &Stored)> {
    let image = IMAGES.iter().find_map(|extension| found.remove(*extension));
    image.map(|image| ("image".into(), image)).into_iter().chain(found)
}

fn gather<'a>(shards: &'a [Shard], files: &Files) -> Result<(Samples, Fields<'a>)> {
    let (stems, mut samples, mut fields) =
        (Stems::new(shards.iter().map(|shard| &shard.paths)), Samples::default(), Fields::new());
    for (file, shard) in shards.iter().enumerate() {
        samples.starts.push(samples.keys.len() as u64);
        for (key, found) in members::group(shard, stems.in_shard(&shard.paths)).map_err(files.blame(file))? {
            for (name, stored) in name_fields(found) {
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

/// One field of the shards, with how it is stored and decoded.
struct Field<'a> {
    /// Its members' extension, or `image` or `audio`.
    name: String,
    members: Vec<Member<'a>>,
    stored: FieldSchema,
    decode: Option<Step>,
}

/// The shards of a dataset that is being opened.
struct Shards<'a> {
    io: &'a Io,
    /// The shards' sizes, and their samples. It is `None` where every member is at hand whole.
    listed: Option<(&'a [u64], &'a Samples)>,
}

impl Shards<'_> {
    /// Calls `look` with the rows and the contents of a few of `members`.
    async fn probe(&self, members: &[Member<'_>], look: &mut dyn FnMut(u64, &[u8])) -> Result<()> {
        for Member { row, stored } in super::to_probe(members.len()).map(|at| members[at]) {
            let Some((sizes, samples)) = self.listed else {
                look(row, &stored.start);
                continue;
            };
            let (file, bytes) = (samples.shard_of(row), stored.bytes.clone());
            match self.io.files.held(file) {
                Some(content) => look(row, &content[bytes.start as usize..bytes.end as usize]),
                None => look(row, &self.io.bytes(file, bytes, sizes[file]).await.map_err(self.io.files.blame(file))?),
            }
        }
        Ok(())
    }
}

/// The fields in the order of their columns. `listed` has the shards' sizes and samples, unless every member is at hand whole.
#[cfg_attr(not(feature = "image"), allow(unused_variables))]
async fn field_schemas<'a>(
    io: &Io,
    listed: Option<(&[u64], &Samples)>,
    mut fields: Fields<'a>,
    options: &FromTar,
) -> Result<Vec<Field<'a>>> {
    #[cfg(feature = "image")]
    let mut decodings = Shards { io, listed }.pictures(&mut fields, &options.channels).await?;
    // With no decoders, a picture or a sound stays the bytes of its file.
    #[cfg(not(feature = "image"))]
    let mut decodings = BTreeMap::<String, (FieldSchema, Step)>::new();
    #[cfg(feature = "audio")]
    decodings.extend(sounds::decodings(&Shards { io, listed }, &mut fields, options).await?);
    let label = fields.remove_entry(LABEL);
    let field = |(name, members): (String, Vec<Member<'a>>)| {
        let (stored, decode) = match (decodings.remove(&name), last_ending(&name)) {
            (Some((stored, decode)), _) => (stored, Some(decode)),
            (_, LABEL) => {
                (FieldSchema::raw(if name == LABEL { "label" } else { &name }), Some(labels::ParseLabel::new().into()))
            }
            (_, arrays::EXTENSION) => (
                FieldSchema::raw(&*name),
                Some(DecodeArray::of(members.iter().map(|member| &*member.stored.start)).into()),
            ),
            (_, ending) if TEXTS.contains(&ending) => (FieldSchema::text(&*name), None),
            _ => (FieldSchema::raw(&*name), None),
        };
        Field { name, members, stored, decode }
    };
    Ok(fields.into_iter().chain(label).map(field).collect())
}

fn column(
    Field { name, members, stored, decode }: Field<'_>,
    samples: &Arc<Samples>,
    files: &Arc<Files>,
) -> Result<Column> {
    let column = if last_ending(&name) == LABEL {
        labels::column(&stored.name, &name, &members, samples, files)?
    } else {
        let members = members.iter().map(|member| (member.row, member.stored.bytes.clone())).collect();
        let index = Arc::new(FieldMembers { files: files.clone(), samples: samples.clone(), field: name, members });
        Column::in_files(stored, samples.keys.len() as u64, index)
    };
    Ok(decode.into_iter().fold(column, Column::decoded_by))
}

async fn read(mut io: Io, options: FromTar) -> Result<Dataset> {
    if let Some(mixing) = options.streaming.mixing(options.preload)? {
        return streamed::open(io, options, mixing).await;
    }
    let (sizes, hold) = io.sizes(options.preload).await?;
    let shards = list_all(&mut io, &sizes, hold).await?;
    let (samples, fields) = gather(&shards, &io.files)?;
    let known = released::schemas(fields.keys());
    let fields = field_schemas(&io, Some((&sizes, &samples)), fields, &options).await?;
    let (summary, files, samples) = (io.summary(1), io.into_files(), Arc::new(samples));
    let columns = fields.into_iter().map(|field| column(field, &samples, &files)).collect::<Result<_>>()?;
    let table = Table::new(columns)?.known_by(&known).with_names(samples.keys.clone());
    let has_dotted_stems = samples.keys.iter().any(|key| key.rsplit('/').next().is_some_and(|name| name.contains('.')));
    let table = if has_dotted_stems { released::with_first_dot_stems(table, &shards) } else { table };
    Ok(Dataset::from_table(table)?.read_from(summary))
}
