//! The handle through which a callback learns about its call and gives its result.

use std::{
    any::Any,
    ffi::{c_char, c_void},
    mem,
    sync::Arc,
};

use batchline_core::{
    Error, Result,
    dataset::Context,
    ensure, error,
    random::{Key, Random},
    tensor::{Field, Item, Sample},
};

use crate::c::{
    array::{FieldView, bl_array, bl_field, find_field},
    boundary::{c_str, guard, list, produce, required_mut, text},
    status::{BL_END, BL_ERROR_CALLBACK, BL_OK, bl_status},
    values::{Owned, bl_free_fn},
};

/// One call of a callback. It lasts until the callback returns, and only that thread may use it.
///
/// If a bl_call_put function fails, so does the call, whatever the callback returns.
pub struct bl_call<'a, 'b> {
    context: &'a mut Context<'b>,
    pub(crate) fields: Vec<Field>,
    samples: Vec<Sample>,
    item_type: ItemType,
    item: Option<(CItem, usize)>,
    pub(crate) state: Vec<u8>,
    pub(crate) file_size: Option<u64>,
    views: Vec<FieldView>,
    error: Option<Error>,
}

/// Copies a batch of your own type, for `repeats`, and gives the copy to bl_call_put_item(). The consumer's thread
/// calls it.
pub type bl_copy_item_fn = Option<unsafe extern "C" fn(item: *const c_void, call: *mut bl_call) -> bl_status>;

#[derive(Clone, Copy, Default)]
pub(crate) struct ItemType {
    pub copy: bl_copy_item_fn,
    pub free: bl_free_fn,
}

/// A batch of the user's own type.
pub(crate) struct CItem {
    value: Owned,
    bytes: usize,
    copy: bl_copy_item_fn,
}

impl CItem {
    pub fn pointer(item: &dyn Item) -> Option<*mut c_void> {
        (item as &dyn Any).downcast_ref::<Self>().map(|item| item.value.pointer)
    }
}

impl Item for CItem {
    fn bytes(&self) -> usize {
        self.bytes
    }

    fn duplicate(&self) -> Result<Box<dyn Item>> {
        let copy = self.copy.ok_or_else(|| error!(InvalidOption, "repeats needs the callback copy_item"))?;
        let mut context = bare_context(0);
        let mut call = bl_call::new(&mut context).for_items(ItemType { copy: self.copy, free: self.value.free });
        // SAFETY: the user gave this callback for items of this type.
        call.invoke("copy_item", |call| unsafe { copy(self.value.pointer, call) })?;
        Ok(call.into_item("copy_item")?.0)
    }
}

/// For callbacks that make no sample.
pub(crate) fn bare_context(epoch: u64) -> Context<'static> {
    Context::new(epoch, Random::new(Key::EMPTY.with(epoch)))
}

impl<'a, 'b> bl_call<'a, 'b> {
    pub(crate) fn new(context: &'a mut Context<'b>) -> Self {
        let (fields, samples, item_type, state, views) = Default::default();
        Self { context, fields, samples, item_type, item: None, state, file_size: None, views, error: None }
    }

    pub(crate) fn for_items(self, item_type: ItemType) -> Self {
        Self { item_type, ..self }
    }

    /// Runs a callback that may end its stream, and says whether the stream goes on.
    pub(crate) fn invoke_or_end(&mut self, name: &str, callback: impl FnOnce(*mut Self) -> bl_status) -> Result<bool> {
        match (callback(self), self.error.take()) {
            (_, Some(error)) => Err(error),
            (BL_OK, None) => Ok(true),
            (BL_END, None) => Ok(false),
            (status, None) => Err(error!(Callback, "the callback {name} returned {status}")),
        }
    }

    pub(crate) fn invoke(&mut self, name: &str, callback: impl FnOnce(*mut Self) -> bl_status) -> Result<()> {
        ensure!(
            self.invoke_or_end(name, callback)?,
            Callback,
            "the callback {name} returned BL_END, which only a stream may"
        );
        Ok(())
    }

    fn end_sample(&mut self) {
        if !self.fields.is_empty() {
            self.samples.push(mem::take(&mut self.fields).into());
        }
    }

    pub(crate) fn into_samples(mut self) -> Vec<Sample> {
        self.end_sample();
        self.samples
    }

    pub(crate) fn into_fields(self, name: &str) -> Result<Vec<Field>> {
        ensure!(
            self.samples.is_empty(),
            InvalidData,
            "the callback {name} makes one sample, but called bl_call_next_sample"
        );
        ensure!(!self.fields.is_empty(), InvalidData, "the callback {name} left its sample with no field");
        Ok(self.fields)
    }

    /// The item that was put, if any, and its samples.
    pub(crate) fn take_item(&mut self) -> Option<(Box<dyn Item>, usize)> {
        self.item.take().map(|(item, size)| (Box::new(item) as _, size))
    }

