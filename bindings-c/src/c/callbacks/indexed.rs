//! Data that has a length, and gives any sample or batch.

use std::{ffi::c_void, ptr, sync::Arc};

use batchline_core::{
    Result,
    dataset::{BatchDataset, Context, Dataset, IndexedDataset},
    ensure, error,
    tensor::{Item, Sample},
};

use crate::c::{
    call::{ItemType, bare_context, bl_call, bl_copy_item_fn},
    dataset::{bl_dataset, make},
    sized::{Growing, sized},
    status::bl_status,
    values::{Owned, bl_free_fn},
};

/// Set either `get`, or `get_batch` and `free_item`. Workers call them, several at once.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct bl_indexed_callbacks {
    pub struct_size: usize,
    pub user_data: *mut c_void,
    /// Optional. Frees `user_data`, and each copy of it.
    pub free: bl_free_fn,
    /// Gives one sample's fields through bl_call_put().
    pub get: Option<unsafe extern "C" fn(user_data: *mut c_void, index: u64, call: *mut bl_call) -> bl_status>,
    /// Gives a whole batch of your own type through bl_call_put_item().
    pub get_batch: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            indices: *const u64,
            count: usize,
            call: *mut bl_call,
        ) -> bl_status,
    >,
    /// Optional. Makes a `user_data` for one worker's sole use; bl_loader_new() calls it. Without it, workers share.
    pub clone:
        Option<unsafe extern "C" fn(user_data: *mut c_void, call: *mut bl_call, copy: *mut *mut c_void) -> bl_status>,
    /// Optional, and needed for `repeats`.
    pub copy_item: bl_copy_item_fn,
    /// Frees a batch of your own type, possibly after the dataset.
    pub free_item: bl_free_fn,
}

// SAFETY: it starts with its size, and has only numbers and pointers that may be NULL.
unsafe impl Growing for bl_indexed_callbacks {}

struct Indexed {
    user_data: Owned,
    callbacks: bl_indexed_callbacks,
    len: u64,
}

// SAFETY: the header says that workers use `user_data`, which is the only pointer to data here.
unsafe impl Send for Indexed {}
// SAFETY: as above.
unsafe impl Sync for Indexed {}

impl Indexed {
    fn copy(&self) -> Result<Option<Self>> {
        let Some(clone) = self.callbacks.clone else { return Ok(None) };
        let mut pointer = ptr::null_mut();
        // SAFETY: the user gave this callback for this `user_data`.
        let invoke = |call| unsafe { clone(self.user_data.pointer, call, &raw mut pointer) };
        bl_call::new(&mut bare_context(0)).invoke("clone", invoke)?;
        Ok(Some(Self { user_data: Owned { pointer, free: self.callbacks.free }, ..*self }))
    }
}

impl IndexedDataset for Indexed {
    fn len(&self) -> u64 {
        self.len
    }

    fn get(&self, index: u64, context: &mut Context<'_>) -> Result<Sample> {
        let get = self.callbacks.get.ok_or_else(|| error!(InvalidOption, "get is NULL"))?;
        let mut call = bl_call::new(context);
        // SAFETY: the user gave this callback for this `user_data`.
        call.invoke("get", |call| unsafe { get(self.user_data.pointer, index, call) })?;
        call.into_fields("get").map(Sample::Fields)
    }

    fn for_worker(&self) -> Result<Option<Arc<dyn IndexedDataset>>> {
        Ok(self.copy()?.map(|copy| Arc::new(copy) as _))
    }
}

impl BatchDataset for Indexed {
    fn len(&self) -> u64 {
        self.len
    }

    fn get_batch(&self, indices: &[u64], context: &mut Context<'_>) -> Result<Box<dyn Item>> {
        let bl_indexed_callbacks { get_batch, copy_item: copy, free_item: free, .. } = self.callbacks;
        let get_batch = get_batch.ok_or_else(|| error!(InvalidOption, "get_batch is NULL"))?;
        let mut call = bl_call::new(context).for_items(ItemType { copy, free });
        // SAFETY: the user gave this callback for this `user_data`.
        call.invoke("get_batch", |call| unsafe {
            get_batch(self.user_data.pointer, indices.as_ptr(), indices.len(), call)
        })?;
        Ok(call.into_item("get_batch")?.0)
    }

    fn can_copy(&self) -> bool {
        self.callbacks.copy_item.is_some()
    }

    fn for_worker(&self) -> Result<Option<Arc<dyn BatchDataset>>> {
        Ok(self.copy()?.map(|copy| Arc::new(copy) as _))
    }
}

/// An indexed dataset of `length` samples.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_indexed(
    callbacks: *const bl_indexed_callbacks,
    length: u64,
    out: *mut *mut bl_dataset,
) -> bl_status {
    let own = |callbacks: bl_indexed_callbacks| {
        let user_data = Owned { pointer: callbacks.user_data, free: callbacks.free };
        Indexed { user_data, callbacks, len: length }
    };
    let source = sized(callbacks, "callbacks").map(own);
    make(out, || {
        let source = source?;
        let bl_indexed_callbacks { get, get_batch, free_item, .. } = source.callbacks;
        ensure!(
            get.is_some() != get_batch.is_some() && get_batch.is_some() == free_item.is_some(),
            InvalidOption,
            "an indexed dataset takes either the callback get, or get_batch and free_item"
        );
        if get.is_some() { Dataset::indexed(source) } else { Dataset::batched(source) }
    })
}
