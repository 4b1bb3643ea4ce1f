//! A stream's part of a checkpoint, and sharing out among new ranks what the old ones had left.

use alloc::{collections::BTreeMap, sync::Arc, vec, vec::Vec};

use serde::{Deserialize, Serialize};

use super::{
    Stream,
    deal::{Cut, Deal, Queue, Run},
    place::{Cursor, Layout, Place, Sequel},
};
use crate::{
    Result, ensure, error,
    options::MAX_RANKS,
    random::Key,
    schedule::{checkpoint::damaged, progress::Progress},
};

/// Ranks that lie so many shards apart cannot be of one run.
const MOST_RUNS_LEFT: usize = 1 << 23;

#[derive(Serialize, Deserialize)]
struct State {
    rank: u64,
    world_size: u64,
    is_endless: bool,
    /// `None` at the start.
    place: Option<Place>,
}

/// One rank's checkpoint.
struct Saved {
    state: State,
    progress: Progress,
}

impl Cursor {
    /// The runs of this window that are not through, without the records that have been delivered.
    fn runs_left(&self, deal: &Deal, is_packed: bool) -> Vec<Run> {
        let (layout, mut runs) = (&self.layout, Vec::new());
        let mut is_taken = vec![false; layout.places() as usize];
        let order = deal.window_order(layout.pass(deal).unwrap_or(0), layout.number, is_taken.len());
        order[..self.taken as usize].iter().for_each(|&place| is_taken[place as usize] = true);
        let mut cuts = BTreeMap::<u64, Cut>::new();
        for place in self.early.iter().map(|&at| order[at as usize]) {
            match is_packed {
                true => cuts.entry(place).or_default().lacks_tail = true,
                false => is_taken[place as usize] = true,
            }
        }
        if self.offset > 0 {
            cuts.entry(order[self.taken as usize]).or_default().from = self.offset;
        }
        let (mut is_taken, mut end) = (&is_taken[..], 0);
        for share in &layout.shares {
            let own = is_taken.split_off(..share.places() as usize).unwrap_or_default();
            let first_place = end;
            end += share.places();
            let mut run = match share.sequel {
                Sequel::More(next) if !own.contains(&false) => {
                    runs.push(share.run.from(next));
                    continue;
                }
                _ if !own.contains(&false) => continue,
                // Damage that has not been reported yet is met again.
                Sequel::Damage(_) if own.last() == Some(&false) => share.run.clone(),
                Sequel::More(_) => share.run.clone(),
                Sequel::End | Sequel::Damage(_) => share.bounded(),
            };
            run.delivered.extend(share.numbers().zip(own).filter(|(_, is_taken)| **is_taken).map(|(number, _)| number));
            run.delivered.sort_unstable();
            for (number, place) in share.numbers().zip(first_place..) {
                cuts.get(&place).into_iter().for_each(|cut| run.add_cut(number, *cut));
            }
            runs.push(run);
        }
        runs
    }
}

/// `deal`'s share of what the `old` ranks had left of one source.
///
/// The ranks of an endless stream may have come to different passes. What each had left of any pass that one of them had
/// begun is shared out, so that every pass still has each record once.
fn inherit(old: &[(Deal, &Cursor)], deal: &Deal, is_packed: bool) -> Result<Cursor> {
    let passes_begun = |queue: &Queue| queue.pass + u64::from(queue.dealt > 0);
    let next_pass = old.iter().map(|(_, cursor)| passes_begun(&cursor.layout.queue)).fold(1, u64::max);
    let mut runs = Vec::new();
    for (old_deal, cursor) in old {
        runs.extend(cursor.runs_left(old_deal, is_packed));
        let mut queue = cursor.layout.queue.clone();
        while let Some(run) = queue.pop(old_deal).filter(|run| run.pass < next_pass) {
            ensure!(runs.len() < MOST_RUNS_LEFT, Checkpoint, "the checkpoints are too far apart to be of one run");
            runs.push(run);
        }
    }
    runs.sort_by_key(|run| run.pass);
    let (rank, ranks, mut own) = (deal.rank, deal.world_size, Vec::new());
    for pass in runs.chunk_by(|a, b| a.pass == b.pass) {
        match pass.len() as u64 >= ranks {
            true => own.extend(pass.iter().skip(rank as usize).step_by(ranks as usize).cloned()),
            false => own.extend(pass.iter().zip(rank..).filter_map(|(run, part)| run.part(part % ranks, ranks))),
        }
    }
    let number = old.iter().map(|(_, cursor)| cursor.layout.number + 1).max().unwrap_or(0);
    let queue = Queue { inherited: own.into(), inherited_begun: 0, pass: next_pass, dealt: 0 };
    Ok(Cursor::at_start(Layout { number, shares: Vec::new(), queue }))
}

