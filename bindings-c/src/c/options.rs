//! A loader's options as C spells them.

use std::{ffi::c_char, ptr, time::Duration};

use batchline_core::{
    Result,
    definition::{OptionValue, Path},
    ensure,
    options::{Bucket, Count, DataKind, DataLoaderOptions, DataTraits, FullDataLoaderOptions, Pad, Padding},
};

use crate::{
    c::{
        allocator::bl_allocator,
        boundary::{guard, json, list, text},
        sampler::bl_sampler,
        sized::{Growing, sized, write_sized},
        status::bl_status,
        values::{BL_AUTO, BL_UNSET, number},
    },
    host::Pthreads,
};

/// Pads one field to the longest sample of its batch, at the end of every axis.
#[repr(C)]
pub struct bl_pad {
    pub field: *const c_char,
    /// What the padding holds.
    pub value: f64,
    /// NULL, or the name of a BL_BOOL field to add, which is true where the sample's first axis has data.
    pub mask: *const c_char,
}

/// A loader's options. Start from BL_OPTIONS_INIT. Any number may be BL_UNSET.
#[repr(C)]
pub struct bl_options {
    pub struct_size: usize,
    /// Samples in a batch, on each rank. The default is 1.
    pub batch_size: i64,
    /// Threads that load, or BL_AUTO. The default, 0, loads on the caller's thread.
    pub workers: i64,
    /// The most batches requested ahead, or BL_AUTO. The default is twice the workers.
    pub max_jobs: i64,
    /// The longest wait for one batch. Expiry is an error that loses nothing.
    pub timeout_ms: i64,
    /// Finished batches that may wait on top of `max_jobs`. Above 0 with no workers, one thread loads.
    pub buffer_size: i64,
    /// The samples in an epoch of a stream, over all ranks; the stream is then endless. It also cuts a stateful dataset's epoch.
    pub epoch_size: i64,
    /// Delivers each batch this many times, each its own copy.
    pub repeats: i64,
    /// Decides everything that is random. It is below 2^53. By default one is drawn.
    pub seed: i64,
    /// This process's place among `world_size`.
    pub rank: i64,
    /// The processes that share each epoch.
    pub world_size: i64,
    /// The bytes that may be prefetched. The default is 1 GiB.
    pub memory_limit: i64,
    /// Bad samples that a rank may leave out of an epoch before one is an error.
    pub max_skipped: i64,
    /// NULL, or how indices are chosen in place of `shuffle`.
    pub sampler: *const bl_sampler,
    /// The fields whose samples may differ in shape.
    pub pad: *const bl_pad,
    pub pad_count: usize,
    /// False delivers batches as they finish, within their epoch.
    pub enforce_ordering: bool,
    /// Omits a short last batch.
    pub drop_last: bool,
    /// A new order in each epoch.
    pub shuffle: bool,
    /// Starts no threads: the program calls bl_loader_work() on its own.
    pub own_threads: bool,
    /// NULL, or more fields to pad, with all the options of JavaScript's `pad`: {"tokens": {"side": "start", "length": 512}}.
    pub pad_json: *const c_char,
    /// Lets the ranks of a stream end apart, so that each sample comes once.
    pub uneven_ranks: bool,
    /// NULL, or a field whose lengths are to be alike within each batch. The data is then read as a stream.
    pub bucket_field: *const c_char,
    /// The most elements that this field may have in a batch, after padding.
    pub bucket_max_elements: i64,
    /// NULL, or where the memory of batches comes from.
    pub allocator: *const bl_allocator,
    /// Stands in for the seed that is drawn where `seed` is unset. Unlike that, it gives way to a checkpoint's.
    pub default_seed: i64,
    /// False leaves out an epoch's last few samples, where the default repeats its first few, to even out the ranks.
    pub allow_duplicates: bool,
}

// SAFETY: it starts with its size, and has only numbers and pointers that may be NULL.
unsafe impl Growing for bl_options {
    const FIRST_END: usize = std::mem::offset_of!(Self, pad_json);

    fn set_later_defaults(&mut self) {
        (self.bucket_max_elements, self.default_seed, self.allow_duplicates) = (BL_UNSET, BL_UNSET, true);
    }
}

pub(crate) fn duration(name: &str, milliseconds: i64) -> Result<Option<Duration>> {
    Ok(number(name, milliseconds)?.map(Duration::from_millis))
}

fn count(name: &str, value: i64) -> Result<Option<Count>> {
    if value == BL_AUTO { Ok(Some(Count::Auto)) } else { Ok(number(name, value)?.map(Count::Exactly)) }
}

