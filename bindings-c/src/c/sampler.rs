//! The option `sampler`.

use std::{ffi::c_void, sync::Arc};

use batchline_core::{
    Result,
    dataset::Context,
    error,
    error::try_collect,
    options::{CustomSampler, SamplerOption},
    random::Random,
};

use crate::c::{
    boundary::list,
    call::bl_call,
    sized::Growing,
    status::bl_status,
    values::{Owned, bl_free_fn, number},
};

/// How a sampler chooses.
pub type bl_sampler_kind = i32;
/// Draws each sample in proportion to its weight.
pub const BL_SAMPLER_WEIGHTED: bl_sampler_kind = 0;
/// Draws with replacement so that each label is equally likely.
pub const BL_SAMPLER_BALANCED: bl_sampler_kind = 1;
/// The listed indices in their order, in every epoch.
pub const BL_SAMPLER_INDICES: bl_sampler_kind = 2;
/// The indices that `fill` writes.
pub const BL_SAMPLER_CUSTOM: bl_sampler_kind = 3;

/// How an epoch's indices are chosen, in place of `shuffle`.
#[repr(C)]
pub struct bl_sampler {
    pub struct_size: usize,
    pub kind: bl_sampler_kind,
    /// Whether a weighted sample may be drawn again in one epoch.
    pub replacement: bool,
    /// The length of `weights`, `labels` or `indices`.
    pub length: usize,
    /// The draws in an epoch, over all ranks. BL_UNSET gives one for each sample; `fill` needs a number.
    pub count: i64,
    pub weights: *const f64,
    pub labels: *const i64,
    pub indices: *const u64,
    /// Writes the indices of bl_call_epoch(). A worker calls it when that epoch's first batch is asked for, after an early
    /// exit possibly while an older call runs. If it depends only on the epoch and bl_call_random(), it resumes exactly.
    pub fill: Option<
        unsafe extern "C" fn(user_data: *mut c_void, indices: *mut u64, count: usize, call: *mut bl_call) -> bl_status,
    >,
    pub user_data: *mut c_void,
    /// Optional. Frees `user_data` along with the loader.
    pub free: bl_free_fn,
}

// SAFETY: it starts with its size, and has only numbers and pointers that may be NULL.
unsafe impl Growing for bl_sampler {}

struct Custom {
    user_data: Owned,
    fill: unsafe extern "C" fn(*mut c_void, *mut u64, usize, *mut bl_call) -> bl_status,
    len: u64,
}

impl CustomSampler for Custom {
    fn len(&self) -> u64 {
        self.len
    }

    fn fill(&self, epoch: u64, random: &mut Random, indices: &mut [u64]) -> Result<()> {
        // SAFETY: the user gave this callback for this `user_data`.
        let invoke = |call| unsafe { (self.fill)(self.user_data.pointer, indices.as_mut_ptr(), indices.len(), call) };
        bl_call::new(&mut Context::new(epoch, random.clone())).invoke("fill", invoke)
    }
}

unsafe fn copy<T: Copy>(pointer: *const T, length: usize, name: &str) -> Result<Arc<Vec<T>>> {
    try_collect(list(pointer, length, name)?.iter().copied()).map(Arc::new)
}

impl bl_sampler {
    /// Takes over `user_data`.
    pub(crate) unsafe fn adopt(&self) -> Result<SamplerOption> {
        let user_data = Owned { pointer: self.user_data, free: self.free };
        let (count, replacement) = (number("the sampler's count", self.count)?, self.replacement);
        match (self.kind, self.fill.zip(count)) {
            (BL_SAMPLER_WEIGHTED, _) => {
                Ok(SamplerOption::Weighted { weights: copy(self.weights, self.length, "weights")?, count, replacement })
            }
            (BL_SAMPLER_BALANCED, _) if replacement => {
                Ok(SamplerOption::Balanced { labels: copy(self.labels, self.length, "labels")?, count })
            }
            (BL_SAMPLER_BALANCED, _) => Err(error!(InvalidOption, "a balanced sampler always draws with replacement")),
            (BL_SAMPLER_INDICES, _) if count.is_none() => {
                copy(self.indices, self.length, "indices").map(SamplerOption::Indices)
            }
            (BL_SAMPLER_INDICES, _) => Err(error!(InvalidOption, "a sampler of indices takes length, and no count")),
            (BL_SAMPLER_CUSTOM, Some((fill, len))) => {
                Ok(SamplerOption::Custom(Arc::new(Custom { user_data, fill, len })))
            }
            (BL_SAMPLER_CUSTOM, None) => Err(error!(InvalidOption, "a custom sampler needs fill and count")),
            (kind, _) => {
                Err(error!(InvalidOption, "the sampler's kind: expected one of the BL_SAMPLER_ values, got {kind}"))
            }
        }
    }
}
