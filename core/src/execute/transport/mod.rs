//! Carries heavy work to isolated workers, which share no memory with their loader.
//!
//! Each worker is sent the [description](Transport::description) once, and makes a `Replica` of the dataset's built-in
//! stages from it. A request then holds only the stored bytes of the fields that have heavy steps. Lighter fields cost
//! less to make than to send, and stay with the loader.

mod external;
#[cfg(all(feature = "pipeline", feature = "volume"))]
mod replica;
mod wire;

use alloc::{string::ToString, sync::Arc, vec::Vec};

pub use external::ExternalBatch;
#[cfg(all(feature = "pipeline", feature = "volume"))]
pub use replica::Replica;
use serde_bytes::Bytes;
use wire::{Answer, Array, ChainDescription, Description, Request, garbled, pack, unpack};

use super::{
    Need, Part, Pending,
    pending::{ChunkLoad, Unfinished},
    placement::Placement,
    run::misrouted,
};
use crate::{
    Result,
    dataset::{ChunkInput, Follower, Kind, Route, RowState, Source},
    file::Reads,
    random::Random,
    schedule::{Setup, Ticket},
    schema::FieldSchema,
    step::{Chain, Computed, FieldError, GroupResult, Link, Program},
    tensor::{Buffer, Field, Sample, Tensor},
};

/// A worker has one request that it works on, and one that waits.
const REQUESTS_PER_WORKER: usize = 2;
/// Copying so many photographs into their batch takes the caller's thread a few milliseconds.
const MOST_COPIED_ROWS: usize = 32;
/// So does packing a request of this size.
const MOST_REQUEST_BYTES: usize = 16 << 20;
/// About what a request takes for each field, beside its values.
const FIELD_OVERHEAD_BYTES: usize = 64;

/// The loader's side.
pub struct Transport {
    setup: Arc<Setup>,
    description: Vec<u8>,
    /// The bytes of one row of each external field.
    external_row_bytes: Vec<usize>,
    sends_rows: bool,
    sends_previews: bool,
    sends_chunks: bool,
}

impl Transport {
    /// `None` unless the loader has isolated workers. It chooses which of `placement`'s fields are external.
    pub(super) fn new(setup: &Arc<Setup>, placement: Option<&mut Placement>) -> Result<Option<Self>> {
        if setup.options().isolated_workers == 0 {
            return Ok(None);
        }
        let (mut chains, mut sends_rows, mut sends_previews, mut chunk_reader) = (Vec::new(), false, false, None);
        let own_branches = setup.dataset().branches().len();
        let mut describe = |id, inputs: Option<&[FieldSchema]>, chain: &Chain| {
            let links = Link::convert(&chain.links, 0, &|step| Ok(step.to_json().to_string()));
            links.map(|links| chains.push(ChainDescription { id, inputs: inputs.map(Into::into), links }))
        };
        for (number, branch) in setup.dataset().all_branches().enumerate() {
            let sends = if number < own_branches { &mut sends_rows } else { &mut sends_previews };
            match &branch.source {
                Source::Table(table) if table.program().is_heavy() => {
                    describe((number, None), Some(&table.program().inputs), table.chain())?;
                    *sends = true;
                }
                Source::FileChunks(chunks) => chunk_reader = Some(chunks.reader.to_json().to_string()),
                _ => {}
            }
            for (at, follower) in branch.followers.iter().enumerate() {
                // What follows a module runs where the module does, however light it is.
                let follows_module = matches!(branch.source_before(at), Some(Source::Module(_)));
                if let Follower::BuiltIn(chain) = follower
                    && (follows_module || chain.is_heavy())
                {
                    describe((number, Some(at)), None, chain)?;
                    *sends |= !follows_module;
                }
            }
        }
        let (mut external, mut external_row_bytes, mut description) = (Vec::new(), Vec::new(), Vec::new());
        if let Some(placement) = placement {
            placement.external = external::choose(setup, placement);
            external.clone_from(&placement.external);
            external_row_bytes.extend(placement.external_fields().filter_map(FieldSchema::bytes));
        }
        let sends_chunks = chunk_reader.is_some();
        pack(&Description { chains, external, own_branches, chunk_reader }, &mut description)?;
        Ok(Some(Self {
            setup: setup.clone(),
            description,
            external_row_bytes,
            sends_rows,
            sends_previews,
            sends_chunks,
        }))
    }