    pub(crate) fn into_item(mut self, name: &str) -> Result<(Box<dyn Item>, usize)> {
        self.take_item().ok_or_else(|| error!(InvalidData, "the callback {name} did not call bl_call_put_item"))
    }

    fn put(&mut self, field: Field) {
        match self.fields.iter_mut().find(|other| other.name == field.name) {
            Some(other) => *other = field,
            None => self.fields.push(field),
        }
    }
}

/// Changes a call, and makes it fail if the change does.
unsafe fn change(call: *mut bl_call, edit: impl FnOnce(&mut bl_call) -> Result<()>) -> bl_status {
    guard(|| {
        let call = required_mut(call, "call")?;
        edit(call).inspect_err(|error| _ = call.error.get_or_insert_with(|| error.clone()))
    })
}

/// The epoch that the result is for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_call_epoch(call: *const bl_call) -> u64 {
    call.as_ref().map_or(0, |call| call.context.epoch)
}

/// The sample's index in the dataset that this callback was given to, whatever was made of that one later. A call that
/// gives several samples has its chunk's number, or the first one's index or position.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_call_index(call: *const bl_call) -> u64 {
    call.as_ref().map_or(0, |call| call.context.index)
}

/// Which worker makes this sample or batch, from 0. Two such calls at once never share a number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_call_worker(call: *const bl_call) -> usize {
    call.as_ref().map_or(0, |call| call.context.worker)
}

/// A float in [0, 1). Draw only from here, and the result is the same on every host and with any number of workers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_call_random(call: *mut bl_call) -> f64 {
    call.as_mut().map_or(0.0, |call| call.context.random.fraction())
}

/// Whether the result is no longer wanted, since the loader closed or left the epoch. A slow callback should then return.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_call_cancelled(call: *const bl_call) -> bool {
    call.as_ref().is_some_and(|call| call.context.is_cancelled())
}

/// Makes the call fail, and gives the status to return. `cause` and `free_cause` may be NULL; the consumer finds them
/// in its bl_error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_call_fail(
    call: *mut bl_call,
    message: *const c_char,
    cause: *mut c_void,
    free_cause: bl_free_fn,
) -> bl_status {
    let cause = Arc::new(Owned { pointer: cause, free: free_cause });
    let status = change(call, |call| {
        call.error = Some(error!(Callback, "{}", c_str(message, "message")?.to_string_lossy()).caused_by(cause));
        Ok(())
    });
    if status == BL_OK { BL_ERROR_CALLBACK } else { status }
}

/// Copies an array into the sample, in place of any field of its name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_call_put(call: *mut bl_call, array: *const bl_array) -> bl_status {
    change(call, |call| {
        let (name, tensor) = crate::c::boundary::required(array, "array")?.copy()?;
        call.put(Field::new(name, tensor));
        Ok(())
    })
}

/// Copies a string into the sample, in place of any field of its name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_call_put_text(call: *mut bl_call, name: *const c_char, value: *const c_char) -> bl_status {
    change(call, |call| {
        call.put(Field::text(text(name, "name")?, text(value, "value")?));
        Ok(())
    })
}

/// A field of the sample. The view lasts until that field is replaced or removed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_call_field(call: *mut bl_call, name: *const c_char, out: *mut bl_field) -> bl_status {
    produce(out, || {
        let call = required_mut(call, "call")?;
        let at = find_field(&call.fields, name)?;
        Ok(call.views.push_mut(FieldView::new(&mut call.fields[at])).get())
    })
}

/// Removes a field from the sample.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_call_remove(call: *mut bl_call, name: *const c_char) -> bl_status {
    change(call, |call| find_field(&call.fields, name).map(|at| drop(call.fields.remove(at))))
}

/// Ends one sample, in a callback that gives several. The last one needs no such call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_call_next_sample(call: *mut bl_call) -> bl_status {
    change(call, |call| {
        call.end_sample();
        Ok(())
    })
}

/// Gives a whole batch of your own type, which has `size` samples and counts as `bytes` against `memory_limit`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_call_put_item(
    call: *mut bl_call,
    item: *mut c_void,
    size: usize,
    bytes: usize,
) -> bl_status {
    change(call, |call| {
        let ItemType { copy, free } = call.item_type;
        ensure!(
            free.is_some(),
            InvalidData,
            "bl_call_put_item is only for the batches of a dataset that has free_item"
        );
        call.item = Some((CItem { value: Owned { pointer: item, free }, bytes, copy }, size));
        Ok(())
    })
}

/// Appends bytes to the state that the callback `save` gives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_call_put_state(call: *mut bl_call, data: *const c_void, size: usize) -> bl_status {
    change(call, |call| list(data.cast::<u8>(), size, "data").map(|bytes| call.state.extend_from_slice(bytes)))
}

/// Gives the size of a file whose bl_file has BL_UNKNOWN_SIZE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_call_put_size(call: *mut bl_call, size: u64) -> bl_status {
    guard(|| required_mut(call, "call").map(|call| call.file_size = Some(size)))
}
