//! The loader, for a consumer that may not block.

use std::rc::Rc;

use batchline_core::{
    execute::transport::Transport,
    loader::{Host, Listener, Loader},
    message::camel_case,
    options::Environment,
    schedule::{Bottleneck, Lane, Poll, SlotState},
};
use js_sys::Uint8Array;
use wasm_bindgen::prelude::*;

use crate::{
    batch::NativeBatch,
    dataset::{NativeDataset, describe_branches},
    failure::{Thrown, kind_of},
    host::{Web, crew},
    options::{self, NativeOptions},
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
    pub fn new(
        dataset: &NativeDataset,
        options: NativeOptions,
        stack: bool,
        isolated: bool,
        cores: usize,
        entropy: u64,
    ) -> Thrown<Self> {
        // A filter may take its samples one by one, and still needs their numbers.
        let stack = stack && options.0.stack != Some(false);
        let loader = Loader::new(
            &dataset.0,
            options.0.stack(stack).isolated(isolated),
            &Environment { cores, entropy },
            &crew(),
        )?;
        Ok(Self { listener: loader.listen(), loader: Rc::new(loader) })
    }

    pub fn branches(&self, stack: bool) -> JsValue {
        describe_branches(self.loader.runner().dataset(), stack)
    }

    /// The workers that JavaScript must see to.
    pub fn threads(&self) -> usize {
        self.loader.options().threads
    }

    /// The workers with memory of their own that JavaScript must see to.
    #[wasm_bindgen(js_name = isolatedWorkers)]
    pub fn isolated_workers(&self) -> usize {
        self.loader.options().isolated_workers
    }

    /// What each of those needs once, before its first request.
    pub fn description(&self) -> Vec<u8> {
        self.loader.runner().transport().map_or(Vec::new(), |transport| transport.description().into())
    }

    /// Whether they will be sent heavy steps. If not, they only serve modules.
    pub fn sends(&self) -> bool {
        self.loader.runner().transport().is_some_and(Transport::sends)
    }

    /// Whether they will write some fields into buffers of JavaScript's.
    #[wasm_bindgen(js_name = hasExternalFields)]
    pub fn has_external_fields(&self) -> bool {
        self.loader.runner().transport().is_some_and(Transport::has_external_fields)
    }

    /// Whether this thread has tasks of its own: closures to call, bytes to fetch, or requests to send.
    #[wasm_bindgen(js_name = usesCaller)]
    pub fn uses_caller(&self) -> bool {
        self.loader.runner().has_caller_tasks()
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

    #[wasm_bindgen(js_name = isAwaited)]
    pub fn is_awaited(&self) -> bool {
        self.loader.is_awaited()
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

    pub fn restore(&self, checkpoints: Vec<Uint8Array>) -> Thrown {
        let checkpoints: Vec<_> = checkpoints.iter().map(Uint8Array::to_vec).collect();
        Ok(self.loader.restore_all(&checkpoints.iter().map(Vec::as_slice).collect::<Vec<_>>())?)
    }

    pub fn stats(&self) -> JsValue {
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
            ("cacheHitRate", stats.cache_hit_rate.into()),
            ("maxJobs", stats.max_jobs.into()),
            ("slots", list(stats.slots.iter().map(slot))),
            ("workers", list(stats.workers.iter().map(|&busy| if busy { "busy" } else { "idle" }))),
            ("bottleneck", bottleneck.into()),
            ("verdict", stats.verdict.spelled(camel_case).into()),
        ])
    }

    pub fn close(&self) {
        self.loader.close();
    }
}
