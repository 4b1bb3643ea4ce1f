//! What MixUp and CutMix share. Each row of a batch is mixed with the row before it, and the first with the last.

use alloc::vec::Vec;
use core::f64::consts::TAU;

use super::{
    one_hot::{ClassCount, Encode},
    ranges,
    sampling::to_float32,
};
use crate::{
    Error, Result, ensure, error,
    random::{Key, Random},
    schema::{FieldSchema, VARIES},
    simd,
    step::{BatchField, Kernel},
    tensor::{DType, LazyTensor, Tensor, View},
};

/// So many values of each row are mixed at a time, which keeps those of the row before in the nearest cache.
const RUN: usize = 4096;

/// The options that both steps have.
pub(super) struct Mixing {
    pub step: &'static str,
    pub classes: Option<ClassCount>,
    pub alpha: f64,
    pub chance: f64,
}

impl Mixing {
    pub fn check(&self) -> Result<()> {
        let Self { step, alpha, .. } = *self;
        ensure!(
            alpha > 0.0 && alpha.is_finite(),
            InvalidOption,
            "{step}'s alpha: expected a number above 0, got {alpha}"
        );
        self.classes.map_or(Ok(()), |classes| classes.check(step))?;
        ranges::check_chance(step, self.chance)
    }

    pub fn refusal_of_samples(&self) -> Error {
        error!(
            InvalidOption,
            [transform_batch],
            "{} mixes the samples of a batch: give it to {transform_batch}",
            self.step
        )
    }

    /// The share of its own that each row keeps, from the beta distribution; and the stream that the step's other draws come from.
    pub fn draw(&self, key: Key) -> (f64, Random) {
        let mut random = Random::new(key);
        let is_wanted = random.fraction() < self.chance;
        // This is Student's t by Bailey's polar method, of which a symmetric beta is a function.
        let radius = libm::sqrt(libm::pow(1.0 - random.fraction(), -1.0 / self.alpha) - 1.0);
        let share = 0.5 + 0.5 * libm::sin(libm::atan(radius * libm::cos(TAU * random.fraction())));
        (if is_wanted { share } else { 1.0 }, random)
    }

    /// Turns each class number into a vector, and gives the other fields that have at most one axis the type `float32`. The
    /// dataset has names for `named` classes.
    pub fn soften_labels(&self, fields: &mut [BatchField<'_>], named: usize) -> Result<()> {
        let (step, classes) = (self.step, self.classes.map(usize::from).or((named > 0).then_some(named)));
        ensure!(
            fields.iter().any(|field| is_label(&field.schema)),
            InvalidOption,
            "{step} must mix the labels too: list their field beside the pictures"
        );
        let mut encoded = None;
        for BatchField { schema, tensor } in fields.iter_mut().filter(|field| is_label(&field.schema)) {
            let (name, len) = (schema.name.clone(), schema.shape.first().copied().unwrap_or(1));
            let is_vector = len != 1
                || (!schema.shape.is_empty() && classes.map_or(schema.dtype.is_float(), |classes| classes == 1));
            if let Some(other) = (!is_vector).then(|| encoded.replace(name.clone())).flatten() {
                return Err(error!(
                    InvalidOption,
                    "{step} would take both \"{other}\" and \"{name}\" for the number of a class"
                ));
            }
            ensure!(
                !is_vector || schema.dtype.is_float() || len == VARIES || classes.is_none_or(|classes| classes == len),
                InvalidOption,
                "{step} would blend the {len} whole numbers of \"{name}\", which are not one for each class"
            );
            let lack = || {
                error!(
                    InvalidOption,
                    "{step} needs its option classes, to make a vector of \"{name}\". A measurement is blended as it is if it has floats and the shape [1]"
                )
            };
            let encode = (!is_vector).then(|| classes.map(Encode).ok_or_else(lack)).transpose()?;
            (schema.dtype, schema.shape) = (DType::Float32, [encode.as_ref().map_or(len, |encode| encode.0)].into());
            let Some(tensor) = tensor else { continue };
            let Some(encode) = encode else {
                as_float32(tensor)?;
                continue;
            };
            let mut lazy = LazyTensor::default();
            lazy.load(tensor.bytes(), View::dense(tensor.dtype(), [tensor.shape()[0]].into()))?;
            encode.apply(&mut lazy, Key::EMPTY).map_err(|error| error.within(format_args!("\"{name}\"")))?;
            let soft = lazy.to_batch_tensor(tensor)?;
            drop(lazy);
            **tensor = soft;
        }
        Ok(())
    }
}

/// Whether it is a number or a vector. Those are blended by both steps.
pub(super) fn is_label(field: &FieldSchema) -> bool {
    field.shape.len() < 2
}

pub(super) fn as_float32(tensor: &mut Tensor) -> Result<()> {
    if tensor.dtype() != DType::Float32 {
        let mut lazy = LazyTensor::default();
        lazy.load(tensor.bytes(), View::dense(tensor.dtype(), tensor.shape().iter().copied().collect()))?;
        to_float32(&mut lazy)?;
        let converted = lazy.to_batch_tensor(tensor)?;
        drop(lazy);
        *tensor = converted;
    }
    Ok(())
}

/// Blends the rows of a tensor of `float32`. Each keeps `share` of its own.
pub(super) fn blend_rows(tensor: &mut Tensor, share: f64) {
    let rows = tensor.shape()[0];
    let values = bytemuck::cast_slice_mut::<_, f32>(tensor.bytes_mut());
    let (len, own, other, mut before) = (values.len() / rows, share as f32, (1.0 - share) as f32, Vec::new());
    for start in (0..len).step_by(RUN).filter(|_| share < 1.0) {
        let run = start..len.min(start + RUN);
        before.clear();
        before.extend_from_slice(&values[(rows - 1) * len..][run.clone()]);
        simd::widest(
            #[inline(always)]
            || {
                for row in values.chunks_exact_mut(len) {
                    for (value, before) in row[run.clone()].iter_mut().zip(&mut before) {
                        (*value, *before) = (*before * other + *value * own, *value);
                    }
                }
            },
        );
    }
}
