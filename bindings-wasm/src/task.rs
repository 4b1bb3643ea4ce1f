//! A task that only JavaScript can run, since it calls the user's closures, fetches bytes, or talks to an isolated worker.

use std::{mem, ops::RangeInclusive, rc::Rc, sync::Arc};

use batchline_core::{
    Error, Result,
    dataset::Rows,
    execute::{Part, Pending, transport::Transport},
    file::FileRead,
    loader::{Host, Loader},
    schedule::{Outcome, Snapshot, Task, Work},
    tensor::{Buffer, BufferPool, Sample},
};
use js_sys::Array;
use wasm_bindgen::prelude::*;

use crate::{
    description::Description, failure::Thrown, handle::Opaque, host::Web, sample_builder::SampleBuilder, values::list,
    work, written::Written,
};

/// Room for fetched bytes. Large reads reuse each other's, since the first touch of fresh pages would fall on the caller's thread.
fn room(bytes: usize) -> Result<Buffer> {
    const POOLED: RangeInclusive<usize> = 256 << 10..=8 << 20;
    thread_local!(static POOL: BufferPool = BufferPool::new(16, 4 * POOLED.end()));
    if POOLED.contains(&bytes) { POOL.with(|pool| pool.take(bytes, bytes, 1)) } else { Buffer::zeroed(bytes) }
}

/// Collects what the closures give, until `finish` hands it back.
#[wasm_bindgen]
pub struct NativeTask {
    loader: Rc<Loader<Web>>,
    task: Task,
    written: Written,
    samples: Vec<Sample>,
    request: Vec<u8>,
    error: Option<Error>,
    snapshot: Option<Snapshot>,
}

impl NativeTask {
    pub(crate) fn new(loader: Rc<Loader<Web>>, task: Task) -> Self {
        Self {
            loader,
            task,
            written: Written::default(),
            samples: Vec::new(),
            request: Vec::new(),
            error: None,
            snapshot: None,
        }
    }

    fn pending(&mut self) -> &mut Pending {
        Pending::of(&mut self.task.work).expect("the task continues an earlier one")
    }

    fn part(&mut self) -> &mut Part {
        self.pending().part().expect("the task makes rows")
    }

    fn reads(&mut self) -> &mut [FileRead] {
        self.pending().reads().map_or(&mut [], |reads| reads.files_mut())
    }

    fn with_transport<T>(&mut self, body: impl FnOnce(&Transport, &mut Pending) -> T) -> T {
        let loader = self.loader.clone();
        body(loader.runner().transport().expect("the loader has isolated workers"), self.pending())
    }
}

#[wasm_bindgen]
impl NativeTask {
    pub fn describe(&mut self) -> JsValue {
        work::describe(&mut self.task.work, self.loader.runner().dataset())
    }

    #[wasm_bindgen(js_name = isCancelled)]
    pub fn is_cancelled(&self) -> bool {
        self.loader.runner().is_cancelled(&self.task.ticket)
    }

    /// The index that the follower `at` is told for `row`.
    #[wasm_bindgen(js_name = indexFor)]
    pub fn index_for(&mut self, row: usize, at: usize) -> f64 {
        let (loader, part) = (self.loader.clone(), self.part());
        part.route(loader.runner().dataset()).index_for(part.row(row).index, at) as f64
    }

    /// What earlier stages made of those of its rows whose source has run. Each lasts until that row is put or fails.
    pub fn inputs(&mut self) -> JsValue {
        let (loader, need, part) = (self.loader.clone(), self.pending().need(), &*self.part());
        let rows = part.waiting_rows(need, loader.runner().dataset());
        Description::of_samples(rows.filter_map(|(row, _)| part.sample(row)))
    }

    /// Gives the address of a new buffer for the numbers of samples.
    pub fn room(&mut self, bytes: usize) -> Thrown<usize> {
        Ok(self.written.room(bytes)?)
    }

    /// Takes in the samples that have been written: rows of its part, or else samples of a chunk or a stream.
    pub fn put(&mut self, words: &[usize], strings: &Array) {
        let packed = self.written.take(words, strings);
        if let Some(part) = Pending::of(&mut self.task.work).and_then(Pending::part) {
            return part.put_packed(packed, self.loader.runner());
        }
        for sample in packed.into_samples() {
            match sample {
                Ok(sample) => self.samples.push(sample),
                Err(error) => _ = self.error.get_or_insert(error),
            }
        }
    }

