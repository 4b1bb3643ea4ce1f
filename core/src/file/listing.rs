//! What a host knows about a reader's files beside their bytes: the fields that they stand for, or the folder that they
//! were found in.

use alloc::{format, string::String, vec::Vec};

/// How a reader takes its files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileArgument {
    /// One file.
    One,
    /// One file, or a list of them.
    List,
    /// An object with a file for each field.
    ByField,
    /// A folder, or a list of files.
    Folder,
    /// A list of objects that each have a file for each field, and may have `numSamples`.
    Subjects,
}

impl FileArgument {
    /// What a pipeline calls it.
    pub fn key(self) -> &'static str {
        match self {
            Self::One => "file",
            Self::List | Self::ByField | Self::Folder => "files",
            Self::Subjects => "subjects",
        }
    }
}

/// What a reader is told about its files. All of it is empty for a plain list.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// The field of each file. For subjects, these are the fields of each subject in turn.
    pub fields: Vec<String>,
    /// Each subject's own count of patches, if it has one.
    pub counts: Vec<Option<u64>>,
    /// The user's code makes the subjects when they are wanted, so only the first exists yet.
    pub is_on_demand: bool,
    /// The name of the folder that the files' [paths](super::Files::path) are relative to.
    pub folder: Option<String>,
    /// The relative paths of the folders below that one, so that those with no file in them are known too.
    pub subfolders: Vec<String>,
}

struct Folder {
    /// It ends in a slash, unless it is the top.
    prefix: String,
    parent: Option<usize>,
    /// What the host knows it by, whatever link leads to it.
    identity: Option<String>,
}

/// Goes through all that lies below a folder. The host only lists one folder at a time.
///
/// Folders are numbered in the order in which they are added, from 0 for the top.
pub struct FolderWalk {
    folders: Vec<Folder>,
    /// How many of them have been given out.
    listed: usize,
}

impl Default for FolderWalk {
    fn default() -> Self {
        Self { folders: Vec::from([Folder { prefix: String::new(), parent: None, identity: None }]), listed: 0 }
    }
}

impl FolderWalk {
    /// The number of the folder to [`enter`](Self::enter) next, unless the walk is over.
    pub fn next_folder(&mut self) -> Option<usize> {
        let next = Some(self.listed).filter(|&next| next < self.folders.len())?;
        self.listed += 1;
        Some(next)
    }

    /// Says whether to list that folder. It is not listed if it is a link back to one on the way here, which `identity`
    /// shows: its real path, or anything else that is the same by every way to it.
    pub fn enter(&mut self, identity: String) -> bool {
        let (own, identity) = (self.listed - 1, Some(identity));
        let mut above = core::iter::successors(self.folders[own].parent, |&at| self.folders[at].parent);
        let is_new = !above.any(|at| self.folders[at].identity == identity);
        self.folders[own].identity = identity.filter(|_| is_new);
        is_new
    }

    /// Adds a folder that lies in the present one, and says whether it got a number. A hidden one does not.
    pub fn add_folder(&mut self, name: &str) -> bool {
        let folder =
            Folder { prefix: format!("{}{name}/", self.prefix()), parent: Some(self.listed - 1), identity: None };
        let is_shown = !name.starts_with('.');
        self.folders.extend(is_shown.then_some(folder));
        is_shown
    }

    /// What stands before a name in the present folder to make its relative path.
    pub fn prefix(&self) -> &str {
        &self.folders[self.listed - 1].prefix
    }

    /// For a reader, once the walk is over. `name` is the top folder's own.
    pub fn finish(self, name: String) -> Listing {
        let entered = self.folders.into_iter().skip(1).filter(|folder| folder.identity.is_some());
        let subfolders = entered.map(|folder| folder.prefix.trim_end_matches('/').into()).collect();
        Listing { folder: Some(name), subfolders, ..Listing::default() }
    }
}
