//! What one field of a sample is like: its type, its shape, where its channels lie, and its role.

mod role;
pub mod space;

use alloc::{format, string::String, sync::Arc};

pub use role::Role;
#[cfg(feature = "volume")]
pub(crate) use role::with_words_apart;

use crate::{
    Error, error,
    tensor::{DType, Field, Shape},
};

/// The length of an axis that differs from sample to sample.
pub const VARIES: usize = usize::MAX;
/// Where nothing else tells, an axis of at most this length may be a picture's channels.
const MOST_CHANNELS: usize = 4;

/// One field of a sample.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct FieldSchema {
    /// Unique within its sample.
    pub name: Arc<str>,
    /// The type of its elements.
    pub dtype: DType,
    /// Any axis may be [`VARIES`].
    pub shape: Shape,
    /// Its bytes are one string in UTF-8.
    pub is_text: bool,
    /// Where a reader or a step has put its channels. See [`channel_axis`](Self::channel_axis).
    pub known_channel_axis: Option<usize>,
    /// A step has put its channels first, so its first axis does not count objects.
    pub had_channels_last: bool,
    /// The role that the user has set. See [`role`](Self::role).
    pub stated_role: Option<Role>,
    /// The role that its reader knows it to have.
    pub read_role: Option<Role>,
    /// Where its voxels lie, if it is a whole volume of a subject. After a step whose crop depends on the voxels, this has the
    /// right spacing and directions, and [`LazyTensor::affine`](crate::tensor::LazyTensor::affine) has the origin.
    pub affine: Option<Arc<space::Affine>>,
    /// Its samples a second, if it is a waveform whose reader or step knows that.
    pub sample_rate: Option<usize>,
}

impl FieldSchema {
    /// A field of numbers.
    pub fn new(name: impl Into<Arc<str>>, dtype: DType, shape: impl Into<Shape>) -> Self {
        let (name, shape) = (name.into(), shape.into());
        Self {
            name,
            dtype,
            shape,
            is_text: false,
            known_channel_axis: None,
            had_channels_last: false,
            stated_role: None,
            read_role: None,
            affine: None,
            sample_rate: None,
        }
    }

    /// What one sample's field shows of itself. A value of the host's own type counts as text, which no step takes.
    pub fn of(field: &Field) -> Self {
        match field.tensor() {
            Some(tensor) => {
                Self::new(field.name.clone(), tensor.dtype(), tensor.shape().iter().copied().collect::<Shape>())
            }
            None => Self::text(field.name.clone()),
        }
    }

    /// A field of any number of bytes.
    pub fn raw(name: impl Into<Arc<str>>) -> Self {
        Self::new(name, DType::Uint8, [VARIES])
    }

    /// A field of one string.
    pub fn text(name: impl Into<Arc<str>>) -> Self {
        Self { is_text: true, ..Self::raw(name) }
    }

    /// The shape for a message, with a question mark for each axis that varies.
    pub fn shown_shape(&self) -> String {
        format!("{:?}", self.shape).replace(&format!("{VARIES}"), "?")
    }

    /// The field's bytes, if they are the same in every sample.
    pub fn bytes(&self) -> Option<usize> {
        let bytes = self.shape.iter().fold(self.dtype.size(), |bytes, &axis| bytes.saturating_mul(axis));
        (!self.shape.contains(&VARIES)).then_some(bytes)
    }

    /// The axis of its channels, if it has one. This is the one rule for that.
    ///
    /// Channels lie at one end of the shape. The end that a reader or a step has put them at is tried first; without
    /// one, that is the first axis of a volume and the last of anything else. An end fits if it has `count` places.
    /// Where no count is given, a vector's and a volume's always fits, and a picture's if it is known or short.
    pub fn channel_axis(&self, count: Option<usize>) -> Option<usize> {
        let (rank, last) = (self.shape.len(), self.shape.len().checked_sub(1)?);
        let usual = self.known_channel_axis.unwrap_or(if rank == 4 { 0 } else { last });
        let fits = |&axis: &usize| match count {
            Some(count) => self.shape[axis] == count,
            None => {
                self.known_channel_axis.is_some()
                    || matches!(rank, 1 | 4)
                    || (rank == 3 && self.shape[axis] <= MOST_CHANNELS)
            }
        };
        [usual, last - usual].into_iter().find(fits)
    }
}

/// The error for a name that is none of the `known` fields.
pub fn no_such_field<'a>(name: &str, known: impl Iterator<Item = &'a Arc<str>>) -> Error {
    const MOST_SHOWN: usize = 50;
    let known: alloc::vec::Vec<_> = known.take(MOST_SHOWN).collect();
    error!(InvalidOption, "there is no field \"{name}\": the fields are {known:?}")
}
