//! Tells JavaScript where the values of any number of samples lie, in one call. `locateSamples` in samples.ts reads it.

use std::{cell::RefCell, mem};

use batchline_core::tensor::{Field, Sample, Value};
use js_sys::Array;
use wasm_bindgen::prelude::*;

use crate::handle::Opaque;

/// In a dtype's place: the field holds strings.
pub const TEXT: usize = 254;
/// In a dtype's place: the field is a JavaScript value.
pub const CARRIED: usize = 255;
/// In the place of a sample's count of fields: the sample is a JavaScript value.
pub const WHOLE: usize = usize::MAX;

thread_local! {
    /// The words of the latest description.
    static WORDS: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

/// Its words are the count of samples, and then for each either `WHOLE, handle` or the count of its fields. A field is its
/// name and then `dtype, address, rank, ...shape`, or `TEXT, first string, count`, or `CARRIED, handle`. A name or a
/// string is its place in the list that JavaScript is given.
pub struct Description<'a> {
    words: Vec<usize>,
    strings: Array,
    /// The name that each field had in the sample before, which is nearly always the same, and its place among the strings.
    names: Vec<(&'a str, usize)>,
}

impl<'a> Description<'a> {
    fn new() -> Self {
        let mut words = WORDS.with_borrow_mut(mem::take);
        words.clear();
        words.push(0);
        Self { words, strings: Array::new(), names: Vec::new() }
    }

    pub fn of_samples(samples: impl IntoIterator<Item = &'a Sample>) -> JsValue {
        let mut description = Self::new();
        for sample in samples {
            match sample {
                Sample::Fields(fields) => description.add(fields),
                Sample::Item(item) => {
                    description.words[0] += 1;
                    description.words.extend([WHOLE, Opaque::number(&**item).unwrap_or(0) as usize]);
                }
            }
        }
        description.finish()
    }

    pub fn of_fields(fields: &'a [Field]) -> JsValue {
        let mut description = Self::new();
        description.add(fields);
        description.finish()
    }

    fn string(&self, text: &str) -> usize {
        self.strings.push(&JsValue::from_str(text)) as usize - 1
    }

    fn add(&mut self, fields: &'a [Field]) {
        self.words[0] += 1;
        self.words.push(fields.len());
        for (at, Field { name, value }) in fields.iter().enumerate() {
            if self.names.get(at).is_none_or(|(known, _)| **known != **name) {
                self.names.truncate(at);
                self.names.push((name, self.string(name)));
            }
            self.words.push(self.names[at].1);
            match value {
                Value::Text(strings) => {
                    self.words.extend_from_slice(&[TEXT, self.strings.length() as usize, strings.len()]);
                    strings.iter().for_each(|text| _ = self.string(text));
                }
                Value::Item(item) => {
                    self.words.extend_from_slice(&[CARRIED, Opaque::number(&**item).unwrap_or(0) as usize]);
                }
                Value::Tensor(tensor) => {
                    let (address, shape) = (tensor.bytes().as_ptr().expose_provenance(), tensor.shape());
                    self.words.extend_from_slice(&[tensor.dtype() as usize, address, shape.len()]);
                    shape.iter().for_each(|&axis| self.words.push(axis));
                }
            }
        }
    }

    /// The strings, and last the address of the words, which last until the next description.
    fn finish(self) -> JsValue {
        self.strings.push(&self.words.as_ptr().expose_provenance().into());
        WORDS.set(self.words);
        self.strings.into()
    }
}
