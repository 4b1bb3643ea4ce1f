//! What the steps on sound share. Time is a sound's last axis.

use alloc::sync::Arc;

use super::cropping::crop;
use crate::{
    Result, ensure, error,
    random::Key,
    schema::{FieldSchema, Role},
    step::{Binding, JointKernel, Listed},
    tensor::{DType, Element, LazyTensor},
};

/// The most samples in a clip, over all of its channels: 1 GiB as `float32`, and over four hours at 16 kHz.
pub const MAX_SOUND_SAMPLES: usize = 1 << 28;
const RATES: core::ops::RangeInclusive<usize> = 100..=1_000_000;

/// A type of the samples of a waveform.
pub trait Pcm: Element {
    /// Full scale is 1.
    fn level(self) -> f32;
}

impl Pcm for f32 {
    #[inline(always)]
    fn level(self) -> f32 {
        self
    }
}

impl Pcm for i16 {
    #[inline(always)]
    fn level(self) -> f32 {
        f32::from(self) / 32768.0
    }
}

/// Refuses a number of samples a second that no recording has. `what` names it.
pub(crate) fn check_rate(what: &str, rate: Option<usize>) -> Result<()> {
    let (least, most, rate) = (RATES.start(), RATES.end(), rate.unwrap_or(*RATES.start()));
    ensure!(RATES.contains(&rate), InvalidOption, "{what}: expected {least} to {most} samples a second, got {rate}");
    Ok(())
}

/// Whether a step that also takes pictures or volumes is to go along time. Those never have only one axis.
pub(super) fn are_all(fields: &[Listed]) -> bool {
    fields.iter().all(|field| field.role == Role::Audio || field.schema.shape.len() == 1)
}

/// Checks that `field` is a waveform, makes it `float32`, and gives its rate: its own, or else that of the step's `option`.
pub(super) fn bind_waveform(field: &mut Listed, (option, given): (&str, Option<usize>)) -> Result<usize> {
    let schema = &mut field.schema;
    ensure!(
        matches!(schema.shape.len(), 1 | 2) && (schema.dtype.is_float() || schema.dtype == DType::Int16),
        InvalidOption,
        "a waveform has floats or int16 in the shape [time] or [channels, time], but this is {} {}",
        schema.dtype,
        schema.shown_shape()
    );
    let option = crate::message::OptionName(option);
    let rate = match (schema.sample_rate, given) {
        (Some(own), Some(given)) if own != given => Err(error!(
            InvalidOption,
            [sample_rate],
            "it has {own} samples a second, but the step is for {given}: give its reader that {sample_rate}, or resample it first"
        )),
        (own, given) => own.or(given).ok_or_else(|| {
            error!(
                InvalidOption,
                "its sample rate is not known, since it does not come straight from a reader of sound: set {option}"
            )
        }),
    }?;
    (schema.dtype, schema.read_role, field.role) = (DType::Float32, Some(Role::Audio), Role::Audio);
    Ok(rate)
}

/// Turns a waveform's samples into `float32` with a full scale of 1.
pub(super) fn to_levels(tensor: &mut LazyTensor<'_>) -> Result<()> {
    if tensor.dtype() != DType::Int16 {
        return super::sampling::to_float32(tensor);
    }
    tensor.remake(DType::Float32, tensor.shape().clone(), |source, target| {
        let pairs = bytemuck::cast_slice_mut::<_, f32>(target).iter_mut().zip(bytemuck::cast_slice::<_, i16>(source));
        pairs.for_each(|(target, sample)| *target = sample.level());
        Ok(())
    })
}

pub(super) fn length_of(shape: &[usize]) -> usize {
    shape[shape.len() - 1]
}

pub(super) fn set_length(schema: &mut FieldSchema, length: usize) {
    schema.shape.last_mut().into_iter().for_each(|own| *own = length);
}

/// Where the part that is kept starts, in a sound of this length.
type Start = Arc<dyn Fn(usize, Key) -> isize + Send + Sync>;

/// Binds a step that keeps the same stretch of time from all its fields, and has `fill` beyond their ends. `size` is its
/// option, whose one number stands for all sides.
pub(super) fn bind_crop(binding: &mut Binding<'_>, size: &[usize], fill: f64, start: Start) -> Result<()> {
    let (step, length) = (binding.name(), size[0]);
    ensure!(size.iter().all(|&side| side == length), InvalidOption, "{step} takes one number for sound, not {size:?}");
    for Listed { schema, .. } in &mut *binding.fields {
        ensure!(
            schema.shape.len() <= 3,
            InvalidOption,
            "{step} takes sound of at most 3 axes, unlike \"{}\"",
            schema.name
        );
        set_length(schema, length);
    }
    let all = alloc::vec::Vec::from_iter(0..binding.fields.len());
    binding.joint(&all, &[], Arc::new(Stretch { step, length, fill, start }));
    Ok(())
}

struct Stretch {
    step: &'static str,
    length: usize,
    fill: f64,
    start: Start,
}

impl JointKernel for Stretch {
    fn apply<'a>(&'a self, tensors: &mut [&mut LazyTensor<'a>], key: Key) -> Result<()> {
        let whole = length_of(tensors[0].shape());
        let start = (self.start)(whole, key);
        tensors.iter_mut().try_for_each(|tensor| {
            let (own, time) = (length_of(tensor.shape()), tensor.shape().len() - 1);
            ensure!(
                own == whole,
                InvalidData,
                "{} cuts its fields together, so they must be equally long, but one has {whole} samples and another {own}",
                self.step
            );
            crop(tensor, time, (&[start], &[self.length]), &[self.fill])
        })
    }
}

/// Refuses a `size` that suits neither sound nor anything else.
pub(super) fn check_length(step: &str, size: &[usize], check_sides: impl FnOnce() -> Result<()>) -> Result<()> {
    let may_be_length = size.iter().all(|&side| side == size[0]) && size[0] > 0;
    if !may_be_length {
        return check_sides();
    }
    ensure!(
        size[0] <= MAX_SOUND_SAMPLES,
        InvalidOption,
        "{step} takes a size of at most {MAX_SOUND_SAMPLES}, not {}",
        size[0]
    );
    Ok(())
}
