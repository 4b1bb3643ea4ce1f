//! Shards of numbers for the simulation. They may be damaged or out of reach, and their reads are logged.

use std::{
    ops::Range,
    sync::{Arc, Mutex},
};

use batchline_core::{
    Result,
    dataset::{Dataset, SHARD_SPAN},
    ensure,
    file::{Files, Place, Purpose, Reads, Storage},
    format::{Answer, FromTar, Opening, Progress, Reader, StreamOptions, Want},
    tensor::{Buffer, Strings},
};
use batchline_tests::{
    disk::{gzip, zstd},
    seeds::tar_member,
};

/// A record's label is this times its shard's number, plus its own number.
pub const LABELS_PER_SHARD: u64 = 1000;

/// The label that the record at `index` of a stream has.
pub fn label_at(index: u64) -> u64 {
    index / SHARD_SPAN * LABELS_PER_SHARD + index % SHARD_SPAN
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Shard {
    pub records: u64,
    /// After its records, it has a damaged header in place of its end.
    pub is_damaged: bool,
    /// Each record also has so many bytes of a field that is not selected.
    pub padding: usize,
}

pub fn sound(counts: &[u64]) -> Vec<Shard> {
    counts.iter().map(|&records| Shard { records, ..Shard::default() }).collect()
}

#[derive(Default)]
pub struct Server {
    files: Vec<Vec<u8>>,
    /// The file of each read.
    log: Mutex<Vec<usize>>,
    /// A file whose reads fail, and how many more times they do.
    pub outage: Mutex<(usize, u64)>,
}

impl Storage for Server {
    fn size(&self, file: usize) -> Result<u64> {
        self.log.lock().unwrap().push(file);
        let (failing, times) = &mut *self.outage.lock().unwrap();
        let fails = *failing == file && *times > 0;
        *times -= u64::from(fails);
        ensure!(!fails, Io, "the server is down");
        Ok(self.files[file].len() as u64)
    }

    fn read(&self, file: usize, ranges: &[Range<u64>], target: &mut [u8]) -> Result<()> {
        self.size(file)?;
        target.copy_from_slice(&self.files[file][ranges[0].start as usize..ranges[0].end as usize]);
        Ok(())
    }
}

impl Server {
    /// With `packing` 0 the shards are plain, with 1 in gzip, and with 2 in zstd.
    pub fn new(shards: &[Shard], packing: u64) -> Arc<Self> {
        let file = |(shard, number): (&Shard, u64)| {
            let record = |at: u64| {
                let padding = if shard.padding > 0 {
                    tar_member(&format!("{at}.bin"), "0", &"x".repeat(shard.padding))
                } else {
                    Vec::new()
                };
                [padding, tar_member(&format!("{at}.cls"), "0", &(number * LABELS_PER_SHARD + at).to_string())].concat()
            };
            let mut archive: Vec<u8> = (0..shard.records).flat_map(record).collect();
            archive.extend([if shard.is_damaged { b'?' } else { 0 }; 1024]);
            [<[u8]>::to_vec, gzip, zstd][packing as usize](&archive)
        };
        Arc::new(Self { files: shards.iter().zip(0..).map(file).collect(), ..Self::default() })
    }

    /// The stream of the shards' labels. If it is `remote`, only the caller's thread can read them.
    pub fn stream(self: &Arc<Self>, remote: bool, window: Option<u64>, interleave: Option<u64>) -> Result<Dataset> {
        let names = Strings::collect((0..self.files.len()).map(|at| format!("shard-{at}.tar")))?;
        let place = if remote { Place::Caller { number: 0, gap_bytes: 0 } } else { Place::Storage(self.clone()) };
        let reader = FromTar { streaming: StreamOptions { stream: true, window, interleave }, ..FromTar::new() };
        let (mut opening, mut answer) = (Opening::new(Files::new(names, place), |io| reader.open(io)), None);
        loop {
            answer = match opening.resume(answer)? {
                Progress::Done(dataset) => return dataset.select(&["label"]),
                Progress::Wants(Want::Pause) => None,
                Progress::Wants(Want::Size { file, .. }) => Some(Answer::Size(self.size(file)?)),
                Progress::Wants(Want::Bytes { file, range, .. }) => Some(Answer::Bytes(self.bytes(file, range)?)),
            };
        }
    }

    fn bytes(&self, file: usize, range: Range<u64>) -> Result<Buffer> {
        let mut bytes = Buffer::zeroed((range.end - range.start) as usize)?;
        self.read(file, &[range], &mut bytes).map(|()| bytes)
    }

    /// Does the caller's part for some reads.
    pub fn fetch(&self, reads: &mut Reads) {
        for read in reads.files_mut() {
            read.bytes = Some(match read.purpose {
                Purpose::Size => self.size(read.file).and_then(|size| Buffer::copied(&size.to_le_bytes())),
                _ => self.bytes(read.file, read.ranges[0].clone()),
            });
        }
    }

    /// The files that have been read since the last call, in their order.
    pub fn take_log(&self) -> Vec<usize> {
        let mut files = std::mem::take(&mut *self.log.lock().unwrap());
        files.sort_unstable();
        files.dedup();
        files
    }
}
