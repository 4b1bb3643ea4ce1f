//! Carries out the scheduler's tasks: it takes rows through their stages, and puts them together into batches.

mod assembly;
mod collate;
mod columns;
mod packed;
mod padding;
mod part;
mod pending;
mod placement;
mod run;
mod runner;
mod shard;
pub mod transport;

pub use packed::{Destination, PackedSamples};
pub use part::{Part, Row};
pub use pending::{Need, Pending};
pub use runner::Runner;
