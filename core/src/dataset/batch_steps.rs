//! Steps that take a whole batch, once it has been stacked.

use alloc::{sync::Arc, vec::Vec};

use super::{Dataset, compose::field_names};
use crate::{
    Result, ensure, error,
    random::Key,
    schema::{FieldSchema, no_such_field},
    step::{BatchField, Step},
    tensor::{DType, Field, Value},
};

/// One call of [`Dataset::transform_batch`].
#[derive(Clone)]
pub(super) struct BatchStage {
    /// Each field's name, and as much as is known of its role and its channels.
    fields: Vec<FieldSchema>,
    steps: Vec<Step>,
}

impl BatchStage {
    fn apply(&self, fields: &mut [BatchField<'_>], classes: usize, key: Key) -> Result<()> {
        let mut kernels = self.steps.iter().filter_map(|step| step.0.batch_kernel()).zip(0..);
        kernels.try_for_each(|(kernel, step_index)| kernel.apply(fields, classes, key.with(step_index)))
    }
}

fn holds_text(name: &str) -> crate::Error {
    error!(InvalidOption, [transform_batch], "{transform_batch} needs numbers, but \"{name}\" holds text")
}

impl Dataset {
    /// Applies `steps` in turn to `fields` of each batch. It comes after all that is done to single samples.
    pub fn transform_batch(&self, fields: &[&str], steps: Vec<Step>) -> Result<Self> {
        self.refuse_whole_batches("a batch step")?;
        let (names, schema) = (field_names("a batch's transform", fields)?, self.schema());
        let steps = steps.into_iter().map(Step::checked).collect::<Result<Vec<_>>>()?;
        let roles = self.branches[0].known_roles()?;
        let known = |name: Arc<str>| match &schema {
            Some(all) => match all.iter().find(|field| field.name == name) {
                Some(field) if field.is_text => Err(holds_text(&name)),
                Some(field) => Ok(field.clone()),
                None => Err(no_such_field(&name, all.iter().map(|field| &field.name))),
            },
            None => {
                let stated_role = roles.iter().rfind(|(own, _)| *own == name).map(|(_, role)| *role);
                Ok(FieldSchema { stated_role, ..FieldSchema::new(name, DType::Float32, []) })
            }
        };
        let stage = BatchStage { fields: names.into_iter().map(known).collect::<Result<_>>()?, steps };
        for Step(step) in &stage.steps {
            let name = step.spec().name;
            ensure!(
                step.batch_kernel().is_some(),
                InvalidOption,
                "{name} takes one sample at a time: give it to transform"
            );
        }
        // Where the fields are known, what does not suit them is refused now.
        if schema.is_some() && self.batch_stages.is_empty() {
            let mut fields: Vec<_> =
                stage.fields.iter().map(|schema| BatchField { schema: schema.clone(), tensor: None }).collect();
            stage.apply(&mut fields, self.vocabulary.classes.len(), Key::EMPTY)?;
        }
        let mut dataset = self.clone();
        dataset.batch_stages.push(stage);
        Ok(dataset)
    }

    /// The names of the fields that batch steps take.
    pub(crate) fn batch_step_fields(&self) -> impl Iterator<Item = &Arc<str>> {
        self.batch_stages.iter().flat_map(|stage| &stage.fields).map(|field| &field.name)
    }

    pub(super) fn refuse_batch_steps(&self, operation: &str) -> Result<()> {
        ensure!(
            self.batch_stages.is_empty(),
            InvalidOption,
            [transform_batch],
            "{operation} works on single samples, and so must come before {transform_batch}"
        );
        Ok(())
    }

    /// Changes the stacked `fields` of a batch, whose random streams `key` names.
    pub(crate) fn apply_batch_steps(&self, fields: &mut [Field], key: Key) -> Result<()> {
        for (stage, stage_index) in self.batch_stages.iter().zip(0..) {
            let (mut listed, names) = (Vec::new(), Vec::from_iter(fields.iter().map(|field| field.name.clone())));
            if let Some(lacking) = stage.fields.iter().find(|known| !names.contains(&known.name)) {
                return Err(no_such_field(&lacking.name, names.iter()));
            }
            for Field { name, value } in &mut *fields {
                let Some(known) = stage.fields.iter().find(|known| known.name == *name) else { continue };
                let Value::Tensor(tensor) = value else { return Err(holds_text(name)) };
                let (dtype, shape) = (tensor.dtype(), tensor.shape()[1..].iter().copied().collect());
                listed.push(BatchField { schema: FieldSchema { dtype, shape, ..known.clone() }, tensor: Some(tensor) });
            }
            stage.apply(&mut listed, self.vocabulary.classes.len(), key.with(stage_index))?;
        }
        Ok(())
    }
}
