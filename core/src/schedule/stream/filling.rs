//! Fills one source's windows from its shards, one after another.

use alloc::{collections::VecDeque, vec::Vec};
use core::mem;

use super::{
    deal::{Deal, Queue, Run},
    place::{Cursor, Layout, Sequel, Share},
    reader::{Block, Entry, Reader},
    window::{Held, Item, Window},
};
use crate::{
    Error, ErrorKind,
    dataset::{StreamSource, Supply},
    schedule::ring::Ring,
};

/// The bounds of a default window. The sources of a mix share the bytes. These decide orders, and so may not change.
const MOST_RECORDS: u64 = 1 << 16;
const MOST_BYTES: u64 = 48 << 20;
const LEAST_BYTES_IN_A_MIX: u64 = 8 << 20;
/// The first default window ends as soon as it has both of these, so that the first batch comes early. Each next one has twice as much.
const FIRST_RECORDS: u64 = 64;
const FIRST_BYTES: u64 = 4 << 20;
/// So many shards are read before their turn, which hides the wait for their first bytes.
const SHARDS_AHEAD: usize = 4;

/// A run that has a turn in the window that is being filled.
struct Open {
    reader: Reader,
    /// The run as it stood at the start of the window.
    run: Run,
    items: Vec<Item>,
}

pub(super) struct Filling {
    pub source: StreamSource,
    pub deal: Deal,
    most_bytes: u64,
    /// The number of the window.
    number: u64,
    /// In the order of their turns.
    open: VecDeque<Open>,
    /// The runs that have ended in this window, and their places.
    ended: Vec<Share>,
    items: Vec<Item>,
    places: u64,
    /// Of the records in the window.
    pub bytes: u64,
    /// The runs after the open ones.
    queue: Queue,
    /// Readers for the first of those, each with the queue that follows it.
    ahead: VecDeque<(Reader, Queue)>,
    /// The window that a checkpoint was saved in. It has a share for each of the open runs.
    restoring: Option<Cursor>,
    last_id: u64,
}

impl Open {
    fn take(&mut self) -> Option<u64> {
        let Entry { at, index, bytes, stored } = self.reader.pop()?;
        self.items.push(Item::Record(Held { index, bytes, stored, cut: self.run.cut(at.record), finding: None }));
        Some(bytes)
    }
}

impl Filling {
    /// `sources` counts those of its mix.
    pub fn new(source: StreamSource, sources: usize, deal: Deal, cursor: &Cursor) -> Self {
        let Layout { number, shares, queue } = &*cursor.layout;
        let open = |(share, id): (&Share, u64)| {
            let run = if let Sequel::More(_) = share.sequel { share.run.clone() } else { share.bounded() };
            Open { reader: Reader::new(id, run.clone()), run, items: Vec::new() }
        };
        Self {
            source,
            deal,
            most_bytes: (MOST_BYTES / sources as u64).max(LEAST_BYTES_IN_A_MIX),
            number: *number,
            open: shares.iter().zip(1..).map(open).collect(),
            ended: Vec::new(),
            items: Vec::new(),
            places: 0,
            bytes: 0,
            queue: queue.clone(),
            ahead: VecDeque::new(),
            restoring: (cursor.layout.places() > 0).then(|| cursor.clone()),
            last_id: shares.len() as u64,
        }
    }

    /// With no shuffle, records come in the order of their files.
    fn interleave(&self) -> usize {
        if self.deal.shuffle { self.source.interleave as usize } else { 1 }
    }

    /// What one read should bring. A `first` one is just enough for the first window, and a later one as much as memory allows.
    pub fn read_bytes(&self, first: bool) -> u64 {
        match first {
            true => (FIRST_BYTES + FIRST_BYTES / 4) / self.open.len().max(1) as u64,
            false => self.most_bytes / 3 / (self.interleave() + SHARDS_AHEAD) as u64,
        }
        .clamp(256 << 10, 4 << 20)
    }

    /// How much the windows may hold while another is being filled ahead of its time.
    pub fn bytes_ahead(&self) -> u64 {
        if self.source.window.is_some() && self.deal.shuffle { u64::MAX } else { self.most_bytes + self.most_bytes / 8 }
    }

