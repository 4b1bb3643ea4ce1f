//! Each parser that batchline has of its own, fed any bytes and then made to deliver what it accepted.

use batchline_core::{
    ErrorKind, Result,
    dataset::{ChunkedDataset, Column, Context, Dataset, Rows, StatefulDataset, Table},
    definition::Sides,
    file::{Listing, Root},
    format::{
        self, Channels, FromCsv, FromIdx, FromImages, FromNpy, FromNpz, FromTar, FromTokens, Missing, Opening, Reader,
    },
    loader::{Loader, NoThreads},
    options::{DataLoaderOptions, MAX_EXACT},
    patch::{PatchQueue, PatchSampler},
    pipeline::Pipeline,
    tensor::{DType, Field, Sample, Tensor},
    transform::{Cast, CenterCrop},
};

use crate::{
    disk::{Disk, loader},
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

pub static PARSERS: [Parser; 11] = [
    Parser { name: "idx", seeds: seeds::idx, read: |bytes| both_ways(bytes, |preload| FromIdx { preload }) },
    Parser { name: "npy", seeds: seeds::npy, read: npy },
    Parser { name: "tar", seeds: seeds::tar, read: tar },
    Parser { name: "nifti", seeds: seeds::nifti, read: nifti },
    Parser { name: "tokens", seeds: seeds::tokens, read: tokens },
    Parser { name: "table", seeds: seeds::table, read: table },
    Parser { name: "jpeg", seeds: seeds::jpeg, read: jpeg },
    Parser { name: "picture", seeds: seeds::picture, read: picture },
    Parser { name: "zip", seeds: seeds::zip, read: zip },
    Parser { name: "pipeline", seeds: seeds::pipeline, read: pipeline },
    Parser { name: "checkpoint", seeds: checkpoints, read: checkpoint },
];

/// The bytes of its first batches.
fn load(bytes: &[u8], reader: impl Reader) -> Result<Vec<u8>> {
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
fn both_ways<R: Reader>(bytes: &[u8], reader: impl Fn(Option<bool>) -> R) -> Result<()> {
    let by_range = load(bytes, reader(Some(false)));
    assert_eq!(load(bytes, reader(Some(true)))?, by_range?);
    Ok(())
}

/// What is accepted must be written in a form that reads back the same.
fn pipeline(bytes: &[u8]) -> Result<()> {
    let written = format!("{:#}", Pipeline::parse(&String::from_utf8_lossy(bytes))?.to_json());
    assert_eq!(format!("{:#}", Pipeline::parse(&written).unwrap().to_json()), written);
    Ok(())
}

fn npy(bytes: &[u8]) -> Result<()> {
    match bytes.starts_with(b"PK") {
        true => both_ways(bytes, |preload| FromNpz { fields: None, preload }),
        false => both_ways(bytes, |preload| FromNpy { preload }),
    }
}

fn tar(bytes: &[u8]) -> Result<()> {
    let mut sealed = bytes.to_vec();
    seeds::seal_tar(&mut sealed);
    both_ways(&sealed, |preload| FromTar { preload, ..FromTar::new() })
}

fn tokens(bytes: &[u8]) -> Result<()> {
    let read = |dtype| both_ways(bytes, |preload| FromTokens { sequence_length: 2, dtype, preload });
    read(None).or_else(|_| read(Some(DType::Uint16)))
}

fn table(bytes: &[u8]) -> Result<()> {
    let labelled = FromCsv {
        label: Some("y".into()),
        categorical: vec!["a".into()],
        missing: Some(Missing::Nan),
        ..FromCsv::new()
    };
    let [labelled, plain] = [labelled, FromCsv::new()].map(|options| load(bytes, options));
    plain.or(labelled).map(drop)
}

fn nifti(bytes: &[u8]) -> Result<()> {
    let sampler = if bytes.len() % 2 == 1 { PatchSampler::Weighted("x".into()) } else { PatchSampler::Uniform };
    let patches = load(bytes, PatchQueue { sampler, ..PatchQueue::new(Sides([2, 1, 2]), 2, 2) });
    Opening::new(Disk::of([bytes]).as_files(), format::nifti).finish(|_, _, _| Ok(())).map(drop).or(patches.map(drop))
}

/// A crop, which is decoded alone, must be that part of the whole.
fn jpeg(bytes: &[u8]) -> Result<()> {
    // Large sizes are sound, but so slow that nothing else would be tried.
    let is_large = |header: &[u8]| matches!(header, [0xff, 0xc0..=0xcf, _, _, _, high, _, wide, _] if header[1] != 0xc4 && high | wide > 3);
    if !bytes.starts_with(&[0xff, 0xd8]) || bytes.windows(9).any(is_large) {
        return Ok(());
    }
    let images = Disk::of([bytes]).open(FromImages { channels: Some(Channels::Rgb).into(), ..FromImages::new() })?;
    let crop = || CenterCrop::new(Sides([9, 9])).into();
    let late = vec![Cast::new(DType::Int16).into(), Cast::new(DType::Uint8).into(), crop()];
    let [early, late] = [vec![crop()], late].map(|steps| deliver(&images.transform(&["x"], steps)?));
    assert_eq!(early?, late?);
    Ok(())
}

/// The decoders are other people's, but the conversion of what they give is not.
fn picture(bytes: &[u8]) -> Result<()> {
    let read = |channels: Channels| load(bytes, FromImages { channels: Some(channels).into(), ..FromImages::new() });
    [Channels::Rgb, Channels::Grey, Channels::Stored].map(read).into_iter().reduce(Result::or).unwrap().map(drop)
}

fn zip(bytes: &[u8]) -> Result<()> {
    let read = |preload| {
        let files =
            Disk::of([bytes]).as_files().with_listing(Listing { roots: vec![Root::Archive], ..Listing::default() });
        deliver(
            &Opening::new(files, |io| FromImages { preload, ..FromImages::new() }.open(io)).finish(|_, _, _| Ok(()))?,
        )
    };
    let by_range = read(false);
    assert_eq!(read(true)?, by_range?);
    Ok(())
}

/// A stream that ends at once, and chunks of three samples.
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
    fn load(&self, chunk: u64, _: &mut Context<'_>) -> Result<Vec<Sample>> {
        (0..3).map(|_| Ok(vec![Field::new("x", Tensor::from_slice(&[chunk], &[])?)].into())).collect()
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
