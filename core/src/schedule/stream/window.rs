//! Records that are mixed together, on their way through the previews and into batches.

use alloc::{collections::BTreeSet, sync::Arc, vec::Vec};
use core::mem;

use super::{
    deal::{Cut, Deal},
    place::{Cursor, Layout},
};
use crate::{
    Error, Result,
    dataset::Finding,
    schedule::{Drawn, Stored},
};

/// A record in a window.
pub(super) struct Held {
    /// Within its source.
    pub index: u64,
    pub bytes: u64,
    pub stored: Stored,
    pub cut: Cut,
    /// What packing or bucketing needs of it, once that is known.
    pub finding: Option<Finding>,
}

impl Held {
    /// It is 0 for anything but a document.
    pub fn token_count(&self) -> usize {
        if let Some(Finding::Document(document)) = &self.finding { document.len() } else { 0 }
    }
}

/// What stands at one place of a window.
pub(super) enum Item {
    Record(Held),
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
    /// These three are as in a [`Cursor`].
    pub taken: usize,
    pub offset: u64,
    pub early: Vec<u32>,
    /// How many of its source's filters it has passed.
    pub filters_passed: usize,
    /// The records before this have been given to the next preview, and so many of those tasks are still out.
    pub previewed: usize,
    pub previews_out: usize,
    /// The sizes and places of the records that may go before their turn. All before `admitted` have been considered.
    pub pool: BTreeSet<(u64, u32)>,
    pub admitted: usize,
    /// Those of the documents from `taken` up to there.
    admitted_tokens: usize,
}

impl Window {
    /// What `cursor` says has been delivered already is left out.
    pub fn new(cursor: Cursor, items: Vec<Item>, (pass, deal): (u64, &Deal), is_packed: bool) -> Self {
        let Cursor { layout, taken, offset, early } = cursor;
        let (order, taken) = (deal.window_order(pass, layout.number, items.len()), taken as usize);
        let mut window = Self {
            layout,
            pass,
            bytes: items.iter().map(|item| if let Item::Record(held) = item { held.bytes } else { 0 }).sum(),
            items,
            order,
            taken,
            offset,
            early: early.clone(),
            filters_passed: 0,
            previewed: taken,
            previews_out: 0,
            pool: BTreeSet::new(),
            admitted: taken,
            admitted_tokens: 0,
        };
        for at in early.into_iter().map(|at| at as usize) {
            match window.held(at) {
                Some(held) if is_packed => held.cut.lacks_tail = true,
                _ => drop(window.remove(at)),
            }
        }
        window
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    pub fn cursor(&self) -> Cursor {
        Cursor { layout: self.layout.clone(), taken: self.taken as u64, offset: self.offset, early: self.early.clone() }
    }

    fn item(&mut self, at: usize) -> Option<&mut Item> {
        self.items.get_mut(*self.order.get(at)? as usize)
    }

    pub fn held(&mut self, at: usize) -> Option<&mut Held> {
        if let Item::Record(held) = self.item(at)? { Some(held) } else { None }
    }

    fn remove(&mut self, at: usize) -> Option<Item> {
        let item = mem::replace(self.item(at)?, Item::Gone);
        self.bytes -= if let Item::Record(held) = &item { held.bytes } else { 0 };
        Some(item)
    }

    /// Moves on to its next record, and says whether there is one. Reports that lie on the way go to `damage`.
    pub fn settle(&mut self, damage: &mut Vec<Error>) -> bool {
        while !matches!(self.item(self.taken), None | Some(Item::Record(_))) {
            if let Some(Item::Damage(error)) = self.remove(self.taken) {
                damage.push(error);
            }
            self.move_on();
        }
        self.taken < self.order.len()
    }

    fn move_on(&mut self) {
        if self.early.first() == Some(&(self.taken as u32)) {
            self.early.remove(0);
        }
        (self.taken, self.offset) = (self.taken + 1, 0);
    }

    /// The record that it has [settled](Self::settle) on.
    pub fn take(&mut self) -> Option<Held> {
        let Item::Record(held) = self.remove(self.taken)? else { return None };
        self.admitted_tokens -= held.token_count();
        self.move_on();
        Some(held)
    }

    /// Notes that the record `at`, or its tail, goes before its turn.
    pub fn mark_early(&mut self, at: u32) {
        self.early.insert(self.early.partition_point(|&other| other < at), at);
    }

    /// The record `at`, before its turn.
    pub fn take_early(&mut self, at: u32) -> Option<Held> {
        let Item::Record(held) = self.remove(at as usize)? else { return None };
        self.mark_early(at);
        Some(held)
    }

    /// Adds to its pool the records at the next `places` places, at any size that `size_of` gives. It stops short once
    /// those have `tokens` tokens. It says whether it is through, or must wait for a preview.
    pub fn admit(&mut self, (places, tokens): (usize, usize), size_of: impl Fn(&Held) -> Option<u64>) -> bool {
        self.admitted = self.admitted.max(self.taken);
        while self.admitted < self.order.len().min(self.taken + places) && self.admitted_tokens < tokens {
            let at = self.admitted;
            if let Some(held) = self.held(at) {
                let Some((size, count)) = held.finding.as_ref().map(|_| (size_of(held), held.token_count())) else {
                    return false;
                };
                self.pool.extend(size.map(|size| (size, at as u32)));
                self.admitted_tokens += count;
            }
            self.admitted += 1;
        }
        true
    }

    /// Up to `most` records for the next preview, and the place from which they count. `draw` makes a row of each.
    pub fn next_preview(&mut self, most: usize, draw: impl Fn(u64, Stored) -> Drawn) -> Option<(usize, Vec<Drawn>)> {
        let (first, mut rows) = (self.previewed, Vec::new());
        while let Some(item) = self.item(self.previewed).filter(|_| rows.len() < most) {
            if let Item::Record(held) = item {
                rows.push(draw(held.index, held.stored.clone()));
            }
            self.previewed += 1;
        }
        self.previews_out += usize::from(!rows.is_empty());
        (!rows.is_empty()).then_some((first, rows))
    }

    /// Goes on to the next preview if every record has been through this filter, and says whether it has.
    pub fn end_filter(&mut self) -> bool {
        let is_through = self.previewed == self.order.len() && self.previews_out == 0;
        if is_through {
            (self.filters_passed, self.previewed) = (self.filters_passed + 1, self.taken);
        }
        is_through
    }

    /// Takes in the `findings` of a [preview](Self::next_preview), and gives back what is no longer needed. A record that has
    /// failed stays, so that its batch reports the error.
    pub fn receive(&mut self, first: usize, findings: Vec<Result<Finding>>, is_filter: bool) -> Vec<Stored> {
        let (mut at, mut spent) = (first, Vec::new());
        self.previews_out -= 1;
        for finding in findings {
            while self.item(at).is_some_and(|item| !matches!(item, Item::Record(_))) {
                at += 1;
            }
            let Some(held) = self.held(at) else { break };
            match finding {
                Ok(Finding::Kept(true)) => {}
                Ok(Finding::Kept(false)) => {
                    spent.push(mem::replace(&mut held.stored, Stored::Indexed));
                    self.remove(at);
                }
                Ok(finding) => {
                    if let Finding::Document(_) = finding {
                        spent.push(mem::replace(&mut held.stored, Stored::Indexed));
                    }
                    held.finding = Some(finding);
                }
                Err(error) => {
                    spent.push(mem::replace(&mut held.stored, Stored::Failed(error)));
                    held.finding = (!is_filter).then_some(Finding::Kept(true));
                }
            }
            at += 1;
        }
        spent
    }
}
