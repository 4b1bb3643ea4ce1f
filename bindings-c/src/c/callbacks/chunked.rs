//! Data that comes a chunk at a time.

use std::ffi::c_void;

use batchline_core::{
    Result,
    dataset::{ChunkedDataset, Context, Dataset, Mixing},
    error,
    tensor::Sample,
};

use crate::c::{
    boundary::list,
    call::bl_call,
    dataset::{bl_dataset, make},
    sized::{Growing, sized},
    status::bl_status,
    values::{Owned, bl_free_fn, number},
};

/// Workers call `load` on the one `user_data`, several at once.
#[repr(C)]
pub struct bl_chunked_callbacks {
    pub struct_size: usize,
    pub user_data: *mut c_void,
    /// Optional. Frees `user_data`.
    pub free: bl_free_fn,
    /// Gives all the samples of a chunk, with bl_call_next_sample() between them.
    pub load: Option<unsafe extern "C" fn(user_data: *mut c_void, chunk: u64, call: *mut bl_call) -> bl_status>,
}

// SAFETY: it starts with its size, and has only numbers and pointers that may be NULL.
unsafe impl Growing for bl_chunked_callbacks {}

struct Chunked {
    user_data: Owned,
    load: unsafe extern "C" fn(*mut c_void, u64, *mut bl_call) -> bl_status,
}

impl ChunkedDataset for Chunked {
    fn load(&self, chunk: u64, context: &mut Context<'_>) -> Result<Vec<Sample>> {
        let mut call = bl_call::new(context);
        // SAFETY: the user gave this callback for this `user_data`.
        call.invoke("load", |call| unsafe { (self.load)(self.user_data.pointer, chunk, call) })?;
        Ok(call.into_samples())
    }
}

/// Takes over the `user_data`. Call it before anything else can fail.
unsafe fn adopt(callbacks: *const bl_chunked_callbacks) -> Result<Chunked> {
    let given = sized(callbacks, "callbacks")?;
    let user_data = Owned { pointer: given.user_data, free: given.free };
    Ok(Chunked { user_data, load: given.load.ok_or_else(|| error!(InvalidOption, "load is NULL"))? })
}

/// A chunked dataset, whose chunk u gives `counts[u]` samples. `window` samples are mixed at a time; with BL_UNSET,
/// four times the largest count.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_chunks(
    callbacks: *const bl_chunked_callbacks,
    counts: *const u64,
    chunks: usize,
    window: i64,
    out: *mut *mut bl_dataset,
) -> bl_status {
    let source = adopt(callbacks);
    make(out, || Dataset::chunked(source?, list(counts, chunks, "counts")?, number("window", window)?))
}

/// A stream of so many `chunks`, each of which may give any number of samples. `window` and `interleave` are as in
/// bl_read_options.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_stream_chunks(
    callbacks: *const bl_chunked_callbacks,
    chunks: u64,
    window: i64,
    interleave: i64,
    out: *mut *mut bl_dataset,
) -> bl_status {
    let source = adopt(callbacks);
    make(out, || {
        Dataset::streamed(
            source?,
            chunks,
            Mixing { window: number("window", window)?, interleave: number("interleave", interleave)? },
        )
    })
}
