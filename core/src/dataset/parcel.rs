//! Heavy work as plain bytes, for a helper that shares no memory with the loader, and its answer likewise.

use alloc::{string::String, vec::Vec};

use serde::{Deserialize, Serialize};

use crate::{
    Error, ErrorKind, Result, error,
    tensor::{DType, View, shape_of},
};

/// A parcel's first byte.
pub enum Parcel {
    /// [`Errand`]s follow.
    Errands,
    /// A subject to cut patches from follows.
    Subject,
}

/// A row-major array whose bytes may lie at any address.
#[derive(Clone, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Plain<'a> {
    pub dtype: DType,
    pub shape: Vec<usize>,
    #[serde(with = "serde_bytes")]
    pub bytes: &'a [u8],
}

impl Plain<'_> {
    /// Where its elements lie.
    pub fn view(&self) -> Result<View> {
        Ok(View::dense(self.dtype, shape_of(self.shape.iter().copied())?))
    }
}

/// One field of one row.
#[derive(Serialize, Deserialize)]
pub struct Errand<'a> {
    /// The row within its part, and the column.
    pub cell: (usize, usize),
    /// The kernels to run, as [`Column::push_portable`](super::Column::push_portable) wrote them.
    #[serde(with = "serde_bytes")]
    pub recipes: &'a [u8],
    /// Set where the result goes to the host's memory: the field's place among those that do.
    pub outside: Option<usize>,
    /// Names the row's random streams.
    pub key: u64,
    /// The row as it is stored.
    #[serde(borrow)]
    pub input: Plain<'a>,
}

/// What came of an [`Errand`]. An answer is a list of these.
#[derive(Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Prepared<'a> {
    pub cell: (usize, usize),
    /// What its random crops [saw](super::Cell::seen), to hold against the row's other fields.
    pub seen: Vec<(u64, Vec<usize>)>,
    /// `None` where it went to the host's memory.
    #[serde(borrow)]
    pub output: Result<Option<Plain<'a>>, (ErrorKind, String)>,
}

fn garbled(cause: postcard::Error) -> Error {
    error!(Crashed, "a message between workers is garbled ({cause})")
}

/// Appends `value` to `bytes`.
pub fn pack(value: &impl Serialize, bytes: &mut Vec<u8>) -> Result<()> {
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
pub fn unpack<'a, T: Deserialize<'a>>(mut bytes: &'a [u8]) -> Result<Vec<T>> {
    let mut values = Vec::new();
    while !bytes.is_empty() {
        let (value, rest) = postcard::take_from_bytes(bytes).map_err(garbled)?;
        values.push(value);
        bytes = rest;
    }
    Ok(values)
}
