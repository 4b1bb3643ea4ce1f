//! Data that is asked only for a batch size.

use std::ffi::c_void;

use batchline_core::{
    Result,
    dataset::{Context, Dataset, Rows, StatefulDataset},
    ensure, error,
    tensor::Item,
};

use crate::c::{
    call::{CItem, ItemType, bare_context, bl_call, bl_copy_item_fn},
    dataset::{bl_dataset, make},
    sized::{Growing, sized},
    status::bl_status,
    values::{Owned, bl_free_fn},
};

/// Only `get_batch` is required. Workers call these on the one `user_data`. With `enforce_ordering`, all but `finish`
/// are called one at a time; without it, calls of `get_batch` overlap.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct bl_stateful_callbacks {
    pub struct_size: usize,
    pub user_data: *mut c_void,
    /// Frees `user_data`.
    pub free: bl_free_fn,
    /// Gives about `size` samples, with bl_call_next_sample() between them, or returns BL_END and gives none.
    /// With `free_item` set, it gives a whole batch through bl_call_put_item() instead.
    pub get_batch: Option<unsafe extern "C" fn(user_data: *mut c_void, size: usize, call: *mut bl_call) -> bl_status>,
    /// Starts an epoch, once earlier calls of `get_batch` have returned.
    pub reset: Option<unsafe extern "C" fn(user_data: *mut c_void, call: *mut bl_call) -> bl_status>,
    /// Gives the present state through bl_call_put_state(). It is called after every batch.
    pub save: Option<unsafe extern "C" fn(user_data: *mut c_void, call: *mut bl_call) -> bl_status>,
    /// Returns to a saved state.
    pub load: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            state: *const c_void,
            size: usize,
            call: *mut bl_call,
        ) -> bl_status,
    >,
    /// The work on a whole batch that need not wait its turn, so that several run at once. It changes `item`, or
    /// replaces it through bl_call_put_item().
    pub finish:
        Option<unsafe extern "C" fn(user_data: *mut c_void, item: *mut c_void, call: *mut bl_call) -> bl_status>,
    /// Needed for `repeats` of whole batches.
    pub copy_item: bl_copy_item_fn,
    /// Frees a batch of your own type, possibly after the dataset.
    pub free_item: bl_free_fn,
}

// SAFETY: it starts with its size, and has only numbers and pointers that may be NULL.
unsafe impl Growing for bl_stateful_callbacks {}

struct Stateful {
    user_data: Owned,
    callbacks: bl_stateful_callbacks,
}

// SAFETY: the header says that workers use `user_data`, which is the only pointer to data here.
unsafe impl Send for Stateful {}
// SAFETY: as above.
unsafe impl Sync for Stateful {}

impl Stateful {
    fn call<'a, 'b>(&self, context: &'a mut Context<'b>) -> bl_call<'a, 'b> {
        bl_call::new(context).for_items(ItemType { copy: self.callbacks.copy_item, free: self.callbacks.free_item })
    }
}

impl StatefulDataset for Stateful {
    fn get_batch(&self, size: usize, context: &mut Context<'_>) -> Result<Option<Rows>> {
        let get_batch = self.callbacks.get_batch.ok_or_else(|| error!(InvalidOption, "get_batch is NULL"))?;
        let mut call = self.call(context);
        // SAFETY: the user gave this callback for this `user_data`.
        if !call.invoke_or_end("get_batch", |call| unsafe { get_batch(self.user_data.pointer, size, call) })? {
            ensure!(
                call.take_item().is_none() && call.into_samples().is_empty(),
                InvalidData,
                "the callback get_batch gave samples and returned BL_END: return BL_OK, and BL_END from the next call"
            );
            return Ok(None);
        }
        Ok(Some(match self.whole_batches() {
            Some(_) => call.into_item("get_batch").map(|(item, size)| Rows::Whole { item, size })?,
            None => Rows::Samples(call.into_samples()),
        }))
    }

    fn reset(&self, epoch: u64) -> Result<()> {
        let Some(reset) = self.callbacks.reset else { return Ok(()) };
        // SAFETY: the user gave this callback for this `user_data`.
        self.call(&mut bare_context(epoch)).invoke("reset", |call| unsafe { reset(self.user_data.pointer, call) })
    }

    fn is_resumable(&self) -> bool {
        self.callbacks.save.is_some()
    }

    fn save(&self) -> Result<Vec<u8>> {
        let save = self.callbacks.save.ok_or_else(|| error!(InvalidOption, "save is NULL"))?;
        let mut context = bare_context(0);
        let mut call = self.call(&mut context);
        // SAFETY: the user gave this callback for this `user_data`.
        call.invoke("save", |call| unsafe { save(self.user_data.pointer, call) })?;
        Ok(call.state)
    }

    fn load(&self, state: &[u8]) -> Result<()> {
        let load = self.callbacks.load.ok_or_else(|| error!(InvalidOption, "load is NULL"))?;
        // SAFETY: the user gave this callback for this `user_data`.
        let invoke = |call| unsafe { load(self.user_data.pointer, state.as_ptr().cast(), state.len(), call) };
        self.call(&mut bare_context(0)).invoke("load", invoke)
    }

    fn whole_batches(&self) -> Option<bool> {
        self.callbacks.free_item.map(|_| self.callbacks.copy_item.is_some())
    }

    fn finish(&self, item: Box<dyn Item>, context: &mut Context<'_>) -> Result<Box<dyn Item>> {
        let Some((finish, pointer)) = self.callbacks.finish.zip(CItem::pointer(&*item)) else { return Ok(item) };
        let mut call = self.call(context);
        // SAFETY: the user gave this callback for this `user_data`, and for items of this type.
        call.invoke("finish", |call| unsafe { finish(self.user_data.pointer, pointer, call) })?;
        Ok(call.take_item().map_or(item, |(replacement, _)| replacement))
    }
}

/// A stateful dataset. With `save` and `load` it can be checkpointed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_stateful(
    callbacks: *const bl_stateful_callbacks,
    out: *mut *mut bl_dataset,
) -> bl_status {
    let own = |callbacks: bl_stateful_callbacks| Stateful {
        user_data: Owned { pointer: callbacks.user_data, free: callbacks.free },
        callbacks,
    };
    let source = sized(callbacks, "callbacks").map(own);
    make(out, || {
        let source = source?;
        let bl_stateful_callbacks { get_batch, save, load, finish, free_item, .. } = source.callbacks;
        ensure!(get_batch.is_some(), InvalidOption, "get_batch is NULL");
        ensure!(
            save.is_some() == load.is_some(),
            InvalidOption,
            "a stateful dataset takes both save and load, or neither"
        );
        ensure!(
            finish.is_none() || free_item.is_some(),
            InvalidOption,
            "finish is for whole batches, which need free_item"
        );
        Ok(Dataset::stateful(source))
    })
}
