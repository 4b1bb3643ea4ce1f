//! batchline, a data loader for machine learning, on the system's threads and disks.
//!
//! Open a [`Dataset`] with one of the `from_` functions, give it [steps](transform), and read it through a
//! [`ThreadedLoader`]. The engine's modules are exported here too, so that a program needs no other crate. The feature `c`
//! adds the C interface.
//!
//! Each module imports only those that are declared before it.

mod os;

mod host;

mod threaded;

mod iterable;

mod disk;

mod storage;

mod folders;

mod location;

mod readers;

#[cfg(feature = "c")]
pub mod c;

#[cfg(feature = "volume")]
pub use batchline_core::patch;
pub use batchline_core::{
    Error, ErrorKind, Result,
    dataset::{self, Dataset},
    definition, file, format, loader,
    options::{self, DataLoaderOptions},
    pipeline, random, schedule, schema, step, tensor, transform,
};
pub use folders::{files_in, files_in_each, paths_matching};
pub use host::Pthreads;
pub use iterable::from_iterable;
pub use location::Location;
pub use readers::*;
pub use storage::files_at;
pub use threaded::{ThreadedLoader, get, scan};

/// A list of steps of different types, for [`Dataset::transform`]: `steps![Resize::new(256), RandomFlip::new()]`.
#[macro_export]
macro_rules! steps {
    ($($step:expr),* $(,)?) => {
        ::std::vec![$($crate::step::Step::from($step)),*]
    };
}
