//! The memory of a buffer: the library's own, or the program's.

use alloc::{boxed::Box, vec::Vec};
use core::ops::{Deref, DerefMut};

use crate::{Result, error::try_vec};

pub(super) const WORD: usize = size_of::<u64>();

/// Gives the memory of a loader's batches, such as pinned memory from which a GPU can copy while it computes.
///
/// Workers call it, several at once, when the loader has no buffer to reuse.
pub trait Allocator: Send + Sync {
    /// At least so many `words`, of any content. They are dropped once neither a batch nor the loader has a use for them.
    fn allocate(&self, words: usize) -> Result<Box<dyn Allocation>>;
}

/// Memory that an [`Allocator`] has given. It is always the same words.
pub trait Allocation: AsRef<[u64]> + AsMut<[u64]> + Send + Sync {}

impl<T: AsRef<[u64]> + AsMut<[u64]> + Send + Sync> Allocation for T {}

pub(super) enum Words {
    Own(Vec<u64>),
    Lent(Box<dyn Allocation>),
}

impl Default for Words {
    fn default() -> Self {
        Self::Own(Vec::new())
    }
}

impl Words {
    pub fn capacity(&self) -> usize {
        if let Self::Own(words) = self { words.capacity() } else { self.len() }
    }

    /// The words in memory that can grow. Lent ones are copied.
    pub fn growable(&mut self) -> Result<&mut Vec<u64>> {
        if let Self::Lent(_) = self {
            let mut copy = try_vec(self.len())?;
            copy.extend_from_slice(self);
            *self = Self::Own(copy);
        }
        let Self::Own(words) = self else { unreachable!("they have just been copied") };
        Ok(words)
    }
}

impl Deref for Words {
    type Target = [u64];

    #[inline]
    fn deref(&self) -> &[u64] {
        match self {
            Self::Own(words) => words,
            Self::Lent(words) => (**words).as_ref(),
        }
    }
}

impl DerefMut for Words {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u64] {
        match self {
            Self::Own(words) => words,
            Self::Lent(words) => (**words).as_mut(),
        }
    }
}
