//! Errors on their way to and from JavaScript.

use std::{panic, sync::Arc};

use batchline_core::{Error, ErrorKind, message::camel_case};
use wasm_bindgen::prelude::*;

use crate::{handle::Handle, values::record};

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
        let error = error.spelled(camel_case);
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
