//! WebDataset: tar archives in which the members with one stem make a sample.

mod pictures;
mod stems;

use alloc::{boxed::Box, collections::BTreeMap, format, string::String, sync::Arc, vec::Vec};
use core::ops::Range;

use pictures::{PNG_HEADER_BYTES, PngForm};
use stems::Stems;

use super::{
    Io, Reader, Reading,
    names::is_litter,
    stream::Stream,
    tar::{Content, Members},
};
use crate::{
    Error, Result,
    dataset::{Column, Dataset, Index, Table},
    definition::definition,
    ensure, error,
    file::{Extent, FileArgument, Files},
    random::Key,
    schema::{FieldSchema, VARIES},
    step::{Binding, Kernel, Listed, StepDefinition},
    tensor::{DType, LazyTensor, Strings},
};

/// Of a sample's members with these extensions, the earliest here is its `image`.
/// Those after `png` are not read, and say so.
const IMAGES: [&str; 10] = ["jpg", "jpeg", "webp", "png", "heic", "heif", "avif", "jxl", "gif", "bmp"];
const TEXTS: [&str; 5] = ["txt", "text", "json", "caption", "transcript"];
const LABEL: &str = "cls";
const MOST_LABEL_BYTES: u64 = 64;

/// One member.
#[derive(Clone)]
struct Stored {
    bytes: Range<u64>,
    /// Its text, if it may be a label.
    text: String,
    /// Set if it is a PNG.
    png: Option<PngForm>,
}

/// One sample's members, by their extensions.
type Found = BTreeMap<String, Stored>;

/// The members of one shard that belong to samples.
#[derive(Default)]
struct Shard {
    paths: Strings,
    members: Vec<Stored>,
}

/// Every sample's stem, and the first sample of each shard.
#[derive(Default)]
struct Samples {
    keys: Strings,
    starts: Vec<u64>,
}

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
        let file = self.samples.starts.partition_point(|&start| start <= row) - 1;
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
    /// `label` comes from `.cls`. Other members go by their extensions: pictures as they are stored, text as strings, and
    /// the rest as bytes.
    pub struct FromTar as "fromTar" () {
        /// Whether to hold the files in memory, or else read them by range. Unset, they are held if they total at most
        /// 128 MiB.
        preload: Option<bool> = None,
    }
}

impl Reader for FromTar {
    const FILES: FileArgument = FileArgument::List;

    fn open(self, io: Io) -> Reading<Dataset> {
        Box::pin(read(io, self.preload))
    }
}

