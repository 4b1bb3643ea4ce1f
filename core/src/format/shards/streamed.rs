//! Shards as a stream, in which the members of a sample are neighbours.

use alloc::{boxed::Box, collections::BTreeMap, string::String, sync::Arc, vec::Vec};

use super::{
    Fields, FromTar, IMAGES, LABEL, Member, RASTERS, SOUNDS, field_schemas, labels, last_ending,
    members::{Stored, sample_path},
    stems::{self, Stems},
};
use crate::{
    Result,
    dataset::{Dataset, Mixing},
    ensure, error,
    file::Record,
    format::{
        Io,
        stream::Stream,
        streaming::{self, MAX_RECORD_BYTES, Shard, ShardFormat, ShardReading},
        tar::{Content, Members},
    },
    tensor::{Buffer, Strings},
};

/// The fields are learnt from the first members of a shard: at least so many, and so many bytes of them, unless they come
/// to the most of either before.
const FIRST_MEMBERS: [usize; 2] = [18, 4096];
const FIRST_BYTES: [u64; 2] = [256 << 10, 64 << 20];
const MAX_MEMBERS: usize = 4096;

/// A member that belongs to a sample, and whose content has yet to be read.
struct Named {
    path: String,
    /// Where its headers start.
    offset: u64,
    content: Content,
}

async fn next_named(archive: &mut Members<'_>) -> Result<Option<Named>> {
    loop {
        let offset = archive.offset();
        let Some(member) = archive.next().await? else { return Ok(None) };
        if let Some(path) = sample_path(&member.path) {
            return Ok(Some(Named { path: path.into(), offset, content: member.content }));
        }
    }
}

/// The content of the member that `archive` stands at, which may have up to `most_bytes`. The inner error concerns only its sample.
async fn content(
    archive: &mut Members<'_>,
    Named { path, content, .. }: &Named,
    most_bytes: u64,
) -> Result<Result<Buffer>> {
    let len = match content {
        Content::Bytes(range) => range.end - range.start,
        Content::SameAs(other) => {
            return Ok(Err(error!(
                Format,
                "\"{path}\" is a link to \"{other}\", which a stream cannot go back to: pack with --hard-dereference"
            )));
        }
        Content::Other(what) => return Ok(Err(error!(Format, "\"{path}\" is {what}"))),
    };
    ensure!(len <= most_bytes, Format, "with \"{path}\", a sample is over the limit of 1 GiB");
    let bytes = archive.stream.take(len).await?;
    ensure!(bytes.len() as u64 == len, Format, "the archive is cut short within \"{path}\"");
    Ok(Ok(bytes))
}

/// The paths and the contents of a shard's first members. If it is damaged, those before the damage are enough.
async fn first_members(io: &Io, file: usize) -> Result<(Strings, Vec<Stored>)> {
    let mut archive = Members::new(Stream::of_shard(&io.mailbox, file, true).await?, 0);
    let (mut paths, mut members, mut bytes) = (Strings::default(), Vec::new(), 0);
    let read = async {
        while (members.len() < FIRST_MEMBERS[0] || bytes < FIRST_BYTES[0])
            && members.len() < FIRST_MEMBERS[1]
            && (bytes < FIRST_BYTES[1] || members.len() < FIRST_MEMBERS[0] / 2)
            && let Some(named) = next_named(&mut archive).await?
        {
            let start = content(&mut archive, &named, MAX_RECORD_BYTES).await?.unwrap_or_default().to_vec();
            bytes += start.len() as u64;
            paths.push(&named.path)?;
            members.push(Stored { bytes: 0..0, start });
        }
        ensure!(!members.is_empty(), Format, "it has no members with an extension, and so no samples");
        Ok(())
    };
    match read.await.map_err(|error| archive.stream.locate(error)) {
        // The first sample may lack some members.
        Err(error) if !error.kind().is_skippable() || members.len() < FIRST_MEMBERS[0] / 2 => Err(error),
        _ => Ok((paths, members)),
    }
}

struct Tar {
    stems: Stems,
    /// In the order of the columns. Each is its members' extension, or `image` or `audio`.
    fields: Vec<String>,
}