    /// Where the fields of its batch lie, if rows may be written straight into them.
    pub fn columns(&mut self) -> JsValue {
        self.part().columns().map_or(JsValue::UNDEFINED, Description::of_fields)
    }

    /// Takes in the rows that have been written there, with their strings.
    #[wasm_bindgen(js_name = putInColumns)]
    pub fn put_in_columns(&mut self, rows: &[usize], strings: Vec<String>) {
        self.part().put_in_columns(rows, strings.into_iter());
    }

    /// Puts the builder's error in a row's place.
    #[wasm_bindgen(js_name = failRow)]
    pub fn fail_row(&mut self, row: usize, builder: &mut SampleBuilder) {
        self.part().put(row, 0, builder.take());
    }

    /// Gives the address to write a read's bytes to.
    #[wasm_bindgen(js_name = roomForRead)]
    pub fn room_for_read(&mut self, at: usize, bytes: usize) -> Thrown<usize> {
        let mut buffer = room(bytes)?;
        let address = buffer.as_mut_ptr().expose_provenance();
        self.reads()[at].bytes = Some(Ok(buffer));
        Ok(address)
    }

    /// Puts the builder's error in a read's place.
    #[wasm_bindgen(js_name = failRead)]
    pub fn fail_read(&mut self, at: usize, builder: &mut SampleBuilder) {
        self.reads()[at].bytes = builder.take().err().map(Err);
    }

    /// Has the scheduler choose an isolated worker for this task, and gives that one's id.
    pub fn assign(&mut self) -> usize {
        self.loader.assign(&mut self.task.ticket)
    }

    /// Says how long the worker took, without the time that the request waited in its queue.
    #[wasm_bindgen(js_name = setDuration)]
    pub fn set_duration(&mut self, took_ms: f64) {
        self.task.ticket.began_at(Web::now_ns().saturating_sub((took_ms * 1e6) as u64));
    }

    /// Packs the request. It gives its address, its length, and the size of a buffer for each external field.
    pub fn request(&mut self) -> Thrown<JsValue> {
        let (request, sizes) =
            self.with_transport(|transport, pending| (transport.request(pending), transport.external_bytes(pending)));
        self.request = request?;
        Ok(list([self.request.as_ptr().expose_provenance(), self.request.len()].into_iter().chain(sizes)))
    }

    #[wasm_bindgen(js_name = dropRequest)]
    pub fn drop_request(&mut self) {
        self.request = Vec::new();
    }

    /// Keeps the handle of those buffers, now that the worker has filled them.
    #[wasm_bindgen(js_name = keepExternal)]
    pub fn keep_external(&mut self, handle: u32) {
        let bytes = self.with_transport(|transport, pending| transport.external_bytes(pending)).iter().sum();
        self.part().set_external(Opaque::boxed(handle, bytes));
    }

    /// Gives the address to write the worker's answer to.
    #[wasm_bindgen(js_name = roomForAnswer)]
    pub fn room_for_answer(&mut self, bytes: usize) -> Thrown<usize> {
        let mut buffer = Buffer::zeroed(bytes)?;
        let address = buffer.as_mut_ptr().expose_provenance();
        self.pending().set_answer(buffer);
        Ok(address)
    }

    /// Fails the task with the builder's error, unless it has failed already.
    pub fn fail(&mut self, builder: &mut SampleBuilder) {
        self.error = self.error.take().or(builder.take().err());
    }

    /// Keeps a stateful dataset's state, or the builder's error in its place.
    #[wasm_bindgen(js_name = keepState)]
    pub fn keep_state(&mut self, state: Vec<u8>, builder: &mut SampleBuilder) {
        self.snapshot = Some(builder.take().map(|_| Arc::from(state)));
    }

    /// `ended` says that a stream gave its end in place of samples.
    pub fn finish(mut self, ended: bool) {
        let (samples, snapshot) = (mem::take(&mut self.samples), self.snapshot);
        let outcome = match (&self.task.work, self.error) {
            (Work::Pull { .. }, error) => {
                Outcome::Pulled { rows: error.map_or(Ok((!ended).then_some(Rows::Samples(samples))), Err), snapshot }
            }
            (_, Some(error)) => Outcome::Failed(error),
            (Work::Start(_), None) => Outcome::Started(snapshot),
            (Work::Load { .. }, None) => Outcome::Loaded(samples.into()),
            _ => return self.loader.run(self.task),
        };
        self.loader.hand_back(self.task.ticket, outcome);
    }
}
