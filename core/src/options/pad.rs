//! How the samples of one field are brought to one shape.

use alloc::{string::String, vec::Vec};

use crate::{
    Result,
    definition::{Definition, Json, Kind, OneOrMore, OptionValue, Path, choice, definition},
    tensor::DType,
};

/// Where padding goes along each axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Side {
    End,
    Start,
}

choice!(Side { End: "end", Start: "start" });

definition! {
    /// How a field is padded. Unless `length` says otherwise, each axis gets the length of the batch's longest sample.
    pub struct Padding as "pad" () {
        /// What the padding holds.
        value: f64 = 0.0,
        /// Whether it follows the data or comes before it.
        side: Side = Side::End,
        /// A fixed length, which no sample may exceed. One number is for the mask's axes if those are set; else for the
        /// first axis, or for the sides of a picture or a volume that has channels. A list has one for each axis, with 0
        /// for the longest.
        length: Option<OneOrMore<usize>> = None,
        /// Rounds those lengths up to a multiple of this.
        multiple_of: Option<OneOrMore<usize>> = None,
        /// The name of a field to add, which is 1 where there is data and 0 where there is padding.
        mask: Option<String> = None,
        /// The sample's axis that the mask runs along, or several. The last is -1. Unset, it is the first, or for sound the last.
        mask_axis: Option<OneOrMore<i64>> = None,
        /// The mask's type.
        mask_dtype: DType = DType::Bool,
    }
}

/// One field that is padded.
#[derive(Clone)]
pub struct Pad {
    /// Its name.
    pub field: String,
    /// What is done to it.
    pub padding: Padding,
}

impl<T: Into<String>> From<T> for Pad {
    fn from(field: T) -> Self {
        Self { field: field.into(), padding: Padding::new() }
    }
}

impl OptionValue for Vec<Pad> {
    const KIND: Kind = Kind::Named("Pad");

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        let pad = |(field, given): &(String, Json)| {
            Ok(Pad { field: field.clone(), padding: Padding::read(given, Path::Key(&path, field))? })
        };
        match json {
            Json::Object(fields) => fields.iter().map(pad).collect(),
            Json::String(_) | Json::List(_) | Json::Numbers(_) => {
                Ok(OneOrMore::<String>::read(json, path)?.0.into_iter().map(Pad::from).collect())
            }
            _ => Err(path.refusal(json, "a list of fields, or { field: { value, mask } }")),
        }
    }

    fn write(&self) -> Json {
        Json::Object(self.iter().map(|pad| (pad.field.clone(), pad.padding.write())).collect())
    }
}
