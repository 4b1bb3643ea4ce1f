//! The workers of the build with shared memory.

use wasm_bindgen::prelude::*;
pub use wasm_bindgen_rayon::init_thread_pool;

use crate::{futex, host::crew};

/// Sets each thread of the rayon pool to serve the loaders.
#[wasm_bindgen(js_name = employPool)]
pub fn employ_pool() {
    rayon::spawn_broadcast(|thread| serve(thread.index()));
}

/// Serves the loaders for ever. A rayon pool cannot grow, so a worker that joins later calls this itself.
#[wasm_bindgen]
pub fn serve(number: usize) {
    futex::IS_WORKER.set(true);
    crew().work(number);
}
