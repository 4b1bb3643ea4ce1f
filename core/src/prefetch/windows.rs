//! One rank's epoch of chunked data: which units it loads, and how their samples are mixed.

use alloc::{collections::VecDeque, sync::Arc, vec::Vec};
use core::ops::Range;

use super::{Unit, ring::Ring, task::Input};
use crate::{
    Error, Result,
    dataset::{Chunks, Pacing},
    error,
    error::try_vec,
    options::FullDataLoaderOptions,
    random::{Key, Purpose},
    sampler::Permutation,
};

/// The part of one unit that lies in this rank's span.
struct Piece {
    unit: u64,
    /// The unit's first sample that belongs to this rank.
    offset: u64,
    /// Where its samples stand in the span, before mixing.
    places: Range<u64>,
}

enum Held {
    Loading,
    Loaded(Unit),
    Failed(Error),
}

/// The units are laid end to end, shuffled or not, and cut into one span for each rank. Spans differ by at most one
/// sample, and a short one borrows the sample after it as padding. Each `window` places of a span are permuted.
///
/// A *row* counts the samples that this rank delivers, and a *place* counts them before mixing.
pub(crate) struct Windows {
    chunks: Arc<Chunks>,
    /// `None` leaves the samples in their order.
    mixing: Option<Key>,
    /// The places before the padding.
    real: u64,
    pieces: Vec<Piece>,
    /// The pieces that are in memory or on their way are consecutive, from this one on.
    first: usize,
    held: VecDeque<Held>,
    loaded_bytes: u64,
    /// The samples of the units that are on their way.
    loading: u64,
    loading_units: u64,
}

impl Windows {
    pub fn new(chunks: &Arc<Chunks>, options: &FullDataLoaderOptions, seed: u64, epoch: u64) -> Result<Self> {
        let FullDataLoaderOptions { rank, world_size, shuffle, .. } = *options;
        let [shuffle, mixes] = chunks.pacing.shuffles.unwrap_or([shuffle; 2]);
        let (total, units) = (chunks.len(), chunks.units());
        let (share, extra) = (total / world_size, total % world_size);
        let (mut to_skip, rows) = (rank * share + rank.min(extra), total.div_ceil(world_size));
        let order = Permutation::new(units, Key::new(Purpose::Order, seed, epoch));
        let (mut pieces, mut place) = (try_vec(units as usize / world_size as usize + 2)?, 0);
        for at in (0..units).cycle() {
            if place == rows {
                break;
            }
            let unit = if shuffle { order.get(at) } else { at };
            let offset = to_skip.min(chunks.count(unit));
            let end = rows.min(place + chunks.count(unit) - offset);
            if end > place {
                pieces.push(Piece { unit, offset, places: place..end });
            }
            (to_skip, place) = (to_skip - offset, end);
        }
        Ok(Self {
            chunks: chunks.clone(),
            mixing: mixes.then(|| Key::new(Purpose::Window, seed, epoch).with(rank)),
            real: share + u64::from(rank < extra),
            pieces,
            first: 0,
            held: VecDeque::new(),
            loaded_bytes: 0,
            loading: 0,
            loading_units: 0,
        })
    }

