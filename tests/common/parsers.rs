//! Each parser that batchline has of its own, fed any bytes and then made to deliver what it accepted.

use batchline_core::{
    ErrorKind, Result,
    dataset::{ChunkedDataset, Column, Context, Dataset, MixOptions, Mixing, Rows, StatefulDataset, Table},
    definition::Sides,
    file::{Listing, Root},
    format::{
        self, AudioChannels, Channels, FromAudio, FromCsv, FromIdx, FromImages, FromJsonl, FromNpy, FromNpz,
        FromParquet, FromTar, FromText, FromTokens, Missing, Opening, Reader, StreamOptions, TextUnit,
    },
    loader::{Loader, NoThreads},
    options::{DataLoaderOptions, MAX_EXACT},
    patch::{PatchQueue, PatchSampler},
    pipeline::Pipeline,
    tensor::{Batch, DType, Field, Sample, Tensor},
    transform::{Cast, CenterCrop, Resize},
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

pub static PARSERS: [Parser; 15] = [
    Parser { name: "idx", seeds: seeds::idx, read: |bytes| both_ways(bytes, |preload| FromIdx { preload }) },
    Parser { name: "npy", seeds: seeds::npy, read: npy },
    Parser { name: "tar", seeds: seeds::tar, read: tar },
    Parser { name: "nifti", seeds: seeds::nifti, read: nifti },
    Parser { name: "tokens", seeds: seeds::tokens, read: tokens },
    Parser { name: "table", seeds: seeds::table, read: table },
    Parser { name: "text", seeds: seeds::text, read: text },
    Parser { name: "jsonl", seeds: seeds::jsonl, read: jsonl },
    Parser { name: "parquet", seeds: seeds::parquet, read: parquet },
    Parser { name: "jpeg", seeds: seeds::jpeg, read: jpeg },
    Parser { name: "picture", seeds: seeds::picture, read: picture },
    Parser { name: "sound", seeds: seeds::sound, read: sound },
    Parser { name: "zip", seeds: seeds::zip, read: zip },
    Parser { name: "pipeline", seeds: seeds::pipeline, read: pipeline },
    Parser { name: "checkpoint", seeds: checkpoints, read: checkpoint },
];

/// The bytes of its first batches.
fn load(bytes: &[u8], reader: impl Reader) -> Result<Vec<u8>> {
    deliver(&Disk::of([bytes]).open(reader)?)
}

fn deliver(dataset: &Dataset) -> Result<Vec<u8>> {
    deliver_by(dataset, true)
}

fn deliver_by(dataset: &Dataset, shuffle: bool) -> Result<Vec<u8>> {
    let (loader, mut delivered) = (loader(dataset, DataLoaderOptions::from(2).shuffle(shuffle).seed(1))?, Vec::new());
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

fn streamed<R: Reader>(bytes: &[u8], reader: impl Fn(Option<bool>, StreamOptions) -> R) -> Result<Vec<u8>> {
    deliver_by(&Disk::of([bytes]).open(reader(None, StreamOptions { stream: true, ..StreamOptions::new() }))?, false)
}

fn refuse_crash<T>(result: Result<T>) -> Result<()> {
    result.err().filter(|error| error.kind() == ErrorKind::Crashed).map_or(Ok(()), Err)
}

/// A stream must agree too, where it takes the file.
fn every_way<R: Reader>(bytes: &[u8], reader: impl Fn(Option<bool>, StreamOptions) -> R) -> Result<()> {
    let (streamed, indexed) = (streamed(bytes, &reader), |preload| reader(preload, StreamOptions::new()));
    refuse_crash(streamed.clone())?;
    both_ways(bytes, indexed)?;
    let in_order = deliver_by(&Disk::of([bytes]).open(indexed(None))?, false)?;
    assert!(streamed.is_err() || streamed? == in_order);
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
        false => every_way(bytes, |preload, streaming| FromNpy { preload, streaming }),
    }
}

fn tar(bytes: &[u8]) -> Result<()> {
    let mut sealed = bytes.to_vec();
    seeds::seal_tar(&mut sealed);
    // A stream groups odd members in another way, and so need not agree.
    let reader = |preload, streaming| FromTar { preload, streaming, ..FromTar::new() };
    [&sealed[..], bytes].into_iter().try_for_each(|bytes| refuse_crash(streamed(bytes, reader)))?;
    both_ways(&sealed, |preload| reader(preload, StreamOptions::new()))
}

fn tokens(bytes: &[u8]) -> Result<()> {
    let read =
        |dtype| every_way(bytes, |preload, streaming| FromTokens { sequence_length: 2, dtype, preload, streaming });
    read(None).or_else(|_| read(Some(DType::Uint16)))
}

/// Each sample of a reader that either holds its files or streams them.
fn held_and_streamed<R: Reader>(bytes: &[u8], reader: impl Fn(StreamOptions) -> R) -> Result<[Result<String>; 2]> {
    let samples = |stream| {
        let dataset = Disk::of([bytes]).open(reader(StreamOptions { stream, ..StreamOptions::new() }))?;
        let shown = |field: &Field| format!("{:?}", field.tensor().map(Tensor::bytes).ok_or(&field.value));
        let of_batch = |batch: Result<Batch>| Ok(batch?.fields().iter().map(shown).collect::<String>());
        loader(&dataset, DataLoaderOptions::from(1))?.iter().take(50).map(of_batch).collect::<Result<String>>()
    };
    let both = [false, true].map(samples);
    both.iter().try_for_each(|own| refuse_crash(own.clone())).map(|()| both)
}

/// Where the whole file is sound, its stream must agree.
fn agreeing([held, streamed]: [Result<String>; 2]) -> Result<()> {
    assert_eq!(held?, streamed.unwrap());
    Ok(())
}

fn text(bytes: &[u8]) -> Result<()> {
    let read = |by| agreeing(held_and_streamed(bytes, |streaming| FromText { by, streaming })?);
    [TextUnit::File, TextUnit::Paragraph, TextUnit::Line].into_iter().try_for_each(read)
}

/// A stream takes its types from fewer records, and so need not agree.
fn jsonl(bytes: &[u8]) -> Result<()> {
    let [held, _] =
        held_and_streamed(bytes, |streaming| FromJsonl { missing: Missing::Nan, streaming, ..FromJsonl::new() })?;
    held.map(drop)
}

fn parquet(bytes: &[u8]) -> Result<()> {
    agreeing(held_and_streamed(bytes, |streaming| FromParquet {
        missing: Missing::Nan,
        streaming,
        ..FromParquet::new()
    })?)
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
    let scaled = Resize { scaled_decoding: true, ..Resize::new(1 + bytes.len() % 24) };
    deliver(&images.transform(&["x"], vec![scaled.into()])?).expect("what decodes whole decodes at any scale");
    Ok(())
}

/// The decoders are other people's, but the conversion of what they give is not.
fn picture(bytes: &[u8]) -> Result<()> {
    let read = |channels: Channels| load(bytes, FromImages { channels: Some(channels).into(), ..FromImages::new() });
    [Channels::Rgb, Channels::Grey, Channels::Stored].map(read).into_iter().reduce(Result::or).unwrap().map(drop)
}

fn sound(bytes: &[u8]) -> Result<()> {
    let mut sealed = bytes.to_vec();
    seeds::seal_ogg(&mut sealed);
    let read = |channels| load(&sealed, FromAudio { channels, ..FromAudio::new() });
    read(AudioChannels::Stored).and_then(|_| read(AudioChannels::Count(1))).map(drop)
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

fn loaders() -> Result<[Loader<NoThreads>; 5]> {
    let numbers = Dataset::from_table(Table::new(vec![Column::new("x", Tensor::zeroed(DType::Uint8, &[11])?)?])?)?;
    let options = || DataLoaderOptions::from(2).repeats(2);
    let stream = Dataset::streamed(Source, 4, Mixing { window: Some(5), interleave: Some(2) })?;
    let mix = Dataset::mix(&[stream.clone(), Dataset::streamed(Source, 1, Mixing::default())?], &MixOptions::new())?;
    Ok([
        loader(&numbers, options().shuffle(true))?,
        loader(&Dataset::chunked(Source, &[3; 4], Some(5))?, options().shuffle(true))?,
        loader(&Dataset::stateful(Source), options())?,
        loader(&stream, options().shuffle(true))?,
        loader(&mix, options().shuffle(true).seed(1).epoch_size(12).world_size(2))?,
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
        let batches =
            loader.iter().take(99).map(|batch| (refuse_crash(batch).unwrap(), loader.position(), loader.save()));
        // A forged stream may list any number of shards to read.
        assert!(batches.count() < 99 || loader.runner().dataset().is_stream());
        Ok(())
    });
    results.into_iter().reduce(Result::or).unwrap()
}
