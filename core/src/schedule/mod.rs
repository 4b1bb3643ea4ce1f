//! Decides what is loaded when, and in which order it is delivered. It executes nothing.
//!
//! The [`Scheduler`] is a plain state machine that is told the time. It hands out [`Task`]s, which a runner or the host
//! carries out with no lock held, and takes their [`Outcome`]s back in any order.

mod budget;
mod checkpoint;
mod meter;
mod planned;
mod progress;
mod reorder;
mod ring;
mod scheduler;
mod setup;
mod stateful;
mod stream;
mod task;
mod timeline;
mod windows;

pub use meter::{Bottleneck, SlotState, Stats};
pub use reorder::Delivery;
pub use scheduler::{Poll, Scheduler, Taker};
pub use setup::Setup;
pub(crate) use stream::Entry;
pub use stream::{Block, ShardTask};
pub use task::{Chunk, Continuation, Lane, Outcome, Plan, Request, Snapshot, Start, Task, Ticket, Work};
pub(crate) use task::{Drawn, Input, PlanKind, Stored, Watch};
pub(crate) use windows::Windows;
