//! What a host knows about a reader's files beside their bytes: the fields that they stand for, or the folder that they
//! were found in.

use alloc::{string::String, vec::Vec};

use crate::definition::Json;

/// How a reader takes its files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileArgument {
    /// One file.
    One,
    /// One file, or a list of them. Each may be a pattern.
    List,
    /// An object with a file for each field. A stream may have a list or a pattern for each.
    ByField,
    /// A folder, a zip archive or a list of files; or an object with one of those for each field.
    Folder,
    /// An object with a file or a plain value for each field.
    Subject,
    /// A list of such objects, which may have `numSamples`.
    Subjects,
}

impl FileArgument {
    /// What a pipeline calls it.
    pub fn key(self) -> &'static str {
        match self {
            Self::One => "file",
            Self::List | Self::ByField | Self::Folder | Self::Subject => "files",
            Self::Subjects => "subjects",
        }
    }
}

/// What a reader is told about its files. All of it is empty for a plain list.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// The field of each file, or of each of the `roots`. For subjects, these are the fields of each subject in turn.
    pub fields: Vec<String>,
    /// Each subject's own count of patches, if it has one.
    pub counts: Vec<Option<u64>>,
    /// The user's code makes the subjects when they are wanted, so only the first exists yet.
    pub is_on_demand: bool,
    /// For each subject, an object of its plain values. Of subjects that are made on demand only the first has one here;
    /// if that is not empty, each of them has one more file after its others, which is this object as JSON.
    pub values: Vec<Json>,
    /// What the files were found in, in their order. With none, they are one list.
    pub roots: Vec<Root>,
}

/// Where some of a reader's files come from.
#[derive(Clone, Debug)]
pub enum Root {
    /// So many files that the user has listed.
    List(usize),
    /// One file that stands in a folder's place, and so must be a zip archive.
    Archive,
    /// All the files below a folder, whose [paths](super::Files::path) are relative to it.
    Folder {
        /// Its own name.
        name: String,
        /// How many files there are.
        file_count: usize,
        /// The relative paths of the folders below it, so that those with no file in them are known too.
        subfolders: Vec<String>,
    },
}

impl Root {
    /// How many of the files are its own.
    pub fn file_count(&self) -> usize {
        match *self {
            Self::List(file_count) | Self::Folder { file_count, .. } => file_count,
            Self::Archive => 1,
        }
    }
}

/// Whether a string in a subject names a file, as against being a value such as an id: it has a slash, a URL's scheme,
/// or an extension.
pub fn names_a_file(text: &str) -> bool {
    let is_extension = |ending: &str| {
        ending.starts_with(|first: char| first.is_ascii_alphabetic())
            && ending.chars().all(|letter| letter.is_ascii_alphanumeric())
    };
    text.contains(['/', '\\'])
        || text.starts_with("data:")
        || text.rsplit_once('.').is_some_and(|(_, ending)| is_extension(ending))
}
