//! A worker's side: a dataset's built-in stages without its data.

use alloc::{string::String, sync::Arc, vec::Vec};

use super::wire::{Answer, Array, ChainId, Description, Request, garbled, pack, unpack};
use crate::{
    Result,
    dataset::{ChunkInput, ChunkReader},
    definition::{Definition, Json, Path},
    format::DECODING_STEPS,
    patch::{Cutter, SubjectReader},
    random::Key,
    step::{Chain, FieldError, Link, Program, Step},
    tensor::{Field, LazyTensor, Sample},
    transform::STEPS,
};

/// What a worker makes of a [description](super::Transport::description).
pub struct Replica {
    /// In the order of their ids. A table's has its program.
    chains: Vec<(ChainId, Chain, Option<Arc<Program>>)>,
    external: Vec<usize>,
    own_branches: usize,
    chunk_reader: Option<SubjectReader>,
}

fn step_of(text: &str) -> Result<Step> {
    let json = Json::parse(text, "a step")?;
    let (name, options) = json.as_named(Path::Root("a step"), "a step")?;
    STEPS
        .iter()
        .chain(DECODING_STEPS)
        .find(|entry| entry.spec.name == name)
        .ok_or_else(garbled)?
        .make(options, Path::Owner(name))
}

impl Replica {
    /// Binds each table's steps, once.
    pub fn new(description: &[u8]) -> Result<Self> {
        let Description { chains: described, external, own_branches, chunk_reader } =
            unpack(description)?.pop().ok_or_else(garbled)?;
        let mut chains = Vec::new();
        for each in described {
            let chain = Chain::from(Link::convert(&each.links, 0, &|text| step_of(text))?);
            let program = each.inputs.map(|inputs| chain.program_for(inputs)).transpose()?;
            chains.push((each.id, chain, program));
        }
        let reader =
            |text: String| SubjectReader::new(Cutter::read(&Json::parse(&text, "a reader")?, Path::Root("a reader"))?);
        Ok(Self { chains, external, own_branches, chunk_reader: chunk_reader.map(reader).transpose()? })
    }

    fn find(&self, id: ChainId) -> Result<&(ChainId, Chain, Option<Arc<Program>>)> {
        self.chains.binary_search_by_key(&id, |(id, ..)| *id).map(|at| &self.chains[at]).map_err(|_| garbled())
    }

    /// Takes a module's sample through the built-in stages that are the follower `at` of `branch`. `key` is its row's.
    pub fn apply(&self, branch: usize, at: usize, fields: &mut Vec<Field>, key: Key) -> Result<()> {
        self.find((branch, Some(at)))?.1.apply(fields, key, &[])
    }

    /// Does what `request` asks. A row or a chunk that fails has its error in the answer. `put` gets each row of an external
    /// field, after that field's place among those and the row's in its part.
    pub fn answer(&self, request: &[u8], put: &mut dyn FnMut(usize, usize, &[u8])) -> Result<Vec<u8>> {
        let (requests, mut answer) = (unpack::<Request<'_>>(request)?, Vec::new());
        let program_of = |request: &Request<'_>| match request {
            Request::Row { chain, schemas: Some(schemas), .. } => {
                self.find(*chain)?.1.program_for(schemas.clone()).map(Some)
            }
            Request::Row { chain, .. } => Ok(self.find(*chain)?.2.clone()),
            Request::Chunk { .. } => Ok(None),
        };
        let (programs, mut tensors) = (requests.iter().map(program_of).collect::<Result<Vec<_>>>()?, Vec::new());
        for (request, program) in requests.iter().zip(&programs) {
            match (request, program) {
                (&Request::Row { row, chain: (branch, _), key, groups, ref inputs, .. }, Some(program)) => {
                    let external = if branch < self.own_branches { &self.external[..] } else { &[] };
                    let load = |input: usize| {
                        inputs
                            .iter()
                            .find(|(number, _)| *number == input)
                            .map(|(_, array)| array.located())
                            .ok_or_else(garbled)
                    };
                    for group in program.groups.iter().filter(|group| group.is_heavy()).take(groups) {
                        pack(&Answer::Begin(row), &mut answer)?;
                        tensors.resize_with(tensors.len().max(group.members.len()), LazyTensor::default);
                        let evaluated =
                            group.evaluate(Key::from_bits(key), &load, &mut tensors, &mut |output, tensor| {
                                let (dtype, shape, bytes) = (tensor.dtype(), tensor.shape().clone(), tensor.dense()?);
                                match external.iter().position(|&field| field == output) {
                                    Some(place) => put(place, row, bytes),
                                    None => {
                                        pack(&Answer::Output(output, "", Array { dtype, shape, bytes }), &mut answer)?
                                    }
                                }
                                Ok(())
                            });
                        if let Err(FieldError { input, error }) = evaluated {
                            pack(&Answer::Failed(input, error.into()), &mut answer)?;
                            break;
                        }
                    }
                }
                (&Request::Chunk { chunk, count, key, ref files, wants_prepared, ref prepared }, _) => {
                    let input = match files.iter().map(|&(name, bytes)| (name.into(), &bytes[..])).collect::<Vec<_>>() {
                        files if prepared.is_empty() => ChunkInput::Files { files, wants_prepared },
                        _ => ChunkInput::Prepared(prepared.iter().map(Array::located).collect()),
                    };
                    match self.chunk_reader.as_ref().ok_or_else(garbled)?.read(
                        chunk,
                        count,
                        Key::from_bits(key),
                        &input,
                    ) {
                        Ok(samples) => pack_samples(&samples, &mut answer)?,
                        Err(error) => pack(&Answer::Failed(0, error.into()), &mut answer)?,
                    }
                }
                _ => return Err(garbled()),
            }
        }
        Ok(answer)
    }
}

fn pack_samples(samples: &[Sample], answer: &mut Vec<u8>) -> Result<()> {
    for (number, sample) in samples.iter().enumerate() {
        let Sample::Fields(fields) = sample else { return Err(garbled()) };
        pack(&Answer::Begin(number), answer)?;
        for (output, field) in fields.iter().enumerate() {
            let tensor = field.tensor().ok_or_else(garbled)?;
            let array =
                Array { dtype: tensor.dtype(), shape: tensor.shape().iter().copied().collect(), bytes: tensor.bytes() };
            pack(&Answer::Output(output, &field.name, array), answer)?;
        }
    }
    Ok(())
}
