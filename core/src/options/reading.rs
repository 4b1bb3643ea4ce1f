//! Reads those of a loader's options that take more than a plain value.

use alloc::{sync::Arc, vec::Vec};
use core::time::Duration;

use super::{Count, SamplerOption};
use crate::{
    Result,
    definition::{Definition, Json, Kind, Labels, OptionValue, Path, definition},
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

/// Whole numbers stay as they are, and names are numbered as they first come.
fn class_numbers(labels: &Labels, path: Path<'_>) -> Result<Vec<i64>> {
    match labels {
        Labels::Names(_) => Ok(labels.numbered().into_iter().map(|number| number as i64).collect()),
        Labels::Numbers(_) => Vec::read(&labels.write(), Path::Key(&path, "balance")),
    }
}

read_only!(SamplerOption, "Sampler", |json, path| if json.is_list() {
    Ok(Self::Indices(Arc::new(Vec::read(json, path)?)))
} else if json.get("weights").is_some() {
    let Weighted { weights, count, replacement } = Weighted::read(json, path)?;
    Ok(Self::Weighted { weights: Arc::new(weights), count, replacement })
} else if json.get("balance").is_some() {
    let Balanced { balance, count } = Balanced::read(json, path)?;
    Ok(Self::Balanced { labels: Arc::new(class_numbers(&balance, path)?), count })
} else {
    Err(path.refusal(json, "a list of indices, { weights, count, replacement } or { balance, count }"))
});
