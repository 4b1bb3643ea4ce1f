//! A panic never crosses into C. Only Rust can cause one, so these call the exports from Rust.

use std::{ffi::CStr, mem, ptr, sync::Arc};

use batchline::c::{dataset::bl_dataset, loader::*, options::*, status::*, values::BL_UNSET};
use batchline_core::{
    Result,
    dataset::{Context, Dataset, IndexedDataset},
    tensor::Sample,
};

struct Panics {
    when_copied: bool,
}

impl IndexedDataset for Panics {
    fn len(&self) -> u64 {
        1
    }

    fn get(&self, _: u64, _: &mut Context<'_>) -> Result<Sample> {
        panic!("on a worker")
    }

    fn for_worker(&self) -> Result<Option<Arc<dyn IndexedDataset>>> {
        if self.when_copied { panic!("in an export") } else { Ok(None) }
    }
}

fn first_batch(when_copied: bool) -> (bl_status, String) {
    let dataset = bl_dataset::from(Dataset::indexed(Panics { when_copied }).unwrap());
    // SAFETY: the options are numbers, flags and pointers that may be null, and every other pointer is live.
    unsafe {
        let options = bl_options {
            struct_size: size_of::<bl_options>(),
            batch_size: 1,
            workers: 1,
            max_jobs: 1,
            timeout_ms: BL_UNSET,
            epoch_size: BL_UNSET,
            repeats: 1,
            world_size: 1,
            memory_limit: BL_UNSET,
            ..mem::zeroed()
        };
        let mut loader = ptr::null_mut();
        let mut status = bl_loader_new(&dataset, &options, &mut loader);
        if status == BL_OK {
            status = bl_loader_next(loader, &mut ptr::null_mut());
        }
        bl_loader_free(loader);
        (status, CStr::from_ptr(bl_last_error()).to_string_lossy().into())
    }
}

#[test]
fn a_panic_gives_a_status_and_a_message() {
    assert_eq!(first_batch(true), (BL_ERROR_CRASHED, "a panic: in an export".into()));
    assert_eq!(first_batch(false), (BL_ERROR_CRASHED, "a panic: on a worker".into()));
}
