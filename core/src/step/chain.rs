//! Built-in stages that follow each other with none of the user's code between them.

use alloc::{collections::BTreeMap, string::String, sync::Arc, vec::Vec};
use core::mem;

use super::{
    Binding, GroupResult, Listed, Program, Step,
    program::{Group, Operation},
};
use crate::{
    Result, ensure, error,
    lock::SpinLock,
    random::Key,
    schema::{FieldSchema, Role, no_such_field},
    tensor::{Field, View},
};

/// Samples of so many different shapes keep their programs. Beyond that, the one that is oldest is bound again.
const MOST_PROGRAMS: usize = 16;

/// One built-in stage.
#[derive(Clone)]
pub(crate) enum Link {
    /// Steps that are applied in turn to some fields. The stage's index seeds their randomness.
    Transform { stage_index: u32, fields: Vec<Arc<str>>, steps: Vec<Step> },
    /// Keeps only these fields, in this order.
    Select(Vec<Arc<str>>),
    /// Sets roles. Those that are `carried` over the user's code count only where the field is still there and fits.
    Roles { roles: Vec<(Arc<str>, Role)>, are_carried: bool },
}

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

    fn steps(&self) -> impl Iterator<Item = &Step> {
        self.links.iter().flat_map(|link| if let Link::Transform { steps, .. } = link { &steps[..] } else { &[] })
    }

    pub fn is_heavy(&self) -> bool {
        self.steps().any(|step| step.0.is_heavy())
    }

    pub fn is_random(&self) -> bool {
        self.steps().any(|step| step.0.is_random())
    }

    /// The fields whose numbers it looks at, and those that it keeps if it selects any.
    pub fn names(&self) -> (Vec<&str>, Option<Vec<&str>>) {
        let (mut used, mut kept) = (Vec::new(), None);
        for link in &self.links {
            match link {
                Link::Transform { fields, .. } => used.extend(fields.iter().map(|name| &**name)),
                Link::Roles { roles, are_carried: false } => used.extend(roles.iter().map(|(name, _)| &**name)),
                Link::Roles { .. } => {}
                Link::Select(fields) => kept = Some(fields.iter().map(|name| &**name).collect()),
            }
        }
        (used, kept)
    }

    /// Binds every step, for samples with these `inputs`.
    pub fn bind(&self, inputs: Vec<FieldSchema>) -> Result<Program> {
        // Fields keep their input's number throughout. `kept` has the numbers of those that are still selected.
        let (mut fields, mut kept, mut operations) = (inputs.clone(), Vec::from_iter(0..inputs.len()), Vec::new());
        let mut numbers = BTreeMap::new();
        numbers.extend(inputs.iter().map(|field| &*field.name).zip(0..).filter(|_| !self.links.is_empty()));
        for link in &self.links {
            let find = |name: &str| {
                let known = kept.iter().map(|&number| &inputs[number].name);
                numbers.get(name).copied().ok_or_else(|| no_such_field(name, known))
            };
            let find_all = |names: &[Arc<str>]| names.iter().map(|name| find(name)).collect::<Result<Vec<usize>>>();
            match link {
                Link::Transform { stage_index, fields: names, steps } => {
                    bind_steps(steps, *stage_index, &find_all(names)?, &mut fields, &mut operations)?;
                }
                Link::Select(names) => {
                    kept = find_all(names)?;
                    numbers.clear();
                    numbers.extend(kept.iter().map(|&number| (&*inputs[number].name, number)));
                }
                Link::Roles { roles, are_carried } => {
                    for (name, role) in roles {
                        let stated = find(name).and_then(|number| state_role(&mut fields[number], *role));
                        stated.or_else(|error| if *are_carried { Ok(()) } else { Err(error) })?;
                    }
                }
            }
        }
        Ok(Program::new(inputs, &fields, &kept, operations))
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

    /// Changes one sample, whose random streams `key` names. `computed` is as for [`Program::evaluate`].
    pub fn apply(&self, fields: &mut Vec<Field>, key: Key, computed: &[GroupResult<'_>]) -> Result<()> {
        let program = self.program_for(fields.iter().map(FieldSchema::of).collect())?;
        let mut outputs: Vec<_> = program.outputs.iter().map(|_| None).collect();
        let load = |input: usize| {
            let tensor =
                fields[input].tensor().ok_or_else(|| error!(Crashed, "a step was bound to a field of text"))?;
            Ok((tensor.bytes(), View::dense(tensor.dtype(), program.inputs[input].shape.clone())))
        };
        let evaluated =
            program.evaluate(Group::has_work, key, (&load, computed), &mut Vec::new(), &mut |output, tensor| {
                outputs[output] = Some(Field::new(program.outputs[output].name.clone(), tensor.to_tensor()?));
                Ok(())
            });
        evaluated.map_err(|failed| failed.error)?;
        // The fields that no step has touched are moved, not copied.
        let mut inputs: Vec<_> = mem::take(fields).into_iter().map(Some).collect();
        fields.extend(
            outputs
                .into_iter()
                .zip(&program.sources)
                .filter_map(|(made, &input)| made.or_else(|| inputs[input].take())),
        );
        Ok(())
    }
}

fn state_role(field: &mut FieldSchema, role: Role) -> Result<()> {
    if let Some(needs) = role.misfit(field) {
        let (name, role) = (&field.name, role.name());
        let is: String = if field.is_text { "text".into() } else { field.shown_shape() };
        return Err(error!(InvalidOption, "\"{name}\" is {is}, but the role \"{role}\" needs {needs}"));
    }
    field.stated_role = Some(role);
    Ok(())
}

/// Binds one transform to the fields whose numbers are `listed`.
fn bind_steps(
    steps: &[Step],
    stage_index: u32,
    listed: &[usize],
    fields: &mut [FieldSchema],
    operations: &mut Vec<Operation>,
) -> Result<()> {
    let mut own: Vec<_> = listed.iter().map(|&number| Listed::new(fields[number].clone())).collect();
    for (step_index, Step(step)) in (0..).zip(steps) {
        for Listed { schema, .. } in &own {
            ensure!(!schema.is_text, InvalidOption, "transform needs numbers, but \"{}\" holds text", schema.name);
        }
        let mut binding = Binding { fields: &mut own, name: step.spec().name, kernels: Vec::new() };
        step.bind(&mut binding)?;
        operations.extend(binding.kernels.into_iter().map(|bound| Operation {
            kernel: bound.kernel,
            changed: bound.changes.len(),
            fields: bound.changes.iter().chain(&bound.reads).map(|&at| listed[at]).collect(),
            stage_index,
            step_index,
            is_heavy: step.is_heavy(),
        }));
    }
    own.into_iter().zip(listed).for_each(|(field, &number)| fields[number] = field.schema);
    Ok(())
}
