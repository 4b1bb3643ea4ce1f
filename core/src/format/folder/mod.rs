//! The files of a folder, a zip archive or a list, behind one interface.

mod classes;
mod collection;
mod labels;
mod pairs;

use alloc::{borrow::Cow, format, string::String, sync::Arc, vec::Vec};

pub(super) use collection::{FolderOptions, Medium};
pub use labels::FileLabels;

use super::{
    Io,
    impostors::glimpse,
    names::{composed, is_litter},
    stream::Stream,
    zip::{Archive, Member},
};
use crate::{
    Error, Result,
    dataset::{Column, Index},
    ensure, error,
    file::{Extent, Files, Root},
    schema::FieldSchema,
    tensor::{Buffer, Strings},
};

/// Its files are its entries, and are known by their numbers.
pub(super) struct Folder {
    /// `None` for a list.
    pub name: Option<String>,
    /// Each entry's path in Unicode's form NFC. It is relative, except in a list.
    pub paths: Arc<Strings>,
    /// The folders below it. Each ends in a slash.
    pub subfolders: Strings,
    /// False where a list has files with no name of their own.
    pub is_named: bool,
    /// For each entry, the number of its file, or of its member in the archive.
    numbers: Vec<usize>,
    archive: Option<Archive>,
}

fn foreign(start: &[u8]) -> Error {
    error!(
        Format,
        "this is no folder and no zip archive: it starts with {}. Give single files in a list",
        glimpse(start)
    )
}

impl Folder {
    /// One for each root of the reader's files. With `preload`, archives are then held in memory.
    pub async fn open_all(io: &mut Io, preload: bool) -> Result<Vec<Self>> {
        let (mut roots, mut folders, mut first) = (io.files.listing().roots.clone(), Vec::new(), 0);
        roots.extend(roots.is_empty().then_some(Root::List(io.files.len())));
        for root in roots {
            let (files, numbers) = (&io.files, first..first + root.file_count());
            ensure!(numbers.end <= files.len(), InvalidOption, "the listing has more files than there are");
            let is_zip = |file| files.name(file).to_ascii_lowercase().ends_with(".zip");
            folders.push(match root {
                Root::Archive => Self::of_archive(io, first, preload).await.map_err(io.files.blame(first))?,
                Root::List(1) if is_zip(first) => {
                    Self::of_archive(io, first, preload).await.map_err(io.files.blame(first))?
                }
                Root::List(_) => Self::of_files(files, numbers.clone().collect(), None, &[])?,
                Root::Folder { name, subfolders, .. } => {
                    Self::of_files(files, numbers.clone().collect(), Some(&name), &subfolders)?
                }
            });
            first = numbers.end;
        }
        Ok(folders)
    }

    fn of_files(files: &Files, numbers: Vec<usize>, name: Option<&str>, subfolders: &[String]) -> Result<Self> {
        let path_or_name = |&file: &usize| match files.path(file) {
            "" => composed(&files.name(file)).into_owned().into(),
            path => composed(path),
        };
        // A lone folder's paths are nearly always the host's own, and may take tens of megabytes.
        let is_as_given = |file: &usize| matches!(path_or_name(file), Cow::Borrowed(_));
        Ok(Self {
            name: name.map(|name| composed(name).into()),
            paths: match numbers.len() == files.len() && numbers.iter().all(is_as_given) {
                true => files.names().paths().clone(),
                false => Strings::collect(numbers.iter().map(path_or_name))?.into(),
            },
            subfolders: Strings::collect(subfolders.iter().map(|path| [&composed(path), "/"].concat()))?,
            is_named: numbers.iter().all(|&file| !files.path(file).is_empty()),
            numbers,
            archive: None,
        })
    }

    async fn of_archive(io: &mut Io, file: usize, preload: bool) -> Result<Self> {
        let size = io.size_for(file, preload).await?;
        let archive = Archive::open(io, file, size, foreign).await?;
        if preload {
            let content = Stream::part(io, file, size, 0..size, false).take(size).await?;
            io.files.hold(file, content);
        }
        let path = |number: usize| &*archive.members[number].path;
        let (folders, numbers): (Vec<_>, Vec<_>) =
            (0..archive.members.len()).partition(|&number| path(number).ends_with('/'));
        let paths_of = |numbers: &[usize]| Strings::collect(numbers.iter().map(|&number| composed(path(number))));
        let (paths, subfolders) = (paths_of(&numbers)?.into(), paths_of(&folders)?);
        let file_name = io.files.name(file);
        let own_name = file_name.rsplit('/').next().unwrap_or_default();
        let name = Some(composed(own_name.strip_suffix(".zip").unwrap_or(own_name)).into());
        Ok(Self { name, paths, subfolders, is_named: true, numbers, archive: Some(archive) })
    }

    /// The one folder that all of an archive lies in, as it does when a folder is packed.
    fn sole_top(&self) -> Option<String> {
        let mut paths = self.paths.iter().chain(self.subfolders.iter()).filter(|path| !is_litter(path));
        let top = paths.next().and_then(|path| Some(&path[..=path.find('/')?]))?;
        (self.archive.is_some() && top != "../" && paths.all(|path| path.starts_with(top))).then(|| top.into())
    }

