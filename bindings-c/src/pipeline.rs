//! Pipelines, steps and methods as JSON. These calls reach everything that is built in.

use std::ffi::c_char;

use batchline_core::{
    Result,
    dataset::{Dataset, PackOptions},
    error,
    format::Opening,
    pipeline::{AnyReader, Locations, Method, Pipeline},
    step::Step,
};

use crate::{
    boundary::{json, text},
    dataset::{bl_dataset, dataset_of, make},
    folders::{all_matching, files_of_locations},
    status::bl_status,
    steps::{append, bl_steps},
    storage::files_at,
    threaded::scan,
};

/// The dataset that a pipeline's JSON text describes. Relative paths start at the working directory.
pub fn from_pipeline(json: &str) -> Result<Dataset> {
    let open = &mut |reader: AnyReader, locations: Locations| {
        locations.all().into_iter().try_for_each(|location| refuse_url(location))?;
        let files = match locations {
            Locations::Files(paths, listing) => files_at(&paths)?.with_listing(listing),
            Locations::Patterns(patterns) => files_at(&all_matching(&patterns)?)?,
            Locations::ByField(fields) => {
                let (mut paths, mut names) = (Vec::new(), Vec::new());
                for (name, patterns) in fields {
                    paths.extend(all_matching(&patterns)?);
                    names.resize(paths.len(), name);
                }
                files_at(&paths)?.with_fields(names)
            }
            Locations::Folders { folders, fields } => files_of_locations(&folders, fields)?,
        };
        Opening::new(files, reader.open).finish(|_, _, _| Ok(()))
    };
    Pipeline::parse(json)?.build(open, &mut scan)
}

/// The error leaves out its password and its query, which may be secrets.
fn refuse_url(location: &str) -> Result<()> {
    let is_scheme = |text: &str| {
        text.len() > 1 && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter))
    };
    let Some((scheme, rest)) = location.split_once("://").filter(|(scheme, _)| is_scheme(scheme)) else {
        return Ok(());
    };
    let (host, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let (host, path) = (host.rsplit('@').next().unwrap_or(host), path.split(['?', '#']).next().unwrap_or(path));
    let refusal =
        error!(InvalidOption, "this library reads no URL: download the file, and put its path in the pipeline");
    Err(refusal.in_file(format!("{scheme}://{host}{path}")))
}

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
    make(out, || dataset_of(dataset)?.pack(&PackOptions::new(text(field, "the field")?.into(), length)))
}
