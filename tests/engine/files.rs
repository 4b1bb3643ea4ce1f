//! How the reads of files are planned.

use std::sync::Arc;

use batchline_core::{ErrorKind, dataset::Dataset, format::FromTokens, options::DataLoaderOptions, tensor::DType};
use batchline_tests::disk::{Disk, loader};

use crate::data::{assert_error, values};

/// 100 sequences of 1,000 tokens, read by range. Token i is i.
fn counting() -> (Arc<Disk>, Dataset) {
    let disk = Disk::of([(0..100_001u32).flat_map(u32::to_le_bytes).collect::<Vec<_>>()]);
    let options = FromTokens { dtype: Some(DType::Uint32), preload: Some(false), ..FromTokens::new(1000) };
    let dataset = disk.open(options).unwrap();
    (disk, dataset)
}

#[test]
fn neighbouring_and_repeated_rows_are_read_as_one_and_distant_ones_apart() {
    let (disk, dataset) = counting();
    let loader = loader(&dataset.subset([70, 3, 4, 3, 2].repeat(2)).unwrap(), DataLoaderOptions::from(5)).unwrap();
    // Until rows have been timed, each is a part of its own.
    loader.next_batch().unwrap();
    disk.take_reads();
    let batch = loader.next_batch().unwrap().unwrap();
    assert_eq!(disk.take_reads()[..2], [8000..20_004, 280_000..284_004]);
    assert_eq!(
        values::<i32>(&batch, "y").into_iter().step_by(1000).collect::<Vec<_>>(),
        [70_001, 3001, 4001, 3001, 2001]
    );
}

#[test]
fn a_failed_read_names_its_sample_and_file_and_cannot_be_skipped() {
    let (disk, dataset) = counting();
    disk.files.lock().unwrap()[0].truncate(200_100);
    let loader = loader(&dataset, DataLoaderOptions::from(10).max_skipped(100)).unwrap();
    let results: Vec<_> = loader.iter().collect();
    assert_eq!((results.len(), results.iter().flatten().count()), (10, 5));
    assert_error(results.into_iter().nth(5).unwrap(), ErrorKind::Io, "sample 50 (file 0): the disk is gone");
}
