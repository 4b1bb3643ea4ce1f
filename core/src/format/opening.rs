//! Runs a reader, which does no I/O: it stops whenever it needs bytes, and the host brings them.

use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::{
    cell::{RefCell, RefMut},
    ops::Range,
    pin::Pin,
    slice,
    task::{Context, Poll, Waker},
};

use super::{mailbox::Mailbox, names::composed};
use crate::{
    Result,
    dataset::{Dataset, FileSummary},
    definition::Definition,
    ensure, error,
    file::{Answer, FileArgument, FileNames, Files, Place, Want},
    tensor::Buffer,
};

/// Files of at most this size in all are held in memory, unless `preload` says otherwise.
pub const PRELOAD_BYTES: u64 = 128 << 20;

/// How far an [`Opening`] has come.
#[allow(missing_docs)]
pub enum Progress<T> {
    Wants(Want),
    Done(T),
}

/// What the opening has learnt of one file, for checkpoints.
#[derive(Clone, Copy, Default)]
struct Seen {
    size: Option<u64>,
    is_gzipped: bool,
}

/// A reader's side of an [`Opening`].
pub struct Io {
    pub(crate) files: Files,
    pub(super) mailbox: Arc<Mailbox>,
    /// It ends with the last file that has been looked at.
    seen: RefCell<Vec<Seen>>,
}

impl Io {
    pub(super) async fn size(&self, file: usize) -> Result<u64> {
        self.size_for(file, true).await
    }

    /// See [`Want::Size`].
    pub(super) async fn size_for(&self, file: usize, will_scan: bool) -> Result<u64> {
        self.mailbox.size(file, will_scan).await.inspect(|&size| self.record_size(file, size))
    }

    /// Every file's size, and whether to hold them all in memory.
    pub(super) async fn sizes(&self, preload: Option<bool>) -> Result<(Vec<u64>, bool)> {
        ensure!(self.files.len() > 0, InvalidOption, "a reader needs at least one file");
        let mut sizes = Vec::new();
        for file in 0..self.files.len() {
            sizes.push(self.size(file).await?);
        }
        let total = sizes.iter().copied().fold(0, u64::saturating_add);
        Ok((sizes, preload.unwrap_or(total <= PRELOAD_BYTES)))
    }

    pub(super) async fn bytes(&self, file: usize, range: Range<u64>, size: u64) -> Result<Buffer> {
        self.mailbox.bytes(file, range, size).await
    }

    fn seen(&self, file: usize) -> RefMut<'_, Seen> {
        RefMut::map(self.seen.borrow_mut(), |seen| {
            seen.resize(seen.len().max(file + 1), Seen::default());
            &mut seen[file]
        })
    }

    /// Sets the size by which checkpoints know `file`.
    pub(super) fn record_size(&self, file: usize, size: u64) {
        self.seen(file).size = Some(size);
    }

    pub(super) fn record_gzipped(&self, file: usize) {
        self.seen(file).is_gzipped = true;
    }

    /// The files as checkpoints know them. Each run of `together` files holds the fields of the same samples.
    pub(crate) fn summary(&self, together: usize) -> FileSummary {
        let paths: Vec<_> = (0..self.files.len()).map(|file| composed(self.files.path(file))).collect();
        let seen = self.seen.borrow();
        let sizes: Vec<_> = (0..paths.len()).map(|file| seen.get(file)?.size).collect();
        let gzipped = seen.iter().filter(|seen| seen.is_gzipped).count() as u64;
        FileSummary::new(&paths.iter().map(|path| &**path).collect::<Vec<_>>(), &sizes, together, gzipped)
    }

    pub(crate) fn into_files(self) -> Arc<Files> {
        Arc::new(self.files)
    }
}

/// The options of a reader, which makes a dataset of some files.
pub trait Reader: Definition + 'static {
    /// How it takes its files.
    const FILES: FileArgument;

    /// Begins to read them. Give this to [`Opening::new`].
    fn open(self, io: Io) -> Reading<Dataset>;
}

/// What a reader does. It is boxed here, so that it is compiled with the core and not with each host.
pub type Reading<T> = Pin<Box<dyn Future<Output = Result<T>>>>;

/// A reader at work.
pub struct Opening<T> {
    reader: Reading<T>,
    mailbox: Arc<Mailbox>,
    place: Place,
    names: Arc<FileNames>,
}

impl<T> Opening<T> {
    /// Sets `reader`, such as a [`Reader::open`], to work on `files`.
    pub fn new<F: Future<Output = Result<T>> + 'static>(files: Files, reader: impl FnOnce(Io) -> F) -> Self {
        let (mailbox, place, names) = (Arc::<Mailbox>::default(), files.place().clone(), files.names().clone());
        let seen = RefCell::default();
        Self { reader: Box::pin(reader(Io { files, mailbox: mailbox.clone(), seen })), mailbox, place, names }
    }

    /// Goes on with what was last wanted. After an error or [`Progress::Done`] it must not be called again.
    pub fn resume(&mut self, answer: Option<Answer>) -> Result<Progress<T>> {
        match self.mailbox.resume(self.reader.as_mut(), answer) {
            Ok(result) => result.map(Progress::Done),
            Err(want) => Ok(Progress::Wants(want)),
        }
    }

    /// Runs it to its end on this thread. `watch` gets a file's name, the place reached and its size, and may stop it.
    pub fn finish(mut self, mut watch: impl FnMut(&str, u64, u64) -> Result<()>) -> Result<T> {
        let Place::Storage(storage) = self.place.clone() else {
            return Err(error!(State, "files that only the caller can read need a host that fetches them"));
        };
        let mut answer = None;
        loop {
            answer = match self.resume(answer)? {
                Progress::Done(result) => return Ok(result),
                Progress::Wants(Want::Pause) => None,
                Progress::Wants(Want::Size { file, .. }) => {
                    Some(Answer::Size(storage.size(file).map_err(|error| error.in_file(self.names.name(file)))?))
                }
                Progress::Wants(Want::Bytes { file, range, size }) => {
                    let (name, mut bytes) =
                        (&*self.names.name(file), Buffer::zeroed((range.end - range.start) as usize)?);
                    storage.read(file, slice::from_ref(&range), &mut bytes).map_err(|error| error.in_file(name))?;
                    watch(name, range.end, size)?;
                    Some(Answer::Bytes(bytes))
                }
            };
        }
    }
}

/// Runs a reader over bytes that are all there, so that it never waits.
pub(super) fn at_once<T>(reader: impl Future<Output = Result<T>>) -> Result<T> {
    match core::pin::pin!(reader).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => Err(error!(Crashed, "a reader waited for bytes that it had")),
    }
}
