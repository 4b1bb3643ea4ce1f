//! Keeps samples that have been made, for as long as there is room. Under a shuffle, evicting would gain nothing.

use alloc::{collections::BTreeMap, sync::Arc, vec::Vec};

use super::{
    Branch, Closure, Dataset, Follower,
    branch::{Code, UserCode, rename},
    index_map::{IndexMap, Origin},
};
use crate::{
    Error, Result,
    definition::definition,
    ensure, error,
    lock::SpinLock,
    step::{Chain, Link, Step},
    tensor::Sample,
};

/// The limit of a cache that is given none: 1 GiB.
pub const DEFAULT_CACHE_BYTES: u64 = 1 << 30;
/// About what a sample, and each of its fields, takes beside its values. It is the same on every host.
const OVERHEAD_BYTES: u64 = 192;

definition! {
    /// How much a cache keeps.
    pub struct CacheOptions as "cache" () {
        /// The most bytes.
        limit: u64 = DEFAULT_CACHE_BYTES,
    }
}

/// How often one loader has looked into a cache, and how often it has found its sample there.
#[derive(Default)]
pub(crate) struct Lookups(SpinLock<[u64; 2]>);

impl Lookups {
    pub fn count(&self, is_hit: bool) {
        let [all, hits] = &mut *self.0.lock();
        (*all, *hits) = (*all + 1, *hits + u64::from(is_hit));
    }

    pub fn hit_rate(&self) -> f64 {
        let [all, hits] = *self.0.lock();
        hits as f64 / all.max(1) as f64
    }
}

#[derive(Default)]
struct Kept {
    samples: BTreeMap<u64, Arc<Sample>>,
    bytes: u64,
    has_refused: bool,
}

/// Samples by their numbers. Any number of loaders and threads share one.
pub(crate) struct Cache {
    limit: u64,
    kept: SpinLock<Kept>,
}

impl Cache {
    pub fn new(limit: u64) -> Arc<Self> {
        Arc::new(Self { limit, kept: SpinLock::default() })
    }

    pub fn get(&self, number: u64) -> Option<Arc<Sample>> {
        self.kept.lock().samples.get(&number).cloned()
    }

    /// Whether it has had room for everything so far.
    pub fn has_room(&self) -> bool {
        !self.kept.lock().has_refused
    }

    /// Sets aside the room for `sample`, and gives its bytes, unless that is kept already or does not fit.
    fn reserve(&self, number: u64, sample: &Sample) -> Option<u64> {
        let fields = if let Sample::Fields(fields) = sample { fields.len() as u64 } else { 0 };
        let (bytes, mut kept) = (sample.bytes() as u64 + OVERHEAD_BYTES * (1 + fields), self.kept.lock());
        if kept.samples.contains_key(&number) {
            return None;
        }
        let fits = kept.bytes + bytes <= self.limit;
        kept.has_refused |= !fits;
        kept.bytes += if fits { bytes } else { 0 };
        fits.then_some(bytes)
    }

    /// Fills the room of `bytes` that has been set aside. Another thread may have brought the same sample meanwhile.
    fn fill(&self, number: u64, bytes: u64, sample: Option<Sample>) {
        let (sample, mut kept) = (sample.map(Arc::new), self.kept.lock());
        let is_new = sample.is_some() && !kept.samples.contains_key(&number);
        match sample.as_ref().filter(|_| is_new) {
            Some(sample) => _ = kept.samples.insert(number, sample.clone()),
            None => kept.bytes -= bytes,
        }
        drop(kept);
    }

    /// Keeps `sample` if there is room.
    pub fn keep(&self, number: u64, sample: Sample) {
        if let Some(bytes) = self.reserve(number, &sample) {
            self.fill(number, bytes, Some(sample));
        }
    }

    /// The same with a copy. Where the host has no memory for that, the sample is simply made again next time.
    pub fn keep_copy(&self, number: u64, sample: &Sample) {
        if let Some(bytes) = self.reserve(number, sample) {
            self.fill(number, bytes, sample.duplicate().ok());
        }
    }
}

