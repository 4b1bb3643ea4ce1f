//! Takes the schemas of a sample's fields through a list of stages, and collects the kernels of their steps.

use alloc::{collections::BTreeMap, string::String, sync::Arc, vec::Vec};

use super::{Binding, Link, Listed, Program, Step, program::Operation};
use crate::{
    Result, ensure, error,
    schema::{FieldSchema, Role, VARIES, no_such_field},
};

/// Fields keep their input's number throughout.
struct Binder {
    /// What each input has become so far.
    fields: Vec<FieldSchema>,
    operations: Vec<Operation>,
}

/// The fields that a stage can see.
struct Scope {
    numbers: Vec<usize>,
    /// It is filled when a name is first looked up.
    by_name: BTreeMap<Arc<str>, usize>,
}

impl Scope {
    fn of(numbers: Vec<usize>) -> Self {
        Self { numbers, by_name: BTreeMap::new() }
    }

    fn find(&mut self, name: &str, fields: &[FieldSchema]) -> Result<usize> {
        let names = self.numbers.iter().map(|&number| &fields[number].name);
        if self.by_name.is_empty() {
            self.by_name.extend(names.clone().cloned().zip(self.numbers.iter().copied()));
        }
        self.by_name.get(name).copied().ok_or_else(|| no_such_field(name, names))
    }

    fn find_all<'a>(
        &mut self,
        names: impl Iterator<Item = &'a Arc<str>>,
        fields: &[FieldSchema],
    ) -> Result<Vec<usize>> {
        names.map(|name| self.find(name, fields)).collect()
    }
}

/// Binds every step of `links`, for samples with these `inputs`.
pub(super) fn bind(links: &[Link], inputs: Vec<FieldSchema>) -> Result<Program> {
    let mut binder = Binder { fields: inputs.clone(), operations: Vec::new() };
    let kept = binder.bind_links(links, Scope::of((0..inputs.len()).collect()))?;
    Ok(Program::new(inputs, &binder.fields, &kept, binder.operations))
}

impl Binder {
    /// Gives the numbers of the fields that are still selected at the end.
    fn bind_links(&mut self, links: &[Link], mut scope: Scope) -> Result<Vec<usize>> {
        for link in links {
            match link {
                Link::Transform { stage_index, fields, steps } => {
                    self.bind_steps(steps, *stage_index, &scope.find_all(fields.iter(), &self.fields)?)?;
                }
                Link::Select(names) => scope = Scope::of(scope.find_all(names.iter(), &self.fields)?),
                Link::Rename(pairs) => self.rename(pairs, &mut scope)?,
                Link::Roles { roles, are_carried } => {
                    for (name, role) in roles {
                        let found = scope.find(name, &self.fields);
                        let stated = found.and_then(|number| state_role(&mut self.fields[number], *role));
                        stated.or_else(|error| if *are_carried { Ok(()) } else { Err(error) })?;
                    }
                }
                Link::ChannelAxes(axes) => {
                    for (name, axis) in axes {
                        let Ok(number) = scope.find(name, &self.fields) else { continue };
                        let field = &mut self.fields[number];
                        let has_channels =
                            *axis < field.shape.len() && !matches!(field.role(), Role::Boxes | Role::Points);
                        field.known_channel_axis = has_channels.then_some(*axis);
                    }
                }
                Link::Zip(members) => {
                    let (mut left, mut kept) = (scope.numbers.into_iter(), Vec::new());
                    for (count, links) in members {
                        kept.extend(self.bind_links(links, Scope::of(left.by_ref().take(*count).collect()))?);
                    }
                    scope = Scope::of(kept);
                }
            }
        }
        Ok(scope.numbers)
    }

    fn rename(&mut self, pairs: &[(Arc<str>, Arc<str>)], scope: &mut Scope) -> Result<()> {
        let numbers = scope.find_all(pairs.iter().map(|(from, _)| from), &self.fields)?;
        pairs.iter().for_each(|(from, _)| _ = scope.by_name.remove(from));
        for ((from, to), number) in pairs.iter().zip(numbers) {
            let is_free = scope.by_name.insert(to.clone(), number).is_none();
            ensure!(is_free, InvalidOption, "rename gives \"{from}\" the name \"{to}\", which another field has");
            // A mask stays one under a name that says nothing, even if only its reader knew it for one.
            let field = &mut self.fields[number];
            let is_news =
                |role: &Role| *role != Role::Values && (*role, field.read_role) != (Role::Image, Some(Role::Mask));
            field.read_role = Some(field.role()).filter(is_news).or(field.read_role);
            field.name = to.clone();
        }
        Ok(())
    }

    /// Binds one transform to the fields whose numbers are `listed`.
    fn bind_steps(&mut self, steps: &[Step], stage_index: u32, listed: &[usize]) -> Result<()> {
        let all: Vec<_> = listed.iter().map(|&number| Listed::new(self.fields[number].clone())).collect();
        // The values for each box go last, where most steps do not see them.
        let has_boxes = all.iter().any(|field| field.role == Role::Boxes) && all.iter().any(Listed::has_pixels);
        let is_aside = |field: &Listed| has_boxes && field.schema.shape.len() == 1 && !field.has_coordinates();
        let (seen, aside): (Vec<_>, Vec<_>) =
            all.into_iter().zip(listed.iter().copied()).partition(|(field, _)| !is_aside(field));
        let seen_count = seen.len();
        let (mut own, listed): (Vec<_>, Vec<_>) = seen.into_iter().chain(aside).unzip();
        find_instance_masks(&mut own);
        for (step_index, Step(step)) in (0..).zip(steps) {
            for Listed { schema, .. } in own.iter().filter(|_| !step.takes_text()) {
                ensure!(!schema.is_text, InvalidOption, "transform needs numbers, but \"{}\" holds text", schema.name);
            }
            let count = if step.takes_box_values() { own.len() } else { seen_count };
            let mut binding = Binding { fields: &mut own[..count], name: step.spec().name, kernels: Vec::new() };
            step.bind(&mut binding)?;
            self.operations.extend(binding.kernels.into_iter().map(|bound| Operation {
                kernel: bound.kernel,
                changed: bound.changes.len(),
                fields: bound.changes.iter().chain(&bound.reads).map(|&at| listed[at]).collect(),
                stage_index,
                step_index,
                is_heavy: step.is_heavy(),
            }));
        }
        own.into_iter().zip(listed).for_each(|(field, number)| self.fields[number] = field.schema);
        Ok(())
    }
}

/// Marks the masks of the shape [count, height, width] that are listed beside a picture, whose count may be any.
fn find_instance_masks(fields: &mut [Listed]) {
    let Some(picture) = fields.iter().find(|field| field.has_pixels() && field.role != Role::Mask) else { return };
    let rows = usize::from(picture.schema.channel_axis(None) == Some(0));
    let size = [0, 1].map(|axis| picture.schema.shape[rows + axis]);
    for Listed { schema, .. } in fields.iter_mut().filter(|field| field.role == Role::Mask) {
        let (&[first, second, third], None) = (&schema.shape[..], schema.channel_axis(None)) else { continue };
        let has_instances = match size.contains(&VARIES) {
            true => first == VARIES && (third == VARIES || second != VARIES),
            false => [second, third] == size && [first, second] != size,
        };
        schema.known_channel_axis = has_instances.then_some(0);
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