    /// The number of rows, and of places.
    pub fn len(&self) -> u64 {
        self.pieces.last().map_or(0, |piece| piece.places.end)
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

    fn piece_at(&self, place: u64) -> usize {
        self.pieces.partition_point(|piece| piece.places.end <= place)
    }

    fn pieces_over(&self, places: &Range<u64>) -> Range<usize> {
        self.piece_at(places.start)..self.piece_at(places.end - 1) + 1
    }

    fn count(&self, piece: usize) -> u64 {
        self.chunks.count(self.pieces[piece].unit)
    }

    /// The samples that are in memory when `rows` are cut: the units of their last window, and the rows before it.
    pub fn samples_held_for(&self, rows: &Range<u64>) -> u64 {
        let last = self.window_of(rows.end - 1);
        last.start.saturating_sub(rows.start) + self.pieces_over(&last).map(|piece| self.count(piece)).sum::<u64>()
    }

    /// The bytes in memory, and `sample_bytes` for each sample that is on its way.
    pub fn bytes(&self, sample_bytes: u64) -> u64 {
        let working = self.loading_units.saturating_mul(self.chunks.pacing.loading_bytes);
        self.loaded_bytes.saturating_add(self.loading.saturating_mul(sample_bytes)).saturating_add(working)
    }

    pub fn loading_units(&self) -> u64 {
        self.loading_units
    }

    /// The first unit that is still on its way.
    pub fn awaited_unit(&self) -> Option<(&'static str, u64)> {
        let at = self.held.iter().position(|held| matches!(held, Held::Loading))?;
        Some((self.chunks.pacing.noun, self.pieces[self.first + at].unit))
    }

    /// Lets go of the units that end before `place`.
    pub(super) fn retire(&mut self, place: u64, ring: &mut Ring) {
        let keep = self.piece_at(place);
        while self.first < keep {
            let Some(held) = self.held.pop_front() else { break };
            match &held {
                Held::Loading => {
                    (self.loading, self.loading_units) = (self.loading - self.count(self.first), self.loading_units - 1)
                }
                Held::Loaded(unit) => self.loaded_bytes -= unit.bytes,
                Held::Failed(_) => {}
            }
            ring.discard(held);
            self.first += 1;
        }
        self.first = self.first.max(keep);
    }

    /// The next unit that has not been asked for: its first place and its count.
    pub fn upcoming(&self) -> Option<(u64, u64)> {
        let piece = self.first + self.held.len();
        self.pieces.get(piece).map(|Piece { places, .. }| (places.start, self.count(piece)))
    }

    /// Marks the [`upcoming`](Self::upcoming) unit as on its way, and gives its piece and its number.
    pub fn ask(&mut self) -> (usize, u64) {
        let piece = self.first + self.held.len();
        self.held.push_back(Held::Loading);
        self.loading += self.count(piece);
        self.loading_units += 1;
        (piece, self.pieces[piece].unit)
    }

    /// Stores a unit, and gives the mean bytes of its samples.
    pub(super) fn receive(&mut self, piece: usize, unit: Result<Unit>, ring: &mut Ring) -> Option<u64> {
        let Some(at) = piece.checked_sub(self.first) else {
            ring.discard(unit);
            return None;
        };
        let (stated, number) = (self.count(piece), self.pieces[piece].unit);
        self.loading -= stated;
        self.loading_units -= 1;
        let error = match unit {
            Ok(unit) if unit.samples.len() as u64 == stated => {
                let bytes = unit.bytes;
                self.loaded_bytes += bytes;
                self.held[at] = Held::Loaded(unit);
                return Some(bytes.div_ceil(stated));
            }
            Ok(unit) => {
                let error = error!(InvalidData, "it gave {} samples, but its count is {stated}", unit.samples.len());
                ring.discard(unit);
                error
            }
            Err(error) => error,
        };
        self.held[at] = Held::Failed(error.in_unit(self.chunks.pacing.noun, number));
        None
    }

    pub fn has(&self, places: &Range<u64>) -> bool {
        let arrived =
            |piece: usize| self.held.get(piece - self.first).is_some_and(|held| !matches!(held, Held::Loading));
        self.pieces_over(places).rev().all(arrived)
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
            let at = self.piece_at(place);
            let piece = &self.pieces[at];
            let within = piece.offset + place - piece.places.start;
            let sample = match &mut self.held[at - self.first] {
                Held::Loaded(unit) => unit.samples[within as usize].take().map(|sample| {
                    let bytes = unit.bytes.min(sample.bytes() as u64);
                    (unit.bytes, self.loaded_bytes) = (unit.bytes - bytes, self.loaded_bytes - bytes);
                    Ok(sample)
                }),
                Held::Failed(error) => Some(Err(error.clone())),
                Held::Loading => None,
            };
            let missing = || Err(error!(Crashed, "a sample is missing from its window"));
            (self.chunks.starts[piece.unit as usize] + within, sample.unwrap_or_else(missing))
        };
        let (indices, samples) = places.into_iter().map(take).unzip();
        Input::Samples { indices, samples }
    }
}
