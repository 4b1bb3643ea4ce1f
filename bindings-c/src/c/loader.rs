//! The loader.

use std::{ffi::c_void, mem, ptr};

use batchline_core::{
    Result, ensure,
    options::{DataKind, DataLoaderOptions},
};

use crate::{
    c::{
        batch::{bl_batch, bl_batch_free},
        boundary::{construct, free, guard, guard_status, list, produce, required},
        dataset::{bl_dataset, dataset_of},
        options::{bl_options, duration},
        sized::{sized, write_sized},
        status::{BL_END, BL_OK, bl_status},
        values::number,
    },
    threaded::ThreadedLoader,
};

/// Delivers a dataset's batches, epoch after epoch.
pub struct bl_loader {
    inner: ThreadedLoader,
    own_threads: bool,
}

/// Some bytes. Those that the library has made are freed with bl_bytes_free().
#[repr(C)]
pub struct bl_bytes {
    pub data: *mut u8,
    pub size: usize,
}

impl From<Vec<u8>> for bl_bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self { size: bytes.len(), data: Box::into_raw(bytes.into_boxed_slice()).cast() }
    }
}

pub(crate) unsafe fn loader_of<'a>(loader: *const bl_loader) -> Result<&'a ThreadedLoader> {
    required(loader, "loader").map(|loader| &loader.inner)
}

/// Makes a loader and starts its threads. Loading begins with the first bl_loader_next().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_loader_new(
    dataset: *const bl_dataset,
    options: *const bl_options,
    out: *mut *mut bl_loader,
) -> bl_status {
    guard_status(|| {
        let options = sized(options, "options")?;
        let asked = options.adopt()?;
        Ok(construct(out, || {
            let (dataset, own_threads) = (dataset_of(dataset)?, options.own_threads);
            let make = if own_threads { ThreadedLoader::without_threads } else { ThreadedLoader::new };
            let inner = make(dataset, asked)?;
            ensure!(
                !own_threads || inner.options().threads > 0,
                InvalidOption,
                "own_threads needs workers or a buffer_size"
            );
            Ok(bl_loader { inner, own_threads })
        }))
    })
}

/// A loader that runs a stateful dataset on one thread, asking for one sample at a time. It stays `buffer_size`
/// finished items (with BL_UNSET, 1) and the one being made ahead of the consumer. `timeout_ms` may be BL_UNSET.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_thread_buffer_new(
    source: *const bl_dataset,
    buffer_size: i64,
    timeout_ms: i64,
    out: *mut *mut bl_loader,
) -> bl_status {
    construct(out, || {
        let source = dataset_of(source)?;
        ensure!(source.traits().kind == DataKind::Stateful, InvalidOption, "a thread buffer's source must be stateful");
        let options =
            DataLoaderOptions::thread_buffer(number("buffer_size", buffer_size)?, duration("timeout_ms", timeout_ms)?)?;
        Ok(bl_loader { inner: ThreadedLoader::new(source, options)?, own_threads: false })
    })
}

/// Waits for the next batch. After BL_END the next call starts the next epoch, and after an error the epoch goes on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_loader_next(loader: *mut bl_loader, out: *mut *mut bl_batch) -> bl_status {
    guard_status(|| {
        ensure!(!out.is_null(), InvalidOption, "the output is NULL");
        Ok(loader_of(loader)?.next_batch()?.map_or(BL_END, |batch| {
            out.write(bl_batch::share(batch));
            BL_OK
        }))
    })
}

/// Frees `*batch` unless it is NULL, and puts the next batch there, or NULL if the status is not BL_OK.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_loader_advance(loader: *mut bl_loader, batch: *mut *mut bl_batch) -> bl_status {
    if let Some(batch) = batch.as_mut() {
        bl_batch_free(mem::take(batch));
    }
    bl_loader_next(loader, batch)
}

/// Optional, before a loop. If the loop before stopped early without an error, this passes over the rest of its epoch.
/// With several ranks that is refused: use bl_loader_set_epoch().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_loader_begin(loader: *mut bl_loader) -> bl_status {
    guard(|| loader_of(loader)?.begin_iteration())
}

