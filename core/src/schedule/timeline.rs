//! How the consumer and the workers have spent the last few seconds.

use alloc::collections::VecDeque;

/// The totals are noted this often, and so many notes are kept. Together they make the five seconds that are described.
const MARK_NS: u64 = 250_000_000;
const MARKS: u64 = 20;

/// Running totals at one moment, or the differences between two such moments.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub ns: u64,
    pub samples: u64,
    pub waited_ns: u64,
    /// Summed over the workers.
    pub busy_ns: u64,
}

impl Totals {
    fn since(self, earlier: Self) -> Self {
        Self {
            ns: self.ns - earlier.ns,
            samples: self.samples - earlier.samples,
            waited_ns: self.waited_ns - earlier.waited_ns,
            busy_ns: self.busy_ns - earlier.busy_ns,
        }
    }
}

/// What goes on between two events.
#[derive(Clone, Copy)]
pub(super) struct Activity {
    pub is_waiting: bool,
    pub busy_workers: usize,
}

#[derive(Clone)]
pub(super) struct Timeline {
    present: Totals,
    /// Oldest first, and never empty.
    marks: VecDeque<Totals>,
    /// At the last delivery but one, and at the last.
    deliveries: [Totals; 2],
}

impl Timeline {
    pub fn starting_at(ns: u64) -> Self {
        let present = Totals { ns, ..Totals::default() };
        Self { present, marks: [present].into(), deliveries: [present; 2] }
    }

    /// Counts the time since the last event as `activity`. Threads read the clock before they get the lock, so an event
    /// may seem a little older than the last, and then adds nothing.
    pub fn advance(&mut self, now_ns: u64, activity: Activity) {
        let before = self.present;
        let at = |ns: u64| Totals {
            ns,
            samples: before.samples,
            waited_ns: before.waited_ns + u64::from(activity.is_waiting) * (ns - before.ns),
            busy_ns: before.busy_ns.saturating_add((ns - before.ns).saturating_mul(activity.busy_workers as u64)),
        };
        let now_ns = now_ns.max(before.ns);
        let last = now_ns / MARK_NS;
        for mark in (before.ns / MARK_NS + 1).max(last.saturating_sub(MARKS))..=last {
            if self.marks.len() as u64 > MARKS {
                self.marks.pop_front();
            }
            self.marks.push_back(at(mark * MARK_NS));
        }
        self.present = at(now_ns);
    }

    pub fn deliver(&mut self, samples: u64) {
        self.present.samples += samples;
        self.deliveries = [self.deliveries[1], self.present];
    }

    /// The last five seconds. Where one step of the consumer takes longer than that, they would show only a part of it,
    /// so it is the last whole step, for as long as the present one is like that.
    pub fn recent(&self) -> Totals {
        let (step, window) = (self.deliveries[1].since(self.deliveries[0]), self.present.since(self.marks[0]));
        let begun = self.present.since(self.deliveries[1]);
        let is_within = |part: fn(Totals) -> u64| part(begun) / 2 < part(step) + 2 * MARK_NS;
        let is_step_usual = self.deliveries[0].samples > 0
            && is_within(|totals| totals.waited_ns)
            && is_within(|totals| totals.ns - totals.waited_ns);
        if step.ns > window.ns && is_step_usual { step } else { window }
    }
}
