//! Files in memory that keep a log of their reads.

use std::{
    io::Write,
    ops::Range,
    sync::{Arc, Mutex},
};

use batchline_core::{
    Result,
    dataset::{Dataset, Summary},
    ensure,
    file::{Files, Listing, Place, Storage},
    format::{Opening, Reader},
    loader::{Crew, Loader, NoThreads},
    options::{DataLoaderOptions, Environment},
    tensor::Strings,
};
use flate2::{Compression, write::GzEncoder};

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    ruzstd::encoding::compress_to_vec(bytes, ruzstd::encoding::CompressionLevel::Fastest)
}

pub struct Disk {
    pub files: Mutex<Vec<Vec<u8>>>,
    reads: Mutex<Vec<Range<u64>>>,
}

impl Storage for Disk {
    fn size(&self, file: usize) -> Result<u64> {
        Ok(self.files.lock().unwrap()[file].len() as u64)
    }

    fn read(&self, file: usize, ranges: &[Range<u64>], mut target: &mut [u8]) -> Result<()> {
        self.reads.lock().unwrap().extend_from_slice(ranges);
        let bytes = &self.files.lock().unwrap()[file];
        for range in ranges {
            ensure!(range.end <= bytes.len() as u64, Io, "the disk is gone");
            target.write_all(&bytes[range.start as usize..range.end as usize]).unwrap();
        }
        Ok(())
    }
}

impl Disk {
    pub fn of(files: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Arc<Self> {
        Arc::new(Self { files: Mutex::new(files.into_iter().map(Into::into).collect()), reads: Mutex::default() })
    }

    /// Its files, which are called "file 0" and so on.
    pub fn as_files(self: &Arc<Self>) -> Files {
        let names = Strings::collect((0..self.files.lock().unwrap().len()).map(|at| format!("file {at}"))).unwrap();
        Files::new(names, Place::Storage(self.clone()))
    }

    /// A reader that takes a file for each field gets the one field `x`.
    pub fn open(self: &Arc<Self>, reader: impl Reader) -> Result<Dataset> {
        let listing = Listing { fields: vec!["x".into()], counts: vec![None], ..Listing::default() };
        let opened = Opening::new(self.as_files().with_listing(listing), |io| reader.open(io)).finish(|_, _, _| Ok(()));
        self.take_reads();
        opened
    }

    pub fn take_reads(&self) -> Vec<Range<u64>> {
        std::mem::take(&mut self.reads.lock().unwrap())
    }
}

pub fn loader(dataset: &Dataset, options: DataLoaderOptions) -> Result<Loader<NoThreads>> {
    Loader::new(dataset, options, &Environment { cores: 0, entropy: 0 }, &Crew::new())
}

pub fn scan(dataset: &Dataset, options: DataLoaderOptions, summary: &mut Summary) -> Result<()> {
    loader(dataset, options)?.iter().try_for_each(|batch| summary.add(&batch?))
}
