//! The messages between a loader and its isolated workers.

use alloc::{string::String, vec::Vec};

use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use crate::{
    Error, ErrorKind, Result, error,
    message::Message,
    schema::FieldSchema,
    step::{Computed, Link},
    tensor::{DType, Shape, View},
};

/// Which chain: its branch, and the follower that it is, unless it is the branch's table's.
pub(super) type ChainId = (usize, Option<usize>);

/// All that a worker needs to know of a dataset. It is sent once.
#[derive(Serialize, Deserialize)]
pub(super) struct Description {
    /// In the order of their ids.
    pub chains: Vec<ChainDescription>,
    /// The numbers of the fields that go to the host's memory.
    pub external: Vec<usize>,
    /// The branches from this number on are those of previews, which have no external fields.
    pub own_branches: usize,
    /// The JSON of what reads a chunk's files.
    pub chunk_reader: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ChainDescription {
    pub id: ChainId,
    /// Known only for a table.
    pub inputs: Option<Vec<FieldSchema>>,
    /// Each step is its JSON.
    pub links: Vec<Link<String>>,
}

/// A row-major array whose bytes may lie at any address.
#[derive(Serialize, Deserialize)]
pub(super) struct Array<'a> {
    pub dtype: DType,
    pub shape: Shape,
    #[serde(with = "serde_bytes")]
    pub bytes: &'a [u8],
}

impl<'a> From<Computed<'a>> for Array<'a> {
    fn from((bytes, view): Computed<'a>) -> Self {
        Self { dtype: view.dtype(), shape: view.shape().clone(), bytes }
    }
}

impl<'a> Array<'a> {
    pub fn located(&self) -> Computed<'a> {
        (self.bytes, View::dense(self.dtype, self.shape.clone()))
    }
}

/// What a worker is sent is any number of these. `key` names the random streams.
#[derive(Serialize, Deserialize)]
pub(super) enum Request<'a> {
    /// The first `groups` heavy groups of one row. `schemas` are set where the chain has no inputs of its own.
    Row {
        row: usize,
        chain: ChainId,
        key: u64,
        schemas: Option<Vec<FieldSchema>>,
        groups: usize,
        #[serde(borrow)]
        inputs: Vec<(usize, Array<'a>)>,
    },
    /// The samples of a chunk, from each file's name and content, or else from what was prepared of those.
    Chunk {
        chunk: u64,
        count: u64,
        key: u64,
        files: Vec<(&'a str, &'a Bytes)>,
        wants_prepared: bool,
        prepared: Vec<Array<'a>>,
    },
}

/// A worker's answer is any number of these.
#[derive(Serialize, Deserialize)]
pub(super) enum Answer<'a> {
    /// What follows is of the next heavy group of this row, or of this sample of a chunk.
    Begin(usize),
    /// A field's number among the outputs, its name, and its values.
    Output(usize, &'a str, Array<'a>),
    /// The number of the input that it concerns, and the error.
    Failed(usize, Failure),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Failure {
    kind: ErrorKind,
    message: Message,
    file: Option<String>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { kind: error.kind(), message: error.message().clone(), file: error.file().map(Into::into) }
    }
}

impl From<Failure> for Error {
    fn from(Failure { kind, message, file }: Failure) -> Self {
        file.into_iter().fold(Self::new(kind, message), Self::in_file)
    }
}

pub(super) fn garbled() -> Error {
    error!(Crashed, "a message between workers is garbled")
}

/// Appends `value` to `bytes`.
pub(super) fn pack(value: &impl Serialize, bytes: &mut Vec<u8>) -> Result<()> {
    struct Appending<'a>(&'a mut Vec<u8>);

    impl postcard::ser_flavors::Flavor for Appending<'_> {
        type Output = ();

        fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
            self.0.try_reserve(bytes.len()).map_err(|_| postcard::Error::SerializeBufferFull)?;
            self.0.extend_from_slice(bytes);
            Ok(())
        }

        fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
            self.try_extend(&[byte])
        }

        fn finalize(self) -> postcard::Result<()> {
            Ok(())
        }
    }
    postcard::serialize_with_flavor(value, Appending(bytes))
        .map_err(|_| error!(Memory, "out of memory for a message between workers"))
}

/// All the values that were packed into `bytes`.
pub(super) fn unpack<'a, T: Deserialize<'a>>(mut bytes: &'a [u8]) -> Result<Vec<T>> {
    let mut values = Vec::new();
    while !bytes.is_empty() {
        let (value, rest) = postcard::take_from_bytes(bytes).map_err(|_| garbled())?;
        values.push(value);
        bytes = rest;
    }
    Ok(values)
}
