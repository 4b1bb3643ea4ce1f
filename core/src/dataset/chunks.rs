//! The units of a chunked dataset, and how they are loaded ahead.

use alloc::vec::Vec;

/// How far ahead a chunked dataset loads, and what is known beforehand of what that costs.
#[derive(Clone, Copy, Debug)]
pub struct Pacing {
    /// The samples beyond the window in use.
    pub ahead: u64,
    /// The most units that load at once.
    pub most_loading: u64,
    /// What a unit takes while it loads, beside its samples.
    pub loading_bytes: u64,
    /// Unset, it is learnt from the first unit.
    pub sample_bytes: Option<u64>,
    /// Whether the units are shuffled, and whether a window's samples are. Unset, both follow the loader's `shuffle`.
    pub shuffles: Option<[bool; 2]>,
    /// What errors call a unit.
    pub noun: &'static str,
}

#[derive(Clone)]
pub(crate) struct Chunks {
    /// Unit u holds the indices from `starts[u]` up to `starts[u + 1]`.
    pub starts: Vec<u64>,
    /// The samples that are mixed together.
    pub window: u64,
    pub pacing: Pacing,
}

impl Chunks {
    /// One window is loaded ahead.
    pub fn new(starts: Vec<u64>, window: u64) -> Self {
        let pacing = Pacing {
            ahead: window,
            most_loading: u64::MAX,
            loading_bytes: 0,
            sample_bytes: None,
            shuffles: None,
            noun: "unit",
        };
        Self { starts, window, pacing }
    }

    pub fn units(&self) -> u64 {
        self.starts.len() as u64 - 1
    }

    pub fn count(&self, unit: u64) -> u64 {
        self.starts[unit as usize + 1] - self.starts[unit as usize]
    }

    pub fn len(&self) -> u64 {
        self.starts[self.starts.len() - 1]
    }
}
