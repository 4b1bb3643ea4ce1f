//! The golden digests in WebAssembly. With the feature `threads`, web workers make every batch over shared memory.

#![cfg(target_arch = "wasm32")]

use batchline_core::{loader::Loader, options::Environment, schedule::Poll};
use batchline_tests::{
    golden::{Case, cases},
    golden_engine::{BATCHES, EMPTY_DIGEST, digested},
};
use batchline_wasm::host::crew;
use wasm_bindgen::prelude::*;
use wasm_bindgen_test::wasm_bindgen_test;

const WORKERS: usize = if cfg!(feature = "threads") { 2 } else { 0 };

#[wasm_bindgen(inline_js = r#"
export const nextTurn = () => new Promise((resolve) => setTimeout(resolve));

// The test runner serves the glue under this name.
export function startWorker(module, memory, number) {
  const script = `import { initSync, serve } from "${location.origin}/wasm-bindgen-test";
    onmessage = ({ data }) => { initSync({ ...data, thread_stack_size: 2 << 20 }); postMessage(0); serve(${number}); };`;
  const worker = new Worker(URL.createObjectURL(new Blob([script], { type: "text/javascript" })), { type: "module" });
  worker.postMessage({ module, memory });
  return new Promise((resolve, reject) => Object.assign(worker, { onmessage: resolve, onerror: reject }));
}
"#)]
extern "C" {
    #[wasm_bindgen(js_name = nextTurn)]
    async fn next_turn();

    #[cfg(feature = "threads")]
    #[wasm_bindgen(js_name = startWorker, catch)]
    async fn start_worker(module: JsValue, memory: JsValue, number: usize) -> Result<JsValue, JsValue>;
}

#[wasm_bindgen_test]
async fn every_case_has_its_golden_digest() {
    #[cfg(feature = "threads")]
    for number in 0..WORKERS {
        start_worker(wasm_bindgen::module(), wasm_bindgen::memory(), number).await.unwrap();
    }
    for Case { name, dataset, options, digest } in cases() {
        let host = Environment { cores: WORKERS, entropy: 0 };
        let loader = Loader::new(&dataset, options.workers(WORKERS as u64), &host, &crew()).unwrap();
        let (mut hash, mut batches) = (EMPTY_DIGEST, 0);
        while batches < BATCHES {
            match loader.poll() {
                (Poll::Batch(batch), _) => (hash, batches) = (digested(hash, &batch), batches + 1),
                (Poll::Failed(error), _) => panic!("{name}: {error}"),
                (Poll::End, _) => {}
                (Poll::Pending { .. }, _) if cfg!(feature = "threads") => next_turn().await,
                (Poll::Pending { .. }, _) => loader.run(loader.take().unwrap()),
            }
        }
        assert_eq!(hash, digest, "{name}");
    }
}
