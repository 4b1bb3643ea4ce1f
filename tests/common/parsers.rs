//! Each parser that batchline has of its own, fed any bytes and then made to deliver what it accepted.

use batchline_core::{
    ErrorKind, Result,
    dataset::{ChunkedDataset, Column, Context, Dataset, Rows, StatefulDataset, Table},
    format::{self, CsvOptions, ImageOptions, Io, Missing, Reader, TokenOptions},
    loader::{Loader, NoThreads},
    options::{DataLoaderOptions, MAX_EXACT},
    patch::{self, PatchOptions, PatchSampler},
    tensor::{DType, Field, Sample, Tensor},
    transform::Step,
};
use flate2::{Decompress, FlushDecompress, Status};

use crate::{
    disk::{Disk, gzip, loader},
    seeds,
};

pub struct Parser {
    pub name: &'static str,
    pub seeds: fn() -> Vec<Vec<u8>>,
    read: fn(&[u8]) -> Result<()>,
}

impl Parser {
    /// It panics on a fault. An error is none, unless it admits a crash.
    pub fn run(&self, bytes: &[u8]) -> Result<()> {
        (self.read)(bytes).inspect_err(|error| assert_ne!(error.kind(), ErrorKind::Crashed, "{error}"))
    }
}

pub static PARSERS: [Parser; 9] = [
    Parser { name: "deflate", seeds: seeds::deflate, read: deflate },
    Parser { name: "idx", seeds: seeds::idx, read: |bytes| both_ways(bytes, |io, held| format::idx(io, x(), held)) },
    Parser { name: "npy", seeds: seeds::npy, read: npy },
    Parser { name: "tar", seeds: seeds::tar, read: tar },
    Parser { name: "nifti", seeds: seeds::nifti, read: nifti },
    Parser { name: "tokens", seeds: seeds::tokens, read: tokens },
    Parser { name: "table", seeds: seeds::table, read: table },
    Parser { name: "jpeg", seeds: seeds::jpeg, read: jpeg },
    Parser { name: "checkpoint", seeds: checkpoints, read: checkpoint },
];

fn x() -> Vec<String> {
    vec!["x".into()]
}

/// The bytes of its first batches.
fn load(bytes: &[u8], reader: impl FnOnce(Io) -> Reader<Dataset>) -> Result<Vec<u8>> {
    deliver(&Disk::of([bytes]).open(reader)?)
}

fn deliver(dataset: &Dataset) -> Result<Vec<u8>> {
    let (loader, mut delivered) = (loader(dataset, DataLoaderOptions::from(2).shuffle(true).seed(1))?, Vec::new());
    for batch in loader.iter().take(3) {
        batch?.fields().iter().filter_map(Field::tensor).for_each(|tensor| delivered.extend_from_slice(tensor.bytes()));
    }
    Ok(delivered)
}

/// What is held and what is read by range must agree.
fn both_ways(bytes: &[u8], reader: impl Fn(Io, Option<bool>) -> Reader<Dataset>) -> Result<()> {
    let by_range = load(bytes, |io| reader(io, Some(false)));
    assert_eq!(load(bytes, |io| reader(io, Some(true)))?, by_range?);
    Ok(())
}

/// What another library makes of some blocks must come out here too, as the values of a gzipped IDX file.
fn deflate(bytes: &[u8]) -> Result<()> {
    let (mut other, mut content) = (Decompress::new(false), Vec::with_capacity(1 << 19));
    let status = other.decompress_vec(bytes, &mut content, FlushDecompress::Finish);
    let is_sound = matches!(status, Ok(Status::StreamEnd)) && !content.is_empty();
    let (blocks, size) = (if is_sound { &bytes[..other.total_in() as usize] } else { bytes }, content.len() as u32);
    let first = gzip(&[[0, 0, 8, 2], [0, 0, 0, 1], size.to_be_bytes()].concat());
    let file = [&first, &first[..10], blocks, &crc32fast::hash(&content).to_le_bytes(), &size.to_le_bytes()].concat();
    let read = load(&file, |io| format::idx(io, x(), None));
    assert!(!is_sound || read.as_ref().is_ok_and(|read| *read == content), "{:?}", read.err());
    read.map(drop)
}

fn npy(bytes: &[u8]) -> Result<()> {
    both_ways(
        bytes,
        |io, held| if bytes.starts_with(b"PK") { format::npz(io, None, held) } else { format::npy(io, x(), held) },
    )
}

fn tar(bytes: &[u8]) -> Result<()> {
    let mut sealed = bytes.to_vec();
    seeds::seal_tar(&mut sealed);
    both_ways(&sealed, format::shards)
}

