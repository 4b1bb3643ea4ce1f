//! What the options depend on: the traits of the dataset, and of the host.

/// The ways in which a dataset gives samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataKind {
    /// It has a length, and the sampler chooses indices.
    Indexed,
    /// It is asked for a batch size, and decides the content and the end.
    Stateful,
    /// It has chunks of known sizes, whose samples are mixed in a window.
    Chunked,
    /// It has shards whose counts are not known, which are read from front to back.
    Stream,
}

/// What the options need to know about a dataset.
#[derive(Clone, Copy, Debug)]
pub struct DataTraits {
    /// How it gives samples.
    pub kind: DataKind,
    /// Its samples, unless it is stateful or a stream.
    pub len: Option<u64>,
    /// The bytes of one sample, where all are known to be alike.
    pub sample_bytes: Option<usize>,
    /// A source or a stage is the user's own code, in any language.
    pub has_user_code: bool,
    /// Some of its stages run on the caller's event loop.
    pub has_closures: bool,
    /// All of its sources do, and it has no heavy work, so that threads would have nothing worth running.
    pub only_closures: bool,
    /// Some of its bytes can be fetched only by the caller's event loop.
    pub needs_fetching: bool,
    /// Some of its built-in work takes far longer than copying its input and its output does.
    pub has_heavy_work: bool,
    /// Some of its sources are code that the host can build on any thread.
    pub has_modules: bool,
    /// A built-in stage draws random numbers.
    pub random: bool,
    /// It makes whole batches of its own type, and says here whether those can be copied.
    pub whole_batches: Option<bool>,
}

impl DataTraits {
    /// Data of which only the kind is known.
    pub fn of_kind(kind: DataKind) -> Self {
        let (has_user_code, has_closures, only_closures, needs_fetching, has_heavy_work, has_modules, random) =
            Default::default();
        Self {
            kind,
            len: None,
            sample_bytes: None,
            has_user_code,
            has_closures,
            only_closures,
            needs_fetching,
            has_heavy_work,
            has_modules,
            random,
            whole_batches: None,
        }
    }

    /// Whether the caller's event loop has tasks of its own.
    pub fn uses_caller(&self) -> bool {
        self.has_closures || self.needs_fetching
    }
}

/// What the options need to know about the host.
#[derive(Clone, Copy, Debug)]
pub struct Environment {
    /// The threads that can run at once; 0 if the host cannot start any.
    pub cores: usize,
    /// Fresh random bits, for an unset seed.
    pub entropy: u64,
}
