//! The option `allocator`.

use std::{ffi::c_void, slice, sync::Arc};

use batchline_core::{
    Result, error,
    tensor::{Allocation, Allocator, DType, byte_count},
};

use crate::c::{
    sized::Growing,
    values::{Owned, bl_free_fn},
};

/// Gives the memory of a loader's batches, such as pinned memory from which a GPU can copy while it computes. Workers
/// write each field of numbers straight into it.
///
/// A buffer is reused as soon as its batch and that batch's DLPack tensors are freed, so keep the batch until a copy from
/// it has finished. Any thread may call these functions, and several at once.
#[repr(C)]
pub struct bl_allocator {
    pub struct_size: usize,
    /// Gives `bytes` that are aligned to 8 at least, or NULL, which fails that batch with BL_ERROR_MEMORY. It is called
    /// when the loader has no buffer to reuse.
    pub allocate: Option<unsafe extern "C" fn(user_data: *mut c_void, bytes: usize) -> *mut c_void>,
    /// Takes back one buffer, which no batch uses. It is called when the loader has more idle buffers than it keeps, or
    /// one that is too small; for the idle ones when the loader is closed; and after that, when each batch is freed.
    pub deallocate: Option<unsafe extern "C" fn(user_data: *mut c_void, memory: *mut c_void, bytes: usize)>,
    pub user_data: *mut c_void,
    /// Optional. Frees `user_data`, after the loader and the last buffer.
    pub free: bl_free_fn,
}

// SAFETY: it starts with its size, and has only pointers that may be NULL.
unsafe impl Growing for bl_allocator {}

#[derive(Clone)]
struct Callbacks {
    allocate: unsafe extern "C" fn(*mut c_void, usize) -> *mut c_void,
    deallocate: unsafe extern "C" fn(*mut c_void, *mut c_void, usize),
    user_data: Arc<Owned>,
}

struct Memory {
    start: *mut u64,
    words: usize,
    owner: Callbacks,
}

// SAFETY: the header says that any thread may use the memory and give it back.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl AsRef<[u64]> for Memory {
    fn as_ref(&self) -> &[u64] {
        // SAFETY: `allocate` has found the words aligned and has filled them, and they are this value's alone.
        unsafe { slice::from_raw_parts(self.start, self.words) }
    }
}

impl AsMut<[u64]> for Memory {
    fn as_mut(&mut self) -> &mut [u64] {
        // SAFETY: as above.
        unsafe { slice::from_raw_parts_mut(self.start, self.words) }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the user gave this callback for this `user_data`, and for memory from its `allocate`.
        unsafe {
            (self.owner.deallocate)(self.owner.user_data.pointer, self.start.cast(), self.words * size_of::<u64>())
        }
    }
}

impl Allocator for Callbacks {
    fn allocate(&self, words: usize) -> Result<Box<dyn Allocation>> {
        let bytes = byte_count(DType::Uint64, &[words])?;
        // SAFETY: the user gave this callback for this `user_data`.
        let start = unsafe { (self.allocate)(self.user_data.pointer, bytes) }.cast::<u64>();
        if start.is_null() {
            return Err(error!(Memory, "the allocator gave NULL for {bytes} bytes"));
        }
        let memory = Memory { start, words, owner: self.clone() };
        if !start.is_aligned() {
            return Err(error!(Memory, "the allocator gave an address that is not aligned to 8 bytes"));
        }
        // SAFETY: the callback has given room for so many words. Rust may not look at memory that was never written.
        unsafe { start.write_bytes(0, words) };
        Ok(Box::new(memory))
    }
}

impl bl_allocator {
    /// Takes over `user_data`.
    pub(crate) fn adopt(&self) -> Result<Arc<dyn Allocator>> {
        let user_data = Arc::new(Owned { pointer: self.user_data, free: self.free });
        let both = self.allocate.zip(self.deallocate);
        let (allocate, deallocate) =
            both.ok_or_else(|| error!(InvalidOption, "an allocator needs allocate and deallocate"))?;
        Ok(Arc::new(Callbacks { allocate, deallocate, user_data }))
    }
}
