//! The loader, for a consumer that may not block.

use std::rc::Rc;

use batchline_core::{
    loader::{Host, Listener, Loader},
    options::Environment,
    prefetch::{Bottleneck, Lane, Poll, SlotState},
};
use wasm_bindgen::prelude::*;

use crate::{
    batch::NativeBatch,
    dataset::NativeDataset,
    failure::{Thrown, kind_of, respell},
    host::{Web, crew},
    options,
    task::NativeTask,
    values::{list, record},
};

#[wasm_bindgen]
pub struct NativeLoader {
    loader: Rc<Loader<Web>>,
    listener: Listener<Web>,
}

#[wasm_bindgen]
impl NativeLoader {
    /// `cores` is 0 where no worker may run.
    #[wasm_bindgen(constructor)]
    pub fn new(dataset: &NativeDataset, options: JsValue, cores: usize, entropy: u64) -> Thrown<Self> {
        let loader = Loader::new(&dataset.0, options::read(options)?, &Environment { cores, entropy }, &crew())?;
        Ok(Self { listener: loader.listen(), loader: Rc::new(loader) })
    }

    /// The workers that JavaScript must see to.
    pub fn threads(&self) -> usize {
        self.loader.options().threads
    }

    /// The workers with memory of their own that JavaScript must see to.
    pub fn helpers(&self) -> usize {
        self.loader.options().helpers
    }

    /// Whether there will be parcels for them.
    pub fn sends(&self) -> bool {
        self.loader.runner().sends()
    }

    /// Whether they will fill pieces.
    #[wasm_bindgen(js_name = hasPieces)]
    pub fn has_pieces(&self) -> bool {
        self.loader.runner().has_outside()
    }

    /// Whether this thread has tasks of its own: closures to call, bytes to fetch, or parcels to send.
    #[wasm_bindgen(js_name = usesCaller)]
    pub fn uses_caller(&self) -> bool {
        self.loader.runner().traits().uses_caller() || self.sends()
    }

    /// The address of the word that changes when a worker has news for the consumer.
    #[wasm_bindgen(js_name = signalAddress)]
    pub fn signal_address(&self) -> usize {
        self.listener.word().as_ptr().addr()
    }

    pub fn begin(&self) -> Thrown {
        Ok(self.loader.begin_iteration()?)
    }

    pub fn ask(&self) {
        self.loader.ask();
    }

    /// Says that the user has the batch that `poll` gave, or in its place an error with the code `failure`.
    #[wasm_bindgen(js_name = handOver)]
    pub fn hand_over(&self, failure: Option<String>) {
        self.loader.hand_over(failure.as_deref().map(kind_of));
    }

    #[wasm_bindgen(js_name = isHandingOver)]
    pub fn is_handing_over(&self) -> bool {
        self.loader.is_handing_over()
    }

    pub fn suspend(&self) {
        self.loader.suspend();
    }

    /// A batch; `null` at the epoch's end; or, while there is none, the milliseconds that it may still be waited for.
    /// No other batch follows one until `handOver`.
    #[wasm_bindgen(unchecked_return_type = "NativeBatch | number | null")]
    pub fn poll(&self) -> Thrown<JsValue> {
        Ok(match self.loader.begin_handover() {
            Poll::Batch(batch) => NativeBatch(batch).into(),
            Poll::Failed(error) => return Err(error.into()),
            Poll::End => JsValue::NULL,
            Poll::Pending { deadline_ns: None } => f64::INFINITY.into(),
            Poll::Pending { deadline_ns: Some(ns) } => (ns.saturating_sub(Web::now_ns()) as f64 / 1e6).into(),
        })
    }

    #[wasm_bindgen(js_name = hasTask)]
    pub fn has_task(&self) -> bool {
        self.loader.outlook().0
    }

    #[wasm_bindgen(js_name = workersAreBusy)]
    pub fn workers_are_busy(&self) -> bool {
        self.loader.outlook().1
    }

    /// Takes one task for this thread. It runs it at once, unless it is JavaScript's to run.
    pub fn step(&self) -> Option<NativeTask> {
        let task = self.loader.take()?;
        if task.ticket.lane() == Lane::Caller {
            return Some(NativeTask::new(self.loader.clone(), task));
        }
        self.loader.run(task);
        None
    }

    pub fn options(&self) -> JsValue {
        options::describe(self.loader.options(), self.loader.seed())
    }

    pub fn length(&self) -> Option<f64> {
        self.loader.len().map(|len| len as f64)
    }

    pub fn epoch(&self) -> f64 {
        self.loader.epoch() as f64
    }

    pub fn position(&self) -> f64 {
        self.loader.position() as f64
    }

    #[wasm_bindgen(js_name = setEpoch)]
    pub fn set_epoch(&self, epoch: f64) -> Thrown {
        Ok(self.loader.set_epoch(epoch as u64)?)
    }

    pub fn save(&self) -> Thrown<Vec<u8>> {
        Ok(self.loader.save()?)
    }

    pub fn restore(&self, checkpoint: &[u8]) -> Thrown {
        Ok(self.loader.restore(checkpoint)?)
    }

    /// `busy_ms` is how long the helpers of modules have worked since the last call.
    pub fn stats(&self, busy_ms: f64) -> JsValue {
        self.loader.credit((busy_ms * 1e6) as u64);
        let stats = self.loader.stats();
        let slot = |slot: &SlotState| match slot {
            SlotState::Free => "free",
            SlotState::Queued => "queued",
            SlotState::Loading => "loading",
            SlotState::Ready => "ready",
            SlotState::Failed => "failed",
        };
        let bottleneck = match stats.bottleneck {
            Bottleneck::Unknown => "unknown",
            Bottleneck::Model => "model",
            Bottleneck::Loader => "loader",
        };
        record([
            ("batches", (stats.batches as f64).into()),
            ("samples", (stats.samples as f64).into()),
            ("samplesPerSecond", stats.samples_per_second.into()),
            ("waitingShare", stats.waiting_share.into()),
            ("busyShare", stats.busy_share.into()),
            ("peakBytes", (stats.peak_bytes as f64).into()),
            ("allocations", (stats.allocations as f64).into()),
            ("maxJobs", stats.max_jobs.into()),
            ("slots", list(stats.slots.iter().map(slot))),
            ("workers", list(stats.workers.iter().map(|&busy| if busy { "busy" } else { "idle" }))),
            ("bottleneck", bottleneck.into()),
            ("verdict", respell(&stats.verdict).into()),
        ])
    }

    pub fn close(&self) {
        self.loader.close();
    }
}
