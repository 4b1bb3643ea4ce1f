//! Files as the core knows them: names, and a way to get at byte ranges that the host supplies.

mod listing;
mod names;
mod pattern;
mod reads;
mod record;
mod walk;
mod want;

use alloc::{borrow::Cow, string::String, sync::Arc, vec::Vec};
use core::ops::Range;

pub use listing::{FileArgument, Listing, Root, names_a_file};
pub use names::FileNames;
pub use pattern::{MAX_EXPANSION, expand_braces};
pub use reads::{Extent, FileRead, Purpose, Reads};
pub use record::Record;
pub use walk::FolderWalk;
pub use want::{Answer, Want};

use crate::{Error, Result, tensor::Buffer};

/// Numbered files that any thread can read, several at once.
pub trait Storage: Send + Sync {
    /// The file's size now. Later reads must fail if they can tell that the file has changed since.
    fn size(&self, file: usize) -> Result<u64>;

    /// Fills `target` with the bytes of `ranges`, one after another.
    fn read(&self, file: usize, ranges: &[Range<u64>], target: &mut [u8]) -> Result<()>;
}

/// Who reads some files.
#[derive(Clone)]
pub enum Place {
    /// The thread that needs the bytes.
    Storage(Arc<dyn Storage>),
    /// The caller's thread, asynchronously.
    Caller {
        /// The host's number for these files.
        number: u32,
        /// Ranges that lie at most this far apart are cheaper to read as one.
        gap_bytes: u64,
    },
}

/// The files behind one dataset.
pub struct Files {
    names: Arc<FileNames>,
    place: Place,
    listing: Listing,
    /// For each file from the first, its whole content if that is in memory.
    held: Vec<Option<Buffer>>,
}

impl Files {
    /// `names` may be plain [`Strings`](crate::tensor::Strings), which are then taken for the paths too.
    pub fn new(names: impl Into<FileNames>, place: Place) -> Self {
        Self { names: Arc::new(names.into()), place, listing: Listing::default(), held: Vec::new() }
    }

    /// Says what the files stand for.
    pub fn with_listing(self, listing: Listing) -> Self {
        Self { listing, ..self }
    }

    /// Says that each file is the field of the same place in `fields`.
    pub fn with_fields(self, fields: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with_listing(Listing { fields: fields.into_iter().map(Into::into).collect(), ..Listing::default() })
    }

    /// What the files stand for.
    pub fn listing(&self) -> &Listing {
        &self.listing
    }

    /// Where `file` lies: see [`FileNames::push`].
    pub fn path(&self, file: usize) -> &str {
        self.names.paths().get(file)
    }

    /// The number of files.
    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// What errors call `file`.
    pub fn name(&self, file: usize) -> Cow<'_, str> {
        self.names.name(file)
    }

    #[cfg(feature = "format")]
    pub(crate) fn names(&self) -> &Arc<FileNames> {
        &self.names
    }

    /// Who reads them.
    pub fn place(&self) -> &Place {
        &self.place
    }

    /// From now on `content` stands in for the file.
    pub fn hold(&mut self, file: usize, content: Buffer) {
        self.held.resize_with(self.held.len().max(file + 1), || None);
        self.held[file] = Some(content);
    }

    /// The content of `file`, if that is in memory.
    pub fn held(&self, file: usize) -> Option<&[u8]> {
        self.held.get(file)?.as_deref()
    }

    /// Whether only the caller's thread can get at some of the bytes.
    pub fn need_caller(&self) -> bool {
        matches!(self.place, Place::Caller { .. }) && (0..self.len()).any(|file| self.held(file).is_none())
    }

    /// Names `file` in an error that names none yet.
    pub fn blame(&self, file: usize) -> impl Fn(Error) -> Error {
        move |error| if error.file().is_some() { error } else { error.in_file(self.name(file)) }
    }
}
