//! A task that only JavaScript can run, since it calls the user's closures or fetches bytes.

use std::{mem, ops::RangeInclusive, rc::Rc, sync::Arc};

use batchline_core::{
    Error, Result,
    dataset::Rows,
    file::FileRead,
    loader::{Host, Loader},
    prefetch::{Outcome, Part, Snapshot, Task, Work},
    tensor::{Buffer, BufferPool, Sample},
};
use wasm_bindgen::prelude::*;

use crate::{
    draft::Draft,
    failure::Thrown,
    handle::{Handle, Opaque},
    host::Web,
    values::list,
    work,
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
    samples: Vec<Sample>,
    parcel: Vec<u8>,
    error: Option<Error>,
    snapshot: Option<Snapshot>,
}

impl NativeTask {
    pub(crate) fn new(loader: Rc<Loader<Web>>, task: Task) -> Self {
        Self { loader, task, samples: Vec::new(), parcel: Vec::new(), error: None, snapshot: None }
    }

    fn part(&mut self) -> &mut Part {
        match &mut self.task.work {
            Work::Part(part) => part,
            _ => unreachable!("only a task of the kind \"rows\" has rows"),
        }
    }

    fn piece_bytes(&self) -> Vec<usize> {
        self.loader.runner().piece_bytes(&self.task.work)
    }

    fn reads(&mut self) -> &mut [FileRead] {
        self.task.work.reads().map_or(&mut [], |reads| reads.files_mut())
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

    /// Moves what earlier stages made of `row` into the draft. False if its source has yet to run.
    #[wasm_bindgen(js_name = takeRow)]
    pub fn take_row(&mut self, row: usize, draft: &mut Draft) -> bool {
        self.part().take(row).map(|sample| draft.set(sample)).is_some()
    }

    #[wasm_bindgen(js_name = putRow)]
    pub fn put_row(&mut self, row: usize, draft: &mut Draft) {
        self.part().put(row, draft.take());
    }

    /// Gives the address to write a read's bytes to.
    #[wasm_bindgen(js_name = roomForRead)]
    pub fn room_for_read(&mut self, at: usize, bytes: usize) -> Thrown<usize> {
        let mut buffer = room(bytes)?;
        let address = buffer.as_mut_ptr().expose_provenance();
        self.reads()[at].bytes = Some(Ok(buffer));
        Ok(address)
    }

    /// Puts the draft's error in a read's place.
    #[wasm_bindgen(js_name = failRead)]
    pub fn fail_read(&mut self, at: usize, draft: &mut Draft) {
        self.reads()[at].bytes = draft.take().err().map(Err);
    }

    /// Packs what is to be sent to `helper`. Gives its address, its length, and the sizes of the buffers of its piece.
    pub fn parcel(&mut self, helper: usize) -> Thrown<JsValue> {
        self.loader.lend(&mut self.task.ticket, helper);
        self.parcel = self.loader.runner().parcel(&self.task.work)?;
        Ok(list([self.parcel.as_ptr().expose_provenance(), self.parcel.len()].into_iter().chain(self.piece_bytes())))
    }

    #[wasm_bindgen(js_name = dropParcel)]
    pub fn drop_parcel(&mut self) {
        self.parcel = Vec::new();
    }

    /// Keeps the handle of the piece, now that the helper has filled it.
    #[wasm_bindgen(js_name = keepPiece)]
    pub fn keep_piece(&mut self, handle: u32) {
        let piece = Opaque { handle: Arc::new(Handle(handle)), bytes: self.piece_bytes().iter().sum() };
        *self.task.work.piece().expect("only a part has a piece") = Some(Box::new(piece));
    }

    /// Gives the address to write the helper's answer to.
    #[wasm_bindgen(js_name = roomForAnswer)]
    pub fn room_for_answer(&mut self, bytes: usize, took_ms: f64) -> Thrown<usize> {
        let mut buffer = Buffer::zeroed(bytes)?;
        let address = buffer.as_mut_ptr().expose_provenance();
        *self.task.work.answer().expect("only a task of the kind \"send\" has an answer") = Some(buffer);
        self.task.ticket.began_at(Web::now_ns().saturating_sub((took_ms * 1e6) as u64));
        Ok(address)
    }

    /// Adds the draft to a unit's or a stream's samples. An error in it fails the task.
    pub fn push(&mut self, draft: &mut Draft) {
        match draft.take() {
            Ok(sample) => self.samples.push(sample),
            Err(error) => _ = self.error.get_or_insert(error),
        }
    }

    /// Keeps a stateful dataset's state, or the draft's error in its place.
    #[wasm_bindgen(js_name = keepState)]
    pub fn keep_state(&mut self, state: Vec<u8>, draft: &mut Draft) {
        self.snapshot = Some(draft.take().map(|_| Arc::from(state)));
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

#[wasm_bindgen]
extern "C" {
    /// Takes the rows of a piece.
    #[wasm_bindgen(typescript_type = "{ put(field: number, row: number, bytes: Uint8Array): void }")]
    pub type Sink;

    #[wasm_bindgen(method)]
    fn put(this: &Sink, field: usize, row: usize, bytes: &[u8]);
}

/// A helper's work on a parcel.
#[wasm_bindgen]
pub fn answer(parcel: &[u8], sink: &Sink) -> Thrown<Vec<u8>> {
    Ok(batchline_core::helper::answer(parcel, &mut |field, row, bytes| sink.put(field, row, bytes))?)
}
