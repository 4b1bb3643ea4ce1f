//! A delivered batch.

use std::{
    ffi::{c_char, c_void},
    mem, ptr,
    sync::Arc,
};

use batchline_core::{
    Result, error,
    tensor::{Batch, Content},
};

use crate::c::{
    array::{FieldView, bl_field, find_field},
    boundary::{guard, produce, required},
    call::CItem,
    status::{Report, bl_error, bl_status},
};

/// One step's data. It stays valid and unchanged until you free it, also after its loader is gone.
pub struct bl_batch {
    pub(crate) batch: Batch,
    views: Vec<FieldView>,
    skipped: Vec<Report>,
}

// SAFETY: its pointers lead only into memory that it owns, and it is never changed once shared.
unsafe impl Send for bl_batch {}
// SAFETY: as above.
unsafe impl Sync for bl_batch {}

impl bl_batch {
    /// The handle is a counted reference, so that DLPack tensors can outlive it.
    pub(crate) fn share(mut batch: Batch) -> *mut Self {
        let views = match &mut batch.content {
            Content::Fields(fields) => fields.iter_mut().map(FieldView::new).collect(),
            Content::Samples(_) | Content::Item(_) => Vec::new(),
        };
        let skipped = mem::take(&mut batch.skipped).into_iter().map(Report::from).collect();
        Arc::into_raw(Arc::new(Self { batch, views, skipped })).cast_mut()
    }

    pub(crate) unsafe fn field(&self, name: *const c_char) -> Result<(usize, bl_field)> {
        find_field(self.batch.fields(), name).map(|at| (at, self.views[at].get()))
    }
}

/// The number of rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_batch_size(batch: *const bl_batch) -> usize {
    batch.as_ref().map_or(0, |batch| batch.batch.size())
}

/// The rows that come before the padding that evens out the ranks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_batch_valid(batch: *const bl_batch) -> usize {
    batch.as_ref().map_or(0, |batch| batch.batch.valid)
}

/// The epoch that it belongs to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_batch_epoch(batch: *const bl_batch) -> u64 {
    batch.as_ref().map_or(0, |batch| batch.batch.epoch)
}

/// Each row's index in the dataset, or its position in a stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_batch_indices(batch: *const bl_batch) -> *const u64 {
    batch.as_ref().map_or(ptr::null(), |batch| batch.batch.indices.as_ptr())
}

/// The field called `name`. A batch whose samples were all skipped has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_batch_field(batch: *const bl_batch, name: *const c_char, out: *mut bl_field) -> bl_status {
    produce(out, || Ok(required(batch, "batch")?.field(name)?.1))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_batch_field_count(batch: *const bl_batch) -> usize {
    batch.as_ref().map_or(0, |batch| batch.views.len())
}

/// The field at place `at`, from 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_batch_field_at(batch: *const bl_batch, at: usize, out: *mut bl_field) -> bl_status {
    produce(out, || {
        let views = &required(batch, "batch")?.views;
        views
            .get(at)
            .map(FieldView::get)
            .ok_or_else(|| error!(InvalidOption, "there is no field {at} among {}", views.len()))
    })
}

/// The batch of your own type, if the dataset makes those, and else NULL. It is freed with the batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_batch_item(batch: *const bl_batch) -> *mut c_void {
    match batch.as_ref().map(|batch| &batch.batch.content) {
        Some(Content::Item(item)) => CItem::pointer(&**item).unwrap_or(ptr::null_mut()),
        _ => ptr::null_mut(),
    }
}

/// The number of samples that were left out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_batch_skipped_count(batch: *const bl_batch) -> usize {
    batch.as_ref().map_or(0, |batch| batch.skipped.len())
}

/// Why the one at place `at` was left out, or NULL past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_batch_skipped(batch: *const bl_batch, at: usize) -> *const bl_error {
    batch.as_ref().and_then(|batch| batch.skipped.get(at)).map_or(ptr::null(), |report| &raw const report.view)
}

/// Lets go of the batch. The loader reuses its memory once its DLPack tensors are deleted too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_batch_free(batch: *mut bl_batch) {
    if !batch.is_null() {
        guard(|| {
            Arc::decrement_strong_count(batch);
            Ok(())
        });
    }
}
