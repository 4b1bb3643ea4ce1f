//! A task that only JavaScript can run, since it calls the user's closures or fetches bytes.

use std::{mem, rc::Rc, sync::Arc};

use batchline_core::{
    Error,
    dataset::Rows,
    file::{FileRead, Place},
    loader::{Host, Loader},
    prefetch::{Outcome, Part, Snapshot, Task, Work},
    tensor::{Buffer, Sample},
};
use js_sys::Uint8Array;
use wasm_bindgen::prelude::*;

use crate::{
    draft::Draft,
    failure::Thrown,
    host::Web,
    values::{list, record},
};

/// Collects what the closures give, until `finish` hands it back.
#[wasm_bindgen]
pub struct NativeTask {
    loader: Rc<Loader<Web>>,
    task: Task,
    samples: Vec<Sample>,
    error: Option<Error>,
    snapshot: Option<Snapshot>,
}

impl NativeTask {
    pub(crate) fn new(loader: Rc<Loader<Web>>, task: Task) -> Self {
        Self { loader, task, samples: Vec::new(), error: None, snapshot: None }
    }

    fn part(&mut self) -> &mut Part {
        match &mut self.task.work {
            Work::Part(part) => part,
            _ => unreachable!("only a task of the kind \"rows\" has rows"),
        }
    }

    fn reads(&mut self) -> &mut [FileRead] {
        self.task.work.reads().map_or(&mut [], |reads| reads.files_mut())
    }
}

#[wasm_bindgen]
impl NativeTask {
    /// What to do: see `Work` in tasks.ts.
    pub fn describe(&mut self) -> JsValue {
        let number = |number: u64| JsValue::from(number as f64);
        match &self.task.work {
            Work::Start(start) => record([
                ("kind", "start".into()),
                ("epoch", number(start.epoch)),
                ("state", start.load.as_deref().map(Uint8Array::new_from_slice).into()),
                ("reset", start.reset.into()),
                ("snapshot", start.snapshot.into()),
            ]),
            &Work::Pull { seed, epoch, position, size, snapshot } => record([
                ("kind", "pull".into()),
                ("stream", list([seed, epoch, position, 0].map(number))),
                ("size", size.into()),
                ("snapshot", snapshot.into()),
            ]),
            &Work::Load { seed, epoch, unit, .. } => {
                record([("kind", "load".into()), ("stream", list([seed, epoch, unit].map(number)))])
            }
            Work::Part(part) => {
                let rows = (0..part.len()).filter(|&row| !part.has_failed(row)).flat_map(|at| {
                    let row = part.row(at);
                    let (branch, index) = self.loader.runner().dataset().locate(row.index);
                    [at as u64, row.position, branch as u64, index].map(|number| number as f64)
                });
                record([
                    ("kind", "rows".into()),
                    ("seed", number(part.row(0).seed)),
                    ("epoch", number(part.row(0).epoch)),
                    ("rows", js_sys::Float64Array::new_from_slice(&rows.collect::<Vec<_>>()).into()),
                ])
            }
            Work::Fetch(_) => {
                let describe = |read: &FileRead| {
                    let Place::Caller { number, .. } = *read.files.place() else {
                        unreachable!("JavaScript reads every file")
                    };
                    let ranges: Vec<_> =
                        read.ranges.iter().flat_map(|range| [range.start as f64, range.end as f64]).collect();
                    list([
                        number.into(),
                        read.file.into(),
                        JsValue::from(js_sys::Float64Array::new_from_slice(&ranges)),
                    ])
                };
                record([("kind", "fetch".into()), ("reads", list(self.reads().iter().map(describe)))])
            }
            Work::Send(_) => record([("kind", "send".into())]),
            _ => unreachable!("the caller's lane has no other work"),
        }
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
        let mut buffer = Buffer::zeroed(bytes)?;
        let address = buffer.as_mut_ptr().expose_provenance();
        self.reads()[at].bytes = Some(Ok(buffer));
        Ok(address)
    }

    /// Puts the draft's error in a read's place.
    #[wasm_bindgen(js_name = failRead)]
    pub fn fail_read(&mut self, at: usize, draft: &mut Draft) {
        self.reads()[at].bytes = draft.take().err().map(Err);
    }

    /// What to send to `helper`.
    pub fn parcel(&mut self, helper: usize) -> Thrown<Vec<u8>> {
        self.loader.lend(&mut self.task.ticket, helper);
        Ok(self.loader.runner().parcel(&self.task.work)?)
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

/// A helper's work on a parcel.
#[wasm_bindgen]
pub fn answer(parcel: &[u8]) -> Thrown<Vec<u8>> {
    Ok(batchline_core::helper::answer(parcel)?)
}
