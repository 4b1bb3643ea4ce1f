//! Runs the cases of `tests/golden.txt` that fit in 64 KB of heap, and prints their digests.

#![no_std]
#![no_main]

extern crate alloc;

#[path = "../../common/golden_engine.rs"]
mod golden;

use alloc::vec;
use core::panic::PanicInfo;

use batchline_core::{
    Result,
    loader::{Crew, Loader, NoThreads},
    options::Environment,
    transform::{Log, MelNorm, MelScale, MelSpectrogram},
};
// It supplies the critical section that the heap and the output use.
use cortex_m as _;
use cortex_m_semihosting::{debug, hprintln};
use embedded_alloc::LlffHeap;

const HEAP_BYTES: usize = 64_000;

#[global_allocator]
static HEAP: LlffHeap = LlffHeap::empty();

/// A second of sound, as a microphone's driver would leave it.
static SECOND: [i16; 16_000] = {
    let (file, mut samples, mut at) = (include_bytes!("../../files/sounds/second.wav"), [0; 16_000], 0);
    while at < samples.len() {
        samples[at] = i16::from_le_bytes([file[44 + 2 * at], file[45 + 2 * at]]);
        at += 1;
    }
    samples
};

/// The digest of the pipeline `logmel`, each of whose batches is this clip alone.
fn log_mel() -> Result<u32> {
    let step = MelSpectrogram { hop: Some(160), mels: 80, log: Log::Whisper, ..MelSpectrogram::new() };
    let filter = MelSpectrogram { mel_scale: MelScale::Slaney, norm: MelNorm::Slaney, ..step }.filter(16_000)?;
    let mut features = vec![0.0f32; 80 * filter.frames(SECOND.len())?];
    filter.write(&SECOND, &mut features)?;
    let batch = || 0u64.to_le_bytes().into_iter().chain(features.iter().flat_map(|value| value.to_le_bytes()));
    Ok((0..golden::BATCHES).flat_map(|_| batch()).fold(golden::EMPTY_DIGEST, golden::with_byte))
}

fn run() -> Result<()> {
    for name in golden::ENGINE_CASES {
        let (dataset, options) = golden::engine_case(name)?;
        let loader = Loader::<NoThreads>::new(&dataset, options, &Environment { cores: 0, entropy: 0 }, &Crew::new())?;
        let mut batches = core::iter::repeat_with(|| loader.iter()).flatten().take(golden::BATCHES);
        let hash =
            batches.try_fold(golden::EMPTY_DIGEST, |hash, batch| batch.map(|batch| golden::digested(hash, &batch)))?;
        hprintln!("{} {:08x}", name, hash);
    }
    hprintln!("logmel {:08x}", log_mel()?);
    Ok(())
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
