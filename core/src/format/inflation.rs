//! The limits on what compressed data may inflate to, which keep a small file from taking all memory.

use crate::{Result, ensure, error};

/// The most that compressed data may inflate to: 64 GiB.
pub(super) const MAX_INFLATED_BYTES: u64 = 1 << 36;
/// What deflate can make of one byte. A header that claims more gets no more memory for it.
pub(super) const MOST_INFLATION: usize = 1032;
/// A bomb inflates to a gigabyte or more, at more than this ratio. Real data that is so large never packs so well.
const BOMB: (u64, u64) = (1_000_000_000, 512);
/// What may inflate at that ratio where no header states a size.
const SPARSE_BYTES: u64 = 64 << 20;
/// The ratio is judged over so much at a time, since sound data may have shorter runs of one value.
const STRETCH_BYTES: u64 = 1 << 20;

/// Refuses content that has `inflated` bytes, if no ratio would allow so many.
pub(super) fn refuse_past_limit(inflated: u64) -> Result<()> {
    ensure!(inflated <= MAX_INFLATED_BYTES, Format, "it inflates to more than the limit of 64 GiB");
    Ok(())
}

/// Refuses `packed` bytes that inflate to `inflated`, if that is too much.
pub(super) fn refuse_bomb(packed: u64, inflated: u64) -> Result<()> {
    refuse_past_limit(inflated)?;
    ensure!(
        inflated < BOMB.0 || inflated / BOMB.1 <= packed,
        Format,
        "its {packed} bytes would inflate to {inflated}, which is over the limit of 512 to 1: if it is sound, unpack it"
    );
    Ok(())
}

/// Judges the ratio of content while it inflates, for files whose size no header states.
pub(super) struct RatioWatch {
    /// How much more may inflate at a bomb's ratio.
    pub sparse_bytes: u64,
    /// The packed and the inflated bytes of the stretch that is judged next.
    packed: u64,
    inflated: u64,
}

impl RatioWatch {
    pub fn new() -> Self {
        Self { sparse_bytes: SPARSE_BYTES, packed: 0, inflated: 0 }
    }

    pub fn add(&mut self, packed: u64, inflated: u64) {
        self.packed += packed;
        self.inflated += inflated;
    }

    /// Judges the stretch once it is long enough. One that a header `has_stated` was judged with that header.
    pub fn judge(&mut self, has_stated: bool) -> Result<()> {
        if self.inflated < STRETCH_BYTES {
            return Ok(());
        }
        let (packed, inflated) = (core::mem::take(&mut self.packed), core::mem::take(&mut self.inflated));
        if !has_stated && inflated / BOMB.1 > packed {
            let bomb =
                || error!(Format, "too much of it inflates at over the limit of 512 to 1: if it is sound, unpack it");
            self.sparse_bytes = self.sparse_bytes.checked_sub(inflated).ok_or_else(bomb)?;
        }
        Ok(())
    }

    /// If the content looks like a bomb, the bytes that it may still give at that ratio.
    pub fn left_of_suspect(&self) -> Option<usize> {
        (self.sparse_bytes < SPARSE_BYTES - SPARSE_BYTES / 16).then_some(self.sparse_bytes as usize)
    }
}
