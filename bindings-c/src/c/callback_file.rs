//! Files that a C program has in memory, or behind a callback.

use std::{
    ffi::c_void,
    ptr, slice,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use batchline_core::{ErrorKind, Result, error};

use crate::{
    c::{
        call::{bare_context, bl_call},
        status::bl_status,
        values::{BL_UNKNOWN_SIZE, Owned},
    },
    storage::Entry,
};

pub(crate) struct InMemory<B>(pub B);

impl<B: AsRef<[u8]> + Send + Sync> Entry for InMemory<B> {
    fn size(&self) -> Result<u64> {
        Ok(self.0.as_ref().len() as u64)
    }

    fn read(&self, start: u64, target: &mut [u8]) -> Result<()> {
        target.copy_from_slice(&self.0.as_ref()[start as usize..][..target.len()]);
        Ok(())
    }
}

/// Bytes that stay the program's.
pub(crate) struct Lent {
    pub address: usize,
    pub size: usize,
    pub _owner: Owned,
}

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the header says that `data` stays valid and unchanged until its `free` is called.
        unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(self.address), self.size) }
    }
}

pub(crate) struct CallbackFile {
    pub read: unsafe extern "C" fn(*mut c_void, u64, *mut c_void, usize, *mut bl_call) -> bl_status,
    /// It may be [`BL_UNKNOWN_SIZE`] until it is needed.
    pub size: AtomicU64,
    pub user_data: Owned,
}

impl CallbackFile {
    /// Has the user's `read` fill `target`, or with none give the file's size.
    fn call(&self, start: u64, target: Option<&mut [u8]>) -> Result<Option<u64>> {
        let (buffer, bytes) = target.map_or((ptr::null_mut(), 0), |target| (target.as_mut_ptr().cast(), target.len()));
        let mut context = bare_context(0);
        let mut call = bl_call::new(&mut context);
        // SAFETY: the user gave this callback for this `user_data`.
        let called =
            call.invoke("read", |call| unsafe { (self.read)(self.user_data.pointer, start, buffer, bytes, call) });
        // A failed read says nothing about its samples, so they may not be skipped.
        called.map(|()| call.file_size).map_err(|error| error.with_kind(ErrorKind::Io))
    }
}

impl Entry for CallbackFile {
    fn size(&self) -> Result<u64> {
        if self.size.load(Relaxed) == BL_UNKNOWN_SIZE {
            let given =
                self.call(0, None)?.ok_or_else(|| error!(Io, "the callback read did not call bl_call_put_size"))?;
            self.size.store(given, Relaxed);
        }
        Ok(self.size.load(Relaxed))
    }

    fn read(&self, start: u64, target: &mut [u8]) -> Result<()> {
        self.call(start, Some(target)).map(drop)
    }
}