    fn is_full(&self) -> bool {
        let doublings = match (self.deal.shuffle, self.source.window) {
            (true, Some(window)) => return self.places >= window,
            (true, None) => self.number.min(16),
            (false, _) => 0,
        };
        self.places >= MOST_RECORDS
            || self.bytes >= self.most_bytes
            || (self.places >= FIRST_RECORDS << doublings && self.bytes >= FIRST_BYTES << doublings)
    }

    /// The reader of the run after those that have one.
    fn new_reader(&mut self) -> Option<(Reader, Queue)> {
        let mut queue = self.ahead.back().map_or(&self.queue, |(_, queue)| queue).clone();
        self.last_id += 1;
        Some((Reader::new(self.last_id, queue.pop(&self.deal)?), queue))
    }

    /// Opens runs of `pass` until there are enough.
    fn top_up(&mut self, pass: u64) {
        while self.open.len() < self.interleave() && self.queue.next_pass(&self.deal) == Some(pass) {
            let Some((reader, queue)) = self.ahead.pop_front().or_else(|| self.new_reader()) else { return };
            self.open.push_back(Open { run: reader.run.clone(), reader, items: Vec::new() });
            self.queue = queue;
        }
    }

    /// Takes in records for as long as some have come and the window has under `most_bytes`. It gives the window once that is
    /// whole. At the end of a pass, that may have no records.
    pub fn fill(&mut self, most_bytes: u64, ring: &mut Ring) -> Option<Window> {
        if self.restoring.is_some() {
            return self.refill(ring);
        }
        let shares = self.open.iter().map(|open| &open.run).chain(self.ended.iter().map(|share| &share.run));
        let pass = shares.map(|run| run.pass).next().or_else(|| self.queue.next_pass(&self.deal))?;
        self.top_up(pass);
        while !self.is_full() {
            let Some(open) = self.open.front_mut() else { break };
            open.reader.count_on(&self.source, &self.deal);
            if open.reader.is_short() || self.bytes >= most_bytes {
                return None;
            }
            let (taken, sequel) = (open.take(), open.reader.sequel());
            (self.places, self.bytes) = (self.places + u64::from(taken.is_some()), self.bytes + taken.unwrap_or(0));
            if let Sequel::More(_) = sequel {
                self.open.rotate_left(1);
                continue;
            }
            let Open { reader, run, items } = self.open.pop_front()?;
            let share = Share { run, count: items.len() as u64, sequel };
            self.places += share.places() - share.count;
            self.add(&share, items, reader.into_damage());
            self.ended.extend((share.places() > 0).then_some(share));
            self.top_up(pass);
        }
        let mut shares = mem::take(&mut self.ended);
        for Open { reader, run, items } in &mut self.open {
            let run = mem::replace(run, reader.run.from(reader.next));
            shares.push(Share { run, count: items.len() as u64, sequel: Sequel::More(reader.next) });
            self.items.append(items);
        }
        let layout = Layout { number: self.number, shares, queue: self.queue.clone() };
        Some(self.finish(Cursor::at_start(layout), pass))
    }

    /// Reads again the window that a checkpoint was saved in.
    fn refill(&mut self, ring: &mut Ring) -> Option<Window> {
        let (cursor, mut is_whole) = (self.restoring.clone()?, true);
        for (open, share) in self.open.iter_mut().zip(&cursor.layout.shares) {
            while (open.items.len() as u64) < share.count {
                open.reader.count_on(&self.source, &self.deal);
                let Some(bytes) = open.take() else {
                    open.reader.miss_records();
                    is_whole = false;
                    break;
                };
                self.bytes += bytes;
            }
        }
        self.restoring.take_if(|_| is_whole)?;
        for (Open { mut reader, items, .. }, share) in mem::take(&mut self.open).into_iter().zip(&cursor.layout.shares)
        {
            self.add(share, items, None);
            match share.sequel {
                Sequel::More(next) => {
                    reader.stand_at(next);
                    self.open.push_back(Open { reader, run: share.run.from(next), items: Vec::new() });
                }
                Sequel::End | Sequel::Damage(_) => ring.discard(reader),
            }
        }
        let pass = cursor.layout.pass(&self.deal)?;
        Some(self.finish(cursor, pass))
    }

