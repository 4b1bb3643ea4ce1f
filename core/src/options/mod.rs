//! What the user asks of a loader, and what that resolves to.

mod bucket;
mod conditions;
mod full;
mod pad;
mod reading;
mod requested;

pub use bucket::Bucket;
pub use conditions::{DataKind, DataTraits, Environment};
pub use full::{DEFAULT_MEMORY_LIMIT, FullDataLoaderOptions, MAX_BATCH_SIZE, MAX_DEPTH, MAX_RANKS, MAX_WORKERS};
pub use requested::{Count, CustomSampler, DataLoaderOptions, SamplerOption};

pub use crate::definition::MAX_EXACT;
pub use pad::{Pad, Padding, Side};
