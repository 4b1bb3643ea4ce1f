//! Small patches of large volumes: drawn at random for training, and on a grid for inference.

mod aggregator;
mod applying;
mod blend;
mod cutter;
mod grid;
mod headers;
mod queue;
mod sampler;
mod spaces;
mod steps;
mod subject;

pub use aggregator::{Aggregation, GridAggregator, OverlapMode, Reduction, ResultOptions, ResultSpace};
#[cfg(feature = "pipeline")]
pub(crate) use cutter::{Cutter, SubjectReader};
pub use grid::{Grid, GridPatches, Padding};
pub use queue::{CacheLimit, PatchQueue, QueuePlan};
pub use sampler::PatchSampler;
pub use steps::VolumeSteps;
