//! Small patches of large volumes: drawn at random for training, and on a grid for inference.

mod aggregator;
mod cutter;
mod grid;
mod queue;
mod sampler;
mod subject;
mod survey;

pub use aggregator::{GridAggregator, OverlapMode};
pub(crate) use cutter::Order;
pub use grid::{Grid, GridOptions, Padding, grid};
pub use queue::{PatchOptions, QueuePlan, queue, queue_over};
pub use sampler::PatchSampler;
