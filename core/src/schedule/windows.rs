//! One rank's epoch of chunked data: which chunks it loads, and how their samples are mixed.

use alloc::{collections::VecDeque, sync::Arc, vec::Vec};
use core::ops::Range;

use super::{Chunk, ring::Ring, task::Input};
use crate::{
    Error, Result,
    dataset::{Chunks, Pacing},
    error,
    error::try_vec,
    options::FullDataLoaderOptions,
    random::{Key, Purpose},
    sampler::Permutation,
};

/// The part of one chunk that lies in this rank's span.
struct Share {
    chunk: u64,
    /// The chunk's first sample that belongs to this rank.
    offset: u64,
    /// Where its samples stand in the span, before mixing.
    places: Range<u64>,
}

enum Held {
    Loading,
    Loaded(Chunk),
    Failed(Error),
}

/// The chunks are laid end to end, shuffled or not, and cut into one span for each rank. Spans differ by at most one
/// sample, and a short one borrows the sample after it as padding. Each `window` places of a span are permuted.
///
/// A *row* counts the samples that this rank delivers, and a *place* counts them before mixing.
pub(crate) struct Windows {
    chunks: Arc<Chunks>,
    /// `None` leaves the samples in their order.
    mixing: Option<Key>,
    /// The places before the padding.
    real: u64,
    shares: Vec<Share>,
    /// The shares that are in memory or on their way are consecutive, from this one on.
    first: usize,
    held: VecDeque<Held>,
    loaded_bytes: u64,
    /// The samples of the chunks that are on their way.
    loading: u64,
    loading_chunks: u64,
}

impl Windows {
    pub fn new(chunks: &Arc<Chunks>, options: &FullDataLoaderOptions, seed: u64, epoch: u64) -> Result<Self> {
        let FullDataLoaderOptions { rank, world_size, shuffle, .. } = *options;
        let [shuffle, mixes] = chunks.pacing.shuffles.unwrap_or([shuffle; 2]);
        let (total, chunk_count) = (chunks.len(), chunks.chunk_count());
        let (share, extra) = (total / world_size, total % world_size);
        let (mut to_skip, rows) = (rank * share + rank.min(extra), total.div_ceil(world_size));
        let order = Permutation::new(chunk_count, Key::new(Purpose::Order, seed, epoch));
        let (mut shares, mut place) = (try_vec(chunk_count as usize / world_size as usize + 2)?, 0);
        for at in (0..chunk_count).cycle() {
            if place == rows {
                break;
            }
            let chunk = if shuffle { order.get(at) } else { at };
            let offset = to_skip.min(chunks.count(chunk));
            let end = rows.min(place + chunks.count(chunk) - offset);
            if end > place {
                shares.push(Share { chunk, offset, places: place..end });
            }
            (to_skip, place) = (to_skip - offset, end);
        }
        Ok(Self {
            chunks: chunks.clone(),
            mixing: mixes.then(|| Key::new(Purpose::Window, seed, epoch).with(rank)),
            real: share + u64::from(rank < extra),
            shares,
            first: 0,
            held: VecDeque::new(),
            loaded_bytes: 0,
            loading: 0,
            loading_chunks: 0,
        })
    }

    /// The number of rows, and of places.
    pub fn len(&self) -> u64 {
        self.shares.last().map_or(0, |share| share.places.end)
    }

    pub fn pacing(&self) -> Pacing {
        self.chunks.pacing
    }

    fn window(&self) -> u64 {
        self.chunks.window
    }

    /// The places that `row` may come from.
    fn window_of(&self, row: u64) -> Range<u64> {
        if self.mixing.is_none() || row >= self.real {
            return row..row + 1;
        }
        let start = row - row % self.window();
        start..self.real.min(start + self.window())
    }

    /// The places that `rows` may come from.
    pub fn places(&self, rows: Range<u64>) -> Range<u64> {
        self.window_of(rows.start).start..self.window_of(rows.end - 1).end
    }

    fn share_at(&self, place: u64) -> usize {
        self.shares.partition_point(|share| share.places.end <= place)
    }

    fn shares_over(&self, places: &Range<u64>) -> Range<usize> {
        self.share_at(places.start)..self.share_at(places.end - 1) + 1
    }

    fn count(&self, share: usize) -> u64 {
        self.chunks.count(self.shares[share].chunk)
    }

    /// The samples that are in memory when `rows` are cut: the chunks of their last window, and the rows before it.
    pub fn samples_held_for(&self, rows: &Range<u64>) -> u64 {
        let last = self.window_of(rows.end - 1);
        last.start.saturating_sub(rows.start) + self.shares_over(&last).map(|share| self.count(share)).sum::<u64>()
    }

