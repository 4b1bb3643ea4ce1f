//! Errors on their way to and from JavaScript.

use std::{panic, sync::Arc};

use batchline_core::{Error, ErrorKind};
use wasm_bindgen::prelude::*;

use crate::{handle::Handle, values::record};

/// The options whose names JavaScript spells otherwise.
const OPTIONS: &str = "batch_size buffer_size drop_last enforce_ordering epoch_size max_jobs max_length max_skipped \
    memory_limit missing_values patch_overlap patch_size prefetch_filling_subject_factor samples_per_volume sequence_length world_size";

fn camel_case(name: &str) -> String {
    let word =
        |(at, word): (usize, &str)| if at == 0 { word.into() } else { word[..1].to_ascii_uppercase() + &word[1..] };
    name.split('_').enumerate().map(word).collect()
}

/// Spells options as JavaScript does. What stands in quotes is the user's, and stays.
pub fn respell(message: &str) -> String {
    let respell = |(at, text): (usize, &str)| match at % 2 {
        0 => OPTIONS.split(' ').fold(text.into(), |text: String, name| text.replace(name, &camel_case(name))),
        _ => text.into(),
    };
    message.split('"').enumerate().map(respell).collect::<Vec<_>>().join("\"")
}

/// An error that an export throws as a plain record. Anything else that comes out of one poisons the instance.
#[derive(Debug)]
pub struct Failure(pub Error);

/// The result of an export.
pub type Thrown<T = ()> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<Failure> for JsValue {
    fn from(Failure(error): Failure) -> Self {
        let cause = error.cause().and_then(|cause| cause.downcast_ref::<Handle>()).map(|handle| handle.0);
        // A message with a cause is in the user's own words.
        let error = if cause.is_some() { error } else { error.reworded(respell) };
        record([
            ("failure", error.kind().code().into()),
            ("message", error.to_string().into()),
            ("index", error.index().map(|index| index as f64).into()),
            ("file", error.file().into()),
            ("cause", cause.into()),
        ])
    }
}

/// The kind of an error that JavaScript reports.
pub(crate) fn kind_of(code: &str) -> ErrorKind {
    let kinds = [
        ErrorKind::InvalidOption,
        ErrorKind::InvalidData,
        ErrorKind::Io,
        ErrorKind::Format,
        ErrorKind::Memory,
        ErrorKind::Crashed,
    ];
    kinds.into_iter().find(|kind| kind.code() == code).unwrap_or(ErrorKind::Callback)
}

/// An error that JavaScript reports: `code` is its kind's, and `cause` the handle of what was thrown.
pub(crate) fn reported(code: &str, message: String, cause: Option<u32>) -> Error {
    let error = Error::new(kind_of(code), message);
    match cause {
        Some(number) => error.caused_by(Arc::new(Handle(number))),
        None => error,
    }
}

/// Makes a panic throw its message, where it would otherwise be a bare trap.
#[wasm_bindgen(js_name = reportPanics)]
pub fn report_panics() {
    panic::set_hook(Box::new(|panic| wasm_bindgen::throw_str(&panic.to_string())));
}
