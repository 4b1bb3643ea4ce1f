//! The core's choice between loaders, for a thread whose tasks JavaScript hands out.

use std::cell::RefCell;

use batchline_core::loader::{Host, Precedence};
use wasm_bindgen::prelude::*;

use crate::host::Web;

thread_local!(static PRECEDENCE: RefCell<Precedence> = RefCell::default());

/// Says that this thread has just worked for an awaited loader.
#[wasm_bindgen(js_name = sawAwaitedWork)]
pub fn saw_awaited_work() {
    PRECEDENCE.with_borrow_mut(|precedence| precedence.saw_awaited_work(Web::now_ns()));
}

/// How long any other loader must wait before it asks again. With 0, it may begin one task.
#[wasm_bindgen(js_name = prefetchDelayMs)]
pub fn prefetch_delay_ms() -> f64 {
    PRECEDENCE.with_borrow_mut(|precedence| precedence.delay_ns(Web::now_ns())) as f64 / 1e6
}
