//! WebDataset: tar archives in which the members with one stem make a sample.

use alloc::{boxed::Box, collections::BTreeMap, format, string::String, sync::Arc, vec::Vec};
use core::ops::Range;

use super::{
    Io, Reader,
    image::Decode,
    names::is_litter,
    stream::Stream,
    tar::{Content, Member, Members},
};
use crate::{
    Error, Result,
    dataset::{Cell, Column, Dataset, Index, Kernel, Layout, Table},
    ensure, error,
    file::{Extent, Files},
    random::Key,
    tensor::{DType, Strings},
};

/// Of a sample's members with these extensions, the earliest here is its `image`.
/// Those after `png` are not read, and say so.
const IMAGES: [&str; 10] = ["jpg", "jpeg", "webp", "png", "heic", "heif", "avif", "jxl", "gif", "bmp"];
const TEXTS: [&str; 5] = ["txt", "text", "json", "caption", "transcript"];
const LABEL: &str = "cls";
const MOST_LABEL_BYTES: u64 = 64;

/// One sample's members, by their extensions. A label comes with its text.
type Found = BTreeMap<String, (Range<u64>, String)>;

/// Every sample's stem, and the first sample of each shard.
#[derive(Default)]
struct Samples {
    keys: Strings,
    starts: Vec<u64>,
}

/// The members that make one field, each with its sample, in rising order.
struct Listed {
    files: Arc<Files>,
    samples: Arc<Samples>,
    field: String,
    members: Vec<(u64, Range<u64>)>,
}

impl Index for Listed {
    fn files(&self) -> &Arc<Files> {
        &self.files
    }

    fn extent(&self, row: u64) -> Result<Extent<'_>> {
        let file = self.samples.starts.partition_point(|&start| start <= row) - 1;
        let Ok(at) = self.members.binary_search_by_key(&row, |(row, _)| *row) else {
            let lack = error!(
                Format,
                "unlike \"{}\", it has no member for the field \"{}\", which select can leave out",
                self.samples.keys.get(self.members[0].0 as usize),
                self.field
            );
            return Err(self.explain(row, lack.in_file(self.files.name(file))));
        };
        Ok(Extent { files: &self.files, file, range: Some(self.members[at].1.clone()) })
    }

    fn explain(&self, row: u64, error: Error) -> Error {
        error.reworded(|message| format!("\"{}\": {message}", self.samples.keys.get(row as usize)))
    }
}

/// Reads shards, plain or gzipped. `image` is upright RGB, `label` comes from `.cls`, and other members go by their
/// extensions: images as `image` is, text as strings, and the rest as bytes.
pub fn shards(mut io: Io, preload: Option<bool>) -> Reader<Dataset> {
    Box::pin(async move {
        let (sizes, hold) = io.sizes(preload).await?;
        let (mut samples, mut labels) = (Samples::default(), Strings::default());
        let (mut fields, mut has_labels) = (BTreeMap::<String, Vec<_>>::new(), false);
        for (file, size) in sizes.into_iter().enumerate() {
            let index = async {
                let mut stream = Stream::open(&io, file, size).await?;
                if !hold && stream.rest_in_file().is_some() {
                    return Ok((group(Members::new(stream, size)).await?, None));
                }
                let content = stream.take(u64::MAX).await?;
                let inner = Stream::over(&content).await?;
                ensure!(inner.rest_in_file().is_some(), Format, "it is gzipped twice: unpack it once");
                Ok((group(Members::new(inner, content.len() as u64)).await?, Some(content)))
            };
            let (found, content) = index.await.map_err(io.files.blame(file))?;
            content.into_iter().for_each(|content| io.files.hold(file, content));
            samples.starts.push(samples.keys.len() as u64);
            for (key, mut members) in found {
                let (image, label) =
                    (IMAGES.iter().find_map(|extension| members.remove(*extension)), members.remove(LABEL));
                has_labels |= label.is_some();
                labels.push(&match label.as_ref().map(|(_, text)| text.trim()) {
                    Some(text) if text.parse::<i32>().is_ok() => text.into(),
                    Some(text) => {
                        format!("\"{key}.cls\" in {} holds {text:?}, not a whole number", io.files.name(file))
                    }
                    None if has_labels => format!("\"{key}\" in {} has no .cls member", io.files.name(file)),
                    None => "it has no .cls member".into(),
                })?;
                for (name, (bytes, _)) in image.map(|image| ("image".into(), image)).into_iter().chain(members) {
                    fields.entry(name).or_default().push((samples.keys.len() as u64, bytes));
                }
                samples.keys.push(&key)?;
            }
        }
        ensure!(
            samples.keys.len() > 0,
            InvalidData,
            "{} has no members with an extension, and so no samples",
            io.files.name(0)
        );
        let (files, samples) = (io.into_files(), Arc::new(samples));
        let column = |(field, members): (String, _)| {
            let kind = field.rsplit('.').next().unwrap_or_default();
            let is_image = field == "image" || IMAGES.contains(&kind);
            let layout = if TEXTS.contains(&kind) { Layout::text(&*field) } else { Layout::raw(&*field) };
            let index = Listed { files: files.clone(), samples: samples.clone(), field, members };
            let column = Column::in_files(layout, samples.keys.len() as u64, Arc::new(index));
            if is_image { Decode::onto(column) } else { Ok(column) }
        };
        let mut columns = fields.into_iter().map(column).collect::<Result<Vec<_>>>()?;
        if has_labels {
            let mut label = Column::strings("label", labels);
            label.push(0, Arc::new(ParseLabel), Layout::new("label", DType::Int32, []));
            columns.push(label);
        }
        Dataset::from_table(Table::new(columns)?.with_names(samples.keys.clone()))
    })
}