    /// The bytes in memory, and `sample_bytes` for each sample that is on its way.
    pub fn bytes(&self, sample_bytes: u64) -> u64 {
        let working = self.loading_chunks.saturating_mul(self.chunks.pacing.loading_bytes);
        self.loaded_bytes.saturating_add(self.loading.saturating_mul(sample_bytes)).saturating_add(working)
    }

    pub fn loading_chunks(&self) -> u64 {
        self.loading_chunks
    }

    /// The first chunk that is still on its way.
    pub fn awaited_chunk(&self) -> Option<(&'static str, u64)> {
        let at = self.held.iter().position(|held| matches!(held, Held::Loading))?;
        Some((self.chunks.pacing.noun, self.shares[self.first + at].chunk))
    }

    /// Lets go of the chunks that end before `place`.
    pub(super) fn retire(&mut self, place: u64, ring: &mut Ring) {
        let keep = self.share_at(place);
        while self.first < keep {
            let Some(held) = self.held.pop_front() else { break };
            match &held {
                Held::Loading => {
                    (self.loading, self.loading_chunks) =
                        (self.loading - self.count(self.first), self.loading_chunks - 1)
                }
                Held::Loaded(chunk) => self.loaded_bytes -= chunk.bytes,
                Held::Failed(_) => {}
            }
            ring.discard(held);
            self.first += 1;
        }
        self.first = self.first.max(keep);
    }

    /// The next chunk that has not been asked for: its first place and its count.
    pub fn upcoming(&self) -> Option<(u64, u64)> {
        let share = self.first + self.held.len();
        self.shares.get(share).map(|Share { places, .. }| (places.start, self.count(share)))
    }

    /// Marks the [`upcoming`](Self::upcoming) chunk as on its way, and gives its share and its number.
    pub fn ask(&mut self) -> (usize, u64) {
        let share = self.first + self.held.len();
        self.held.push_back(Held::Loading);
        self.loading += self.count(share);
        self.loading_chunks += 1;
        (share, self.shares[share].chunk)
    }

    /// Stores a chunk, and gives the mean bytes of its samples.
    pub(super) fn receive(&mut self, share: usize, chunk: Result<Chunk>, ring: &mut Ring) -> Option<u64> {
        let Some(at) = share.checked_sub(self.first) else {
            ring.discard(chunk);
            return None;
        };
        let (stated, number) = (self.count(share), self.shares[share].chunk);
        self.loading -= stated;
        self.loading_chunks -= 1;
        let error = match chunk {
            Ok(chunk) if chunk.samples.len() as u64 == stated => {
                let bytes = chunk.bytes;
                self.loaded_bytes += bytes;
                self.held[at] = Held::Loaded(chunk);
                return Some(bytes.div_ceil(stated));
            }
            Ok(chunk) => {
                let error = error!(InvalidData, "it gave {} samples, but its count is {stated}", chunk.samples.len());
                ring.discard(chunk);
                error
            }
            Err(error) => error,
        };
        self.held[at] = Held::Failed(error.in_chunk(self.chunks.pacing.noun, number));
        None
    }

    pub fn has(&self, places: &Range<u64>) -> bool {
        let arrived =
            |share: usize| self.held.get(share - self.first).is_some_and(|held| !matches!(held, Held::Loading));
        self.shares_over(places).rev().all(arrived)
    }

    /// Moves the samples of `rows` out. It must [`have`](Self::has) their places.
    pub fn cut(&mut self, rows: Range<u64>) -> Input {
        let mut places: Vec<u64> = rows.collect();
        if let Some(key) = self.mixing {
            for run in places.chunk_by_mut(|a, b| *b < self.window_of(*a).end) {
                let window = self.window_of(run[0]);
                run.iter_mut().for_each(|row| *row -= window.start);
                Permutation::new(window.end - window.start, key.with(window.start)).apply(run);
                run.iter_mut().for_each(|place| *place += window.start);
            }
        }
        let take = |place: u64| {
            let at = self.share_at(place);
            let share = &self.shares[at];
            let within = share.offset + place - share.places.start;
            let sample = match &mut self.held[at - self.first] {
                Held::Loaded(chunk) => chunk.samples[within as usize].take().map(|sample| {
                    let bytes = chunk.bytes.min(sample.bytes() as u64);
                    (chunk.bytes, self.loaded_bytes) = (chunk.bytes - bytes, self.loaded_bytes - bytes);
                    Ok(sample)
                }),
                Held::Failed(error) => Some(Err(error.clone())),
                Held::Loading => None,
            };
            let missing = || Err(error!(Crashed, "a sample is missing from its window"));
            (self.chunks.starts[share.chunk as usize] + within, sample.unwrap_or_else(missing))
        };
        let (indices, samples) = places.into_iter().map(take).unzip();
        Input::Samples { indices, samples }
    }
}
