//! The host's part in mode `workers`, for the simulation: it carries requests to a replica, and runs modules.

use std::any::Any;

use batchline_core::{
    Result,
    dataset::Context,
    execute::{
        Need, Pending, Runner,
        transport::{ExternalBatch, Replica},
    },
    random::Random,
    tensor::{Batch, Buffer, Content, Field, Item, Sample, Tensor},
};

/// The code behind a dataset's module.
pub type Module = Box<dyn Fn(u64, &mut Context<'_>) -> Result<Sample>>;

/// One part's rows of each external field.
struct Written(Vec<Vec<u8>>);

impl Item for Written {
    fn bytes(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }
}

/// Meets the need of a task on the caller's lane. `replica` is what an isolated worker has, if there is one.
pub fn meet(pending: &mut Pending, runner: &Runner, replica: Option<&Replica>, module: Option<&Module>) {
    let need = pending.need();
    if need == Need::Send {
        let transport = runner.transport().unwrap();
        let mut written: Vec<_> = transport.external_bytes(pending).into_iter().map(|bytes| vec![0; bytes]).collect();
        let mut put = |field: usize, row: usize, bytes: &[u8]| {
            written[field][row * bytes.len()..][..bytes.len()].copy_from_slice(bytes)
        };
        let answer = replica.unwrap().answer(&transport.request(pending).unwrap(), &mut put).unwrap();
        pending.set_answer(Buffer::copied(&answer).unwrap());
        if !written.is_empty() {
            pending.part().unwrap().set_external(Box::new(Written(written)));
        }
        return;
    }
    let part = pending.part().unwrap();
    let has_steps = need != Need::Closures && runner.dataset().branches()[0].is_built_in(0);
    for (at, _) in part.waiting_rows(need, runner.dataset()).collect::<Vec<_>>() {
        let row = part.row(at);
        let mut context = Context::new(row.epoch, Random::for_sample(row.seed, row.epoch, row.position, 0));
        let sample = module.unwrap()(row.index, &mut context).and_then(|sample| match sample {
            Sample::Fields(mut fields) if has_steps => {
                replica.unwrap().apply(0, 0, &mut fields, row.key()).map(|()| fields.into())
            }
            other => Ok(other),
        });
        part.put(at, has_steps.into(), sample);
    }
}

/// The batch with its external fields joined, as the host delivers it.
pub fn joined(mut batch: Batch) -> Batch {
    let Content::Item(item) = &mut batch.content else { return batch };
    let Some(ExternalBatch { fields, schemas, parts, kept }) = (&mut **item as &mut dyn Any).downcast_mut() else {
        return batch;
    };
    for (at, schema) in schemas.iter().enumerate() {
        let written = parts.iter().map(|part| &(&**part as &dyn Any).downcast_ref::<Written>().unwrap().0[at]);
        let rows =
            written.flat_map(|bytes| bytes.chunks(schema.bytes().unwrap())).zip(&*kept).filter(|(_, kept)| **kept);
        let bytes = Buffer::copied(&rows.flat_map(|(row, _)| row).copied().collect::<Vec<_>>()).unwrap();
        let tensor = Tensor::new(schema.dtype, &[&[batch.indices.len()], &schema.shape[..]].concat(), bytes).unwrap();
        *fields.iter_mut().find(|field| field.name == schema.name).unwrap() = Field::new(schema.name.clone(), tensor);
    }
    Batch { content: Content::Fields(std::mem::take(fields)), ..batch }
}
