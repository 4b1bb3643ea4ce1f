//! Runs the cases of `tests/golden.txt` that fit in 64 KB of heap, and prints their digests.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::{sync::Arc, vec, vec::Vec};
use core::panic::PanicInfo;

use batchline_core::{
    Result,
    dataset::{ChunkedDataset, Column, Context, Dataset, IndexedDataset, Table},
    loader::{Crew, Loader, NoThreads},
    options::{DataLoaderOptions, Environment, MAX_EXACT, SamplerOption},
    tensor::{DType, Field, Sample, Tensor},
    transform::{Normalize, Step},
};
// It supplies the critical section that the heap and the output use.
use cortex_m as _;
use cortex_m_semihosting::{debug, hprintln};
use embedded_alloc::LlffHeap;

const HEAP_BYTES: usize = 64_000;
const COUNTS: [u64; 5] = [10, 5, 20, 0, 7];

#[global_allocator]
static HEAP: LlffHeap = LlffHeap::empty();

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
    fn load(&self, unit: u64, context: &mut Context<'_>) -> Result<Vec<Sample>> {
        (0..COUNTS[unit as usize]).map(|index| self.get(index, context)).collect()
    }
}

fn arrays() -> Result<Dataset> {
    let x: Vec<u8> = (0..1600u32).map(|k| ((k * k + 7 * k) % 251) as u8).collect();
    let y: Vec<u8> = (0..100).map(|i| i % 10).collect();
    let (x, y) = (Tensor::from_slice(&x, &[100, 4, 4])?, Tensor::from_slice(&y, &[100])?);
    Dataset::from_table(Table::new(vec![Column::new("x", x)?, Column::new("y", y)?])?)?
        .transform(&["x"], vec![Step::Normalize(Normalize::new(&[1.0 / 255.0], &[0.1307], &[0.3081], &[])?)])?
        .transform(&["y"], vec![Step::Cast(DType::Int32)])
}

fn print_digest(name: &str, dataset: Dataset, options: DataLoaderOptions) -> Result<()> {
    let loader = Loader::<NoThreads>::new(&dataset, options, &Environment { cores: 0, entropy: 0 }, &Crew::new())?;
    let mut hash = 0x811c_9dc5_u32;
    for batch in core::iter::repeat_with(|| loader.iter()).flatten().take(50) {
        let batch = batch?;
        let indices = batch.indices.iter().flat_map(|index| index.to_le_bytes());
        let fields = batch.fields().iter().filter_map(Field::tensor).flat_map(Tensor::bytes).copied();
        hash = indices.chain(fields).fold(hash, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    }
    hprintln!("{} {:08x}", name, hash);
    Ok(())
}

fn run() -> Result<()> {
    let shuffled = |batch_size: u64, seed| DataLoaderOptions::from(batch_size).shuffle(true).seed(seed);
    print_digest("arrays", arrays()?, shuffled(16, 7))?;
    let weights = Arc::new((0..50).map(|i| f64::from(1 + i % 5)).collect());
    let sampler = SamplerOption::Weighted { weights, count: Some(40), replacement: false };
    let weighted = DataLoaderOptions::from(4).sampler(sampler).seed(11).rank(1).world_size(3);
    print_digest("weighted", Dataset::indexed(Draws(50))?, weighted)?;
    print_digest("chunks", Dataset::chunked(Draws(0), &COUNTS, Some(12))?, shuffled(8, 13))?;
    print_digest("huge", Dataset::indexed(Draws(10_000_000_000))?, shuffled(5, MAX_EXACT))
}

fn exit(status: debug::ExitStatus) -> ! {
    loop {
        debug::exit(status);
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    // SAFETY: this runs once, before anything is allocated.
    unsafe {
        embedded_alloc::init!(HEAP, HEAP_BYTES);
    }
    run().unwrap();
    exit(debug::EXIT_SUCCESS)
}

#[panic_handler]
fn panic(panic: &PanicInfo<'_>) -> ! {
    hprintln!("{}", panic);
    exit(debug::EXIT_FAILURE)
}