async fn read(mut io: Io, preload: Option<bool>) -> Result<Dataset> {
    let (sizes, hold) = io.sizes(preload).await?;
    let mut shards = Vec::new();
    for (file, size) in sizes.into_iter().enumerate() {
        let index = async {
            let mut stream = Stream::open(&io, file, size).await?;
            if !hold && stream.rest_in_file().is_some() {
                return Ok((list(Members::new(stream, size)).await?, None));
            }
            let content = stream.take(u64::MAX).await?;
            let inner = Stream::over(&content).await?;
            ensure!(inner.rest_in_file().is_some(), Format, "it is gzipped twice: unpack it once");
            Ok((list(Members::new(inner, content.len() as u64)).await?, Some(content)))
        };
        let (shard, content) = index.await.map_err(io.files.blame(file))?;
        content.into_iter().for_each(|content| io.files.hold(file, content));
        shards.push(shard);
    }
    let stems = Stems::new(shards.iter().map(|shard| &shard.paths));
    let (mut samples, mut labels) = (Samples::default(), Strings::default());
    let (mut fields, mut has_labels, mut has_dotted_stems) =
        (BTreeMap::<String, (Vec<_>, Option<PngForm>)>::new(), false, false);
    for (file, shard) in shards.iter().enumerate() {
        samples.starts.push(samples.keys.len() as u64);
        for (key, mut members) in group(shard, stems.in_shard(&shard.paths)).map_err(io.files.blame(file))? {
            has_dotted_stems |= key.rsplit('/').next().is_some_and(|name| name.contains('.'));
            let (image, label) =
                (IMAGES.iter().find_map(|extension| members.remove(*extension)), members.remove(LABEL));
            has_labels |= label.is_some();
            labels.push(&match label.as_ref().map(|label| label.text.trim()) {
                Some(text) if text.parse::<i32>().is_ok() => text.into(),
                Some(text) => {
                    format!("\"{key}.cls\" in {} holds {text:?}, not a whole number", io.files.name(file))
                }
                None if has_labels => format!("\"{key}\" in {} has no .cls member", io.files.name(file)),
                None => "it has no .cls member".into(),
            })?;
            for (name, Stored { bytes, png, .. }) in
                image.map(|image| ("image".into(), image)).into_iter().chain(members)
            {
                let (members, form) = fields.entry(name).or_insert((Vec::new(), png));
                members.push((samples.keys.len() as u64, bytes));
                *form = form.zip(png).map(|(form, png)| form.common(png));
            }
            samples.keys.push(key)?;
        }
    }
    ensure!(
        samples.keys.len() > 0,
        InvalidData,
        "{} has no members with an extension, and so no samples",
        io.files.name(0)
    );
    let (summary, files, samples) = (io.summary(1), io.into_files(), Arc::new(samples));
    let column = |(field, (members, form)): (String, _)| {
        let stored =
            if TEXTS.contains(&last_ending(&field)) { FieldSchema::text(&*field) } else { FieldSchema::raw(&*field) };
        let (len, is_picture) = (samples.keys.len() as u64, is_image(&field));
        let index = Arc::new(FieldMembers { files: files.clone(), samples: samples.clone(), field, members });
        if is_picture { pictures::column(stored, len, index, form) } else { Column::in_files(stored, len, index) }
    };
    let mut columns: Vec<_> = fields.into_iter().map(column).collect();
    columns.extend(has_labels.then(|| Column::bytes("label", labels).decoded_by(ParseLabel::new())));
    let table = Table::new(columns)?;
    let known: Vec<_> = table
        .schema()
        .iter()
        .map(|field| if is_image(&field.name) { as_rgb(&field.name) } else { field.clone() })
        .collect();
    let table = table.known_by(&known).with_names(samples.keys.clone());
    let table = if has_dotted_stems { as_read_by_version_1(table, &shards) } else { table };
    Ok(Dataset::from_table(table)?.read_from(summary))
}

/// Checkpoints know every picture by this shape, whatever form it is decoded to.
fn as_rgb(name: &str) -> FieldSchema {
    FieldSchema::new(name, DType::Uint8, [VARIES, VARIES, 3])
}

fn last_ending(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or_default()
}

fn is_image(field: &str) -> bool {
    field == "image" || IMAGES.contains(&last_ending(field))
}

/// The path without any `./` before it, if the member belongs to a sample.
fn sample_path(path: &str) -> Option<&str> {
    let path = path.trim_start_matches("./");
    let is_metadata = path.split('/').next().is_some_and(|top| top.starts_with("__") && top.ends_with("__"));
    let has_extension = path.rsplit('/').next().is_some_and(|name| name.contains('.'));
    (has_extension && !is_litter(path) && !is_metadata).then_some(path)
}