fn tokens(bytes: &[u8]) -> Result<()> {
    let read =
        |dtype| both_ways(bytes, |io, preload| format::tokens(io, TokenOptions { sequence_length: 2, dtype, preload }));
    read(None).or_else(|_| read(Some(DType::Uint16)))
}

fn table(bytes: &[u8]) -> Result<()> {
    let labelled = CsvOptions {
        label: Some("y".into()),
        categorical: vec!["a".into()],
        missing: Some(Missing::Nan),
        ..Default::default()
    };
    let [labelled, plain] = [labelled, CsvOptions::default()].map(|options| load(bytes, |io| format::csv(io, options)));
    plain.or(labelled).map(drop)
}

fn nifti(bytes: &[u8]) -> Result<()> {
    let options = PatchOptions {
        patch_size: [2, 1, 2],
        max_length: 2,
        samples_per_volume: 2,
        counts: vec![None],
        shuffle_subjects: true,
        shuffle_patches: true,
        transforms: Vec::new(),
        sampler: if bytes.len() % 2 == 1 { PatchSampler::Weighted("x".into()) } else { PatchSampler::Uniform },
        prefetch_filling_subject_factor: 1.0,
    };
    let patches = load(bytes, |io| patch::queue(io, x(), 1, options));
    Disk::of([bytes]).open(format::nifti).map(drop).or(patches.map(drop))
}

/// A crop, which is decoded alone, must be that part of the whole.
fn jpeg(bytes: &[u8]) -> Result<()> {
    // Large sizes are sound, but so slow that nothing else would be tried.
    let is_large = |header: &[u8]| matches!(header, [0xff, 0xc0..=0xcf, _, _, _, high, _, wide, _] if header[1] != 0xc4 && high | wide > 3);
    if !bytes.starts_with(&[0xff, 0xd8]) || bytes.windows(9).any(is_large) {
        return Ok(());
    }
    let options = ImageOptions::default();
    let images = Disk::of([bytes]).open(|io| format::images(io, options))?;
    let crop = || Step::CenterCrop([9, 9]);
    let late = vec![Step::Cast(DType::Int16), Step::Cast(DType::Uint8), crop()];
    let [early, late] = [vec![crop()], late].map(|steps| deliver(&images.transform(&["image"], steps)?));
    assert_eq!(early?, late?);
    Ok(())
}

/// A stream that ends at once, and units of three samples.
struct Source;

impl StatefulDataset for Source {
    fn get_batch(&self, _: usize, _: &mut Context<'_>) -> Result<Option<Rows>> {
        Ok(None)
    }

    fn is_resumable(&self) -> bool {
        true
    }

    fn save(&self) -> Result<Vec<u8>> {
        Ok(vec![7])
    }

    fn load(&self, _: &[u8]) -> Result<()> {
        Ok(())
    }
}

impl ChunkedDataset for Source {
    fn load(&self, unit: u64, _: &mut Context<'_>) -> Result<Vec<Sample>> {
        (0..3).map(|_| Ok(vec![Field::new("x", Tensor::from_slice(&[unit], &[])?)].into())).collect()
    }
}

fn loaders() -> Result<[Loader<NoThreads>; 3]> {
    let numbers = Dataset::from_table(Table::new(vec![Column::new("x", Tensor::zeroed(DType::Uint8, &[11])?)?])?)?;
    let options = || DataLoaderOptions::from(2).repeats(2);
    Ok([
        loader(&numbers, options().shuffle(true))?,
        loader(&Dataset::chunked(Source, &[3; 4], Some(5))?, options().shuffle(true))?,
        loader(&Dataset::stateful(Source), options())?,
    ])
}

/// Without their checksums, which are added after any mutation.
fn checkpoints() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for loader in loaders().unwrap() {
        for _ in 0..3 {
            loader.next_batch().unwrap();
            seeds.push(loader.save().unwrap().split_last_chunk::<4>().unwrap().0.to_vec());
        }
    }
    seeds
}

/// What is accepted must end its epoch, and must save something that is accepted too.
fn checkpoint(bytes: &[u8]) -> Result<()> {
    let sealed = [bytes, &crc32fast::hash(bytes).to_le_bytes()].concat();
    let results = loaders()?.map(|loader| {
        loader.restore(&sealed)?;
        // No checkpoint can name the epoch after the last one.
        assert!(loader.epoch() > MAX_EXACT || loader.restore(&loader.save()?).is_ok());
        let batches = loader.iter().take(99).map(|batch| (batch.unwrap(), loader.position(), loader.save()));
        assert!(batches.count() < 99);
        Ok(())
    });
    results.into_iter().reduce(Result::or).unwrap()
}
