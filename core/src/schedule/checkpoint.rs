//! The bytes of a checkpoint. `docs/checkpoints.md` describes the format.

use alloc::{sync::Arc, vec::Vec};

use super::progress::{Hole, Progress};
use crate::{
    Error, Result,
    dataset::{FileHashes, Fingerprint},
    ensure, error,
    options::{FullDataLoaderOptions, MAX_EXACT},
    sampler::Stride,
};

const MAGIC: [u8; 4] = *b"BLCK";
/// The version that is written. Version 1 lacks the three words about files, and is still read.
const VERSION: u32 = 2;
const HAS_STATE: u64 = 1;
const RESET_DONE: u64 = 2;

/// The loader that a checkpoint is from or for.
pub(super) struct Identity<'a> {
    pub options: &'a FullDataLoaderOptions,
    pub data: &'a Fingerprint,
    pub order: u64,
    /// `None` for stateful data and streams.
    pub stride: Option<Stride>,
    pub chunked: bool,
    /// A stream's own state says which rank it is from.
    pub is_stream: bool,
}

impl Identity<'_> {
    /// The options that a restoring loader must share: rank + 1, world size and batch size. Each is 0 where it may differ.
    fn ties(&self, progress: &Progress) -> [u64; 3] {
        let FullDataLoaderOptions { rank, world_size, batch_size, .. } = *self.options;
        match (progress.holes.is_empty(), self.chunked && progress.next > 0) {
            (false, _) => [rank + 1, world_size, batch_size as u64],
            (true, true) => [0, world_size, 0],
            (true, false) => [0; 3],
        }
    }

    pub fn encode(&self, seed: u64, progress: &Progress) -> Result<Vec<u8>> {
        let state = progress.snapshot.clone().transpose()?;
        let flags = u64::from(state.is_some()) * HAS_STATE + u64::from(progress.reset_done) * RESET_DONE;
        let Progress { epoch, next, skips, batches, ref holes, .. } = *progress;
        let FileHashes { names, sizes, gzipped } = self.data.file_hashes();
        let words = [self.data.structure.bits(), self.order, seed, epoch, next, skips, batches, flags]
            .into_iter()
            .chain(self.ties(progress))
            .chain([holes.len() as u64, names, sizes, gzipped])
            .chain(holes.iter().flat_map(|hole| [hole.start, hole.served]));
        let mut bytes = [MAGIC, VERSION.to_le_bytes()].concat();
        bytes.extend(words.flat_map(u64::to_le_bytes));
        bytes.extend_from_slice(state.as_deref().unwrap_or_default());
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Ok(bytes)
    }

    /// The seed and the progress.
    pub fn decode(&self, bytes: &[u8]) -> Result<(u64, Progress)> {
        let (version, mut rest) = unwrap(bytes)?;
        let [data, order, seed, epoch, next, skips, batches, flags, rank, world_size, batch_size, holes] =
            words(&mut rest)?;
        ensure!(
            data == if version == 1 { self.data.version_1 } else { self.data.structure }.bits(),
            Checkpoint,
            "the checkpoint is for other data: the kind, length, shapes, subset, window, filter or weights differ"
        );
        if version > 1 {
            let [names, sizes, gzipped] = words(&mut rest)?;
            self.check_files(FileHashes { names, sizes, gzipped })?;
        }
        ensure!(order == self.order, Checkpoint, "the checkpoint is for another order: shuffle or sampler differs");
        let asked = self.options.seed;
        ensure!(
            !self.options.seed_is_explicit || seed == asked,
            Checkpoint,
            "the checkpoint's seed is {seed}, but the loader's is {asked}: pass the same seed, or none"
        );
        let hole = |_| words(&mut rest).map(|[start, served]| Hole { start, served });
        let holes = (0..holes).map(hole).collect::<Result<_>>()?;
        let snapshot = (flags & HAS_STATE != 0).then(|| Ok(Arc::from(rest)));
        let mut progress =
            Progress { epoch, next, holes, skips, batches, snapshot, reset_done: flags & RESET_DONE != 0, place: None };
        if self.is_stream && [rank, world_size, batch_size] != self.ties(&progress) {
            // A batch that still had repeats to come is delivered anew, by whichever rank gets its records.
            progress.holes.clear();
        } else {
            self.check_ties([rank, world_size, batch_size], &progress)?;
        }
        self.check_place(&progress)?;
        if [seed, epoch, next, skips, batches].iter().any(|&number| number > MAX_EXACT) {
            return Err(damaged());
        }
        Ok((seed, progress))
    }

    /// The same from the checkpoints of all ranks, for data that is no stream.
    pub fn decode_one_of(&self, checkpoints: &[&[u8]]) -> Result<(u64, Progress)> {
        let all: Vec<_> = checkpoints.iter().map(|bytes| self.decode(bytes)).collect();
        // One that was saved amid repeats or unordered batches opens only on its own rank.
        if let Some(own) = all.iter().flatten().find(|(_, progress)| !progress.holes.is_empty()) {
            return Ok(own.clone());
        }
        let mut all = all.into_iter().collect::<Result<Vec<_>>>()?;
        ensure!(
            all.iter().all(|(_, progress)| (progress.epoch, progress.next) == (all[0].1.epoch, all[0].1.next)),
            Checkpoint,
            "the checkpoints were saved at different places: save all ranks after the same batch, or give each its own"
        );
        let own = if all.len() as u64 == self.options.world_size { self.options.rank as usize } else { 0 };
        Ok(all.swap_remove(own))
    }

    fn check_files(&self, saved: FileHashes) -> Result<()> {
        let own = self.data.file_hashes();
        let differ = |saved: u64, own: u64| saved != 0 && own != 0 && saved != own;
        let what = match () {
            () if differ(saved.names, own.names) => "names",
            () if differ(saved.sizes, own.sizes) && saved.gzipped == own.gzipped => "sizes",
            () => return Ok(()),
        };
        Err(error!(
            Checkpoint,
            "the checkpoint is for other data: the files have other {what}, or come in another order. Give the same \
             files in the order that they had when it was saved"
        ))
    }

    fn check_ties(&self, saved: [u64; 3], progress: &Progress) -> Result<()> {
        let [rank, ranks, rows] = saved;
        match rank {
            _ if saved == self.ties(progress) => Ok(()),
            0 => Err(error!(
                Checkpoint,
                [world_size],
                "within an epoch, chunked data resumes only with the saved {world_size}, {ranks}"
            )),
            _ => Err(error!(
                Checkpoint,
                [batch_size, world_size],
                "the checkpoint was saved amid repeats or unordered batches, so it resumes only on rank {} \
                 with {world_size} {ranks} and {batch_size} {rows}",
                rank - 1
            )),
        }
    }

    fn check_place(&self, Progress { next, holes, .. }: &Progress) -> Result<()> {
        let served = holes.iter().map(|hole| hole.served).max().unwrap_or(0);
        ensure!(
            served < self.options.repeats,
            Checkpoint,
            "the checkpoint was saved after {served} repeats of a batch, but repeats is {}",
            self.options.repeats
        );
        let Some(stride) = self.stride else {
            return if holes.len() < 2 && holes.iter().all(|hole| hole.start == *next) {
                Ok(())
            } else {
                Err(damaged())
            };
        };
        ensure!(
            holes.iter().all(|hole| stride.span(hole.start).is_some()),
            Checkpoint,
            [drop_last],
            "the checkpoint was saved amid a short last batch, which {drop_last} omits"
        );
        let apart = holes.windows(2).all(|pair| pair[0].start + stride.step() <= pair[1].start);
        // Each batch that is owed must start where a batch does. Otherwise it is never delivered, and its epoch never ends.
        let is_reached = |&Hole { start, .. }: &Hole| match start.checked_sub(*next) {
            Some(ahead) => ahead.is_multiple_of(stride.step()),
            None => stride.span(start).is_some_and(|span| span.end <= *next),
        };
        if *next <= stride.len() && apart && holes.iter().all(is_reached) { Ok(()) } else { Err(damaged()) }
    }
}