async fn list(mut archive: Members<'_>) -> Result<Shard> {
    // Few archives have links, so members are indexed by their paths only once one needs that.
    let (mut shard, mut numbers, mut indexed) = (Shard::default(), BTreeMap::<String, usize>::new(), 0);
    while let Some(member) = archive.next().await? {
        let Some(path) = sample_path(&member.path) else { continue };
        let stored = match member.content {
            Content::Bytes(bytes) if last_ending(path).eq_ignore_ascii_case(LABEL) => {
                let text = archive.stream.take(MOST_LABEL_BYTES.min(bytes.end - bytes.start)).await?;
                Stored { bytes, text: String::from_utf8_lossy(&text).into(), png: None }
            }
            Content::Bytes(bytes) if last_ending(path).eq_ignore_ascii_case("png") => {
                let header = archive.stream.take(PNG_HEADER_BYTES.min(bytes.end - bytes.start)).await?;
                Stored { bytes, text: String::new(), png: Some(PngForm::of(&header)) }
            }
            Content::Bytes(bytes) => Stored { bytes, text: String::new(), png: None },
            Content::SameAs(other) => {
                numbers.extend((indexed..shard.paths.len()).map(|at| (shard.paths.get(at).into(), at)));
                indexed = shard.paths.len();
                let earlier = sample_path(&other).and_then(|other| Some(shard.members[*numbers.get(other)?].clone()));
                earlier.ok_or_else(|| {
                    error!(Format, "\"{path}\" is a link to \"{other}\", which is in no sample before it")
                })?
            }
            Content::Other(what) => return Err(error!(Format, "\"{path}\" is {what}")),
        };
        shard.paths.push(path)?;
        shard.members.push(stored);
    }
    Ok(shard)
}

/// A shard's samples in the order in which they begin, given each member's stem. Members need not be neighbours.
fn group<'a>(shard: &'a Shard, stems: Vec<&'a str>) -> Result<Vec<(&'a str, Found)>> {
    let (mut samples, mut places) = (Vec::<(&str, Found)>::new(), BTreeMap::<&str, usize>::new());
    for ((path, stem), stored) in shard.paths.iter().zip(stems).zip(&shard.members) {
        let place = *places.entry(stem).or_insert(samples.len());
        if place == samples.len() {
            samples.push((stem, Found::new()));
        }
        let is_new = samples[place].1.insert(stems::extension(path, stem), stored.clone()).is_none();
        ensure!(is_new, Format, "it holds \"{path}\" twice");
    }
    Ok(samples)
}

/// The reader that wrote checkpoints of version 1 ended every stem at its first dot. Where that gave as many samples,
/// they were the same ones under other names and with other fields.
fn as_read_by_version_1(table: Table, shards: &[Shard]) -> Table {
    let (mut keys, mut fields) = (Vec::new(), BTreeMap::<String, usize>::new());
    for shard in shards {
        let stems = shard.paths.iter().map(stems::up_to_first_dot).collect();
        for (key, mut members) in group(shard, stems).unwrap_or_default() {
            keys.push(key);
            let image = IMAGES.iter().find_map(|extension| members.remove(*extension)).map(|_| "image".into());
            fields.extend(image.into_iter().chain(members.into_keys()).zip(0..));
        }
    }
    let schema = |field: &String| match &**field {
        LABEL => FieldSchema::new("label", DType::Int32, []),
        name if is_image(name) => as_rgb(name),
        name => FieldSchema::raw(name),
    };
    match keys.len() as u64 == table.len() {
        true => table.as_read_by_version_1(&fields.keys().map(schema).collect::<Vec<_>>(), Some(&keys)),
        false => table,
    }
}

definition! {
    /// Reads a label's text, which is a whole number, or else says why there is none.
    pub(super) struct ParseLabel as "parseLabel" () {}
}

impl StepDefinition for ParseLabel {
    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        binding.each(&mut |Listed { schema, .. }| {
            *schema = FieldSchema::new(schema.name.clone(), DType::Int32, []);
            Ok(Some(Arc::new(Self::new())))
        })
    }
}

impl Kernel for ParseLabel {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, _: Key) -> Result<()> {
        tensor.remake(DType::Int32, [].into(), |text, target| {
            let text = String::from_utf8_lossy(text);
            target.copy_from_slice(&text.parse::<i32>().map_err(|_| error!(Format, "{text}"))?.to_ne_bytes());
            Ok(())
        })
    }
}
