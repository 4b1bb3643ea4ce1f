//! Checks on what comes in from C, and the net that every export runs in.

use std::{
    ffi::{CStr, c_char},
    slice,
};

use batchline_core::{Result, definition::Json, ensure, error, loader::Host};

use crate::{
    c::status::{BL_OK, bl_status, record},
    host::Pthreads,
};

/// Runs an export's body. An error or a panic becomes a status, and this thread's latest error.
pub fn guard(body: impl FnOnce() -> Result<()>) -> bl_status {
    guard_status(|| body().map(|()| BL_OK))
}

pub fn guard_status(body: impl FnOnce() -> Result<bl_status>) -> bl_status {
    Pthreads::contain(body).flatten().unwrap_or_else(record)
}

/// Runs an export that writes one output, and only if it succeeds.
pub unsafe fn produce<T>(out: *mut T, body: impl FnOnce() -> Result<T>) -> bl_status {
    guard(|| {
        ensure!(!out.is_null(), InvalidOption, "the output is NULL");
        body().map(|value| out.write(value))
    })
}

/// Runs an export that makes a handle.
pub unsafe fn construct<T>(out: *mut *mut T, body: impl FnOnce() -> Result<T>) -> bl_status {
    produce(out, || body().map(|value| Box::into_raw(Box::new(value))))
}

pub unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        guard(|| {
            drop(Box::from_raw(handle));
            Ok(())
        });
    }
}

pub unsafe fn required<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    pointer.as_ref().ok_or_else(|| error!(InvalidOption, "{name} is NULL"))
}

pub unsafe fn required_mut<'a, T>(pointer: *mut T, name: &str) -> Result<&'a mut T> {
    pointer.as_mut().ok_or_else(|| error!(InvalidOption, "{name} is NULL"))
}

pub unsafe fn list<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    ensure!(count <= isize::MAX as usize / size_of::<T>(), InvalidOption, "{name} cannot have {count} items");
    required(pointer, name).map(|_| slice::from_raw_parts(pointer, count))
}

pub unsafe fn c_str<'a>(pointer: *const c_char, name: &str) -> Result<&'a CStr> {
    required(pointer, name).map(|_| CStr::from_ptr(pointer))
}

pub unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    c_str(pointer, name)?.to_str().map_err(|cause| error!(InvalidOption, "{name} is not UTF-8: {cause}"))
}

pub unsafe fn texts(pointer: *const *const c_char, count: usize, name: &str) -> Result<Vec<String>> {
    list(pointer, count, name)?.iter().map(|&item| text(item, &format!("a name in {name}")).map(Into::into)).collect()
}

/// Parses an object of options. NULL stands for none.
pub unsafe fn json(pointer: *const c_char, name: &str) -> Result<Json> {
    if pointer.is_null() { Ok(Json::Null) } else { Json::parse(text(pointer, name)?, name) }
}
