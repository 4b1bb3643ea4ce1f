//! Status codes, and the details of the calling thread's latest error.

use std::{
    cell::RefCell,
    ffi::{CString, c_char, c_void},
    ptr,
};

use batchline_core::{Error, ErrorKind};

use crate::c::values::{Owned, bl_free_fn, c_string};

/// What came of a call. The numbers never change.
pub type bl_status = i32;
/// Success.
pub const BL_OK: bl_status = 0;
/// The epoch is over. It is no error.
pub const BL_END: bl_status = 1;
/// An option or argument is NULL or out of range, or cannot work with the others.
pub const BL_ERROR_INVALID_OPTION: bl_status = 2;
/// The data cannot make a dataset or a batch: unequal counts, shapes or fields.
pub const BL_ERROR_INVALID_DATA: bl_status = 3;
/// A file could not be read.
pub const BL_ERROR_IO: bl_status = 4;
/// A file's bytes are not what its format requires.
pub const BL_ERROR_FORMAT: bl_status = 5;
/// A callback failed.
pub const BL_ERROR_CALLBACK: bl_status = 6;
/// Time ran out. Nothing is lost.
pub const BL_ERROR_TIMEOUT: bl_status = 7;
/// Memory ran out, or the work does not fit in `memory_limit`.
pub const BL_ERROR_MEMORY: bl_status = 8;
/// A checkpoint cannot be saved or restored.
pub const BL_ERROR_CHECKPOINT: bl_status = 9;
/// The call does not suit the loader's present state.
pub const BL_ERROR_STATE: bl_status = 10;
/// The loader is closed.
pub const BL_ERROR_CLOSED: bl_status = 11;
/// The library panicked.
pub const BL_ERROR_CRASHED: bl_status = 12;

/// The details of an error.
#[repr(C)]
pub struct bl_error {
    /// Which kind it is.
    pub status: bl_status,
    /// The whole message, which names the sample and the file.
    pub message: *const c_char,
    /// The sample's index, or -1.
    pub index: i64,
    /// The file, or NULL.
    pub file: *const c_char,
    /// What the callback gave to bl_call_fail(), or NULL.
    pub cause: *mut c_void,
    /// The function that came with `cause`, by which to tell its type. The library calls it.
    pub free_cause: bl_free_fn,
}

/// A `bl_error`, and what its pointers point to.
pub(crate) struct Report {
    pub view: bl_error,
    _keep: (Error, CString, Option<CString>),
}

pub(crate) fn status_of(error: &Error) -> bl_status {
    match error.kind() {
        ErrorKind::InvalidOption => BL_ERROR_INVALID_OPTION,
        ErrorKind::InvalidData => BL_ERROR_INVALID_DATA,
        ErrorKind::Io => BL_ERROR_IO,
        ErrorKind::Format => BL_ERROR_FORMAT,
        ErrorKind::Callback => BL_ERROR_CALLBACK,
        ErrorKind::Timeout => BL_ERROR_TIMEOUT,
        ErrorKind::Memory => BL_ERROR_MEMORY,
        ErrorKind::Checkpoint => BL_ERROR_CHECKPOINT,
        ErrorKind::State => BL_ERROR_STATE,
        ErrorKind::Closed => BL_ERROR_CLOSED,
        ErrorKind::Crashed => BL_ERROR_CRASHED,
    }
}

impl From<Error> for Report {
    fn from(error: Error) -> Self {
        let (message, file) = (c_string(&error.to_string()), error.file().map(c_string));
        let cause = error.cause().and_then(|cause| cause.downcast_ref::<Owned>());
        let view = bl_error {
            status: status_of(&error),
            message: message.as_ptr(),
            index: error.index().map_or(-1, |index| index as i64),
            file: file.as_ref().map_or(ptr::null(), |file| file.as_ptr()),
            cause: cause.map_or(ptr::null_mut(), |cause| cause.pointer),
            free_cause: cause.and_then(|cause| cause.free),
        };
        Self { view, _keep: (error, message, file) }
    }
}

thread_local! {
    static LAST: RefCell<Option<Report>> = const { RefCell::new(None) };
}

/// Makes `error` this thread's latest.
pub(crate) fn record(error: Error) -> bl_status {
    let status = status_of(&error);
    // During the thread's exit there is nowhere to keep it, and the status alone must do.
    drop(LAST.try_with(|last| last.replace(Some(error.into()))));
    status
}

/// This thread's latest error, or NULL. It lasts until the next call on this thread fails.
#[unsafe(no_mangle)]
pub extern "C" fn bl_last_error_details() -> *const bl_error {
    let view = |last: &RefCell<Option<Report>>| last.borrow().as_ref().map(|report| ptr::from_ref(&report.view));
    LAST.try_with(view).ok().flatten().unwrap_or(ptr::null())
}

/// The message of this thread's latest error, or "". It lasts until the next call on this thread fails.
#[unsafe(no_mangle)]
pub extern "C" fn bl_last_error() -> *const c_char {
    // SAFETY: the pointer is null, or points into this thread's own report.
    unsafe { bl_last_error_details().as_ref() }.map_or(c"".as_ptr(), |error| error.message)
}

/// The library's version, such as "1.2.3".
#[unsafe(no_mangle)]
pub extern "C" fn bl_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
