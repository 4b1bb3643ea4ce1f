//! Cuts an epoch's positions into batches, and shares each batch step among the ranks.

use crate::options::FullDataLoaderOptions;

/// One step of an epoch: the global positions that it spends, and this rank's rows among them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// The step's first position, the same on every rank.
    pub start: u64,
    /// Where the next step starts.
    pub end: u64,
    /// This rank's rows. Row k stands at `start + rank + k × world_size`.
    pub rows: usize,
    /// The rows that are not padding.
    pub valid: usize,
}

/// The arithmetic of `batch_size`, `drop_last`, `allow_duplicates`, `rank` and `world_size` over an epoch of `len` positions.
///
/// Steps may start at any position, which lets a checkpoint resume with another batch size or number of ranks.
#[derive(Clone, Copy, Debug)]
pub struct Stride {
    len: u64,
    rank: u64,
    world_size: u64,
    step: u64,
    drop_last: bool,
    allow_duplicates: bool,
}

impl Stride {
    /// The stride that `options` ask for.
    pub fn new(len: u64, options: &FullDataLoaderOptions) -> Self {
        let FullDataLoaderOptions { rank, world_size, drop_last, allow_duplicates, batch_size, .. } = *options;
        Self { len, rank, world_size, step: batch_size as u64 * world_size, drop_last, allow_duplicates }
    }

    /// The positions in an epoch.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// The positions that a full step spends.
    pub fn step(&self) -> u64 {
        self.step
    }

    /// The steps in a whole epoch.
    pub fn steps(&self) -> u64 {
        let full = self.len / self.step;
        full + u64::from(self.span(full * self.step).is_some())
    }

    /// The step that starts at `start`, unless the epoch is over by then.
    pub fn span(&self, start: u64) -> Option<Span> {
        let positions = self.len.saturating_sub(start).min(self.step);
        let positions = if self.allow_duplicates { positions } else { positions - positions % self.world_size };
        (positions == self.step || (positions > 0 && !self.drop_last)).then(|| Span {
            start,
            end: start + positions,
            rows: positions.div_ceil(self.world_size) as usize,
            valid: positions.saturating_sub(self.rank).div_ceil(self.world_size) as usize,
        })
    }
}