impl Stream {
    /// `progress`, with its place as the state that a checkpoint holds.
    pub(in crate::schedule) fn to_save(&self, progress: Progress) -> Result<Progress> {
        let (options, place) = (self.setup.options(), progress.place.as_deref().map(Place::trimmed));
        let state = State { rank: options.rank, world_size: options.world_size, is_endless: self.is_endless(), place };
        let bytes = postcard::to_extend(&state, Vec::new()).map_err(|_| damaged())?;
        Ok(Progress { snapshot: Some(Ok(bytes.into())), ..progress })
    }

    fn open(&self, mut progress: Progress) -> Result<Saved> {
        let bytes = progress.snapshot.take().ok_or_else(damaged)??;
        let state: State = postcard::from_bytes(&bytes).map_err(|_| damaged())?;
        if state.rank >= state.world_size
            || state.world_size > MAX_RANKS
            || state.place.as_ref().is_some_and(|place| !place.is_sound(&self.streams.sources))
        {
            return Err(damaged());
        }
        let (has, lacks) = if state.is_endless { ("with", "none") } else { ("without", "one") };
        ensure!(
            state.is_endless == self.is_endless(),
            Checkpoint,
            [epoch_size],
            "the checkpoint was saved {has} an {epoch_size}, but this loader has {lacks}"
        );
        Ok(Saved { state, progress })
    }

    /// Where this rank goes on, given its own checkpoint or those of all ranks, which have `seed`.
    pub(in crate::schedule) fn to_restore(&self, seed: u64, all: Vec<Progress>) -> Result<Progress> {
        let mut all = all.into_iter().map(|progress| self.open(progress)).collect::<Result<Vec<_>>>()?;
        all.sort_by_key(|saved| saved.state.rank);
        let (options, saved_ranks) = (self.setup.options(), all[0].state.world_size);
        let is_own = |Saved { state, .. }: &Saved| (state.rank, state.world_size) == (options.rank, options.world_size);
        let resumed = match &all[..] {
            // That one rank has ended an epoch says nothing of the others, so only the very start is the same for all.
            [only] if is_own(only) || (only.state.place.is_none() && only.progress.epoch == 0) => only.resumed(),
            [only] if saved_ranks > 1 => {
                return Err(error!(
                    Checkpoint,
                    "this checkpoint is that of rank {} among {saved_ranks}, but the loader is rank {} among {}: each \
                     rank of a stream needs its own checkpoint, or else the list of all ranks' checkpoints",
                    only.state.rank,
                    options.rank,
                    options.world_size
                ));
            }
            _ => {
                check_all_ranks(&all)?;
                let epoch = all.iter().map(|saved| saved.progress.epoch).min().unwrap_or(0);
                match all.iter().find(|saved| is_own(saved)) {
                    Some(own) if self.is_endless() || own.progress.epoch == epoch => own.resumed(),
                    // A rank that had ended has nothing left of the epoch that the others go on with.
                    Some(_) => self.shared_out(seed, epoch, &all, false)?,
                    None => self.shared_out(seed, epoch, &all, true)?,
                }
            }
        };
        // The batches of an endless stream are counted anew, since their size may have changed.
        let batches = if self.is_endless() { resumed.next.div_ceil(self.step()) } else { resumed.batches };
        Ok(Progress { batches, ..resumed })
    }

