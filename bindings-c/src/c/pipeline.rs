//! Pipelines, steps and methods as JSON. These calls reach everything that is built in.

use std::ffi::c_char;

use batchline_core::{dataset::PackOptions, pipeline::Method, step::Step};

use crate::{
    c::{
        boundary::{json, text},
        dataset::{bl_dataset, dataset_of, make},
        status::bl_status,
        steps::{append, bl_steps},
    },
    readers::from_pipeline,
    threaded::scan,
};

/// The dataset that a pipeline describes, with the same batches as on any other host. `json` is what JavaScript's
/// toPipeline() gives, or is written by hand. Its files are paths, and relative ones start at the working directory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_from_pipeline(json: *const c_char, out: *mut *mut bl_dataset) -> bl_status {
    make(out, || from_pipeline(text(json, "the pipeline")?))
}

/// Appends any step, by its name in JavaScript. `options_json` is as in a pipeline, or NULL for the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_add(
    steps: *mut bl_steps,
    name: *const c_char,
    options_json: *const c_char,
) -> bl_status {
    append(steps, || Step::named(text(name, "the step's name")?, &json(options_json, "options_json")?))
}

/// Calls any method of a dataset, such as "withRoles", by its name in JavaScript. `options_json` is as in a pipeline.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_apply(
    dataset: *const bl_dataset,
    name: *const c_char,
    options_json: *const c_char,
    out: *mut *mut bl_dataset,
) -> bl_status {
    make(out, || {
        Method::named(text(name, "the method's name")?, &json(options_json, "options_json")?)?
            .apply(dataset_of(dataset)?, &mut scan)
    })
}

/// A stream of rows of `length` tokens from `field`, as the BL_INT32 fields `x`, `y`, `segments` and `positions`. Every row is
/// filled, and a document may run over into the next. bl_dataset_apply() takes "pack" with its other options.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_dataset_pack(
    dataset: *const bl_dataset,
    field: *const c_char,
    length: usize,
    out: *mut *mut bl_dataset,
) -> bl_status {
    make(out, || dataset_of(dataset)?.pack(&PackOptions::new(text(field, "the field")?, length)))
}
