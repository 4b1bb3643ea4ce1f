//! The cases of `tests/golden.txt` that need no reader, and the digest. The bare-metal test includes this file too.

use alloc::{sync::Arc, vec, vec::Vec};

use batchline_core::{
    Result,
    dataset::{ChunkedDataset, Column, Context, Dataset, IndexedDataset, Mixing, Table},
    options::{DataLoaderOptions, MAX_EXACT, SamplerOption},
    tensor::{Batch, DType, Field, Sample, Tensor},
    transform::{Cast, Normalize},
};

/// The batches that a digest covers.
pub const BATCHES: usize = 50;
pub const EMPTY_DIGEST: u32 = 0x811c_9dc5;
pub const ENGINE_CASES: [&str; 5] = ["arrays", "weighted", "chunks", "shards", "huge"];

const COUNTS: [u64; 5] = [10, 5, 20, 0, 7];

/// Each sample is one random number.
struct Draws(u64);

impl IndexedDataset for Draws {
    fn len(&self) -> u64 {
        self.0
    }

    fn get(&self, _index: u64, context: &mut Context<'_>) -> Result<Sample> {
        Ok(vec![Field::new("r", Tensor::from_slice(&[context.random.fraction()], &[])?)].into())
    }
}

impl ChunkedDataset for Draws {
    fn load(&self, chunk: u64, context: &mut Context<'_>) -> Result<Vec<Sample>> {
        (0..COUNTS[chunk as usize]).map(|index| self.get(index, context)).collect()
    }
}

fn arrays() -> Result<Dataset> {
    let x: Vec<u8> = (0..1600u32).map(|k| ((k * k + 7 * k) % 251) as u8).collect();
    let y: Vec<u8> = (0..100).map(|i| i % 10).collect();
    let (x, y) = (Tensor::from_slice(&x, &[100, 4, 4])?, Tensor::from_slice(&y, &[100])?);
    let standardise =
        Normalize { scale: (1.0 / 255.0).into(), mean: 0.1307.into(), std: 0.3081.into(), ..Normalize::new() };
    Dataset::from_table(Table::new(vec![Column::new("x", x)?, Column::new("y", y)?])?)?
        .transform(&["x"], vec![standardise.into()])?
        .transform(&["y"], vec![Cast::new(DType::Int32).into()])
}

pub fn shuffled(batch_size: u64, seed: u64) -> DataLoaderOptions {
    DataLoaderOptions::from(batch_size).shuffle(true).seed(seed)
}

/// One of [`ENGINE_CASES`].
pub fn engine_case(name: &str) -> Result<(Dataset, DataLoaderOptions)> {
    Ok(match name {
        "arrays" => (arrays()?, shuffled(16, 7)),
        "weighted" => {
            let weights = Arc::new((0..50).map(|i| f64::from(1 + i % 5)).collect());
            let sampler = SamplerOption::Weighted { weights, count: Some(40), replacement: false };
            (Dataset::indexed(Draws(50))?, DataLoaderOptions::from(4).sampler(sampler).seed(11).rank(1).world_size(3))
        }
        "chunks" => (Dataset::chunked(Draws(0), &COUNTS, Some(12))?, shuffled(8, 13)),
        "shards" => {
            let stream = Dataset::streamed(Draws(0), 5, Mixing { window: Some(12), interleave: Some(2) })?;
            (stream, shuffled(4, 13).rank(1).world_size(2).epoch_size(60))
        }
        _ => (Dataset::indexed(Draws(10_000_000_000))?, shuffled(5, MAX_EXACT)),
    })
}

/// The digest `hash`, taken on over one more batch.
pub fn digested(hash: u32, batch: &Batch) -> u32 {
    let indices = batch.indices.iter().flat_map(|index| index.to_le_bytes());
    let fields = batch.fields().iter().filter_map(Field::tensor).flat_map(Tensor::bytes).copied();
    indices.chain(fields).fold(hash, with_byte)
}

pub fn with_byte(hash: u32, byte: u8) -> u32 {
    (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
}
