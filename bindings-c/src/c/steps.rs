//! The built-in transforms.

use std::{ffi::c_char, sync::Mutex};

use batchline_core::{
    Result,
    definition::OneOrMore,
    step::Step,
    transform::{Cast, Normalize, OneHot, Reshape},
};

use crate::{
    c::{
        array::{bl_dtype, dtype_of},
        boundary::{construct, free, guard, list, required, text},
        dataset::{bl_dataset, dataset_of, make},
        files::{adopt, bl_file, open},
        status::bl_status,
    },
    host::lock,
};

/// A list of built-in steps. Each bl_steps function that names a step appends it.
pub struct bl_steps(Mutex<Vec<Step>>);

pub(crate) unsafe fn steps_of(steps: *const bl_steps) -> Result<Vec<Step>> {
    required(steps, "steps").map(|steps| lock(&steps.0).clone())
}

pub(crate) unsafe fn append<S: Into<Step>>(steps: *mut bl_steps, step: impl FnOnce() -> Result<S>) -> bl_status {
    guard(|| {
        lock(&required(steps, "steps")?.0).push(step()?.into().checked()?);
        Ok(())
    })
}

/// An empty list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_new(out: *mut *mut bl_steps) -> bl_status {
    construct(out, || Ok(bl_steps(Mutex::default())))
}

/// A list of the same steps, which changes apart from the first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_clone(steps: *const bl_steps, out: *mut *mut bl_steps) -> bl_status {
    construct(out, || steps_of(steps).map(|steps| bl_steps(steps.into())))
}

/// (x × scale − mean) / std, as BL_FLOAT32.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_normalize(steps: *mut bl_steps, scale: f64, mean: f64, std: f64) -> bl_status {
    append(steps, || Ok(Normalize { scale: scale.into(), mean: mean.into(), std: std.into(), ..Normalize::new() }))
}

/// The same with a value for each channel, and with `fill` as the result for NaN. A NULL list has its default: 1, 0,
/// 1 and NaN. Channels lie along a sample's last axis, or along its first if only that has their number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_normalize_channels(
    steps: *mut bl_steps,
    channels: usize,
    scale: *const f64,
    mean: *const f64,
    std: *const f64,
    fill: *const f64,
) -> bl_status {
    append(steps, || {
        let mut step = Normalize::new();
        for (given, option) in
            [(scale, &mut step.scale), (mean, &mut step.mean), (std, &mut step.std), (fill, &mut step.fill)]
        {
            if !given.is_null() && channels > 0 {
                *option = OneOrMore(list(given, channels, "a list")?.into());
            }
        }
        Ok(step)
    })
}

/// Converts to `dtype`. Into an integer it drops the fraction and stops at the type's limits, and NaN gives 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_cast(steps: *mut bl_steps, dtype: bl_dtype) -> bl_status {
    append(steps, || dtype_of(dtype).map(Cast::new))
}

/// Gives each sample another shape. One axis may be -1, for whatever is left.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_reshape(steps: *mut bl_steps, shape: *const i64, ndim: usize) -> bl_status {
    append(steps, || Ok(Reshape::new(list(shape, ndim, "shape")?.to_vec())))
}

/// Turns each label into BL_FLOAT32 zeros with a one in its place, along a new last axis.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_one_hot(steps: *mut bl_steps, classes: usize) -> bl_status {
    append(steps, || Ok(OneHot::new(classes)))
}

/// Appends the steps that a Hugging Face preprocessor_config.json asks for, or names the key that it cannot honour.
#[cfg(any(feature = "audio", feature = "image"))]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_preprocess(steps: *mut bl_steps, file: *const bl_file) -> bl_status {
    let adopted = adopt(file, 1);
    guard(|| {
        let (steps, more) =
            (required(steps, "steps")?, open(adopted?, std::ptr::null(), batchline_core::format::preprocess)?);
        lock(&steps.0).extend(more);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_free(steps: *mut bl_steps) {
    free(steps);
}

/// A dataset with `steps` applied in turn to each of `count` fields.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_transform(
    dataset: *const bl_dataset,
    fields: *const *const c_char,
    count: usize,
    steps: *const bl_steps,
    out: *mut *mut bl_dataset,
) -> bl_status {
    make(out, || dataset_of(dataset)?.transform(&names_of(fields, count)?, steps_of(steps)?))
}

/// The same for steps that take a whole batch, such as "mixUp". It comes after all that is done to single samples.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_transform_batch(
    dataset: *const bl_dataset,
    fields: *const *const c_char,
    count: usize,
    steps: *const bl_steps,
    out: *mut *mut bl_dataset,
) -> bl_status {
    make(out, || dataset_of(dataset)?.transform_batch(&names_of(fields, count)?, steps_of(steps)?))
}

unsafe fn names_of<'a>(fields: *const *const c_char, count: usize) -> Result<Vec<&'a str>> {
    list(fields, count, "fields")?.iter().map(|&name| text(name, "a field's name")).collect()
}
