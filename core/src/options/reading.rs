//! Reads those of a loader's options that take more than a plain value.

use alloc::{collections::BTreeMap, string::String, sync::Arc, vec::Vec};
use core::time::Duration;

use super::{Count, Pad, SamplerOption};
use crate::{
    Result,
    definition::{Definition, Json, Kind, OneOrMore, OptionValue, Path, definition},
};

/// A loader's options are never written, since they are no part of a pipeline.
macro_rules! read_only {
    ($type:ty, $name:literal, |$json:ident, $path:ident| $read:expr) => {
        impl OptionValue for $type {
            const KIND: Kind = Kind::Named($name);

            fn read($json: &Json, $path: Path<'_>) -> Result<Self> {
                $read
            }

            fn write(&self) -> Json {
                Json::Null
            }
        }
    };
}

read_only!(Count, "Count", |json, path| match json {
    Json::String(word) if word == "auto" => Ok(Self::Auto),
    _ => u64::read(json, path).map(Self::Exactly).map_err(|_| path.refusal(json, "a whole number, or \"auto\"")),
});

read_only!(Duration, "Milliseconds", |json, path| match *json {
    Json::Number(ms) if (0.0..f64::INFINITY).contains(&ms) => Ok(Self::from_nanos((ms * 1e6) as u64)),
    _ => Err(path.refusal(json, "a time in milliseconds")),
});

definition! {
    /// Draws samples in proportion to their weights.
    struct Weighted as "weights" (
        /// One for each sample.
        weights: Vec<f64>,
    ) {
        /// The draws in an epoch.
        count: Option<u64> = None,
        /// Whether a sample may be drawn again.
        replacement: bool = true,
    }
}

definition! {
    /// Draws samples so that each label is equally likely.
    struct Balanced as "balance" (
        /// One for each sample.
        balance: Labels,
    ) {
        /// The draws in an epoch.
        count: Option<u64> = None,
    }
}

/// Whole numbers, a tensor of those, or strings, which are numbered as they first come.
#[derive(Clone)]
struct Labels(Vec<i64>);

read_only!(Labels, "Labels", |json, path| match json.get("data").unwrap_or(json) {
    list @ Json::List(items) if matches!(items.first(), Some(Json::String(_))) => {
        let mut numbers = BTreeMap::new();
        let number = |name: String| {
            let next = numbers.len() as i64;
            *numbers.entry(name).or_insert(next)
        };
        Ok(Self(Vec::<String>::read(list, path)?.into_iter().map(number).collect()))
    }
    list => Vec::read(list, path).map(Self),
});

read_only!(SamplerOption, "Sampler", |json, path| if json.is_list() {
    Ok(Self::Indices(Arc::new(Vec::read(json, path)?)))
} else if json.get("weights").is_some() {
    let Weighted { weights, count, replacement } = Weighted::read(json, path)?;
    Ok(Self::Weighted { weights: Arc::new(weights), count, replacement })
} else if json.get("balance").is_some() {
    let Balanced { balance, count } = Balanced::read(json, path)?;
    Ok(Self::Balanced { labels: Arc::new(balance.0), count })
} else {
    Err(path.refusal(json, "a list of indices, { weights, count, replacement } or { balance, count }"))
});

definition! {
    /// How one field is padded.
    struct Padding as "pad" () {
        /// What it is padded with.
        value: f64 = 0.0,
        /// The name of a field to add, which is true where there is data.
        mask: Option<String> = None,
    }
}

read_only!(Vec<Pad>, "Pad", |json, path| {
    let pad = |field: String, Padding { value, mask }| Pad { field, value, mask };
    match json {
        Json::Object(fields) => {
            let read = |(field, given): &(String, Json)| {
                Ok(pad(field.clone(), Padding::read(given, Path::Key(&path, field))?))
            };
            fields.iter().map(read).collect()
        }
        Json::String(_) | Json::List(_) | Json::Numbers(_) => {
            Ok(OneOrMore::<String>::read(json, path)?.0.into_iter().map(|field| pad(field, Padding::new())).collect())
        }
        _ => Err(path.refusal(json, "a list of fields, or { field: { value, mask } }")),
    }
});
