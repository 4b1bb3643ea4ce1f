//! The scheduler behind a lock, with the threads that serve it.

mod crew;
mod handle;
mod host;
mod precedence;
mod shared;
mod signal;

pub use crew::Crew;
pub use handle::Loader;
pub use host::{Host, Lock, NoThreads};
pub use precedence::Precedence;
pub use signal::{AtomicU32, Listener};