/// A path's stem, and its extension, which is all that follows the first dot of its name.
fn split(path: &str) -> Option<(&str, String)> {
    let path = path.trim_start_matches("./");
    let name = path.rfind('/').map_or(0, |slash| slash + 1);
    let dot = name + path[name..].find('.')?;
    let is_metadata = path.split('/').next().is_some_and(|top| top.starts_with("__") && top.ends_with("__"));
    (!is_litter(path) && !is_metadata).then(|| (&path[..dot], path[dot + 1..].to_lowercase()))
}

/// A shard's samples in the order in which they begin. Their members need not be neighbours.
async fn group(mut members: Members<'_>) -> Result<Vec<(String, Found)>> {
    let (mut samples, mut places) = (Vec::<(String, Found)>::new(), BTreeMap::<String, usize>::new());
    while let Some(Member { path, content }) = members.next().await? {
        let Some((stem, extension)) = split(&path) else { continue };
        let found = match content {
            Content::Bytes(bytes) if extension == LABEL => {
                let text = members.stream.take(MOST_LABEL_BYTES.min(bytes.end - bytes.start)).await?;
                (bytes, String::from_utf8_lossy(&text).into())
            }
            Content::Bytes(bytes) => (bytes, String::new()),
            Content::SameAs(other) => {
                let earlier =
                    split(&other).and_then(|(stem, extension)| samples[*places.get(stem)?].1.get(&extension).cloned());
                earlier.ok_or_else(|| {
                    error!(Format, "\"{path}\" is a link to \"{other}\", which is in no sample before it")
                })?
            }
            Content::Other(what) => return Err(error!(Format, "\"{path}\" is {what}")),
        };
        let place = *places.entry(stem.into()).or_insert(samples.len());
        if place == samples.len() {
            samples.push((stem.into(), Found::new()));
        }
        ensure!(samples[place].1.insert(extension, found).is_none(), Format, "it holds \"{path}\" twice");
    }
    Ok(samples)
}

/// A label's text is a whole number, or says why there is none.
struct ParseLabel;

impl Kernel for ParseLabel {
    fn apply<'a>(&'a self, cell: &mut Cell<'a>, _: Key) -> Result<()> {
        cell.remake(DType::Int32, [].into(), |text, target| {
            let text = String::from_utf8_lossy(text);
            target.copy_from_slice(&text.parse::<i32>().map_err(|_| error!(Format, "{text}"))?.to_ne_bytes());
            Ok(())
        })
    }
}
