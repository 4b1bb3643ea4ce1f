//! A loader's statistics.

use std::ffi::{CString, c_char};

use batchline_core::schedule::{Bottleneck, SlotState, Stats};

use crate::c::{
    boundary::{free, produce},
    loader::{bl_loader, loader_of},
    status::bl_status,
    values::c_string,
};

/// What one slot of the ring is doing.
pub type bl_slot_state = i32;
pub const BL_SLOT_FREE: bl_slot_state = 0;
pub const BL_SLOT_QUEUED: bl_slot_state = 1;
pub const BL_SLOT_LOADING: bl_slot_state = 2;
pub const BL_SLOT_READY: bl_slot_state = 3;
pub const BL_SLOT_FAILED: bl_slot_state = 4;

/// Which side sets the pace.
pub type bl_bottleneck = i32;
pub const BL_BOTTLENECK_UNKNOWN: bl_bottleneck = 0;
pub const BL_BOTTLENECK_MODEL: bl_bottleneck = 1;
pub const BL_BOTTLENECK_LOADER: bl_bottleneck = 2;

/// A loader's totals and its present state. The rate, the shares and the verdict describe the last five seconds.
/// Only the library makes one.
#[repr(C)]
pub struct bl_stats {
    pub batches: u64,
    pub samples: u64,
    pub samples_per_second: f64,
    /// The share of its time that the consumer spent waiting for batches.
    pub waiting_share: f64,
    /// The share of their time that the workers spent working.
    pub busy_share: f64,
    /// The most bytes that were prefetched at once.
    pub peak_bytes: u64,
    /// The times that a batch needed fresh memory.
    pub allocations: u64,
    /// `max_jobs` as it is now.
    pub max_jobs: usize,
    /// The ring, from the oldest batch on.
    pub slots: *const bl_slot_state,
    pub slot_count: usize,
    /// Whether each worker is busy.
    pub workers: *const bool,
    pub worker_count: usize,
    pub bottleneck: bl_bottleneck,
    /// One sentence that names the bottleneck and what to change.
    pub verdict: *const c_char,
    /// Of the samples or subjects that were looked for in a cache, the share that was there. With none, it is 0.
    pub cache_hit_rate: f64,
}

/// The view comes first, so that a pointer to it is a pointer to the whole.
#[repr(C)]
struct Snapshot {
    view: bl_stats,
    keep: (Vec<bl_slot_state>, Vec<bool>, CString),
}

impl From<Stats> for Snapshot {
    fn from(stats: Stats) -> Self {
        let state = |slot: &SlotState| match slot {
            SlotState::Free => BL_SLOT_FREE,
            SlotState::Queued => BL_SLOT_QUEUED,
            SlotState::Loading => BL_SLOT_LOADING,
            SlotState::Ready => BL_SLOT_READY,
            SlotState::Failed => BL_SLOT_FAILED,
        };
        let (slots, verdict): (Vec<_>, _) =
            (stats.slots.iter().map(state).collect(), c_string(&stats.verdict.to_string()));
        let view = bl_stats {
            batches: stats.batches,
            samples: stats.samples,
            samples_per_second: stats.samples_per_second,
            waiting_share: stats.waiting_share,
            busy_share: stats.busy_share,
            peak_bytes: stats.peak_bytes,
            allocations: stats.allocations,
            max_jobs: stats.max_jobs,
            slots: slots.as_ptr(),
            slot_count: slots.len(),
            workers: stats.workers.as_ptr(),
            worker_count: stats.workers.len(),
            bottleneck: match stats.bottleneck {
                Bottleneck::Unknown => BL_BOTTLENECK_UNKNOWN,
                Bottleneck::Model => BL_BOTTLENECK_MODEL,
                Bottleneck::Loader => BL_BOTTLENECK_LOADER,
            },
            verdict: verdict.as_ptr(),
            cache_hit_rate: stats.cache_hit_rate,
        };
        Self { view, keep: (slots, stats.workers, verdict) }
    }
}

/// The statistics as they are now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_loader_stats(loader: *const bl_loader, out: *mut *mut bl_stats) -> bl_status {
    produce(out, || Ok(Box::into_raw(Box::new(Snapshot::from(loader_of(loader)?.stats()))).cast()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_stats_free(stats: *mut bl_stats) {
    free(stats.cast::<Snapshot>());
}