    /// What each worker needs once, before its first request.
    pub fn description(&self) -> &[u8] {
        &self.description
    }

    /// Whether any task will have [`Need::Send`]. If none will, the workers only serve modules.
    pub fn sends(&self) -> bool {
        self.sends_rows || self.sends_previews || self.sends_chunks
    }

    /// Whether some fields are [external](ExternalBatch).
    pub fn has_external_fields(&self) -> bool {
        !self.external_row_bytes.is_empty()
    }

    /// For [`Need::Send`], the bytes that the worker will write of each external field.
    pub fn external_bytes(&self, pending: &Pending) -> Vec<usize> {
        let Unfinished::Part(part) = &pending.work else { return Vec::new() };
        let row_bytes = if part.preview().is_none() { &self.external_row_bytes[..] } else { &[] };
        row_bytes.iter().map(|bytes| bytes.saturating_mul(part.len())).collect()
    }

    /// Into how many parts to cut the batch of the samples at `indices`, if its rows go to the workers.
    pub(super) fn parts(&self, ticket: &Ticket, indices: &[u64], reads: Option<&Reads>) -> Option<usize> {
        let requests = REQUESTS_PER_WORKER * self.setup.options().isolated_workers;
        let parts = match (self.sends_rows, self.has_external_fields()) {
            (false, _) => return self.setup.traits().has_modules.then_some(requests),
            // The parts of an external field must be joined, so a batch is cut only as far as the workers would stand idle.
            (true, true) => requests.div_ceil(ticket.batches_at_hand),
            (true, false) => requests.max(indices.len().div_ceil(MOST_COPIED_ROWS)),
        };
        let bytes = self.stored_bytes(self.setup.dataset().route(None), indices, reads.unwrap_or(&Reads::default()));
        Some(parts.max(bytes.div_ceil(MOST_REQUEST_BYTES)))
    }

    /// About the size of a request for the rows of tables at `indices`.
    fn stored_bytes(&self, route: Route<'_>, indices: &[u64], reads: &Reads) -> usize {
        let row_bytes = |&index: &u64| {
            let (branch, row) = route.locate(index);
            let table = self.setup.dataset().branch(branch).table()?;
            let (_, inputs) = heavy_inputs(table.program(), &|input| table.stored_row(input, row, reads));
            Some(inputs.iter().map(|(_, array)| array.bytes.len() + FIELD_OVERHEAD_BYTES).sum())
        };
        indices.iter().filter_map(row_bytes).fold(0, usize::saturating_add)
    }

    /// What to send to a worker for [`Need::Send`].
    pub fn request(&self, pending: &mut Pending) -> Result<Vec<u8>> {
        let (dataset, mut request) = (self.setup.dataset(), Vec::new());
        match (&mut pending.work, &dataset.branches()[0].source, dataset.kind()) {
            (Unfinished::Part(part), ..) => {
                let reads = part.reads.clone().unwrap_or_default();
                // Growing it step by step would copy the files again.
                _ = request.try_reserve(self.stored_bytes(part.route(dataset), part.open().0, &reads));
                part.waiting_rows(Need::Send, dataset)
                    .try_for_each(|(row, _)| self.pack_row(part, row, &reads, &mut request))?;
            }
            (
                Unfinished::Chunk(ChunkLoad { seed, epoch, chunk, supply }),
                Source::FileChunks(files),
                Kind::Chunked(chunks),
            ) => {
                let (files, wants_prepared, prepared) = match files.input(*chunk, supply)? {
                    ChunkInput::Files { files, wants_prepared } => (files, wants_prepared, Vec::new()),
                    ChunkInput::Prepared(arrays) => (Vec::new(), false, arrays),
                };
                let files = files.iter().map(|(name, bytes)| (&**name, Bytes::new(bytes))).collect();
                let prepared = prepared.into_iter().map(Array::from).collect();
                let key = Random::for_chunk(*seed, *epoch, *chunk).key().bits();
                pack(
                    &Request::Chunk {
                        chunk: *chunk,
                        count: chunks.count(*chunk),
                        key,
                        files,
                        wants_prepared,
                        prepared,
                    },
                    &mut request,
                )?;
            }
            _ => return Err(misrouted()),
        }
        Ok(request)
    }

