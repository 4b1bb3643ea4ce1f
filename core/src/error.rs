//! The one error type, which says what failed, in which sample and file, and why.

use alloc::{boxed::Box, string::String, sync::Arc, vec::Vec};
use core::{any::Any, fmt};

use crate::message::Message;

/// The result of anything in batchline that can fail.
pub type Result<T, E = Error> = core::result::Result<T, E>;

/// Makes an [`Error`] from the name of an [`ErrorKind`] and what [`message!`](crate::message!) takes.
#[macro_export]
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, $crate::message!($($message)+))
    };
}

/// Returns an [`error!`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error!($kind, $($message)+));
        }
    }};
}

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum ErrorKind {
    /// An option or argument is out of range, or cannot work with the others.
    InvalidOption,
    /// The data cannot make a dataset or a batch: unequal counts, shapes or fields.
    InvalidData,
    /// A file could not be read.
    Io,
    /// A file's bytes are not what its format requires.
    Format,
    /// The user's own code failed.
    Callback,
    /// No batch came in time. Nothing is lost.
    Timeout,
    /// Memory ran out, or the work does not fit in `memory_limit`.
    Memory,
    /// A checkpoint cannot be saved or restored.
    Checkpoint,
    /// The call does not suit the loader's present state.
    State,
    /// The loader is closed.
    Closed,
    /// A panic, a trap or a dead worker.
    Crashed,
}

impl ErrorKind {
    /// The name by which programs recognise this kind. It never changes.
    pub fn code(self) -> &'static str {
        match self {
            Self::InvalidOption => "INVALID_OPTION",
            Self::InvalidData => "INVALID_DATA",
            Self::Io => "IO",
            Self::Format => "FORMAT",
            Self::Callback => "CALLBACK",
            Self::Timeout => "TIMEOUT",
            Self::Memory => "MEMORY",
            Self::Checkpoint => "CHECKPOINT",
            Self::State => "STATE",
            Self::Closed => "CLOSED",
            Self::Crashed => "CRASHED",
        }
    }

    /// Whether the fault lies in one sample, so that leaving it out hides nothing about the others.
    pub fn is_skippable(self) -> bool {
        matches!(self, Self::Format | Self::Callback)
    }

    /// Whether the fault lies in the machine or the network rather than in the data, so that a later run may not meet
    /// it. A checkpoint that is saved after such an error still has the batch that failed.
    pub fn is_transient(self) -> bool {
        matches!(self, Self::Io | Self::Memory | Self::Crashed)
    }
}

/// The host's own value behind an error, such as an exception, carried to the consumer untouched.
pub type Cause = Arc<dyn Any + Send + Sync>;

/// A failure. Its `Display` form names the sample and the file where they are known.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: Message,
    index: Option<u64>,
    chunk: Option<(&'static str, u64)>,
    file: Option<String>,
    cause: Option<Cause>,
}

impl Error {
    /// An error with no sample, file or cause yet.
    #[cold]
    #[inline(never)]
    pub fn new(kind: ErrorKind, message: impl Into<Message>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), index: None, chunk: None, file: None, cause: None }))
    }

    /// Names the sample that failed.
    pub fn at_sample(mut self, index: u64) -> Self {
        self.0.index = Some(index);
        self
    }

    pub(crate) fn in_chunk(mut self, noun: &'static str, chunk: u64) -> Self {
        self.0.chunk = Some((noun, chunk));
        self
    }

    /// Names the file that failed.
    pub fn in_file(mut self, file: impl Into<String>) -> Self {
        self.0.file = Some(file.into());
        self
    }

    /// Attaches the host's original error.
    pub fn caused_by(mut self, cause: Cause) -> Self {
        self.0.cause = Some(cause);
        self
    }

    /// Puts `place` and a colon before the message.
    pub fn within(mut self, place: fmt::Arguments<'_>) -> Self {
        self.0.message = Message::new(format_args!("{place}: {}", self.0.message));
        self
    }

    /// Puts a semicolon and `more` after the message.
    pub(crate) fn followed_by(mut self, more: fmt::Arguments<'_>) -> Self {
        self.0.message = Message::new(format_args!("{}; {more}", self.0.message));
        self
    }

    /// Gives the options that the message names the host's own spelling.
    pub fn spelled(mut self, spell: fn(&str) -> String) -> Self {
        self.0.message = self.0.message.spelled(spell).into();
        self
    }

    /// What went wrong, without the sample and the file.
    pub fn message(&self) -> &Message {
        &self.0.message
    }

    /// Replaces the kind and keeps the rest.
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The sample's index in the dataset, or its position in stateful data.
    pub fn index(&self) -> Option<u64> {
        self.0.index
    }

    /// The chunk of a chunked dataset, or the shard of a stream, that failed to load.
    pub fn chunk(&self) -> Option<u64> {
        self.0.chunk.map(|(_, chunk)| chunk)
    }

    /// The file, as the user named it.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The host's original error.
    pub fn cause(&self) -> Option<&Cause> {
        self.0.cause.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.0.chunk.or(self.index().map(|index| ("sample", index)));
        match (place, self.file()) {
            (Some((noun, number)), Some(file)) => write!(f, "{noun} {number} ({file}): ")?,
            (Some((noun, number)), None) => write!(f, "{noun} {number}: ")?,
            (None, Some(file)) => write!(f, "{file}: ")?,
            (None, None) => {}
        }
        self.0.message.fmt(f)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {self}", self.kind().code())
    }
}

impl core::error::Error for Error {}

/// An empty vector with room for `capacity` items. Use it wherever input decides the size.
pub fn try_vec<T>(capacity: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(capacity).map_err(|_| out_of_memory(capacity as u128 * size_of::<T>() as u128))?;
    Ok(items)
}

/// Collects without aborting when memory runs out.
pub fn try_collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut collected = try_vec(items.len())?;
    collected.extend(items);
    Ok(collected)
}

pub(crate) fn out_of_memory(bytes: u128) -> Error {
    error!(Memory, "out of memory while asking for {bytes} bytes")
}