pub(super) fn damaged() -> Error {
    error!(Checkpoint, "the checkpoint is damaged or cut short")
}

/// The version, and what lies between that and the checksum.
fn unwrap(bytes: &[u8]) -> Result<(u32, &[u8])> {
    ensure!(bytes.starts_with(&MAGIC), Checkpoint, "these {} bytes are not a batchline checkpoint", bytes.len());
    let (checked, _) = bytes
        .split_last_chunk()
        .filter(|(checked, sum)| crc32fast::hash(checked).to_le_bytes() == **sum)
        .ok_or_else(damaged)?;
    let (version, body) = checked.get(MAGIC.len()..).and_then(<[u8]>::split_first_chunk).ok_or_else(damaged)?;
    let version = u32::from_le_bytes(*version);
    ensure!(
        (1..=VERSION).contains(&version),
        Checkpoint,
        "the checkpoint has format version {version}, but this batchline reads only versions 1 to {VERSION}: upgrade it"
    );
    Ok((version, body))
}

fn words<const N: usize>(rest: &mut &[u8]) -> Result<[u64; N]> {
    let words = rest.split_off(..N * size_of::<u64>()).ok_or_else(damaged)?.as_chunks().0;
    Ok(core::array::from_fn(|at| u64::from_le_bytes(words[at])))
}
