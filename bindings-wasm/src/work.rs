//! Tells JavaScript what a task is to do: see `Work` in tasks.ts and `RowWork` in rows.ts.

use batchline_core::{
    dataset::Dataset,
    execute::{Need, Pending},
    file::{FileRead, Place, Purpose},
    schedule::Work,
};
use js_sys::{Array, Float64Array, Object, Uint8Array};
use wasm_bindgen::prelude::*;

use crate::values::list;

#[wasm_bindgen]
enum Kind {
    Start = "start",
    Pull = "pull",
    Load = "load",
    Rows = "rows",
    Module = "module",
    Fetch = "fetch",
    Send = "send",
}

// With setters, no name is decoded for each task, as it would be by `record`.
#[wasm_bindgen]
extern "C" {
    type Described;

    #[wasm_bindgen(method, setter)]
    fn set_kind(this: &Described, kind: Kind);
    #[wasm_bindgen(method, setter)]
    fn set_seed(this: &Described, seed: f64);
    #[wasm_bindgen(method, setter)]
    fn set_epoch(this: &Described, epoch: f64);
    #[wasm_bindgen(method, setter)]
    fn set_branch(this: &Described, branch: usize);
    #[wasm_bindgen(method, setter)]
    fn set_stream(this: &Described, stream: Array);
    #[wasm_bindgen(method, setter)]
    fn set_size(this: &Described, size: usize);
    #[wasm_bindgen(method, setter)]
    fn set_state(this: &Described, state: Option<Uint8Array>);
    #[wasm_bindgen(method, setter)]
    fn set_reset(this: &Described, reset: bool);
    #[wasm_bindgen(method, setter)]
    fn set_snapshot(this: &Described, snapshot: bool);
    #[wasm_bindgen(method, setter)]
    fn set_rows(this: &Described, rows: Float64Array);
    #[wasm_bindgen(method, setter)]
    fn set_reads(this: &Described, reads: JsValue);
}

fn describe_read(read: &FileRead) -> Array {
    let Place::Caller { number, .. } = *read.files.place() else { unreachable!("JavaScript reads every file") };
    let ranges: Vec<_> = read.ranges.iter().flat_map(|range| [range.start as f64, range.end as f64]).collect();
    let described = Array::of3(&number.into(), &read.file.into(), &Float64Array::new_from_slice(&ranges));
    match read.purpose {
        Purpose::Rows => {}
        Purpose::Size => _ = described.push(&"size".into()),
        Purpose::Stream => _ = described.push(&"stream".into()),
    }
    described
}

pub fn describe(work: &mut Work, dataset: &Dataset) -> JsValue {
    let (described, number) = (Object::new().unchecked_into::<Described>(), |number: u64| JsValue::from(number as f64));
    described.set_kind(match work {
        Work::Start(start) => {
            described.set_epoch(start.epoch as f64);
            described.set_state(start.load.as_deref().map(Uint8Array::new_from_slice));
            described.set_reset(start.reset);
            described.set_snapshot(start.snapshot);
            Kind::Start
        }
        &mut Work::Pull { seed, epoch, position, size, snapshot } => {
            described.set_stream(Array::of4(&number(seed), &number(epoch), &number(position), &number(0)));
            described.set_epoch(epoch as f64);
            described.set_size(size);
            described.set_snapshot(snapshot);
            Kind::Pull
        }
        &mut Work::Load { seed, epoch, pass, branch, chunk } => {
            described.set_stream(Array::of3(&number(seed), &number(pass), &number(chunk)));
            described.set_epoch(epoch as f64);
            described.set_branch(branch);
            Kind::Load
        }
        _ => describe_pending(Pending::of(work).expect("the caller's lane has no other work"), dataset, &described),
    });
    described.into()
}

fn describe_pending(pending: &mut Pending, dataset: &Dataset, described: &Described) -> Kind {
    let need = pending.need();
    if let (Need::Closures | Need::Module { .. }, Some(part)) = (need, pending.part()) {
        let mut rows = Vec::with_capacity(part.len());
        for (at, follower) in part.waiting_rows(need, dataset) {
            let (row, (branch, index), next) =
                (part.row(at), part.locate(at, dataset), follower.map_or(-1.0, |next| next as f64));
            rows.push([at as f64, row.position as f64, branch as f64, index as f64, next, row.pass as f64]);
        }
        described.set_seed(part.row(0).seed as f64);
        described.set_epoch(part.row(0).epoch as f64);
        described.set_rows(Float64Array::new_from_slice(rows.as_flattened()));
    }
    if let (Need::Fetch, Some(reads)) = (need, pending.reads()) {
        described.set_reads(list(reads.files_mut().iter().map(describe_read)));
    }
    match need {
        Need::Closures => Kind::Rows,
        Need::Module { .. } => Kind::Module,
        Need::Fetch => Kind::Fetch,
        Need::Send => Kind::Send,
        Need::Thread => unreachable!("such work is for the workers' lane"),
    }
}
