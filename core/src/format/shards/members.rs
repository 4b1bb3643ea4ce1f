//! The members of one shard, and the samples that they make.

use alloc::{collections::BTreeMap, string::String, vec::Vec};
use core::ops::Range;

use super::{LABEL, arrays, labels, last_ending, stems};
use crate::{
    Result, ensure, error,
    format::{
        names::is_litter,
        tar::{Content, Members},
    },
    tensor::Strings,
};

/// The signature, and the chunk IHDR up to its colour type.
const PNG_HEADER_BYTES: u64 = 26;

/// One member.
#[derive(Clone)]
pub(super) struct Stored {
    pub bytes: Range<u64>,
    /// Its first bytes where they are needed at once: a label's text, or the header of a PNG or an array.
    pub start: Vec<u8>,
}

/// One sample's members, by their extensions.
pub(super) type Found<'a> = BTreeMap<String, &'a Stored>;

/// The members of one shard that belong to samples.
#[derive(Default)]
pub(super) struct Shard {
    pub paths: Strings,
    members: Vec<Stored>,
}

/// The path without any `./` before it, if the member belongs to a sample.
pub(super) fn sample_path(path: &str) -> Option<&str> {
    let path = path.trim_start_matches("./");
    let is_metadata = path.split('/').next().is_some_and(|top| top.starts_with("__") && top.ends_with("__"));
    let has_extension = path.rsplit('/').next().is_some_and(|name| name.contains('.'));
    (has_extension && !is_litter(path) && !is_metadata).then_some(path)
}

pub(super) async fn list(mut archive: Members<'_>) -> Result<Shard> {
    // Few archives have links, so members are indexed by their paths only once one needs that.
    let (mut shard, mut numbers, mut indexed) = (Shard::default(), BTreeMap::<String, usize>::new(), 0);
    while let Some(member) = archive.next().await? {
        let Some(path) = sample_path(&member.path) else { continue };
        let stored = match member.content {
            Content::Bytes(bytes) => {
                let (stream, len) = (&mut archive.stream, bytes.end - bytes.start);
                let start = match &*last_ending(path).to_ascii_lowercase() {
                    LABEL => stream.take(labels::MOST_BYTES.min(len)).await?.to_vec(),
                    "png" => stream.take(PNG_HEADER_BYTES.min(len)).await?.to_vec(),
                    arrays::EXTENSION => arrays::take_header(stream, len).await?.to_vec(),
                    _ => Vec::new(),
                };
                Stored { bytes, start }
            }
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

/// A shard's samples in the order in which they begin, given each member's stem.
///
/// Members need not be neighbours. But where a stem comes again later with a member that it has had, as in archives that
/// were joined, that run of members is a sample of its own.
pub(super) fn group<'a>(shard: &'a Shard, stems: Vec<&'a str>) -> Result<Vec<(&'a str, Found<'a>)>> {
    // A stem's place is `None` once it has had two samples.
    let (mut samples, mut places) = (Vec::<(&str, Found<'_>)>::new(), BTreeMap::<&str, Option<usize>>::new());
    let mut first = 0;
    for run in stems.chunk_by(|a, b| a == b) {
        let (stem, mut found) = (run[0], Found::new());
        for member in first..first + run.len() {
            let path = shard.paths.get(member);
            ensure!(
                found.insert(stems::extension(path, stem), &shard.members[member]).is_none(),
                Format,
                "it holds \"{path}\" twice"
            );
        }
        first += run.len();
        let place = places.entry(stem).or_insert(Some(samples.len()));
        match place.and_then(|place| samples.get_mut(place)) {
            Some((_, earlier)) if found.keys().all(|extension| !earlier.contains_key(extension)) => {
                earlier.extend(found)
            }
            earlier => {
                *place = place.filter(|_| earlier.is_none());
                samples.push((stem, found));
            }
        }
    }
    Ok(samples)
}
