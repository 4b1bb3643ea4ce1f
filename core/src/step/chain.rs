//! Built-in stages that follow each other with none of the user's code between them.

use alloc::{sync::Arc, vec::Vec};
use core::mem;

use super::{GroupResult, Link, Program, binder, program::Group};
use crate::{Result, lock::SpinLock, random::Key, schema::FieldSchema, tensor::Field};

/// Samples of so many different shapes keep their programs. Beyond that, the one that is oldest is bound again.
const MOST_PROGRAMS: usize = 16;

#[derive(Default)]
pub(crate) struct Chain {
    pub links: Vec<Link>,
    /// After the user's code the schema is unknown, so the chain is bound for each one that arrives.
    programs: SpinLock<Vec<Arc<Program>>>,
}

impl From<Vec<Link>> for Chain {
    fn from(links: Vec<Link>) -> Self {
        Self { links, programs: SpinLock::default() }
    }
}

impl Chain {
    /// This chain, followed by `link`.
    pub fn then(&self, link: Link) -> Self {
        self.links.iter().cloned().chain([link]).collect::<Vec<_>>().into()
    }

    /// Its links, with the index of each stage `shift` higher.
    pub fn shifted(&self, shift: u32) -> Result<Vec<Link>> {
        Link::convert(&self.links, shift, &|step| Ok(step.clone()))
    }

    pub fn is_heavy(&self) -> bool {
        self.links.iter().any(|link| link.has_step(|step| step.0.is_heavy()))
    }

    pub fn is_random(&self) -> bool {
        self.links.iter().any(|link| link.has_step(|step| step.0.is_random()))
    }

    /// The fields that must come to it as numbers or strings, if those of the names `wanted` must leave it so. `None`
    /// stands for all fields.
    pub fn needs<'a>(&'a self, mut wanted: Option<Vec<&'a str>>) -> Option<Vec<&'a str>> {
        for link in self.links.iter().rev() {
            match (link, &mut wanted) {
                (Link::Select(fields), None) => wanted = Some(fields.iter().map(|name| &**name).collect()),
                (Link::Transform { fields, .. }, Some(names)) => names.extend(fields.iter().map(|name| &**name)),
                (Link::Roles { roles, are_carried: false }, Some(names)) => {
                    names.extend(roles.iter().map(|(name, _)| &**name))
                }
                (Link::Rename(pairs), Some(names)) => {
                    for name in names {
                        *name = pairs.iter().find(|(_, to)| **to == **name).map_or(*name, |(from, _)| from);
                    }
                }
                _ => {}
            }
        }
        wanted
    }

    /// Binds every step, for samples with these `inputs`.
    pub fn bind(&self, inputs: Vec<FieldSchema>) -> Result<Program> {
        binder::bind(&self.links, inputs)
    }

    /// The program for `inputs`, which is bound unless it has been already.
    pub fn program_for(&self, inputs: Vec<FieldSchema>) -> Result<Arc<Program>> {
        if let Some(program) = self.programs.lock().iter().find(|program| program.inputs == inputs) {
            return Ok(program.clone());
        }
        let (program, mut programs) = (Arc::new(self.bind(inputs)?), self.programs.lock());
        if programs.len() == MOST_PROGRAMS {
            programs.remove(0);
        }
        programs.push(program.clone());
        Ok(program)
    }

    /// As [`apply`](Self::apply), for a sample that goes into its batch: see [`Program::make`].
    pub fn write(
        &self,
        fields: &mut Vec<Field>,
        key: Key,
        computed: &[GroupResult<'_>],
        targets: &mut [Option<&mut [u8]>],
    ) -> Result<()> {
        let program = self.program_for(fields.iter().map(FieldSchema::of).collect())?;
        let load = |input: usize| program.input_of(fields, input);
        let others = program.make(key, (&load, computed), &mut Vec::new(), targets);
        others.map(|others| *fields = others).map_err(|failed| failed.error)
    }

    /// Changes one sample, whose random streams `key` names. `computed` is as for [`Program::evaluate`].
    pub fn apply(&self, fields: &mut Vec<Field>, key: Key, computed: &[GroupResult<'_>]) -> Result<()> {
        let program = self.program_for(fields.iter().map(FieldSchema::of).collect())?;
        let mut outputs: Vec<_> = program.outputs.iter().map(|_| None).collect();
        let load = |input: usize| program.input_of(fields, input);
        let evaluated =
            program.evaluate(Group::has_work, key, (&load, computed), &mut Vec::new(), &mut |output, tensor| {
                outputs[output] = Some(Field::new(program.outputs[output].name.clone(), tensor.to_tensor()?));
                Ok(())
            });
        evaluated.map_err(|failed| failed.error)?;
        // The fields that no step has touched are moved, not copied.
        let mut inputs: Vec<_> = mem::take(fields).into_iter().map(Some).collect();
        for ((made, &input), schema) in outputs.into_iter().zip(&program.sources).zip(&program.outputs) {
            fields.extend(made.or_else(|| Some(Field { name: schema.name.clone(), ..inputs[input].take()? })));
        }
        Ok(())
    }
}
