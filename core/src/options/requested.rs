//! The options as the user gave them: anything may be unset, and nothing is checked.

use alloc::{sync::Arc, vec::Vec};
use core::time::Duration;

use super::{Bucket, Pad};
use crate::{
    Result,
    definition::{Given, OptionSpec, OptionValue, Spec},
    ensure,
    random::Random,
    tensor::Allocator,
};

/// A number that the loader may be left to choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// The loader chooses.
    Auto,
    /// The user chose.
    Exactly(u64),
}

impl From<u64> for Count {
    fn from(count: u64) -> Self {
        Self::Exactly(count)
    }
}

/// An order of the user's own.
pub trait CustomSampler: Send + Sync {
    /// The number of indices in every epoch, over all ranks.
    fn len(&self) -> u64;

    /// Writes the indices of `epoch`. It is called on a worker, when the epoch's first batch is asked for.
    ///
    /// A sampler that depends on `epoch` and `random` alone gives the same order on every rank and after a restore.
    fn fill(&self, epoch: u64, random: &mut Random, indices: &mut [u64]) -> Result<()>;
}

/// How an epoch's indices are chosen, where `shuffle` does not say it.
#[derive(Clone)]
pub enum SamplerOption {
    /// Draws each sample in proportion to its weight.
    Weighted {
        /// One for each sample.
        weights: Arc<Vec<f64>>,
        /// Draws in an epoch. Unset, it is the dataset's length, or without replacement the positive weights' count.
        count: Option<u64>,
        /// Whether a sample may be drawn again in one epoch.
        replacement: bool,
    },
    /// Draws with replacement so that each class is equally likely.
    Balanced {
        /// Each sample's class.
        labels: Arc<Vec<i64>>,
        /// Draws in an epoch. Unset, it is the dataset's length.
        count: Option<u64>,
    },
    /// These indices in this order, in every epoch.
    Indices(Arc<Vec<u64>>),
    /// The user's own.
    Custom(Arc<dyn CustomSampler>),
}

macro_rules! options {
    (
        by the user { $($(#[$doc:meta])+ $name:ident: $type:ty $(as $argument:ty)?,)+ }
        by the host { $($(#[$host_doc:meta])+ $host_name:ident: $host_type:ty,)+ }
    ) => {
        /// What the user asks of a loader. Each option has a chained setter of its name.
        #[derive(Clone, Default)]
        pub struct DataLoaderOptions {
            $($(#[$doc])+ pub $name: Option<$type>,)+
            $($(#[$host_doc])+ pub $host_name: Option<$host_type>,)+
        }

        impl DataLoaderOptions {
            $(options!(@setter $(#[$doc])+ $name: $($argument,)? $type);)+
            $(options!(@setter $(#[$host_doc])+ $host_name: $host_type);)+

            /// The options that a user may give as data, for [`Spec::given`].
            pub const SPEC: &'static Spec = &Spec {
                name: "DataLoader",
                description: "",
                options: &[$(OptionSpec {
                    name: stringify!($name),
                    description: "",
                    kind: &<$type>::KIND,
                    default: Some(|| None::<$type>.write()),
                }),+],
            };

            /// Reads those options.
            pub fn from_given(given: &Given<'_>) -> Result<Self> {
                Ok(Self { $($name: given.optional(stringify!($name))?,)+ ..Self::default() })
            }
        }
    };
    (@setter $(#[$doc:meta])+ $name:ident: $argument:ty $(, $type:ty)?) => {
        $(#[$doc])+
        pub fn $name(mut self, $name: $argument) -> Self {
            self.$name = Some($name.into());
            self
        }
    };
}

options! {
    by the user {
        /// Samples in a batch, on each rank. The default is 1.
        batch_size: u64,
        /// Threads that load. The default, 0, loads on the caller's thread.
        workers: Count as impl Into<Count>,
        /// The most batches requested ahead. The default is twice the workers.
        max_jobs: Count as impl Into<Count>,
        /// The longest wait for one batch. Expiry is an error that loses nothing.
        timeout: Duration,
        /// False delivers batches as they finish, within their epoch. The default is true.
        enforce_ordering: bool,
        /// Omits a short last batch.
        drop_last: bool,
        /// Finished batches that may wait on top of `max_jobs`.
        buffer_size: u64,
        /// The samples in an epoch of a stream, over all ranks; the stream is then endless. It also cuts a stateful dataset's epoch.
        epoch_size: u64,
        /// Lets the ranks of a stream end apart, so that each sample comes once.
        uneven_ranks: bool,
        /// Delivers each batch this many times, each its own copy.
        repeats: u64,
        /// A new order in each epoch.
        shuffle: bool,
        /// Chooses the indices, in place of `shuffle`.
        sampler: SamplerOption,
        /// Decides everything that is random. Unset, the host draws one.
        seed: u64,
        /// This process's place among `world_size`.
        rank: u64,
        /// The processes that share each epoch.
        world_size: u64,
        /// False leaves out an epoch's last few samples, where the default repeats its first few, to even out the ranks.
        allow_duplicates: bool,
        /// The fields whose samples may differ in shape.
        pad: Vec<Pad>,
        /// Makes each batch of samples whose lengths are alike. The data is then read as a stream.
        bucket: Bucket,
        /// The bytes that may be prefetched. Unset, it is 1 GiB, or one batch or window where that is more.
        memory_limit: u64,
        /// Bad samples that a rank may leave out of an epoch before one is an error.
        max_skipped: u64,
    }
    by the host {
        /// Gives the memory of every stacked field of numbers.
        allocator: Arc<dyn Allocator>,
        /// Stands in for the seed that is drawn where `seed` is unset. Unlike that, it gives way to a checkpoint's.
        default_seed: u64,
        /// False delivers each batch's samples one by one, for the consumer to collate. The default is true.
        stack: bool,
        /// The workers share no memory with the loader, and the host carries their work to them.
        isolated: bool,
        /// Samples draw their random numbers as if they stood this much later in the epoch.
        first_position: u64,
        /// With false, the dataset's batch steps are left out, for a pass that is about single samples.
        batch_steps: bool,
    }
}

impl From<u64> for DataLoaderOptions {
    fn from(batch_size: u64) -> Self {
        Self::default().batch_size(batch_size)
    }
}

impl DataLoaderOptions {
    /// The options that make a stateful dataset a thread buffer: it runs ahead of its consumer by `buffer_size`
    /// finished items (by default 1) and the one being made.
    pub fn thread_buffer(buffer_size: Option<u64>, timeout: Option<Duration>) -> Result<Self> {
        ensure!(
            buffer_size != Some(0),
            InvalidOption,
            [buffer_size],
            "{buffer_size} is 0, but a thread buffer holds at least 1 item"
        );
        Ok(Self { timeout, ..Self::default() }.max_jobs(1).buffer_size(buffer_size.unwrap_or(1)))
    }
}