    /// Adds the places of `share`, which has `items`. Of any `damage`, a checkpoint knows only the message.
    fn add(&mut self, share: &Share, items: Vec<Item>, damage: Option<Error>) {
        self.items.extend(items);
        if let Sequel::Damage(message) = &share.sequel {
            let kind = if let Supply::Chunks = self.source.supply { ErrorKind::Callback } else { ErrorKind::Format };
            let error = damage.unwrap_or_else(|| Error::new(kind, message.clone()));
            self.items.push(Item::Damage(self.blame(share.run.shard, error)));
        }
    }

    fn finish(&mut self, cursor: Cursor, pass: u64) -> Window {
        (self.number, self.places, self.bytes) = (self.number + 1, 0, 0);
        Window::new(cursor, mem::take(&mut self.items), (pass, &self.deal), self.source.packing.is_some())
    }

    /// Names `shard` and its file in `error`.
    pub fn blame(&self, shard: u64, error: Error) -> Error {
        let error = error.in_chunk("shard", self.source.first_shard + shard);
        if let Supply::Files(shards) = &self.source.supply {
            shards.files().blame(shards.file_of(shard))(error)
        } else {
            error
        }
    }

    /// The open runs that the window waits for, by their places among those.
    fn awaited(&self) -> impl Iterator<Item = usize> {
        (0..self.open.len()).filter(|&at| match &self.restoring {
            Some(cursor) => (self.open[at].items.len() as u64) < cursor.layout.shares[at].count,
            None => at == 0 && self.open[0].reader.is_short(),
        })
    }

    /// The shard that the window waits for, while it is being read.
    pub fn awaited_shard(&self) -> Option<u64> {
        self.awaited().map(|at| &self.open[at].reader).find(|reader| reader.is_busy()).map(|reader| reader.run.shard)
    }

    /// The error that keeps the window from being filled, and the id of its reader.
    pub fn stall(&self) -> Option<(u64, Error)> {
        let stall = |reader: &Reader| Some((reader.id, self.blame(reader.run.shard, reader.stall()?)));
        self.awaited().find_map(|at| stall(&self.open[at].reader))
    }

    /// See [`Reader::go_on`].
    pub fn go_on(&mut self, id: u64) {
        let Some(at) = self.open.iter().position(|open| open.reader.id == id) else { return };
        if let (true, Some(cursor)) = (self.open[at].reader.go_on(), &self.restoring) {
            let open = &mut self.open[at];
            while (open.items.len() as u64) < cursor.layout.shares[at].count {
                if open.take().is_none() {
                    open.items.push(Item::Gone);
                }
            }
        }
    }

    /// The readers of the open runs, and with `ahead` of some that follow.
    pub fn readers(&mut self, ahead: bool) -> impl Iterator<Item = &mut Reader> {
        while ahead
            && self.ahead.len() < SHARDS_AHEAD
            && let Some(reader) = self.new_reader()
        {
            self.ahead.push_back(reader);
        }
        let later = self.ahead.iter_mut().map(|(reader, _)| reader).take(if ahead { usize::MAX } else { 0 });
        self.open.iter_mut().map(|open| &mut open.reader).chain(later)
    }

    /// The bytes of the records that have been read, and are in no window yet.
    pub fn waiting_bytes(&self) -> u64 {
        let readers = self.open.iter().map(|open| &open.reader).chain(self.ahead.iter().map(|(reader, _)| reader));
        readers.map(|reader| reader.bytes).sum()
    }

    /// Gives the reader `id` what `block` makes for it, unless that reader is no longer wanted.
    pub fn receive(&mut self, id: u64, block: impl FnOnce(&Reader) -> Block) {
        let mut readers =
            self.open.iter_mut().map(|open| &mut open.reader).chain(self.ahead.iter_mut().map(|(reader, _)| reader));
        if let Some(reader) = readers.find(|reader| reader.id == id) {
            reader.receive(block(reader));
        }
    }
}
