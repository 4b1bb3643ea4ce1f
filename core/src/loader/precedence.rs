//! When a loader that only prefetches may have a thread that it shares with one that is awaited.

/// An awaited loader runs out of tasks for a moment whenever its consumer takes a batch. A task cannot be interrupted,
/// so another loader's that began in such a gap would hold up the next batch for its whole length.
const GRACE_NS: u64 = 2_000_000;
/// The longest that prefetching goes without a task.
const PATIENCE_NS: u64 = 100_000_000;

/// One thread's choice between [awaited](super::Loader::is_awaited) loaders and the others. It is told that thread's time.
#[derive(Default)]
pub struct Precedence {
    reserved_until_ns: u64,
    passed_over_since_ns: Option<u64>,
}

impl Precedence {
    /// Says that this thread has just worked for an awaited loader.
    pub fn saw_awaited_work(&mut self, now_ns: u64) {
        self.reserved_until_ns = now_ns.saturating_add(GRACE_NS);
    }

    /// How long any other loader must wait before it asks again. With 0, it may begin one task.
    pub fn delay_ns(&mut self, now_ns: u64) -> u64 {
        let since_ns = *self.passed_over_since_ns.get_or_insert(now_ns);
        let delay_ns = self.reserved_until_ns.min(since_ns.saturating_add(PATIENCE_NS)).saturating_sub(now_ns);
        self.passed_over_since_ns.take_if(|_| delay_ns == 0);
        delay_ns
    }
}
