//! Hands out the tasks that preview one source's records.

use alloc::vec::Vec;

use super::{deal::Deal, window::Window};
use crate::{
    Result,
    dataset::{Aim, Branch, Finding},
    sampler::Span,
    schedule::{Drawn, Input, Lane, Request, Setup, Stored, Work, ring::Ring, task::TaskKey},
};

/// The records in one task of a filter, with heavy steps before it and without.
const TESTED_AT_ONCE: [usize; 2] = [8, 512];
/// Any other task has records with about so many elements, going by the last.
const ELEMENTS_AT_ONCE: usize = 1 << 15;
/// The records of so many tasks are previewed before they are needed, for each that may be out at once.
const TASKS_AHEAD: usize = 4;

struct Preview {
    /// Its number among all the stream's previews.
    number: usize,
    /// The records in one task.
    rows: usize,
}

pub(super) struct Previews {
    source: usize,
    first_index: u64,
    /// A window goes through each of these whole, before anything is taken from it.
    filters: Vec<Preview>,
    /// That of packing or bucketing, which keeps just ahead of the batches.
    last: Option<Preview>,
}

impl Previews {
    pub fn new(setup: &Setup, source: usize) -> Self {
        let own = setup.dataset().streams().map(|streams| &streams.sources[source]);
        let mut previews =
            Self { source, first_index: own.map_or(0, |own| own.first_index), filters: Vec::new(), last: None };
        for (number, preview) in setup.dataset().previews().iter().enumerate().filter(|(_, own)| own.source == source) {
            let is_heavy = preview.branches.iter().any(Branch::has_heavy_work);
            match preview.aim {
                Aim::Filter(_) => {
                    previews.filters.push(Preview { number, rows: TESTED_AT_ONCE[usize::from(!is_heavy)] })
                }
                Aim::Pack | Aim::Bucket => previews.last = Some(Preview { number, rows: 1 }),
            }
        }
        previews
    }

    /// The number of the preview for packing or bucketing.
    pub fn last(&self) -> Option<usize> {
        self.last.as_ref().map(|preview| preview.number)
    }

    pub fn is_filtered(&self, window: &Window) -> bool {
        window.filters_passed == self.filters.len()
    }

    /// Queues tasks for `window`, of which up to `depth` may be out. It says whether the window needs no more.
    pub fn queue(&self, window: &mut Window, deal: &Deal, depth: usize, ring: &mut Ring) -> bool {
        while let Some(filter) = self.filters.get(window.filters_passed) {
            self.queue_up_to(usize::MAX, filter, window, (deal, depth), ring);
            if !window.end_filter() {
                return self.last.is_none();
            }
        }
        let Some(last) = &self.last else { return true };
        self.queue_up_to(
            window.admitted.max(window.taken) + TASKS_AHEAD * depth * last.rows,
            last,
            window,
            (deal, depth),
            ring,
        );
        window.previewed == window.len()
    }

    fn queue_up_to(
        &self,
        end: usize,
        preview: &Preview,
        window: &mut Window,
        (deal, depth): (&Deal, usize),
        ring: &mut Ring,
    ) {
        let (source, pass) = (self.source, deal.pass_id(window.pass));
        let row =
            |index: u64, stored: Stored| Drawn { source, index, pass, position: self.first_index + index, stored };
        while window.previews_out < depth
            && window.previewed < end
            && let Some((first, rows)) = window.next_preview(preview.rows, row)
        {
            let (span, count) = (Span { rows: rows.len(), ..Span::default() }, rows.len());
            let input = Input::Drawn { rows, damage: Vec::new(), preview: Some(preview.number) };
            let request =
                Request { seed: deal.seed, epoch: deal.epoch.unwrap_or(window.pass), span, input, watch: None };
            let key = TaskKey::Preview { source: deal.source_key(), window: window.layout.number, first, count };
            ring.queue(Lane::Worker, key, Work::Open(request));
        }
    }

    pub fn receive(&mut self, window: &mut Window, first: usize, findings: Vec<Result<Finding>>, ring: &mut Ring) {
        let is_filter = !self.is_filtered(window);
        if let (Some(last), false) = (&mut self.last, is_filter) {
            let elements = |finding: &Finding| match finding {
                Finding::Document(document) => document.len(),
                Finding::Shape(shape) => shape.iter().copied().fold(1, usize::saturating_mul),
                Finding::Kept(_) => 0,
            };
            let total = findings.iter().flatten().map(elements).fold(1, usize::saturating_add);
            last.rows = (ELEMENTS_AT_ONCE * findings.len() / total).clamp(1, TESTED_AT_ONCE[1].min(4 * last.rows));
        }
        ring.discard(window.receive(first, findings, is_filter));
    }
}