/// A cache among a branch's followers.
#[derive(Clone)]
pub(crate) struct Cached {
    pub(super) cache: Arc<Cache>,
    /// The dataset that it was made for, by whose indices it goes.
    pub(super) origin: Origin,
}

/// The error for code of the user's that draws a random number before a cache.
pub fn drawing_before_cache() -> Error {
    error!(
        InvalidOption,
        "this code draws a random number, but a cache follows it, which would repeat the draw in every epoch"
    )
}

impl Branch {
    /// The number of its last follower that is a cache.
    pub fn last_cache(&self) -> Option<usize> {
        self.followers.iter().rposition(|follower| matches!(follower, Follower::Cache(_)))
    }

    /// What the latest cache that has it keeps of the sample `index` of a dataset with `index_map`, and the follower after that cache.
    pub(super) fn cached(&self, index_map: Option<&IndexMap>, index: u64) -> Option<(usize, Arc<Sample>)> {
        self.followers.iter().enumerate().rev().find_map(|(at, follower)| {
            let Follower::Cache(Cached { cache, origin }) = follower else { return None };
            Some((at + 1, cache.get(origin.index(index_map, index))?))
        })
    }

    /// Where its fields have their channels, as far as their shapes may not show it.
    fn channel_axes(&self) -> Result<Vec<(Arc<str>, usize)>> {
        if let Some(fields) = self.schema()? {
            return Ok(fields.into_iter().filter_map(|field| Some((field.name, field.known_channel_axis?))).collect());
        }
        let (Some(Follower::BuiltIn(chain)), mut axes) = (self.followers.last(), Vec::new()) else {
            return Ok(Vec::new());
        };
        let moves_channels = |step: &Step| step.0.spec().name == "channelsFirst";
        for link in &chain.links {
            match link {
                Link::Transform { fields, steps, .. } if steps.iter().any(moves_channels) => {
                    axes.extend(fields.iter().map(|name| (name.clone(), 0)))
                }
                Link::Rename(pairs) => axes.iter_mut().for_each(|(name, _)| rename(name, pairs)),
                Link::ChannelAxes(earlier) => axes.extend_from_slice(earlier),
                _ => {}
            }
        }
        Ok(axes)
    }
}

impl Dataset {
    /// Keeps samples as they are at this point, for all loaders over this dataset and over what is made of it.
    pub fn cache(&self, options: &CacheOptions) -> Result<Self> {
        self.cache_through(options, None)
    }

    /// The same for a host whose own values may be among those kept. They then pass through its `copy` on their way out.
    pub fn cache_through(&self, options: &CacheOptions, copy: Option<Closure>) -> Result<Self> {
        let origin = Origin::at(Some(self.index_map_for("cache")?.1));
        self.refuse_whole_batches("cache")?;
        self.refuse_batch_steps("cache")?;
        let (mut dataset, cached) = (self.clone(), Cached { cache: Cache::new(options.limit), origin });
        for branch in &mut dataset.branches {
            ensure!(
                !branch.has_random_source && !branch.chains().any(Chain::is_random),
                InvalidOption,
                "cache follows a random step, whose draws it would repeat in every epoch: put it before that step"
            );
            let (axes, is_built_in) = (branch.channel_axes()?, branch.schema()?.is_some());
            let copy = copy.filter(|_| !is_built_in).map(Code::Closure);
            branch.followers.push(Follower::Cache(cached.clone()));
            branch
                .followers
                .extend(copy.map(|code| Follower::User(UserCode { code, stage_index: 0, origin: Origin::default() })));
            // The steps that follow are bound to what the cache gives, which shows no more than types and shapes.
            if is_built_in || !axes.is_empty() {
                branch.push_link(Link::ChannelAxes(axes))?;
            }
        }
        Ok(dataset)
    }
}
