//! Takes in the samples that JavaScript has written, any number in one call. `SampleWriter` in writing.ts writes them.

use std::mem;

use batchline_core::{
    Result,
    execute::{Destination, PackedSamples},
    tensor::{Buffer, Sample, Value},
};
use js_sys::Array;

use crate::{
    description::{CARRIED, TEXT, WHOLE},
    handle::Opaque,
    values::dtype_of,
};

/// The fewest words that a field takes, and that a sample of one field does.
const LEAST_WORDS: (usize, usize) = (5, 8);

/// The buffers that JavaScript is writing numbers into.
#[derive(Default)]
pub struct Written(Vec<Buffer>);

impl Written {
    /// Adds a buffer, and gives its address.
    pub fn room(&mut self, bytes: usize) -> Result<usize> {
        let mut buffer = Buffer::zeroed(bytes)?;
        let address = buffer.as_mut_ptr().expose_provenance();
        self.0.push(buffer);
        Ok(address)
    }

    /// Each sample in `words` is `row, next`, and then either `WHOLE, handle, bytes` or the count of its fields. A field is
    /// its name and then `dtype, buffer, start, rank, ...shape`, or `TEXT, string`, or `CARRIED, handle, bytes`. A name or a
    /// string is its place in `strings`.
    pub fn take(&mut self, words: &[usize], strings: &Array) -> PackedSamples {
        let mut packed =
            PackedSamples::new(mem::take(&mut self.0), words.len() / LEAST_WORDS.1, words.len() / LEAST_WORDS.0);
        let string = |at: usize| strings.get(at as u32).as_string().unwrap_or_default();
        let mut names = vec![None; strings.length() as usize];
        let mut words = words;
        while let [row, next, count, rest @ ..] = words {
            let (mut instead, mut count) = (None, *count);
            words = rest;
            if let (WHOLE, [handle, bytes, rest @ ..]) = (count, words) {
                (instead, count, words) = (Some(Ok(Sample::Item(Opaque::boxed(*handle as u32, *bytes)))), 0, rest);
            }
            for _ in 0..count {
                let name = *names[words[0]].get_or_insert_with(|| packed.add_name(string(words[0]).into()));
                words = match &words[1..] {
                    [TEXT, text, rest @ ..] => {
                        packed.add_value(name, Value::Text(vec![string(*text)]));
                        rest
                    }
                    [CARRIED, handle, bytes, rest @ ..] => {
                        packed.add_value(name, Value::Item(Opaque::boxed(*handle as u32, *bytes)));
                        rest
                    }
                    [dtype, buffer, start, rank, rest @ ..] => {
                        let (shape, rest) = rest.split_at(*rank);
                        let add = |dtype| packed.add_tensor(name, dtype, shape, *buffer, *start);
                        if let Err(error) = dtype_of(*dtype).and_then(add) {
                            instead.get_or_insert(Err(error));
                        }
                        rest
                    }
                    _ => unreachable!("JavaScript writes whole fields"),
                };
            }
            packed.end_sample(Destination { row: *row, next: *next }, instead);
        }
        packed
    }
}