pub(super) async fn open(io: Io, options: FromTar, mixing: Mixing) -> Result<Dataset> {
    let shard_count = io.files.len() as u64;
    let look = async |shard: u64| first_members(&io, shard as usize).await.map_err(io.files.blame(shard as usize));
    let (paths, members) = streaming::first_look(&io, shard_count, look).await?;
    let (stems, mut samples) = (Stems::new([&paths].into_iter()), Vec::<(&str, BTreeMap<String, &Stored>)>::new());
    for (path, stored) in paths.iter().zip(&members) {
        let stem = stems.after(samples.last().map(|(stem, _)| *stem), path);
        if samples.last().is_none_or(|(last, _)| *last != stem) {
            samples.push((stem, BTreeMap::new()));
        }
        samples.last_mut().into_iter().for_each(|(_, found)| _ = found.insert(stems::extension(path, stem), stored));
    }
    let mut fields = Fields::new();
    for ((_, found), row) in samples.into_iter().zip(0..) {
        super::name_fields(found)
            .for_each(|(name, stored)| fields.entry(name).or_default().push(Member { row, stored }));
    }
    let (fields, schemas) = field_schemas(&io, None, fields, &options)
        .await?
        .into_iter()
        .map(|field| (field.name, (field.stored, field.decode)))
        .unzip();
    streaming::dataset_of(io, Arc::new(Tar { stems, fields }), (shard_count, mixing), schemas)
}

impl Tar {
    /// The record of the sample `name`, whose members have been `found`.
    fn record(&self, file: usize, name: String, mut found: BTreeMap<String, Result<Buffer>>) -> Record {
        let is_no_field = |extension: &&&str| !self.fields.iter().any(|field| field == **extension);
        let mut member = |field: &String| {
            let content = match &**field {
                "image" => {
                    IMAGES.iter().chain(RASTERS.iter().filter(is_no_field)).find_map(|ending| found.remove(*ending))
                }
                "audio" => found
                    .remove(field)
                    .or_else(|| SOUNDS.iter().filter(is_no_field).find_map(|ending| found.remove(*ending))),
                _ => found.remove(field),
            };
            let lack = || {
                error!(
                    Format,
                    "it has no member for the field \"{}\", which select can leave out (in a stream, the members of a \
                     sample must follow each other, as tar --sort=name packs them)",
                    if field == LABEL { "label" } else { field }
                )
            };
            let content = content.ok_or_else(lack)??;
            if last_ending(field) == LABEL { labels::checked(field, &content) } else { Ok(content) }
        };
        let fields = self.fields.iter().map(&mut member).collect();
        let misfit = found.into_keys().next().map(|extension| {
            error!(Format, "it has a .{extension} member, unlike the first samples of the stream: name the fields that are wanted with select")
        });
        Record { file, name, fields, misfit }
    }

    async fn read_samples(&self, archive: &mut Members<'_>, shard: &Shard) -> Result<()> {
        let mut next = next_named(archive).await?;
        while let Some(first) = &next {
            let (stem, offset) = (String::from(self.stems.after(None, &first.path)), first.offset);
            let (mut found, mut room, mut ending) = (BTreeMap::new(), MAX_RECORD_BYTES, Ok(()));
            while let Some(named) = next.take_if(|named| self.stems.after(Some(&stem), &named.path) == stem) {
                let bytes = content(archive, &named, room).await?;
                room -= bytes.as_ref().map_or(0, |bytes| bytes.len() as u64);
                ensure!(
                    found.len() < MAX_MEMBERS,
                    Format,
                    "\"{stem}\" has more than the limit of {MAX_MEMBERS} members"
                );
                let twice = |earlier: &mut Result<Buffer>| {
                    *earlier = Err(error!(Format, "the shard holds \"{}\" twice", named.path))
                };
                found.entry(stems::extension(&named.path, &stem)).and_modify(twice).or_insert(bytes);
                ending = next_named(archive).await.map(|named| next = named);
            }
            // Where the archive is damaged after a sample, the sample counts if it has all its fields.
            let record = self.record(shard.number as usize, stem, found);
            if ending.is_ok() || record.fields.iter().all(Result::is_ok) {
                shard.give(offset, record);
            }
            ending?;
        }
        Ok(())
    }
}

impl ShardFormat for Tar {
    fn read(self: Arc<Self>, shard: Arc<Shard>) -> ShardReading {
        Box::pin(async move {
            let stream = Stream::of_shard(&shard.mailbox, shard.number as usize, shard.from.offset == 0).await?;
            let mut archive = Members::new(stream, shard.from.offset);
            self.read_samples(&mut archive, &shard).await.map_err(|error| archive.stream.locate(error))
        })
    }
}
