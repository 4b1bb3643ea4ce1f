//! Runs the cases of `tests/golden.txt` that fit in 64 KB of heap, and prints their digests.

#![no_std]
#![no_main]

extern crate alloc;

#[path = "../../common/golden_engine.rs"]
mod golden;

use core::panic::PanicInfo;

use batchline_core::{
    Result,
    loader::{Crew, Loader, NoThreads},
    options::Environment,
};
// It supplies the critical section that the heap and the output use.
use cortex_m as _;
use cortex_m_semihosting::{debug, hprintln};
use embedded_alloc::LlffHeap;

const HEAP_BYTES: usize = 64_000;

#[global_allocator]
static HEAP: LlffHeap = LlffHeap::empty();

fn run() -> Result<()> {
    for name in golden::ENGINE_CASES {
        let (dataset, options) = golden::engine_case(name)?;
        let loader = Loader::<NoThreads>::new(&dataset, options, &Environment { cores: 0, entropy: 0 }, &Crew::new())?;
        let mut batches = core::iter::repeat_with(|| loader.iter()).flatten().take(golden::BATCHES);
        let hash =
            batches.try_fold(golden::EMPTY_DIGEST, |hash, batch| batch.map(|batch| golden::digested(hash, &batch)))?;
        hprintln!("{} {:08x}", name, hash);
    }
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
