//! An epoch's indices, with no loader.

use batchline_core::{
    options::{DataKind, DataTraits, FullDataLoaderOptions},
    sampler::indices_of_rank,
};

use crate::{
    c::{
        boundary::{guard_status, produce},
        loader::bl_bytes,
        options::bl_options,
        sized::sized,
        status::bl_status,
    },
    host::Pthreads,
};

/// The indices, each a uint64_t, that a loader with these options gives its rank in `epoch` from `length` samples.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_options_order(
    options: *const bl_options,
    length: u64,
    epoch: u64,
    out: *mut bl_bytes,
) -> bl_status {
    guard_status(|| {
        let asked = sized(options, "options")?.adopt()?;
        Ok(produce(out, || {
            let data = DataTraits { len: Some(length), ..DataTraits::of_kind(DataKind::Indexed) };
            let indices =
                indices_of_rank(&FullDataLoaderOptions::new(asked, &data, &Pthreads::environment())?, length, epoch)?;
            Ok(indices.into_iter().flat_map(u64::to_ne_bytes).collect::<Vec<_>>().into())
        }))
    })
}
