//! A stage of the user's.

use std::{ffi::c_void, mem};

use batchline_core::error;

use crate::c::{
    call::bl_call,
    dataset::{bl_dataset, dataset_of, make},
    status::bl_status,
    values::{Owned, bl_free_fn},
};

/// A dataset whose samples pass through `map`, which reads them with bl_call_field() and changes them in place or with
/// bl_call_put(). Workers call it, several at once. `free` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_map(
    dataset: *const bl_dataset,
    map: Option<unsafe extern "C" fn(user_data: *mut c_void, call: *mut bl_call) -> bl_status>,
    user_data: *mut c_void,
    free: bl_free_fn,
    out: *mut *mut bl_dataset,
) -> bl_status {
    let user_data = Owned { pointer: user_data, free };
    make(out, || {
        let map = map.ok_or_else(|| error!(InvalidOption, "map is NULL"))?;
        dataset_of(dataset)?.map(move |fields, context| {
            let user_data: &Owned = &user_data;
            let mut call = bl_call::new(context);
            call.fields = mem::take(fields);
            call.invoke("map", |call| map(user_data.pointer, call))?;
            *fields = call.into_fields("map")?;
            Ok(())
        })
    })
}
