//! MixUp (Zhang and others, 2018).

use super::{
    mixing::{Mixing, as_float32, blend_rows, is_label},
    one_hot::ClassCount,
};
use crate::{
    Result,
    definition::definition,
    ensure,
    random::Key,
    schema::Role,
    step::{BatchField, BatchKernel, Binding, ResultType, StepDefinition},
    tensor::DType,
};

definition! {
    /// For `transformBatch`: blends each sample with the one before it, by one share for the batch. A class number becomes a
    /// vector with a share for each class, and every listed field `float32`.
    pub struct MixUp as "mixUp" () {
        /// The number of classes, or their names. Unset, those of the dataset.
        classes: Option<ClassCount> = None,
        /// Both parameters of the beta distribution that the share is drawn from.
        alpha: f64 = 1.0,
        /// The chance that a batch is mixed. Its labels become vectors either way.
        p: f64 = 1.0,
    }
}

impl MixUp {
    fn mixing(&self) -> Mixing {
        Mixing { step: "mixUp", classes: self.classes, alpha: self.alpha, chance: self.p }
    }
}

impl StepDefinition for MixUp {
    const IS_RANDOM: bool = true;
    const RESULT_TYPE: ResultType = ResultType::Float32;

    fn check(&self) -> Result<()> {
        self.mixing().check()
    }

    fn bind(&self, _: &mut Binding<'_>) -> Result<()> {
        Err(self.mixing().refusal_of_samples())
    }

    fn batch_kernel(&self) -> Option<&dyn BatchKernel> {
        Some(self)
    }
}

impl BatchKernel for MixUp {
    fn apply(&self, fields: &mut [BatchField<'_>], classes: usize, key: Key) -> Result<()> {
        self.mixing().soften_labels(fields, classes)?;
        let (share, _) = self.mixing().draw(key);
        for BatchField { schema, tensor } in fields {
            ensure!(
                is_label(schema) || !matches!(schema.role(), Role::Mask | Role::Boxes | Role::Points),
                InvalidOption,
                [with_roles],
                "mixUp cannot blend \"{}\", whose role is \"{}\": see {with_roles}",
                schema.name,
                schema.role().name()
            );
            schema.dtype = DType::Float32;
            if let Some(tensor) = tensor {
                as_float32(tensor)?;
                blend_rows(tensor, share);
            }
        }
        Ok(())
    }
}