    /// A row that cannot be read or bound is left out, and meets its error when the loader goes on with it.
    fn pack_row(&self, part: &Part, row: usize, reads: &Reads, request: &mut Vec<u8>) -> Result<()> {
        let (place, dataset) = (part.row(row), self.setup.dataset());
        let (number, index) = part.locate(row, dataset);
        let branch = dataset.branch(number);
        let (follower, schemas, (groups, inputs)) = match (&part.states[row], &branch.source) {
            (RowState::Unread, Source::Table(table)) => {
                (None, None, heavy_inputs(table.program(), &|input| table.stored_row(input, index, reads)))
            }
            (RowState::Before(at, Sample::Fields(fields)), _)
                if let Follower::BuiltIn(chain) = &branch.followers[*at] =>
            {
                let Ok(program) = chain.program_for(fields.iter().map(FieldSchema::of).collect()) else {
                    return Ok(());
                };
                let load = |input: usize| program.input_of(fields, input);
                (Some(*at), Some(program.inputs.clone()), heavy_inputs(&program, &load))
            }
            _ => return Err(misrouted()),
        };
        pack(
            &Request::Row { row, chain: (number, follower), key: place.key().bits(), schemas, groups, inputs },
            request,
        )
    }
}

/// How many of `program`'s heavy groups, from the first, have inputs that can all be loaded; and those inputs.
fn heavy_inputs<'a>(
    program: &Program,
    load: &dyn Fn(usize) -> Result<Computed<'a>>,
) -> (usize, Vec<(usize, Array<'a>)>) {
    let (mut groups, mut inputs) = (0, Vec::new());
    for group in program.groups.iter().filter(|group| group.is_heavy()) {
        for member in &group.members {
            let Ok(input) = load(member.input) else { return (groups, inputs) };
            inputs.push((member.input, input.into()));
        }
        groups += 1;
    }
    (groups, inputs)
}

/// For each of a part's `rows`, the results of its heavy groups in a worker's `answer`.
pub(super) fn results_in(answer: &[u8], rows: usize) -> Result<Vec<Vec<GroupResult<'_>>>> {
    let (mut results, mut row): (Vec<Vec<GroupResult<'_>>>, _) = ((0..rows).map(|_| Vec::new()).collect(), 0);
    for message in unpack(answer)? {
        if let Answer::Begin(next) = message {
            row = next;
            results.get_mut(row).ok_or_else(garbled)?.push(Ok(Vec::new()));
            continue;
        }
        match (message, results[row].last_mut()) {
            (Answer::Output(output, _, array), Some(Ok(outputs))) => outputs.push((output, array.located())),
            (Answer::Failed(input, failure), Some(group)) => *group = Err(FieldError { input, error: failure.into() }),
            _ => return Err(garbled()),
        }
    }
    Ok(results)
}

/// The samples of a chunk in a worker's `answer`.
pub(super) fn samples_in(answer: &[u8]) -> Result<Vec<Sample>> {
    let mut samples = Vec::<Vec<Field>>::new();
    for message in unpack(answer)? {
        match message {
            Answer::Begin(_) => samples.push(Vec::new()),
            Answer::Output(_, name, Array { dtype, shape, bytes }) => {
                samples
                    .last_mut()
                    .ok_or_else(garbled)?
                    .push(Field::new(name, Tensor::new(dtype, &shape, Buffer::copied(bytes)?)?));
            }
            Answer::Failed(_, failure) => return Err(failure.into()),
        }
    }
    Ok(samples.into_iter().map(Sample::Fields).collect())
}