impl bl_options {
    /// Everything, with the `user_data` of the sampler and of the allocator taken over. Call it before anything else can fail.
    pub(crate) unsafe fn adopt(&self) -> Result<DataLoaderOptions> {
        let sampler = (!self.sampler.is_null()).then(|| sized(self.sampler, "sampler")?.adopt());
        let allocator = (!self.allocator.is_null()).then(|| sized(self.allocator, "allocator")?.adopt());
        Ok(DataLoaderOptions { sampler: sampler.transpose()?, allocator: allocator.transpose()?, ..self.read()? })
    }

    /// Everything but the sampler and the allocator.
    unsafe fn read(&self) -> Result<DataLoaderOptions> {
        let pad = |pad: &bl_pad| {
            let mask = (!pad.mask.is_null()).then(|| text(pad.mask, "pad's mask")).transpose()?;
            let padding = Padding { value: pad.value, mask: mask.map(Into::into), ..Padding::new() };
            Ok(Pad { field: text(pad.field, "pad's field")?.into(), padding })
        };
        let mut pads = list(self.pad, self.pad_count, "pad")?.iter().map(pad).collect::<Result<Vec<_>>>()?;
        if !self.pad_json.is_null() {
            pads.extend(Vec::<Pad>::read(&json(self.pad_json, "pad_json")?, Path::Owner("pad_json"))?);
        }
        let field = (!self.bucket_field.is_null()).then(|| text(self.bucket_field, "bucket_field")).transpose()?;
        let max_elements = number("bucket_max_elements", self.bucket_max_elements)?;
        ensure!(
            field.is_some() || max_elements.unwrap_or(0) == 0,
            InvalidOption,
            "bucket_max_elements needs bucket_field"
        );
        Ok(DataLoaderOptions {
            batch_size: number("batch_size", self.batch_size)?,
            workers: count("workers", self.workers)?,
            max_jobs: count("max_jobs", self.max_jobs)?,
            timeout: duration("timeout_ms", self.timeout_ms)?,
            enforce_ordering: Some(self.enforce_ordering),
            drop_last: Some(self.drop_last),
            buffer_size: number("buffer_size", self.buffer_size)?,
            epoch_size: number("epoch_size", self.epoch_size)?,
            uneven_ranks: Some(self.uneven_ranks),
            repeats: number("repeats", self.repeats)?,
            shuffle: Some(self.shuffle),
            sampler: None,
            seed: number("seed", self.seed)?,
            rank: number("rank", self.rank)?,
            world_size: number("world_size", self.world_size)?,
            allow_duplicates: Some(self.allow_duplicates),
            pad: Some(pads),
            bucket: field.map(|field| Bucket { field: field.into(), max_elements }),
            memory_limit: number("memory_limit", self.memory_limit)?,
            max_skipped: number("max_skipped", self.max_skipped)?,
            allocator: None,
            default_seed: number("default_seed", self.default_seed)?,
            stack: None,
            isolated: None,
            first_position: None,
            batch_steps: None,
        })
    }

    pub(crate) fn resolved(full: &FullDataLoaderOptions, seed: u64, own_threads: bool) -> Self {
        Self {
            struct_size: size_of::<Self>(),
            batch_size: full.batch_size as i64,
            workers: full.workers as i64,
            max_jobs: full.max_jobs as i64,
            timeout_ms: full.timeout.map_or(BL_UNSET, |timeout| timeout.as_millis() as i64),
            buffer_size: full.buffer_size as i64,
            epoch_size: full.epoch_size.map_or(BL_UNSET, |size| size as i64),
            repeats: full.repeats as i64,
            seed: seed as i64,
            rank: full.rank as i64,
            world_size: full.world_size as i64,
            memory_limit: full.memory_limit as i64,
            max_skipped: full.max_skipped as i64,
            sampler: ptr::null(),
            pad: ptr::null(),
            pad_count: 0,
            enforce_ordering: full.enforce_ordering,
            drop_last: full.drop_last,
            shuffle: full.shuffle,
            own_threads,
            pad_json: ptr::null(),
            uneven_ranks: full.uneven_ranks,
            bucket_field: ptr::null(),
            bucket_max_elements: BL_UNSET,
            allocator: ptr::null(),
            default_seed: BL_UNSET,
            allow_duplicates: full.allow_duplicates,
        }
    }
}

/// Checks `options` and fills in their defaults, as far as can be done without a dataset. Its pointers come out
/// as NULL. `out` starts from BL_OPTIONS_INIT too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_options_resolve(options: *const bl_options, out: *mut bl_options) -> bl_status {
    guard(|| {
        let options = sized(options, "options")?;
        let kind =
            if options.epoch_size == BL_UNSET && !options.uneven_ranks { DataKind::Indexed } else { DataKind::Stream };
        let full = FullDataLoaderOptions::new(options.read()?, &DataTraits::of_kind(kind), &Pthreads::environment())?;
        write_sized(out, &bl_options::resolved(&full, full.seed, options.own_threads))
    })
}
