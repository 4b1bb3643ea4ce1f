//! The lock, the clock, and waiting and waking, in a page or in Node.

use std::sync::Arc;

use batchline_core::{
    loader::{AtomicU32, Crew, Host, Lock},
    lock::{POISONED, SpinLock},
};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = performance)]
    fn now() -> f64;
}

/// The address of the word that JavaScript sets, on the thread that sees a trap or a worker's death.
#[wasm_bindgen(js_name = poisonAddress)]
pub fn poison_address() -> usize {
    POISONED.as_ptr().addr()
}

/// The one set of workers, which serves every loader.
pub fn crew() -> Arc<Crew<Web>> {
    static CREW: SpinLock<Option<Arc<Crew<Web>>>> = SpinLock::new(None);
    CREW.lock().get_or_insert_with(Crew::new).clone()
}

/// A page's thread may not block, so this spins. It gives up if its holder may be dead.
pub struct WebLock<T>(SpinLock<T>);

impl<T: Send> Lock<T> for WebLock<T> {
    fn new(value: T) -> Self {
        Self(SpinLock::new(value))
    }

    fn with<R>(&self, body: impl FnOnce(&mut T) -> R) -> R {
        #[cfg(feature = "threads")]
        let pause = crate::futex::backoff();
        #[cfg(not(feature = "threads"))]
        let pause = std::hint::spin_loop;
        body(&mut self.0.lock_with(pause))
    }
}

/// The host for JavaScript. Only workers sleep: the consumer awaits its signal's word from JavaScript.
pub struct Web;

impl Host for Web {
    type Lock<T: Send> = WebLock<T>;
    type Parking = ();

    fn now_ns() -> u64 {
        (now() * 1e6) as u64
    }

    fn sleep((): &(), _word: &AtomicU32, _expected: u32, _deadline_ns: Option<u64>) {
        #[cfg(feature = "threads")]
        crate::futex::sleep(_word, _expected, _deadline_ns.map(|ns| ns.saturating_sub(Self::now_ns())));
    }

    fn wake((): &(), _word: &AtomicU32, _all: bool) {
        #[cfg(feature = "threads")]
        crate::futex::wake(_word, _all);
    }
}
