//! NumPy's NPZ: a zip archive of NPY files, stored or deflated.

use alloc::{boxed::Box, string::String, vec::Vec};

use super::{
    Io, Reader, Reading,
    dense::{Array, dataset_of},
    impostors::glimpse,
    npy,
    zip::{Archive, Member},
};
use crate::{Error, Result, dataset::Dataset, definition::definition, ensure, error, file::FileArgument};

definition! {
    /// The arrays in NumPy's `.npz` archive.
    pub struct FromNpz as "fromNpz" () {
        /// The arrays to take. Unset, all of them.
        fields: Option<Vec<String>> = None,
        /// Whether to hold the files in memory, or else read them by range. Unset, they are held if they total at most
        /// 128 MiB.
        preload: Option<bool> = None,
    }
}

impl Reader for FromNpz {
    const FILES: FileArgument = FileArgument::One;

    fn open(self, io: Io) -> Reading<Dataset> {
        let Self { fields, preload } = self;
        Box::pin(async move {
            let (sizes, hold) = io.sizes(preload).await?;
            let arrays = arrays(&io, sizes[0], fields, hold).await.map_err(io.files.blame(0))?;
            dataset_of(io, arrays, ": the option fields picks arrays of one length")
        })
    }
}

fn foreign(start: &[u8]) -> Error {
    match start.starts_with(npy::MAGIC) {
        true => error!(Format, "this is one NPY array, not an NPZ archive"),
        false => error!(Format, "this is not an NPZ file: it starts with {}", glimpse(start)),
    }
}

/// The name of the array that `member` is, if it is one.
fn array_name(member: &Member) -> Option<&str> {
    member.path.strip_suffix(".npy").filter(|name| !name.starts_with("__MACOSX/"))
}

async fn arrays(io: &Io, size: u64, fields: Option<Vec<String>>, hold: bool) -> Result<Vec<(String, usize, Array)>> {
    let archive = Archive::open(io, 0, size, foreign).await?;
    let all: Vec<_> = archive.members.iter().filter_map(|member| Some((array_name(member)?, member))).collect();
    ensure!(!all.is_empty(), Format, "the zip archive holds no .npy file");
    let find = |name: &String| {
        all.iter().find(|(own, _)| own == name).copied().ok_or_else(|| {
            let known: Vec<_> = all.iter().take(50).map(|(name, _)| name).collect();
            error!(InvalidOption, "fields names \"{name}\", but the arrays are {known:?}")
        })
    };
    let chosen = fields.map_or_else(|| Ok(all.clone()), |names| names.iter().map(find).collect())?;
    archive.check(chosen.iter().map(|(_, member)| *member))?;
    let mut arrays = Vec::new();
    for (name, member) in chosen {
        let array = async { npy::array(&mut archive.stream(io, member).await?, 0, hold).await };
        arrays.push((name.into(), 0, array.await.map_err(|error| error.within(format_args!("array \"{name}\"")))?));
    }
    Ok(arrays)
}
