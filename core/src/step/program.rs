//! Steps that are bound to a schema, and their evaluation for one row. No other code runs a kernel on a row.

use alloc::{string::String, vec, vec::Vec};

use super::binding::AnyKernel;
use crate::{
    Error, Result, ensure, error,
    random::Key,
    schema::FieldSchema,
    tensor::{DType, Field, LazyTensor, Pointwise, Value, View},
};

/// One kernel, and the fields that it gets.
pub(super) struct Operation {
    pub kernel: AnyKernel,
    /// By their inputs' numbers; but within a [`Group`], by their places among its members.
    pub fields: Vec<usize>,
    /// How many of `fields` it changes. It only reads the rest.
    pub changed: usize,
    /// These two name its random stream within a row.
    pub stage_index: u32,
    pub step_index: u32,
    pub is_heavy: bool,
}

/// One field of a [`Group`].
pub(crate) struct Member {
    pub input: usize,
    /// `None` where the field is no longer selected, but a kernel reads it.
    pub output: Option<usize>,
}

/// Fields that kernels tie together, so that they are in memory at the same time. Most groups have one field.
#[derive(Default)]
pub(crate) struct Group {
    pub members: Vec<Member>,
    operations: Vec<Operation>,
}

impl Group {
    pub fn has_work(&self) -> bool {
        !self.operations.is_empty()
    }

    pub fn is_heavy(&self) -> bool {
        self.operations.iter().any(|operation| operation.is_heavy)
    }

    /// `Some` if all its work is at most one change to each element, and then that change.
    pub fn as_pointwise(&self) -> Option<Option<&dyn Pointwise>> {
        match &self.operations[..] {
            [] => Some(None),
            [Operation { kernel: AnyKernel::Single(only), .. }] => only.as_pointwise().map(Some),
            _ => None,
        }
    }
}

/// An error, and the input that it concerns.
#[derive(Clone)]
pub(crate) struct FieldError {
    pub input: usize,
    pub error: Error,
}

/// An array's bytes, and where its elements lie in them.
pub(crate) type Computed<'a> = (&'a [u8], View);

/// What came of a heavy group that was evaluated elsewhere: the outputs that are still to be delivered, by their numbers.
pub(crate) type GroupResult<'a> = Result<Vec<(usize, Computed<'a>)>, FieldError>;

/// Takes the field that has this number among the outputs.
type Deliver<'d, 'a> = &'d mut dyn FnMut(usize, &mut LazyTensor<'a>) -> Result<()>;

/// A [`Chain`](super::Chain) that is bound to the fields `inputs`.
pub(crate) struct Program {
    pub inputs: Vec<FieldSchema>,
    pub outputs: Vec<FieldSchema>,
    /// For each output, the input that it is made from.
    pub sources: Vec<usize>,
    /// In the order of their first outputs. An input that no output needs is in none of them, and is never read.
    pub groups: Vec<Group>,
}

