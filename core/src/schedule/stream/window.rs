//! Records that are mixed together, on their way through the filters and into batches.

use alloc::{sync::Arc, vec::Vec};
use core::mem;

use super::{
    deal::Deal,
    place::{Cursor, Layout},
};
use crate::{
    Error, Result,
    schedule::{Drawn, Stored},
};

/// What stands at one place of a window.
pub(super) enum Item {
    /// `index` is within its source.
    Record { index: u64, bytes: u64, stored: Stored },
    /// The report of a damaged shard. It goes with a batch, and is no row of it.
    Damage(Error),
    /// A record that was filtered out, or has gone into a batch.
    Gone,
}

pub(super) struct Window {
    pub layout: Arc<Layout>,
    pub pass: u64,
    /// Of the records that it still holds.
    pub bytes: u64,
    /// As the layout has them.
    items: Vec<Item>,
    /// The places of those, in the order of their delivery. Other members count along this order.
    order: Vec<u64>,
    taken: usize,
    /// How many of its source's filters it has passed.
    pub filters_passed: usize,
    /// The records before this have been given to the next filter, and so many of those tasks are still out.
    tested: usize,
    pub tests_out: usize,
}

impl Window {
    /// The first `taken` places have been delivered already.
    pub fn new(layout: Arc<Layout>, items: Vec<Item>, taken: u64, (pass, deal): (u64, &Deal)) -> Self {
        let (order, taken) = (deal.window_order(pass, layout.number, items.len()), taken as usize);
        let bytes = items.iter().map(|item| if let Item::Record { bytes, .. } = item { *bytes } else { 0 }).sum();
        Self { layout, pass, bytes, items, order, taken, filters_passed: 0, tested: taken, tests_out: 0 }
    }

    pub fn cursor(&self) -> Cursor {
        Cursor { layout: self.layout.clone(), taken: self.taken as u64 }
    }

    fn item(&mut self, at: usize) -> Option<&mut Item> {
        self.items.get_mut(*self.order.get(at)? as usize)
    }

    fn remove(&mut self, at: usize) -> Option<Item> {
        let item = mem::replace(self.item(at)?, Item::Gone);
        self.bytes -= if let Item::Record { bytes, .. } = item { bytes } else { 0 };
        Some(item)
    }

    /// Moves on to its next record, and says whether there is one. Reports that lie on the way go to `damage`.
    pub fn settle(&mut self, damage: &mut Vec<Error>) -> bool {
        while !matches!(self.item(self.taken), None | Some(Item::Record { .. })) {
            if let Some(Item::Damage(error)) = self.remove(self.taken) {
                damage.push(error);
            }
            self.taken += 1;
        }
        self.taken < self.order.len()
    }

    /// The record that it has [settled](Self::settle) on, and its index.
    pub fn take(&mut self) -> Option<(u64, Stored)> {
        let Item::Record { index, stored, .. } = self.remove(self.taken)? else { return None };
        self.taken += 1;
        Some((index, stored))
    }

    /// Up to `most` records for the next filter, and the place from which they count. `draw` makes a row of each.
    pub fn next_test(&mut self, most: usize, draw: impl Fn(u64, Stored) -> Drawn) -> Option<(usize, Vec<Drawn>)> {
        let (first, mut rows) = (self.tested, Vec::new());
        while let Some(item) = self.item(self.tested).filter(|_| rows.len() < most) {
            if let Item::Record { index, stored, .. } = item {
                rows.push(draw(*index, stored.clone()));
            }
            self.tested += 1;
        }
        self.tests_out += usize::from(!rows.is_empty());
        (!rows.is_empty()).then_some((first, rows))
    }

    /// Goes on to the next filter if every record has been through this one, and says whether it has.
    pub fn end_filter(&mut self) -> bool {
        let is_through = self.tested == self.order.len() && self.tests_out == 0;
        if is_through {
            (self.filters_passed, self.tested) = (self.filters_passed + 1, self.taken);
        }
        is_through
    }

    /// Takes in whether each record of a [test](Self::next_test) is kept, and gives back those that are not. One that could
    /// not be tested stays, so that its batch reports the error.
    pub fn keep(&mut self, first: usize, verdicts: Vec<Result<bool>>) -> Vec<Item> {
        let (mut at, mut dropped) = (first, Vec::new());
        self.tests_out -= 1;
        for verdict in verdicts {
            while self.item(at).is_some_and(|item| !matches!(item, Item::Record { .. })) {
                at += 1;
            }
            match (verdict, self.item(at)) {
                (Ok(false), _) => dropped.extend(self.remove(at)),
                (Err(error), Some(Item::Record { index, stored, .. })) => {
                    let stored = mem::replace(stored, Stored::Failed(error));
                    dropped.push(Item::Record { index: *index, bytes: 0, stored });
                }
                _ => {}
            }
            at += 1;
        }
        dropped
    }
}