/// Goes to the start of `epoch`, which rewinds an epoch or leaves it early.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_loader_set_epoch(loader: *mut bl_loader, epoch: u64) -> bl_status {
    guard(|| loader_of(loader)?.set_epoch(epoch))
}

/// The epoch that the consumer is in, from 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_loader_epoch(loader: *const bl_loader) -> u64 {
    loader.as_ref().map_or(0, |loader| loader.inner.epoch())
}

/// The batches of this epoch that have been delivered.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_loader_position(loader: *const bl_loader) -> u64 {
    loader.as_ref().map_or(0, |loader| loader.inner.position())
}

/// The batches in an epoch, or -1 for stateful data and streams with no `epoch_size`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_loader_length(loader: *const bl_loader) -> i64 {
    loader.as_ref().map_or(0, |loader| loader.inner.len().map_or(-1, |len| len.try_into().unwrap_or(i64::MAX)))
}

/// The options as they were resolved, with the seed in use. Its pointers come out as NULL. `out` starts from
/// BL_OPTIONS_INIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_loader_options(loader: *const bl_loader, out: *mut bl_options) -> bl_status {
    guard(|| {
        let bl_loader { inner, own_threads } = required(loader, "loader")?;
        write_sized(out, &bl_options::resolved(inner.options(), inner.seed(), *own_threads))
    })
}

/// A checkpoint of the place that the consumer has reached. Any host can restore it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_loader_save(loader: *const bl_loader, out: *mut bl_bytes) -> bl_status {
    produce(out, || loader_of(loader)?.save().map(Into::into))
}

/// Goes to a saved place, and adopts its seed. A refused checkpoint changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_loader_restore(
    loader: *mut bl_loader,
    checkpoint: *const c_void,
    size: usize,
) -> bl_status {
    guard(|| loader_of(loader)?.restore(list(checkpoint.cast(), size, "checkpoint")?))
}

/// The same from the checkpoints of all `count` ranks, in any order. A stream then goes on with any number of ranks.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_loader_restore_all(
    loader: *mut bl_loader,
    checkpoints: *const bl_bytes,
    count: usize,
) -> bl_status {
    guard(|| {
        let bytes = |checkpoint: &bl_bytes| list(checkpoint.data.cast_const(), checkpoint.size, "a checkpoint");
        loader_of(loader)?
            .restore_all(&list(checkpoints, count, "checkpoints")?.iter().map(bytes).collect::<Result<Vec<_>>>()?)
    })
}

/// With `own_threads`: serves as worker `number` until the loader is closed. Call it on a thread for each worker (on one,
/// if there is only a `buffer_size`). To finish, close the loader, join those threads, and then free it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_loader_work(loader: *mut bl_loader, number: usize) -> bl_status {
    guard(|| {
        ensure!(required(loader, "loader")?.own_threads, State, "bl_loader_work needs the option own_threads");
        loader_of(loader)?.work(number)
    })
}

/// Cancels all work, and waits up to `timeout_ms` (or BL_UNSET) for running callbacks. After BL_ERROR_TIMEOUT,
/// bl_loader_free() does not wait either, and `user_data` is freed once they return.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_loader_close(loader: *mut bl_loader, timeout_ms: i64) -> bl_status {
    guard(|| loader_of(loader)?.close(duration("timeout_ms", timeout_ms)?))
}

/// Closes the loader, waits for running callbacks, and frees it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_loader_free(loader: *mut bl_loader) {
    free(loader);
}

/// Frees the bytes, and leaves the struct empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_bytes_free(bytes: *mut bl_bytes) {
    if !bytes.is_null() {
        let bl_bytes { data, size } = bytes.replace(bl_bytes { data: ptr::null_mut(), size: 0 });
        if !data.is_null() {
            drop(Box::from_raw(ptr::slice_from_raw_parts_mut(data, size)));
        }
    }
}