impl Program {
    /// The input of this number, where `fields` are the sample that it was bound to. Text is its bytes.
    pub fn input_of<'a>(&self, fields: &'a [Field], input: usize) -> Result<Computed<'a>> {
        match &fields[input].value {
            Value::Tensor(tensor) => {
                Ok((tensor.bytes(), View::dense(tensor.dtype(), self.inputs[input].shape.clone())))
            }
            Value::Text(strings) if let [text] = &strings[..] => {
                Ok((text.as_bytes(), View::dense(DType::Uint8, [text.len()].into())))
            }
            _ => Err(error!(InvalidData, "\"{}\" is neither numbers nor one string", fields[input].name)),
        }
    }

    /// `fields` is what each input has become, and `kept` has the numbers of the inputs that are selected.
    pub(super) fn new(
        inputs: Vec<FieldSchema>,
        fields: &[FieldSchema],
        kept: &[usize],
        mut operations: Vec<Operation>,
    ) -> Self {
        // From the last operation back, keep those that lead to an output.
        let mut is_needed = vec![false; inputs.len()];
        kept.iter().for_each(|&input| is_needed[input] = true);
        operations.reverse();
        operations.retain(|Operation { fields, changed, .. }| {
            let leads_on = match changed {
                0 => fields.iter().all(|&input| is_needed[input]),
                _ => fields[..*changed].iter().any(|&input| is_needed[input]),
            };
            fields.iter().for_each(|&input| is_needed[input] |= leads_on);
            leads_on
        });
        operations.reverse();

        // Inputs that an operation ties together get the same leader.
        let mut leaders = Vec::from_iter(0..inputs.len());
        for pair in operations.iter().flat_map(|operation| operation.fields.windows(2)) {
            let (leader, other) = (leaders[pair[0]], leaders[pair[1]]);
            leaders.iter_mut().filter(|own| **own == other).for_each(|own| *own = leader);
        }

        let (mut groups, mut group_of_leader) = (Vec::<Group>::new(), vec![None; inputs.len()]);
        // For each input, its group and its place among that one's members.
        let mut places = vec![None; inputs.len()];
        let outputs = kept.iter().enumerate().map(|(output, &input)| Member { input, output: Some(output) });
        let others = (0..inputs.len()).filter(|&input| is_needed[input]).map(|input| Member { input, output: None });
        for member in outputs.chain(others) {
            if places[member.input].is_none() {
                let group = *group_of_leader[leaders[member.input]].get_or_insert(groups.len());
                groups.resize_with(groups.len().max(group + 1), Group::default);
                places[member.input] = Some((group, groups[group].members.len()));
                groups[group].members.push(member);
            }
        }
        for mut operation in operations {
            let mut group = 0;
            for field in &mut operation.fields {
                (group, *field) = places[*field].unwrap_or_default();
            }
            groups[group].operations.push(operation);
        }
        Self {
            outputs: kept.iter().map(|&input| fields[input].clone()).collect(),
            sources: kept.into(),
            inputs,
            groups,
        }
    }

    pub fn is_heavy(&self) -> bool {
        self.groups.iter().any(Group::is_heavy)
    }

    /// Evaluates the groups that are `wanted`, for the row whose random streams `key` names.
    ///
    /// `load` gives an input. `computed` has the results of the first heavy groups, if those have been evaluated
    /// elsewhere. `tensors` only lends its buffers, so that they are reused from row to row.
    pub fn evaluate<'a>(
        &'a self,
        wanted: fn(&Group) -> bool,
        key: Key,
        (load, computed): (&dyn Fn(usize) -> Result<Computed<'a>>, &[GroupResult<'a>]),
        tensors: &mut Vec<LazyTensor<'a>>,
        deliver: Deliver<'_, 'a>,
    ) -> Result<(), FieldError> {
        let mut computed = computed.iter();
        for group in self.groups.iter().filter(|group| wanted(group)) {
            tensors.resize_with(tensors.len().max(group.members.len()), LazyTensor::default);
            match if computed.len() > 0 && group.is_heavy() { computed.next() } else { None } {
                None => group.evaluate(key, load, tensors, deliver)?,
                Some(Err(failed)) => return Err(failed.clone()),
                Some(Ok(outputs)) => {
                    for (output, (bytes, view)) in outputs {
                        let delivered =
                            tensors[0].load(bytes, view.clone()).and_then(|()| deliver(*output, &mut tensors[0]));
                        delivered.map_err(|error| FieldError { input: self.sources[*output], error })?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Evaluates all groups. Each output that has one of `targets` is written there, and the others are returned.
    pub fn make<'a>(
        &'a self,
        key: Key,
        inputs: (&dyn Fn(usize) -> Result<Computed<'a>>, &[GroupResult<'a>]),
        tensors: &mut Vec<LazyTensor<'a>>,
        targets: &mut [Option<&mut [u8]>],
    ) -> Result<Vec<Field>, FieldError> {
        let mut fields = Vec::new();
        let deliver = &mut |output: usize, tensor: &mut LazyTensor<'a>| {
            let FieldSchema { name, shape, is_text, .. } = &self.outputs[output];
            let field = match targets.get_mut(output) {
                Some(Some(target)) => {
                    ensure!(
                        tensor.shape() == shape,
                        Crashed,
                        "\"{name}\" came out as {:?}, not {shape:?}",
                        tensor.shape()
                    );
                    return tensor.write(target);
                }
                _ if *is_text => match str::from_utf8(tensor.dense()?) {
                    Ok(text) => Field::text(name.clone(), String::from(text)),
                    Err(cause) => return Err(error!(Format, "\"{name}\" is not UTF-8 text: {cause}")),
                },
                _ => Field::new(name.clone(), tensor.to_tensor()?),
            };
            // A group's fields come together, whatever lies between them in the schema.
            fields.insert(fields.partition_point(|(other, _)| *other < output), (output, field));
            Ok(())
        };
        self.evaluate(|_| true, key, inputs, tensors, deliver)?;
        Ok(fields.into_iter().map(|(_, field)| field).collect())
    }
}

impl Group {
    /// `tensors` has at least one for each member.
    pub fn evaluate<'a>(
        &'a self,
        key: Key,
        load: &dyn Fn(usize) -> Result<Computed<'a>>,
        tensors: &mut [LazyTensor<'a>],
        deliver: Deliver<'_, 'a>,
    ) -> Result<(), FieldError> {
        let blame = |member: usize| move |error| FieldError { input: self.members[member].input, error };
        for (at, member) in self.members.iter().enumerate() {
            load(member.input).and_then(|(bytes, view)| tensors[at].load(bytes, view)).map_err(blame(at))?;
        }
        for Operation { kernel, fields, stage_index, step_index, .. } in &self.operations {
            let key = key.with((*stage_index).into()).with((*step_index).into());
            let applied = match kernel {
                AnyKernel::Single(kernel) => kernel.apply(&mut tensors[fields[0]], key),
                AnyKernel::Joint(kernel) => {
                    let mut all: Vec<_> = tensors.iter_mut().map(Some).collect();
                    kernel.apply(&mut fields.iter().filter_map(|&at| all[at].take()).collect::<Vec<_>>(), key)
                }
            };
            applied.map_err(blame(fields[0]))?;
        }
        for (at, member) in self.members.iter().enumerate() {
            member.output.map_or(Ok(()), |output| deliver(output, &mut tensors[at])).map_err(blame(at))?;
        }
        Ok(())
    }
}
