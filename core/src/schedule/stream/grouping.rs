//! Which records go together: the documents of a packed row, and the samples of a bucketed batch.
//!
//! A group begins with the record whose turn it is, and is filled from those at the next few places. So it follows from
//! the records that are left, and a checkpoint needs to know only which those are.

use alloc::vec::Vec;
use core::ops::Range;

use super::window::{Held, Window};
use crate::{
    Error,
    dataset::{Finding, PackOptions, Piece, Strategy},
    schedule::Stored,
    tensor::Shape,
};

/// `bestFit` chooses among so many places, or among as many as have so many tokens. These decide orders, and so may not change.
const FITTED_PLACES: usize = 2048;
const FITTED_TOKENS: usize = 1 << 22;
/// A bucket chooses among so many places for each of a batch's rows, and at least among so many.
const PLACES_PER_ROW: usize = 64;
const LEAST_BUCKETED_PLACES: usize = 512;

/// The packed row that is being filled.
#[derive(Default)]
pub(super) struct PackedRow {
    pub pieces: Vec<Piece>,
    pub filled: usize,
    /// That of its last piece.
    pub pass: u64,
}

impl PackedRow {
    fn push(&mut self, held: &Held, range: Range<usize>) {
        if let (Some(Finding::Document(document)), false) = (&held.finding, range.is_empty()) {
            self.filled += range.len();
            self.pieces.push(Piece { document: document.clone(), range });
        }
    }
}

impl Held {
    /// Those of its tokens that have yet to be delivered, and those of them that are its tail in rows of `length`.
    fn tokens_left(&self, length: usize) -> [Range<usize>; 2] {
        let len = self.token_count();
        let tail_start = len.saturating_sub(1) / length * length;
        let end = if self.cut.lacks_tail { tail_start } else { len };
        [self.cut.from.min(end as u64) as usize..end, tail_start..end]
    }

    /// A record that has failed has none, and goes with the shortest.
    fn shape(&self) -> &[usize] {
        if let Some(Finding::Shape(shape)) = &self.finding { shape } else { &[] }
    }
}

fn elements(shape: &[usize]) -> u64 {
    shape.iter().fold(1, |count, &axis| count.saturating_mul(axis as u64))
}

impl Window {
    /// Adds to `row` what it can of the document that it has settled on, and with `bestFit` the tails that suit that best.
    /// It says whether the row is complete, or gives nothing if it must wait for a preview.
    pub fn pack(&mut self, options: &PackOptions, row: &mut PackedRow, damage: &mut Vec<Error>) -> Option<bool> {
        let (length, fits_best) = (options.length, options.strategy == Strategy::BestFit);
        let tail_size =
            |held: &Held| Some(held.tokens_left(length)[1].len() as u64).filter(|&size| fits_best && size > 0);
        self.admit((if fits_best { FITTED_PLACES } else { 1 }, FITTED_TOKENS), tail_size).then_some(())?;
        let (at, offset) = (self.taken, self.offset);
        let held = self.held(at)?;
        held.cut.from = held.cut.from.max(offset);
        let [left, tail] = held.tokens_left(length);
        let end = left.end.min(left.start + length - row.filled);
        row.push(held, left.start..end);
        if end < left.end {
            self.offset = end as u64;
            return Some(true);
        }
        self.pool.remove(&(tail.len() as u64, at as u32));
        if let Held { index, stored: Stored::Failed(error), .. } = self.take()? {
            damage.push(error.at_sample(index));
        }
        while row.filled > 0
            && let Some(&(size, _)) = self.pool.range(..((length - row.filled) as u64 + 1, 0)).next_back()
        {
            let &(_, at) = self.pool.range((size, 0)..).next()?;
            self.pool.remove(&(size, at));
            self.mark_early(at);
            let held = self.held(at as usize)?;
            let [_, tail] = held.tokens_left(length);
            row.push(held, tail);
            held.cut.lacks_tail = true;
        }
        Some(row.filled == length || (fits_best && row.filled > 0))
    }

    /// The record that it has settled on, and those nearest to it in size, up to `most_rows` and to `most_elements` once they
    /// are padded. It gives nothing if it must wait for a preview.
    pub fn bucket(&mut self, most_rows: usize, most_elements: u64) -> Option<Vec<Held>> {
        let places = most_rows.saturating_mul(PLACES_PER_ROW).clamp(LEAST_BUCKETED_PLACES, 1 << 24);
        self.admit((places, usize::MAX), |held| Some(elements(held.shape()))).then_some(())?;
        let at = self.taken as u32;
        let mut rows = Vec::from([self.take()?]);
        let (mut padded, first): (Shape, _) =
            (rows[0].shape().iter().copied().collect(), (elements(rows[0].shape()), at));
        self.pool.remove(&first);
        let (mut takes_smaller, mut takes_larger) = (true, true);
        while rows.len() < most_rows {
            let smaller = self.pool.range(..first).next_back().filter(|_| takes_smaller);
            let larger = self.pool.range(first..).next().filter(|_| takes_larger);
            let Some(&nearest) = smaller.into_iter().chain(larger).min_by_key(|(size, _)| size.abs_diff(first.0))
            else {
                break;
            };
            let shape = self.held(nearest.1 as usize)?.shape();
            let longer = |axis: usize| padded.get(axis).max(shape.get(axis)).copied();
            let joined: Shape = (0..).map_while(longer).collect();
            if elements(&joined).saturating_mul(rows.len() as u64 + 1) > most_elements {
                *(if nearest < first { &mut takes_smaller } else { &mut takes_larger }) = false;
                continue;
            }
            padded = joined;
            self.pool.remove(&nearest);
            rows.extend(self.take_early(nearest.1));
        }
        Some(rows)
    }
}
