//! What the user asks of a loader, and what that resolves to.

mod full;
mod requested;

pub use full::{
    DEFAULT_MEMORY_LIMIT, DataKind, DataTraits, Environment, FullDataLoaderOptions, MAX_BATCH_SIZE, MAX_DEPTH,
    MAX_EXACT, MAX_WORKERS,
};
pub use requested::{Count, CustomSampler, DataLoaderOptions, Pad, SamplerOption};