    /// Only what lies in the folder `inner`, if that is given. An archive's sole top folder stands for the archive.
    pub fn narrowed(self, inner: Option<&str>) -> Result<Self> {
        let top = self.sole_top().unwrap_or_default();
        let prefix =
            match inner.map(|inner| format!("{}/", composed(inner.trim_start_matches("./").trim_end_matches('/')))) {
                None if top.is_empty() => return Ok(self),
                None => top,
                Some(inner) => {
                    let Some(name) = &self.name else {
                        return Err(error!(InvalidOption, "folder is set, but the files are a list"));
                    };
                    let is_there = |prefix: &String| self.paths.iter().any(|path| path.starts_with(&**prefix));
                    let found = [inner.clone(), top + &inner].into_iter().find(is_there);
                    found.ok_or_else(|| error!(InvalidOption, "{name} has no files in a folder \"{inner}\""))?
                }
            };
        let below = |paths: &Strings| {
            Strings::collect(
                paths.iter().filter_map(|path| path.strip_prefix(&*prefix)).filter(|path| !path.is_empty()),
            )
        };
        let numbers = self
            .numbers
            .iter()
            .zip(self.paths.iter())
            .filter(|(_, path)| path.starts_with(&*prefix))
            .map(|(&number, _)| number);
        let name = prefix.rsplit('/').nth(1).map(Into::into);
        Ok(Self {
            name,
            paths: below(&self.paths)?.into(),
            subfolders: below(&self.subfolders)?,
            numbers: numbers.collect(),
            ..self
        })
    }

    fn member(&self, entry: usize) -> Option<(&Archive, &Member)> {
        self.archive.as_ref().map(|archive| (archive, &archive.members[self.numbers[entry]]))
    }

    /// What a message calls `entry`. Unlike its path, this has nothing of a URL that may be a secret.
    #[cfg(feature = "audio")]
    pub fn shown<'a>(&'a self, files: &'a Files, entry: usize) -> Cow<'a, str> {
        if self.archive.is_some() { self.paths.get(entry).into() } else { files.name(self.numbers[entry]) }
    }

    /// Names `entry` in `error`.
    pub fn blame(&self, files: &Files, entry: usize, error: Error) -> Error {
        match self.member(entry) {
            Some((archive, member)) => member.blame(error).in_file(files.name(archive.file)),
            None => error.in_file(files.name(self.numbers[entry])),
        }
    }

    /// Refuses `entries`, which are sorted by their paths, where they are members that cannot be read or told apart.
    pub fn check(&self, files: &Files, entries: &[usize]) -> Result<()> {
        let Some(archive) = &self.archive else { return Ok(()) };
        for (at, &entry) in entries.iter().enumerate() {
            // Nothing is unpacked here, but a program may well write its results under these names.
            let fault = match self.paths.get(entry) {
                path if path.split('/').any(|name| name == "..") => "its path leads out of the archive",
                path if at > 0 && path == self.paths.get(entries[at - 1]) => "the archive holds it twice",
                _ => continue,
            };
            return Err(self.blame(files, entry, error!(Format, "{fault}")));
        }
        archive
            .check(entries.iter().map(|&entry| &archive.members[self.numbers[entry]]))
            .map_err(files.blame(archive.file))
    }

    /// The content of `entry`, now.
    pub async fn read(&self, io: &Io, entry: usize) -> Result<Buffer> {
        let stream = match (self.member(entry), self.numbers[entry]) {
            (Some((archive, member)), _) => archive.stream(io, member).await?,
            (None, file) => io.size(file).await.map(|size| Stream::part(io, file, size, 0..size, false))?,
        };
        stream.eager().take(u64::MAX).await
    }

    /// Holds `entries` in memory, where they are files of their own.
    pub async fn hold(&self, io: &mut Io, entries: &[usize]) -> Result<()> {
        for &entry in entries.iter().filter(|_| self.archive.is_none()) {
            let content = self.read(io, entry).await.map_err(|error| self.blame(&io.files, entry, error))?;
            io.files.hold(self.numbers[entry], content);
        }
        Ok(())
    }

    /// The contents of `entries` as the field `stored`. None is read before a batch needs it.
    pub fn column(&self, stored: FieldSchema, entries: &[usize], files: &Arc<Files>) -> Result<Column> {
        let numbers = entries.iter().map(|&entry| self.numbers[entry]);
        match &self.archive {
            Some(archive) => {
                archive.column(stored, &numbers.map(|number| &archive.members[number]).collect::<Vec<_>>(), files)
            }
            None => Ok(Column::in_files(
                stored,
                entries.len() as u64,
                Arc::new(WholeFiles { files: files.clone(), order: numbers.collect() }),
            )),
        }
    }
}

struct WholeFiles {
    files: Arc<Files>,
    /// Each row's file.
    order: Vec<usize>,
}

impl Index for WholeFiles {
    fn files(&self) -> &Arc<Files> {
        &self.files
    }

    fn extent(&self, row: u64) -> Result<Extent<'_>> {
        Ok(Extent { files: &self.files, file: self.order[row as usize], range: None })
    }
}
