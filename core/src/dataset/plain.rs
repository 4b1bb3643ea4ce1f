//! Plain values, such as a subject's id, that go into each of many samples.

use alloc::vec::Vec;

use crate::{
    Result,
    definition::{Json, Path},
    tensor::{Bool, Field, Sample, Tensor},
};

/// A field for each entry of the object `values`, as the same value in a sample of the user's would give. An entry may
/// wrap its value as `{ "value": … }`.
pub(crate) fn plain_fields(values: &Json) -> Result<Vec<Field>> {
    let Json::Object(entries) = values else { return Ok(Vec::new()) };
    let field = |(name, given): &(alloc::string::String, Json)| {
        let tensor = match given.get("value").unwrap_or(given) {
            Json::String(text) => return Ok(Field::text(&**name, text)),
            Json::Number(number) => Tensor::from_slice(&[*number], &[]),
            Json::Bool(flag) => Tensor::from_slice(&[Bool((*flag).into())], &[]),
            Json::Numbers(numbers) => Tensor::from_slice(numbers, &[numbers.len()]),
            other => {
                Err(Path::Root(name).refusal(other, "a file, a string, true or false, a number or a list of numbers"))
            }
        };
        Ok(Field::new(&**name, tensor?))
    };
    entries.iter().map(field).collect()
}

/// Adds a copy of `values` to each of `samples`.
pub(crate) fn add_to_each(samples: &mut [Sample], values: &[Field]) -> Result<()> {
    for sample in samples.iter_mut().filter(|_| !values.is_empty()) {
        if let Sample::Fields(fields) = sample {
            fields.extend(Field::copies(values)?);
        }
    }
    Ok(())
}
