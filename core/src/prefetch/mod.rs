//! Decides what is loaded when, and in which order it is delivered.
//!
//! The [`Scheduler`] is a plain state machine that is told the time. It hands out [`Task`]s, which a [`Runner`] or the
//! host carries out with no lock held, and takes their [`Outcome`]s back in any order.

mod budget;
mod checkpoint;
mod meter;
mod outside;
mod part;
mod placement;
mod planned;
mod progress;
mod reorder;
mod ring;
mod run;
mod runner;
mod scheduler;
mod stream;
mod task;
mod windows;

pub use meter::{Bottleneck, SlotState, Stats};
pub use outside::Outside;
pub use part::{Part, Row};
pub use reorder::Delivery;
pub use runner::Runner;
pub use scheduler::{Poll, Scheduler, Taker};
pub use task::{Lane, Outcome, Plan, Request, Snapshot, Start, Task, Ticket, Unit, Work};