    /// This rank's place in `epoch`. It `inherits` its share of what `all` the ranks had left, or else has nothing left.
    fn shared_out(&self, seed: u64, epoch: u64, all: &[Saved], inherits: bool) -> Result<Progress> {
        if all.iter().all(|saved| saved.state.place.is_none() && saved.progress.epoch == epoch) {
            return Ok(Progress { epoch, ..Progress::default() });
        }
        let (start, mut cursors) = (Place::start(self.streams.sources.len()), Vec::new());
        let unfinished = || all.iter().filter(|saved| self.is_endless() || saved.progress.epoch == epoch);
        let places = || unfinished().map(|Saved { state, .. }| (state, state.place.as_ref().unwrap_or(&start)));
        for source in 0..start.cursors.len() {
            let deal = self.deal(seed, epoch, source);
            let old_deal = |&State { rank, world_size, .. }: &State| Deal { rank, world_size, ..deal };
            let old: Vec<_> =
                places().filter(|_| inherits).map(|(state, place)| (old_deal(state), &place.cursors[source])).collect();
            cursors.push(inherit(&old, &deal, self.streams.sources[source].packing.is_some())?);
        }
        let lineage = match inherits {
            true => {
                let words = places().flat_map(|(state, place)| [state.rank, place.lineage, place.draws]);
                Key::EMPTY.with(all.len() as u64).with_all(words).bits()
            }
            false => places().map(|(_, place)| place.lineage).max().unwrap_or(0),
        };
        let draws = places().map(|(_, place)| place.draws).max().unwrap_or(0);
        let progresses = || all.iter().map(|saved| &saved.progress).filter(|progress| progress.epoch == epoch);
        let next = progresses().map(|progress| progress.next).min().unwrap_or(0);
        Ok(Progress {
            epoch,
            // Only an endless stream can stand at an epoch's start anywhere but at its own.
            next: next.max(u64::from(!self.is_endless())),
            batches: progresses().map(|progress| progress.batches).min().unwrap_or(0),
            skips: progresses().map(|progress| progress.skips).max().unwrap_or(0),
            place: Some(Arc::new(Place { lineage, draws, cursors })),
            ..Progress::default()
        })
    }
}

impl Saved {
    fn resumed(&self) -> Progress {
        Progress { place: self.state.place.clone().map(Arc::new), ..self.progress.clone() }
    }
}

/// Refuses `all`, which are sorted by rank, unless they are one from each rank of one run.
fn check_all_ranks(all: &[Saved]) -> Result<()> {
    let ranks = all[0].state.world_size;
    let lineage = all.iter().find_map(|saved| Some(saved.state.place.as_ref()?.lineage));
    let epoch = all.iter().map(|saved| saved.progress.epoch).min().unwrap_or(0);
    for (Saved { state, progress }, at) in all.iter().zip(0..) {
        let has_ended = !state.is_endless && progress.epoch == epoch + 1 && state.place.is_none();
        ensure!(
            state.world_size == ranks
                && (has_ended || lineage.unwrap_or(0) == state.place.as_ref().map_or(0, |place| place.lineage)),
            Checkpoint,
            "the checkpoints are not of one run: some were saved before the number of ranks last changed"
        );
        ensure!(state.rank >= at, Checkpoint, "there are two checkpoints of rank {}", state.rank);
        ensure!(state.rank == at, Checkpoint, "the checkpoint of rank {at} is missing: all {ranks} are needed");
        ensure!(
            state.is_endless || progress.epoch == epoch || has_ended,
            Checkpoint,
            "rank {at} was saved in epoch {}, but another in epoch {epoch}: save all ranks within one epoch",
            progress.epoch
        );
    }
    ensure!(
        all.len() as u64 == ranks,
        Checkpoint,
        "the checkpoint of rank {} is missing: all {ranks} are needed",
        all.len()
    );
    Ok(())
}
